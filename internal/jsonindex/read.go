package jsonindex

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth is the deepest nesting that jsontext takes.
const MaxDepth = 10_000

// The reasons for which a text is not indexed.
var (
	ErrSyntax = errors.New("not valid JSON")
	ErrDepth  = errors.New("nested too deeply")
)

// Read fills the index from source, which is one value that is nested at most depth levels deep.
// A text of many values may wait for others to be done with, so [Index.Forget] must follow, and before any other is read.
func (x *Index) Read(source []byte, depth int) error {
	*x = Index{Source: source, Values: x.Values[:0], open: x.open[:0], taken: x.taken}
	if len(source) > math.MaxInt32 {
		return ErrSyntax
	}
	// within is the kind of the innermost open value. atName says that its next member begins here.
	var within Kind
	for at, atName := 0, false; ; {
		if at = skipSpace(source, at); at == len(source) || atName && source[at] != '"' {
			return ErrSyntax
		}
		place := len(x.Values)
		if place == cap(x.Values) {
			x.grow(source[at:])
		}
		x.Values = x.Values[:place+1]
		value := &x.Values[place]
		*value = Value{Start: int32(at), Next: int32(place + 1)}
		switch c := source[at]; c {
		case '"':
			value.Kind = String
			at = x.skipString(at+1, value)
		case '{', '[':
			if x.open = append(x.open, int32(place)); len(x.open) > depth {
				return ErrDepth
			}
			if within = Array; c == '{' {
				within = Object
			}
			value.Kind = within
			if at = skipSpace(source, at+1); at == len(source) || source[at] != closer(within) {
				atName = within == Object
				continue
			}
		case 't':
			value.Kind, at = Boolean, skipWord(source, at, "true")
		case 'f':
			value.Kind, at = Boolean, skipWord(source, at, "false")
		case 'n':
			value.Kind, at = Null, skipWord(source, at, "null")
		default:
			value.Kind, at = skipNumber(source, at)
		}
		if at < 0 {
			return ErrSyntax
		}
		value.End = int32(at)
		for at = skipSpace(source, at); !atName && within != 0 && at < len(source) && source[at] == closer(within); {
			within, at = x.close(at+1), skipSpace(source, at+1)
		}
		switch {
		case at == len(source) && within == 0:
			return nil
		case at == len(source) || within == 0 || source[at] != separator(atName):
			return ErrSyntax
		}
		at, atName = at+1, !atName && within == Object
	}
}

// close ends the innermost open value, and gives the kind of the one around it.
func (x *Index) close(end int) Kind {
	last := len(x.open) - 1
	closed := &x.Values[x.open[last]]
	closed.End, closed.Next, x.open = int32(end), int32(len(x.Values)), x.open[:last]
	if last == 0 {
		return 0
	}
	return x.Values[x.open[last-1]].Kind
}

func closer(kind Kind) byte {
	if kind == Object {
		return '}'
	}
	return ']'
}

func separator(afterName bool) byte {
	if afterName {
		return ':'
	}
	return ','
}

// Each of these gives the place after what it skips, or -1 if that is not there.

func skipSpace(source []byte, at int) int {
	for at < len(source) && source[at] <= ' ' && (source[at] == ' ' || source[at] == '\n' || source[at] == '\t' || source[at] == '\r') {
		at++
	}
	return at
}

func skipWord(source []byte, at int, word string) int {
	if end := at + len(word); end <= len(source) && string(source[at:end]) == word {
		return end
	}
	return -1
}

func skipDigits(source []byte, at int) int {
	end := at
	for end < len(source) && source[end]-'0' <= 9 {
		end++
	}
	if end == at {
		return -1
	}
	return end
}

func skipNumber(source []byte, at int) (Kind, int) {
	is := func(c byte) bool { return uint(at) < uint(len(source)) && source[at] == c }
	if is('-') {
		at++
	}
	if is('0') {
		at++
	} else {
		at = skipDigits(source, at)
	}
	kind := Integer
	if is('.') {
		kind, at = Fraction, skipDigits(source, at+1)
	}
	if is('e') || is('E') {
		if at++; is('+') || is('-') {
			at++
		}
		kind, at = Fraction, skipDigits(source, at)
	}
	return kind, at
}

// ordinary holds the bytes that stand for themselves in a string.
var ordinary = func() (set [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

func (x *Index) skipString(at int, value *Value) int {
	for source := x.Source; at >= 0; {
		for at < len(source) && ordinary[source[at]] {
			at++
		}
		switch {
		case at == len(source) || source[at] < ' ':
			return -1
		case source[at] == '"':
			return at + 1
		case source[at] == '\\':
			value.Escaped, at = true, x.skipEscape(at)
		default:
			r, size := utf8.DecodeRune(source[at:])
			x.BadUnicode, at = x.BadUnicode || r == utf8.RuneError && size == 1, at+size
		}
	}
	return -1
}

func (x *Index) skipEscape(at int) int {
	const unitSize = len(`\u0000`)
	rest := x.Source[at:]
	if len(rest) > 1 && slices.Contains([]byte(`"\/bfnrt`), rest[1]) {
		return at + 2
	}
	unit := func(text []byte) rune {
		if len(text) >= unitSize && string(text[:2]) == `\u` {
			if code, err := strconv.ParseUint(string(text[2:unitSize]), 16, 16); err == nil {
				return rune(code)
			}
		}
		return -1
	}
	switch first := unit(rest); {
	case first < 0:
		return -1
	case !utf16.IsSurrogate(first):
	case utf16.DecodeRune(first, unit(rest[unitSize:])) != utf8.RuneError:
		return at + 2*unitSize
	default:
		x.BadUnicode = true
	}
	return at + unitSize
}
