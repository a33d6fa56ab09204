// Package textfile turns the text files that people save into UTF-8.
//
// It does not use x/net/html/charset, which judges by the first 1,024 bytes and so garbles UTF-8 that starts as ASCII.
package textfile

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a whole file as UTF-8 with no byte order mark.
func Decode(source []byte) []byte {
	source, _ = io.ReadAll(NewReader(bytes.NewReader(source))) // What does not decode is replaced.
	lines := make([]byte, 0, len(source))
	for line := range bytes.Lines(source) {
		record := []string{string(line)}
		DecodeRecord(record)
		lines = append(lines, record[0]...)
	}
	return lines
}

// NewReader follows a file's byte order mark, and drops it. Each record that is read from it needs [DecodeRecord].
func NewReader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// DecodeRecord rewrites the parts of a line or row from Windows-1252 unless they are UTF-8, and reports whether it did.
// Each record stands alone, so that a comment from an old editor cannot alter the password on the next line.
func DecodeRecord(parts []string) bool {
	if !slices.ContainsFunc(parts, func(part string) bool { return !utf8.ValidString(part) }) {
		return false
	}
	for i, part := range parts {
		parts[i], _ = charmap.Windows1252.NewDecoder().String(part) // Every byte decodes.
	}
	return true
}
