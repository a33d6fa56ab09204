package guard

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// minLong is the length from which a value cannot be taken for ordinary text, as "postgres" or 5432 can.
const minLong = 12

func isShort(value string) bool { return utf8.RuneCountInString(value) < minLong }

// A bound says whether a match counts, given what stands around it.
type bound func(before, found, after []byte) bool

// lookBehind is the most that a bound reads of what stands before a match.
const lookBehind = 8

// endsInEscape knows the escapes of JSON, URLs and terminals, whose last letter or digit is no part of the next word.
var endsInEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\[bfnrt]|\\u[[:xdigit:]]{4}|%(25)?[[:xdigit:]]{2}|\[[\d;]+m)$`)
})

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return c == '_' || isAlphanumeric(rune(c)) }

func isBase64(c byte) bool { return isWordByte(c) || strings.IndexByte("+/-", c) >= 0 }

// wholeWord takes a number with a decimal point for one word.
func wholeWord(before, found, after []byte) bool {
	first, last, n := found[0], found[len(found)-1], len(before)
	switch {
	case len(after) > 0 && isWordByte(last) && isWordByte(after[0]),
		len(after) > 1 && isDigit(last) && after[0] == '.' && isDigit(after[1]),
		n > 1 && isDigit(first) && before[n-1] == '.' && isDigit(before[n-2]):
		return false
	case n > 0 && isWordByte(first) && isWordByte(before[n-1]):
		return endsInEscape().Match(before[max(n-lookBehind, 0):])
	}
	return true
}

// edgeOfBase64 is where Basic authentication has its user and password. A text's last bits may take one more character.
func edgeOfBase64(before, _, after []byte) bool {
	return len(before) == 0 || !isBase64(before[len(before)-1]) || len(after) < 2 || !isBase64(after[0]) || !isBase64(after[1])
}

// undecided says that a bound needs to see more than what follows a match so far.
func undecided(after []byte) bool {
	return len(after) == 0 || len(after) == 1 && (after[0] == '.' || isBase64(after[0]))
}
