package guard

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// These bound the credentials of one call that are looked for in every spelling, since each takes passes of its own.
	maxSearchedValues = 32
	maxSearchedBytes  = 8 << 10
	// minUnguessable is the shortest value whose digest may be shown.
	minUnguessable = 20
	standInStart   = "redacted"
	// maxInherited bounds the credentials that a call takes over from those before it.
	maxInherited = maxSearchedValues / 2
)

// StandIns gives each credential of a call a made-up value of the same length. A recording has that in every
// place, so a replay is handed it where the call fetched the real one, and sends it where the call did.
type StandIns struct {
	guard *Guard
	known map[string]bool
	// given holds each value with its stand-in, oldest first.
	given [][2]string
	// alike counts the guessable values that have had each stand-in.
	alike  map[string]int
	filter filter
	// searched and size count the values in filter. The others are in pairs, and are replaced only as they stand.
	searched, size int
	pairs          []string
	replacer       *strings.Replacer
}

// NewStandIns starts with the credentials in a call's input. It leaves the guard's secrets to [Guard.NameSecrets].
func (g *Guard) NewStandIns(input []byte) *StandIns {
	s := &StandIns{guard: g, known: map[string]bool{}, alike: map[string]int{}}
	for f := range credentialFields(input) {
		if f.isSensitive(true) {
			s.add(f.value)
		}
	}
	return s
}

// Inherit takes the latest credentials of an earlier call, which the tool may have kept and now sends under any name.
func (s *StandIns) Inherit(earlier *StandIns) {
	for _, pair := range earlier.given[max(len(earlier.given)-maxInherited, 0):] {
		if !s.known[pair[0]] {
			s.give(pair[0], pair[1])
		}
	}
}

// Learn takes the credentials in the fields of a text.
func (s *StandIns) Learn(text []byte) {
	for f := range credentialFields(text) {
		s.learn(f.value)
	}
}

// LearnHeader takes the credentials in a header of a request or a response.
func (s *StandIns) LearnHeader(name, value string) {
	switch name = strings.ToLower(name); {
	case name == "cookie" || name == "set-cookie":
		for pair := range strings.SplitSeq(value, ";") {
			// A short one is a setting.
			if _, content, _ := strings.Cut(pair, "="); !isShort(content) {
				s.learn(strings.Trim(content, `"`))
			}
			if name == "set-cookie" {
				break
			}
		}
	case kindOfName([]byte(name)) != noCredential:
		s.learn(withoutScheme(value))
	default:
		s.Learn([]byte(value))
	}
}

// withoutScheme returns the token of "Bearer TOKEN", and the password of Basic authentication, or else its user.
func withoutScheme(header string) string {
	scheme, rest, has := strings.Cut(header, " ")
	if !has {
		return header
	}
	if plain, err := base64.StdEncoding.DecodeString(rest); err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(plain), ":")
		if password == "" {
			return user
		}
		return password
	}
	return rest
}

func (s *StandIns) learn(value string) {
	if (field{value: value}).isSensitive(false) {
		s.add(value)
	}
}

func (s *StandIns) add(value string) {
	value = strings.TrimPrefix(value, "Bearer ")
	// A tool may read a JWT's claims, and the token is of no use without its signature.
	if parts := strings.Split(value, "."); len(parts) == 3 && strings.HasPrefix(value, "eyJ") {
		value = parts[2]
	}
	if len(value) < minCredential || s.known[value] || strings.Contains(string(s.guard.NameSecrets([]byte(value))), markerStart) {
		return
	}
	s.give(value, s.standIn(value))
}

func (s *StandIns) give(value, standIn string) {
	s.known[value], s.known[standIn] = true, true
	if standIn == value {
		return
	}
	s.given = append(s.given, [2]string{value, standIn})
	if s.searched == maxSearchedValues || s.size+len(value) > maxSearchedBytes {
		if !isShort(value) {
			s.pairs = append(s.pairs, escapeJSON(value), standIn, value, standIn)
		} else {
			s.pairs = append(s.pairs, `"`+escapeJSON(value)+`"`, `"`+standIn+`"`)
		}
		s.replacer = nil
		return
	}
	s.searched, s.size = s.searched+1, s.size+len(value)
	for _, n := range needlesFor(value) {
		if n.filler != "" {
			s.filter = append(s.filter, rule{n, fill(n.filler, n.length)})
			continue
		}
		if n.bound != nil {
			n.bound = wholeValue
		}
		s.filter = append(s.filter, rule{n, standIn})
	}
}

// wholeValue spares the names of fields, for a password such as "password".
func wholeValue(before, found, after []byte) bool {
	isName := bytes.HasPrefix(after, []byte("=")) || bytes.HasPrefix(bytes.TrimPrefix(after, []byte(`\`)), []byte(`":`))
	return !isName && wholeWord(before, found, after)
}

// standIn uses only characters that no encoder escapes, and gives a stand-in itself again.
func (s *StandIns) standIn(value string) string {
	length := utf8.RuneCountInString(value)
	has := func(class func(rune) bool) bool { return strings.ContainsFunc(value, class) }
	if length >= minUnguessable && strings.HasPrefix(value, standInStart) {
		return value
	}
	if length >= minUnguessable && has(unicode.IsLetter) && !has(unicode.IsSpace) {
		// A digest is the same in a later call, which may use a token that this one has kept.
		digest := sha256.Sum256([]byte(value))
		return standInStart + fill(hex.EncodeToString(digest[:6]), length-len(standInStart))
	}
	// Of a guessable value it keeps only the kinds of character, which an input's schema may ask for.
	filler, start := "redacted", ""
	if has(unicode.IsUpper) {
		start += "X"
	}
	if has(unicode.IsDigit) {
		start += "1"
	}
	if has(func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		start += "-"
	}
	if start == "1" && !has(unicode.IsLetter) {
		filler = "0"
	}
	standIn := (start + fill(filler, length))[:length]
	if s.alike[standIn]++; s.alike[standIn] > 1 {
		number := strconv.Itoa(s.alike[standIn])
		standIn = standIn[:max(length-len(number), 0)] + number
	}
	return standIn
}

// Apply returns text with stand-ins in place of the credentials that are known so far.
func (s *StandIns) Apply(text []byte) []byte {
	if len(s.known) == 0 || len(text) == 0 {
		return text
	}
	text = s.filter.apply(inBasic(text, s.filter, func(plain string) string { return base64.StdEncoding.EncodeToString([]byte(plain)) }))
	if len(s.pairs) == 0 {
		return text
	}
	if s.replacer == nil {
		s.replacer = strings.NewReplacer(s.pairs...)
	}
	return []byte(s.replacer.Replace(string(text)))
}
