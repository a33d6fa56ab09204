package guard

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A needle finds one text however its punctuation is escaped. Encoders differ in which characters they
// escape, so each character is matched by itself.
type needle struct {
	// steps holds the spellings of each piece of the text, longest first. A run of letters and digits has one.
	steps [][]string
	// length is that of the text with nothing escaped.
	length  int
	encoded bool
}

// minEncoded is the shortest base64 that is looked for. Less would turn up by chance in ordinary text.
const minEncoded = 4

// needlesFor returns the needle for text, and one for each place that text can take in base64's groups of three bytes.
func needlesFor(text string) []needle {
	needles := []needle{newNeedle(text, false)}
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), text...))
		// The characters at either end also hold bits of the neighbouring bytes.
		first, end := (shift*8+5)/6, (shift+len(text))*8/6
		if end-first >= minEncoded {
			needles = append(needles, newNeedle(encoded[first:end], true))
		}
	}
	return needles
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func newNeedle(text string, encoded bool) needle {
	n := needle{length: len(text), encoded: encoded}
	for text != "" {
		size := strings.IndexFunc(text, func(r rune) bool { return !isAlphanumeric(r) })
		if size < 0 {
			size = len(text)
		}
		if size > 0 {
			n.steps = append(n.steps, []string{text[:size]})
		} else {
			_, size = utf8.DecodeRuneInString(text)
			n.steps = append(n.steps, spellings(text[:size], encoded))
		}
		text = text[size:]
	}
	return n
}

// spellings lists the ways in which URLs and JSON write a character, once or twice over.
func spellings(char string, encoded bool) []string {
	all := []string{char, escapeJSON(char)}
	switch char {
	case " ":
		all = append(all, "+")
	case "/":
		all = append(all, `\/`)
	case "\b", "\f":
		all = append(all, fmt.Sprintf("%q", char)[1:3])
	}
	if index := strings.Index("+/", char); encoded && index >= 0 {
		all = append(all, "-_"[index:index+1])
	}
	for _, digits := range []string{"X", "x"} {
		var percent, unicode string
		for _, b := range []byte(char) {
			percent += fmt.Sprintf("%%%02"+digits, b)
		}
		for _, unit := range utf16.Encode([]rune(char)) {
			unicode += fmt.Sprintf(`\u%04`+digits, unit)
		}
		all = append(all, percent, strings.ReplaceAll(percent, "%", "%25"), unicode)
	}
	for _, spelling := range all {
		if strings.HasPrefix(spelling, `\`) {
			all = append(all, escapeJSON(spelling))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// escapeJSON returns text as it stands between the quotes of a JSON string.
func escapeJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return out.String()[1 : out.Len()-len("\"\n")]
}

// Results of a match, besides the offset of its end.
const (
	mismatch   = -1
	unfinished = -2
)

// match tries steps at an offset. If more text is to come, one that runs off the end is unfinished.
func match(steps [][]string, text []byte, at int, more bool) int {
	if len(steps) == 0 {
		return at
	}
	for _, spelling := range steps[0] {
		size := min(len(spelling), len(text)-at)
		switch {
		case string(text[at:at+size]) != spelling[:size]:
		case size == len(spelling):
			if end := match(steps[1:], text, at+size, more); end != mismatch {
				return end
			}
		case more:
			return unfinished
		}
	}
	return mismatch
}

// find returns the first match at or after an offset. Its end may be mismatch or unfinished.
func (n needle) find(text []byte, from int, more bool) (start, end int) {
	first := n.steps[0]
	for start = from; start < len(text); start++ {
		if len(first) == 1 {
			if skip := bytes.Index(text[start:], []byte(first[0])); skip >= 0 {
				start += skip
			} else if !more {
				break
			} else {
				start = max(start, len(text)-len(first[0]))
			}
		} else if c := text[start]; isAlphanumeric(rune(c)) {
			continue
		}
		if end = match(n.steps, text, start, more); end != mismatch {
			return start, end
		}
	}
	return len(text), mismatch
}
