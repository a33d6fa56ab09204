package guard

import (
	"bytes"
	"encoding/json"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// A credential is a value that no setting lists as a secret, and that is known by the name of its field.
type credentialKind int

const (
	noCredential credentialKind = iota
	// A machine makes a token, so it is no plain word. A person chooses a password, which may be one.
	token
	password
)

var (
	passwordEndings = []string{"password", "passwords", "passwd", "passphrase", "passcode", "secret"}
	// passwordWords also end ordinary words, so they count only as the last word of a name.
	passwordWords = []string{"pass", "pwd", "pin", "otp", "cvv", "cvc"}
	tokenEndings  = []string{
		"token", "apikey", "accesskey", "secretkey", "privatekey", "auth", "authorization", "cookie", "credential", "credentials", "jwt",
	}
	// repeatEndings follow the name of a field that is typed twice.
	repeatEndings = []string{"confirmation", "confirm"}
	// cursorEndings are tokens that only mark a place in a list.
	cursorEndings = []string{"pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "synctoken"}
)

// lastLetters has a bit for each pair of letters that a credential's name may end in. Every name in every call's input
// and result is judged, and this rules out most of them.
var lastLetters = func() (pairs [26]uint32) {
	for _, ending := range slices.Concat(passwordEndings, passwordWords, tokenEndings, repeatEndings) {
		pairs[ending[len(ending)-2]-'a'] |= 1 << (ending[len(ending)-1] - 'a')
	}
	return pairs
}()

func mayNameCredential(text []byte) bool {
	if len(text) < 2 {
		return false
	}
	before, last := text[len(text)-2]|0x20-'a', text[len(text)-1]|0x20-'a'
	return before >= 26 || last >= 26 || lastLetters[before]&(1<<last) != 0
}

// kindOfName judges the name that text ends in, whatever its letter case and separators.
func kindOfName(text []byte) credentialKind {
	if !mayNameCredential(text) {
		return noCredential
	}
	var letters [32]byte
	start, lastWord := len(letters), 0
	for i := len(text) - 1; i >= 0 && start > 0 && len(text)-i <= 2*len(letters) && (isWordByte(text[i]) || text[i] == '-'); i-- {
		c := text[i]
		if lower := c | 0x20; 'a' <= lower && lower <= 'z' {
			start--
			letters[start] = lower
			if lastWord == 0 && (i == 0 || !unicode.IsLetter(rune(text[i-1])) || c != lower && text[i-1] >= 'a') {
				lastWord = len(letters) - start
			}
		}
	}
	name := string(letters[start:])
	for _, ending := range repeatEndings {
		name = strings.TrimSuffix(name, ending)
	}
	ends := func(ending string) bool { return strings.HasSuffix(name, ending) }
	switch {
	case bytes.HasSuffix(text, []byte("PWD")):
		// The shell's variable for the working folder.
		return noCredential
	case slices.ContainsFunc(passwordEndings, ends), slices.Contains(passwordWords, string(letters[len(letters)-lastWord:])):
		return password
	case slices.ContainsFunc(tokenEndings, ends) && !slices.ContainsFunc(cursorEndings, ends):
		return token
	}
	return noCredential
}

// A field is the value of a credential: where it lies in a text, and what it says once its escapes are undone.
type field struct {
	kind       credentialKind
	start, end int
	value      string
	// quote is what stands around a string in this place: nothing in a form, and an escaped quote in JSON inside JSON.
	quote string
}

// minCredential is the shortest credential that is looked for outside its field.
const minCredential = 4

// isSensitive tells a credential from the label or type that a schema or a translation has under the same name.
func (f field) isSensitive(inInput bool) bool {
	isWords := !strings.ContainsFunc(f.value, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' })
	isPlain := isWords && (len(f.value) < 16 || strings.Contains(f.value, " "))
	return len(f.value) >= minCredential && (!isPlain || inInput && f.kind == password)
}

// credentialFields finds them in JSON, in JSON inside a JSON string, and in forms and URLs. It does not parse the
// whole, since a log also has texts that are cut short or malformed. The field of an object or a list is empty.
func credentialFields(text []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for at := 0; at < len(text); at++ {
			if c := text[at]; c != ':' && c != '=' && (c != ',' || at == 0 || text[at-1] != '"') {
				continue
			}
			var f field
			var found bool
			switch text[at] {
			case ':':
				f, found = fieldAfterColon(text, at)
			case ',':
				f, found = itemAfterName(text, at)
			case '=':
				f = field{kind: kindOfName(text[:at]), start: at + 1}
				if found = f.kind != noCredential; found {
					f.read(text)
				}
			}
			if found {
				if !yield(f) {
					return
				}
				at = f.end - 1
			}
		}
	}
}

func fieldAfterColon(text []byte, colon int) (f field, found bool) {
	if bytes.HasPrefix(text[colon:], []byte("://")) {
		return passwordOfURL(text, colon+len("://"))
	}
	name, quote := cutQuote(bytes.TrimSpace(text[:colon]))
	if quote == "" {
		return valueOfHeaderLine(text, colon)
	}
	kind := kindOfName(name)
	if endsWith(name, "value") || endsWith(name, "values") {
		kind = kindBeside(text, field{start: colon + 1, quote: quote})
	}
	if kind == noCredential {
		return f, false
	}
	f = field{kind: kind, start: colon + 1, quote: quote}
	f.read(text)
	return f, true
}

// passwordOfURL finds it in the user:password@host that starts at an offset.
func passwordOfURL(text []byte, at int) (f field, found bool) {
	authority := text[at : at+lengthUntil(text[at:], func(r rune) bool { return r <= ' ' || strings.ContainsRune(`/?#"\<>`, r) })]
	colon, end := bytes.IndexByte(authority, ':'), bytes.LastIndexByte(authority, '@')
	if colon < 0 || end < colon {
		return f, false
	}
	// As a token, a plain word is not looked for elsewhere, where it may be the scheme: postgres://postgres:postgres@host.
	f = field{kind: token, start: at + colon + 1, end: at + end, value: string(authority[colon+1 : end])}
	if decoded, err := url.PathUnescape(f.value); err == nil {
		f.value = decoded
	}
	return f, true
}

// read takes the value that follows the field's name.
func (f *field) read(text []byte) {
	f.locate(text)
	f.value = string(text[f.start:f.end])
	switch {
	case f.quote == "":
		if decoded, err := url.QueryUnescape(f.value); err == nil {
			f.value = decoded
		}
	case strings.HasPrefix(f.value, `\"`):
		f.value = unquote(unquote(`"` + f.value + `"`))
	case strings.HasPrefix(f.value, `"`):
		f.value = unquote(f.value)
	}
}

func endsUnquoted(r rune) bool { return r <= ' ' || strings.ContainsRune(`&;"'\<>`, r) }

// locate finds where that value starts and ends.
func (f *field) locate(text []byte) {
	rest := text[f.start:]
	if f.quote == "" {
		f.end = f.start + lengthUntil(rest, endsUnquoted)
		return
	}
	rest = bytes.TrimLeft(rest, " \t\r\n")
	f.start = len(text) - len(rest)
	if !bytes.HasPrefix(rest, []byte(f.quote)) {
		f.end = f.start + lengthUntil(rest, func(r rune) bool { return !strings.ContainsRune("0123456789-+.eE", r) })
		return
	}
	// Each level of JSON doubles the backslashes before a quote that is part of the string.
	depth, backslashes := len(f.quote), 0
	for f.end = f.start + depth; f.end < len(text); {
		c := text[f.end]
		f.end++
		if c == '"' && backslashes%(2*depth) == depth-1 {
			break
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
}

// unquote gives nothing for what is not a whole JSON string.
func unquote(literal string) (value string) {
	_ = json.Unmarshal([]byte(literal), &value)
	return value
}

func lengthUntil(text []byte, ends func(rune) bool) int {
	if length := bytes.IndexFunc(text, ends); length >= 0 {
		return length
	}
	return len(text)
}

// blankCredentials replaces the value of each credential's field, unless that is true, false or null.
func blankCredentials(text []byte) []byte {
	var spans []span
	done := 0
	for f := range credentialFields(text) {
		if f.start < done {
			continue
		}
		if rest := text[f.start:]; f.quote == `"` && len(rest) > 0 && (rest[0] == '{' || rest[0] == '[') {
			var whole json.RawMessage
			if f.end = len(text); json.NewDecoder(bytes.NewReader(rest)).Decode(&whole) == nil {
				f.end = f.start + len(whole)
			}
		}
		if done = f.end; f.end > f.start {
			spans = append(spans, span{f.start, f.end, f.quote + redacted + f.quote})
		}
	}
	return replace(text, spans)
}
