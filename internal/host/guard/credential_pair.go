package guard

import (
	"bytes"
	"slices"
	"strings"
)

// Headers, variables and cookies are often written with their name as data, which then stands beside the value.

// pairReach is how far from a value its name is looked for.
const pairReach = 512

// nameKeys end the keys of the members that may hold such a name.
var nameKeys = []string{"name", "key", "header", "field"}

func endsWith(text []byte, ending string) bool {
	return len(text) >= len(ending) && text[len(text)-1]|0x20 == ending[len(ending)-1] &&
		strings.EqualFold(string(text[len(text)-len(ending):]), ending)
}

// cutQuote takes off the quote that text ends in, which is escaped in JSON inside JSON. Without one, quote is empty.
func cutQuote(text []byte) (rest []byte, quote string) {
	switch last := len(text) - 1; {
	case last < 0 || text[last] != '"':
		return text, ""
	case last > 0 && text[last-1] == '\\':
		return text[:last-1], `\"`
	default:
		return text[:last], `"`
	}
}

// kindBeside judges a value by the other members of its object, as in {"name": "Authorization", "value": "…"}.
func kindBeside(text []byte, value field) credentialKind {
	value.locate(text)
	for _, way := range []struct {
		from, step int
		out        byte
	}{{value.start - 1, -1, '{'}, {value.end, 1, '}'}} {
		depth := 0
		for at, left := way.from, pairReach; at >= 0 && at < len(text) && left > 0 && depth >= 0; at, left = at+way.step, left-1 {
			switch c := text[at]; {
			case c == way.out:
				depth--
			case c == '{' || c == '}':
				depth++
			case c == ':' && depth == 0:
				if kind := kindInMember(text, at, value.quote); kind != noCredential {
					return kind
				}
			}
		}
	}
	return noCredential
}

// kindInMember judges the name that a member holds, given the offset of its colon.
func kindInMember(text []byte, colon int, quote string) credentialKind {
	key, found := cutQuote(bytes.TrimSpace(text[:colon]))
	if found != quote || !slices.ContainsFunc(nameKeys, func(ending string) bool { return endsWith(key, ending) }) {
		return noCredential
	}
	name := field{start: colon + 1, quote: quote}
	name.locate(text[:min(len(text), colon+pairReach)])
	held, _ := cutQuote(text[name.start:name.end])
	return kindOfName(held)
}

// itemAfterName finds the value in ["Authorization", "…"] or ["--password", "…"], given the offset of the comma.
// A list of the names of fields looks the same, so something more must show that this is a pair.
func itemAfterName(text []byte, comma int) (f field, found bool) {
	name, quote := cutQuote(text[:comma])
	if quote == "" {
		return f, false
	}
	if f = (field{kind: kindOfName(name), start: comma + 1, quote: quote}); f.kind == noCredential {
		return f, false
	}
	before, name, isName := cutName(name, quote)
	if !isName || !bytes.HasSuffix(before, []byte("[")) && !bytes.HasSuffix(before, []byte(",")) {
		return f, false
	}
	f.read(text)
	outside, isFirst := bytes.CutSuffix(before, []byte("["))
	outside = bytes.TrimSpace(outside)
	inListOfPairs := isFirst && bytes.HasPrefix(bytes.TrimLeft(text[f.end:], " \t\r\n"), []byte("]")) &&
		(bytes.HasSuffix(outside, []byte("[")) || bytes.HasSuffix(outside, []byte(",")))
	afterFlag := name[0] == '-' && !strings.HasPrefix(f.value, "--")
	return f, inListOfPairs || afterFlag || looksGenerated(f.value)
}

// valueOfHeaderLine finds it in a string such as "Authorization: Bearer …", given the offset of the colon.
func valueOfHeaderLine(text []byte, colon int) (f field, found bool) {
	if f.kind = kindOfName(text[:colon]); f.kind == noCredential {
		return f, false
	}
	f.start = len(text) - len(bytes.TrimLeft(text[colon+1:], " "))
	rest := text[f.start:]
	scheme := lengthOfScheme(string(rest[:min(len(rest), len("Bearer "))]))
	f.end = f.start + scheme + lengthUntil(rest[scheme:], endsUnquoted)
	f.value = string(text[f.start:f.end])
	return f, f.start > colon+1 && looksGenerated(f.value)
}

// cutName parts the single word that an unfinished string consists of from what comes before its quote.
func cutName(text []byte, quote string) (before, name []byte, ok bool) {
	start := len(text)
	for start > 0 && (isWordByte(text[start-1]) || text[start-1] == '-' || text[start-1] == '.') {
		start--
	}
	before, found := cutQuote(text[:start])
	return bytes.TrimSpace(before), text[start:], found == quote && start < len(text)
}

func lengthOfScheme(value string) int {
	for _, scheme := range []string{"Bearer ", "Basic "} {
		if strings.HasPrefix(value, scheme) {
			return len(scheme)
		}
	}
	return 0
}

// looksGenerated tells a token from a word, a sentence or the name of a field.
func looksGenerated(value string) bool {
	return lengthOfScheme(value) > 0 || !isShort(value) && strings.ContainsAny(value, "0123456789") && !strings.Contains(value, " ")
}
