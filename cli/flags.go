package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/toolrack/toolrack/internal/config"
)

const day = 24 * time.Hour

// A span is a flag for a length of time, which may be in days.
type span time.Duration

func (s *span) Type() string { return "DURATION" }

func (s *span) String() string {
	if length := time.Duration(*s); length%day != 0 {
		return length.String()
	} else if length > 0 {
		return fmt.Sprintf("%dd", length/day)
	}
	return "0"
}

func (s *span) Set(text string) error {
	length, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		length = time.Duration(days) * day
	}
	if err != nil || length < 0 {
		return errors.New("expected a length of time, such as 90s, 12h or 30d")
	}
	*s = span(length)
	return nil
}

// A moment is a flag for a point in time: as RFC 3339 has it, a date in the local zone, or how long ago.
type moment struct{ time.Time }

func (m *moment) Type() string { return "TIME" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339Nano)
}

func (m *moment) Set(text string) (err error) {
	if ago := new(span); ago.Set(text) == nil {
		m.Time = time.Now().Add(-time.Duration(*ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if m.Time, err = time.ParseInLocation(layout, text, time.Local); err == nil {
			return nil
		}
	}
	return errors.New("expected how long ago, a date or a time, such as 2h, 30d, 2027-01-31 or 2027-01-31T09:00:00Z")
}

// A size is a flag for a number of bytes, written as in toolrack.toml.
type size int64

func (s *size) Type() string { return "SIZE" }

func (s *size) String() string {
	value, unit := int64(*s), "B"
	for _, larger := range []string{"KB", "MB", "GB"} {
		if value == 0 || value%1024 != 0 {
			break
		}
		value, unit = value/1024, larger
	}
	if value == 0 {
		return "0"
	}
	return fmt.Sprint(value, unit)
}

func (s *size) Set(text string) error {
	bytes, ok := config.ParseSize(text)
	if !ok && text != "0" {
		return errors.New("expected a size, such as 64KB or 2GB")
	}
	*s = size(bytes)
	return nil
}

// fromEnvironment sets each flag that was not given from its variable: TOOLRACK_OIDC_ISSUER for --oidc-issuer.
func fromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "TOOLRACK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed && err == nil {
			if cause := flag.Value.Set(value); cause != nil {
				err = usagef("%s: %v", variable, cause)
			}
		}
	})
	return err
}

func timestamp(t time.Time) string { return t.Local().Format(time.DateTime) }
