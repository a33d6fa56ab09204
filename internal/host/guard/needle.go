package guard

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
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
	length int
	// filler is set for base64 and hex. Repeated, it can take the text's place, and what surrounds that still decodes.
	filler string
	// bound is nil for a text that counts wherever it stands.
	bound bound
}

const (
	// minEncoded is the shortest base64 that is looked for, and minUnlikely the shortest that does not turn up by chance.
	minEncoded  = 4
	minUnlikely = 8
	// longestSpelling is how many bytes one byte of a text can take, when it is escaped twice over.
	longestSpelling = 16
)

// needlesFor returns the needles for a secret's value: as text, in base64 and in hex. A short one must be a whole word.
func needlesFor(value string) []needle {
	needles := append(hexNeedles(value), newNeedle(value, false))
	if isShort(value) {
		for i := range needles {
			needles[i].bound = wholeWord
		}
	}
	return append(needles, base64Needles(value)...)
}

// base64Needles returns one for each place that text can take in base64's groups of three bytes.
func base64Needles(text string) (needles []needle) {
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), text...))
		// The characters at either end also hold bits of the neighbouring bytes.
		first, end := (shift*8+5)/6, (shift+len(text))*8/6
		if end-first < minEncoded {
			continue
		}
		n := newNeedle(encoded[first:end], true)
		if n.filler = "redacted"; n.length < minUnlikely {
			n.bound = edgeOfBase64
		}
		needles = append(needles, n)
	}
	return needles
}

// hexNeedles returns one for each letter case. A space or a colon may part the bytes.
func hexNeedles(text string) (needles []needle) {
	lower := hex.EncodeToString([]byte(text))
	if len(lower) < minUnlikely {
		return nil
	}
	between := []string{" ", ":", ""}
	for _, digits := range slices.Compact([]string{lower, strings.ToUpper(lower)}) {
		n := needle{steps: [][]string{{digits[:2]}}, length: len(digits), filler: hex.EncodeToString([]byte("redacted"))}
		for i := 2; i < len(digits); i += 2 {
			n.steps = append(n.steps, between, []string{digits[i : i+2]})
		}
		needles = append(needles, n)
	}
	return needles
}

// fill repeats filler up to a length.
func fill(filler string, length int) string {
	return strings.Repeat(filler, length/len(filler)+1)[:length]
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func newNeedle(text string, encoded bool) needle {
	n := needle{length: len(text)}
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

// spellings lists the ways in which URLs, JSON and HTML write a character, once or twice over.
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
	for _, entity := range entities(char) {
		all = append(all, "&"+entity+";", "&amp;"+entity+";", `\u0026`+entity+";")
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// entities lists what may stand between the & and the ; when HTML escapes a character.
func entities(char string) (all []string) {
	r, _ := utf8.DecodeRuneInString(char)
	for _, format := range []string{"#%d", "#%03d", "#x%x", "#x%X"} {
		all = append(all, fmt.Sprintf(format, r))
	}
	if i := strings.IndexRune(`&<>"'+/=`, r); i >= 0 {
		return append(all, []string{"amp", "lt", "gt", "quot", "apos", "plus", "sol", "equals"}[i])
	}
	if r >= utf8.RuneSelf {
		for name, meaning := range xml.HTMLEntity {
			if meaning == char {
				all = append(all, name)
			}
		}
	}
	return all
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
	if len(first) == 1 && !more && len(text)-from < len(first[0]) {
		return len(text), mismatch
	}
	var opens [256]bool
	for _, spelling := range first {
		opens[spelling[0]] = true
	}
	for start = from; start < len(text); start++ {
		if len(first) == 1 {
			if skip := bytes.Index(text[start:], []byte(first[0])); skip >= 0 {
				start += skip
			} else if !more {
				break
			} else {
				start = max(start, len(text)-len(first[0]))
			}
		} else if !opens[text[start]] {
			continue
		}
		switch end = match(n.steps, text, start, more); {
		case end == mismatch:
		case end == unfinished || n.bound == nil:
			return start, end
		case more && undecided(text[end:]):
			return start, unfinished
		case n.bound(text[:start], text[start:end], text[end:]):
			return start, end
		}
	}
	return len(text), mismatch
}

func (n needle) in(text []byte) bool {
	_, end := n.find(text, 0, false)
	return end >= 0
}
