package guard

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxSearchedInput is how much of a call's input is searched for credentials that its outcome might repeat.
const maxSearchedInput = 16 << 10

// A Redactor takes secrets' values out of what goes to a log, whichever toolset has them. The zero one knows none.
type Redactor struct{ filter filter }

// NewRedactor finds the values in the forms that [Guard.Redact] does.
func NewRedactor(values ...string) (r Redactor) {
	for _, value := range values {
		if value == "" {
			continue
		}
		for _, n := range needlesFor(value) {
			r.filter = append(r.filter, rule{n, redacted})
		}
	}
	return r
}

// With returns a redactor that knows the values of both.
func (r Redactor) With(other Redactor) Redactor {
	if len(r.filter) == 0 {
		return other
	} else if len(other.filter) == 0 {
		return r
	}
	return Redactor{append(slices.Clip(r.filter), other.filter...)}
}

// ForCall returns a redactor that also knows the credentials in a call's input, which a result or an error may repeat.
func (r Redactor) ForCall(input []byte) Redactor {
	var values []string
	room := maxSearchedBytes
	for f := range credentialFields(input[:min(len(input), maxSearchedInput)]) {
		if f.isSensitive(true) && len(f.value) <= room && len(values) < maxSearchedValues {
			values, room = append(values, f.value), room-len(f.value)
		}
	}
	return r.With(NewRedactor(values...))
}

// Redact returns text without the values.
func (r Redactor) Redact(text []byte) []byte { return r.filter.apply(text) }

// ExcerptString is [Redactor.Excerpt] for a string, which it gives back where nothing is hidden or cut.
func (r Redactor) ExcerptString(text string, limit int) string {
	if len(text) > limit {
		return r.Excerpt([]byte(text[:limit+1]), limit)
	}
	if len(r.filter) == 0 && !strings.ContainsAny(text, ":=,") {
		return text
	}
	return unlessSame(text, blankCredentials(r.Redact([]byte(text))))
}

// RedactString is [Guard.Redact] for a string, which it gives back where nothing is hidden.
func (g *Guard) RedactString(text string) string {
	if len(g.secrets) == 0 {
		return text
	}
	return unlessSame(text, g.Redact([]byte(text)))
}

func unlessSame(text string, changed []byte) string {
	if string(changed) == text {
		return text
	}
	return string(changed)
}

// Excerpt returns text without the values, and without those of fields that are named as credentials.
// It reads no more than limit bytes, and cuts a longer text before any value that they end in.
func (r Redactor) Excerpt(text []byte, limit int) string {
	if len(text) <= limit {
		return string(blankCredentials(r.Redact(text)))
	}
	const ellipsis = "…"
	cut := limit - len(ellipsis)
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	spans, cut := r.filter.settle(text[:cut], 0, cut, true)
	return string(blankCredentials(replace(text[:cut], spans))) + ellipsis
}
