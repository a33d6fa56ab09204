// Package jsonvalue moves between JSON text and untyped values without altering either: it does not escape <, > and &,
// and it keeps the digits of numbers.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Encode returns a value's JSON and a line break. With no indent, it is one line.
func Encode(value any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Compact is for values that always encode, such as strings and what was decoded from JSON. It adds no line break.
func Compact(value any) string {
	text, _ := Encode(value, "")
	return string(bytes.TrimSpace(text))
}

// Indented gives the content of a file, for a value that always encodes.
func Indented(value any) []byte {
	text, _ := Encode(value, "  ")
	return text
}

// Decode gives numbers as [json.Number], and nil for what is not JSON.
func Decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// Object gives nil for a value that is no object.
func Object(value any) map[string]any {
	members, _ := value.(map[string]any)
	return members
}

// Resolve follows a reference within a document, such as #/$defs/Address. It gives nil if nothing is there.
func Resolve(root any, reference string) any {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, key := range strings.Split(reference, "/")[1:] {
		root = Object(root)[unescape.Replace(key)]
	}
	return root
}

// Unseen reports whether a character takes no room on a screen, or changes how others are read.
func Unseen(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Legible gives the same JSON for a person who is to decide on it: on one line, and with an escape for each [Unseen] character.
func Legible(text []byte) string {
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil {
		text = compact.Bytes()
	}
	var out strings.Builder
	for _, r := range string(text) {
		if !Unseen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
