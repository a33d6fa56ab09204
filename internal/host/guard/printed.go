package guard

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// printedField finds a name and its value as console.log prints an object, a Map or Headers, and as a header is written.
// Its first group is set for two items of a list.
var printedField = sync.OnceValue(func() *regexp.Regexp {
	const quoted = `'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|` + "`[^`]*`?"
	return regexp.MustCompile(`^(?:'?(?::| =>) +|',\s+[vV]alue: |(',\s+))(` + quoted + `|\[ [^\]]*\]?|(?i:bearer|basic|token) +[^\s,]+|[^\s,{}\[]+)`)
})

// BlankPrinted hides the values of credentials in what a tool printed, where they are not written as JSON.
func BlankPrinted(line string) string {
	text := []byte(line)
	var spans []span
	for at := 1; at < len(text); at++ {
		if isWordByte(text[at]) || !isWordByte(text[at-1]) {
			continue
		}
		kind := kindOfName(text[:at])
		if kind == noCredential {
			continue
		}
		if match := printedField().FindSubmatchIndex(text[at:]); match != nil {
			start, end := at+match[4], at+match[5]
			if match[2] >= 0 && !looksGenerated(strings.Trim(line[start:end], `'`)) {
				continue
			}
			// A bare word is no value in a sentence such as "the token: expired", but may be a password.
			f := field{kind: kind, value: line[start:end]}
			if !slices.Contains([]string{"true", "false", "null", "undefined"}, f.value) && (strings.Contains(f.value, " ") || f.isSensitive(true)) {
				spans = append(spans, span{start, end, redacted})
			}
			at = end
		}
	}
	return string(replace(text, spans))
}
