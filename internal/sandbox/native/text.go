package native

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// encodeTextInto writes the whole characters that fit, and returns their length in UTF-16 and in UTF-8.
func encodeTextInto(_ *State, args Args) (any, error) {
	text, target := args.String(0), args.Bytes(1)
	read, written := 0, 0
	for _, r := range text {
		if written+utf8.RuneLen(r) > len(target) {
			break
		}
		read += utf16.RuneLen(r)
		written += utf8.EncodeRune(target[written:], r)
	}
	return []any{read, written}, nil
}

// textEncodingName returns the standard name for a label, or nil if TextDecoder has no such encoding.
func textEncodingName(_ *State, args Args) (any, error) {
	if found, err := htmlindex.Get(args.String(0)); err == nil && found != encoding.Replacement {
		return htmlindex.Name(found)
	}
	return nil, nil
}

// decodeText takes an encoding, bytes, whether they are the last, and whether invalid ones are an error.
// It returns the text and the number of bytes used; the caller hands in the others again with the next.
func decodeText(_ *State, args Args) (any, error) {
	name, source, last, fatal := args.String(0), args.Bytes(1), args.Bool(2), args.Bool(3)
	if name == "utf-8" && utf8.Valid(source) {
		return []any{string(source), len(source)}, nil
	}
	if name == "iso-2022-jp" && !last {
		// Its decoder has a mode, so it can stop only where it has just returned to ASCII.
		source = source[:max(0, bytes.LastIndex(source, []byte("\x1b(B")))]
	}
	charset, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	// No byte gives more than one character, or more than three bytes of UTF-8.
	text := make([]byte, 3*len(source)+utf8.UTFMax)
	written, used, err := charset.NewDecoder().Transform(text, source, last)
	if err != nil && !errors.Is(err, transform.ErrShortSrc) {
		return nil, err
	}
	text = text[:written]
	if fatal && bytes.Contains(text, []byte("\ufffd")) {
		// The replacement character is no fault if the source spells it out.
		if again, _ := charset.NewEncoder().Bytes(text); !bytes.Equal(again, source[:used]) {
			message := fmt.Sprintf("The encoded data was not valid for encoding %s", name)
			return nil, &Error{Name: "TypeError", Code: "ERR_ENCODING_INVALID_ENCODED_DATA", Message: message}
		}
	}
	return []any{string(text), used}, nil
}

func atob(_ *State, args Args) (any, error) {
	text := strings.Join(strings.FieldsFunc(args.String(0), func(r rune) bool {
		return r == ' ' || r == '\t' || r == '\n' || r == '\f' || r == '\r'
	}), "")
	if len(text)%4 == 0 {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "="), "=")
	}
	raw, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil {
		return charmap.ISO8859_1.NewDecoder().String(string(raw))
	}
	if _, err := base64.RawStdEncoding.DecodeString(text + "A"); err == nil {
		return nil, &Error{Message: "The string to be decoded is not correctly encoded."}
	}
	return nil, &Error{Message: "Invalid character"}
}

func btoa(_ *State, args Args) (any, error) {
	raw, err := charmap.ISO8859_1.NewEncoder().Bytes(args.Bytes(0))
	if err != nil {
		return nil, &Error{Message: "Invalid character"}
	}
	return base64.StdEncoding.EncodeToString(raw), nil
}
