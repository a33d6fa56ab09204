// Package duration words lengths of time for messages.
package duration

import (
	"cmp"
	"strings"
	"time"
)

var withoutZeros = strings.NewReplacer("h0m0s", "h", "m0s", "m", "h0m", "h")

// Text spells a duration as a person would in toolrack.toml, such as "500ms", "2m" or "1h30m".
func Text(d time.Duration) string {
	if d < time.Minute {
		return d.String()
	}
	return withoutZeros.Replace(d.Round(time.Second).String())
}

// Per spells the period of a rate, such as "per minute".
func Per(d time.Duration) string {
	names := map[time.Duration]string{time.Second: "second", time.Minute: "minute", time.Hour: "hour", 24 * time.Hour: "day"}
	return "per " + cmp.Or(names[d], Text(d))
}
