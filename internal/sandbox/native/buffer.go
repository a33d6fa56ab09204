package native

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func bufferIsASCII(_ *State, a Args) (any, error) {
	return !slices.ContainsFunc(a.Bytes(0), func(b byte) bool { return b >= utf8.RuneSelf }), nil
}

// bufferRange returns the part of argument 0 that lies between arguments i and i+1.
func bufferRange(a Args, i int) []byte {
	data := a.Bytes(0)
	end := min(max(a.Int(i+1), 0), len(data))
	return data[min(max(a.Int(i), 0), end):end]
}

func bufferEncode(text, encoding string) []byte {
	switch encoding {
	case "hex":
		// Node keeps what comes before the first fault.
		data, _ := hex.DecodeString(text)
		return data
	case "base64", "base64url":
		return lenientBase64(text)
	case "latin1", "ascii":
		data := make([]byte, 0, len(text))
		for _, unit := range codeUnitsOf(text) {
			data = append(data, byte(unit))
		}
		return data
	case "utf16le":
		data := make([]byte, 0, 2*len(text))
		for _, unit := range codeUnitsOf(text) {
			data = binary.LittleEndian.AppendUint16(data, unit)
		}
		return data
	}
	if !utf8.ValidString(text) {
		text = string(utf16.Decode(codeUnitsOf(text)))
	}
	return []byte(text)
}

// lenientBase64 reads both alphabets up to the first padding, and skips every other character.
func lenientBase64(text string) []byte {
	text, _, _ = strings.Cut(text, "=")
	if data, err := base64.RawStdEncoding.DecodeString(text); err == nil {
		return data
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case r == '_':
			return '/'
		case r == '+', r == '/', '0' <= r && r <= '9', 'A' <= r && r <= 'Z', 'a' <= r && r <= 'z':
			return r
		}
		return -1
	}, text)
	if len(text)%4 == 1 {
		text = text[:len(text)-1]
	}
	data, _ := base64.RawStdEncoding.DecodeString(text)
	return data
}

// codeUnitsOf turns WTF-8 into the UTF-16 that JavaScript sees.
func codeUnitsOf(text string) []uint16 {
	units := make([]uint16, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size == 1 && text[0] == 0xed && len(text) >= 3 {
			units, size = append(units, 0xd000|uint16(text[1]&0x3f)<<6|uint16(text[2]&0x3f)), 3
		} else {
			units = utf16.AppendRune(units, r)
		}
		text = text[size:]
	}
	return units
}

func bufferDecode(data []byte, encoding string) (string, error) {
	switch encoding {
	case "hex":
		return hex.EncodeToString(data), nil
	case "base64":
		return base64.StdEncoding.EncodeToString(data), nil
	case "base64url":
		return base64.RawURLEncoding.EncodeToString(data), nil
	case "latin1", "ascii":
		mask := byte(0xff)
		if encoding == "ascii" {
			mask = 0x7f
		}
		text := make([]byte, 0, len(data))
		for _, b := range data {
			text = utf8.AppendRune(text, rune(b&mask))
		}
		return string(text), nil
	case "utf16le":
		return wtf8FromUTF16LE(data), nil
	}
	if utf8.Valid(data) {
		return string(data), nil
	}
	return unicode.UTF8.NewDecoder().String(string(data))
}

// wtf8FromUTF16LE writes each surrogate by itself, and the engine's string holds them as they were.
func wtf8FromUTF16LE(data []byte) string {
	text := make([]byte, 0, len(data))
	for ; len(data) >= 2; data = data[2:] {
		if unit := binary.LittleEndian.Uint16(data); utf16.IsSurrogate(rune(unit)) {
			text = append(text, 0xed, 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		} else {
			text = utf8.AppendRune(text, rune(unit))
		}
	}
	return string(text)
}

// bufferWrite takes a target, text, an encoding, a start and an end. It writes no part of a character.
func bufferWrite(_ *State, a Args) (any, error) {
	target, data := bufferRange(a, 3), bufferEncode(a.String(1), a.String(2))
	size := min(len(target), len(data))
	switch a.String(2) {
	case "utf16le":
		size -= size % 2
	case "utf8":
		for size > 0 && size < len(data) && !utf8.RuneStart(data[size]) {
			size--
		}
	}
	return copy(target, data[:size]), nil
}

// bufferSearch takes bytes, what to find, where to begin, and whether to go backwards.
func bufferSearch(_ *State, a Args) (any, error) {
	data, sought := a.Bytes(0), a.Bytes(1)
	from := min(max(a.Int(2), 0), len(data))
	if a.Bool(3) {
		return bytes.LastIndex(data[:min(from+len(sought), len(data))], sought), nil
	}
	if at := bytes.Index(data[from:], sought); at >= 0 {
		return from + at, nil
	}
	return -1, nil
}

// bufferFill takes a target, a pattern, a start and an end.
func bufferFill(_ *State, a Args) (any, error) {
	target := bufferRange(a, 2)
	for filled := copy(target, a.Bytes(1)); filled > 0 && filled < len(target); {
		filled += copy(target[filled:], target[:filled])
	}
	return nil, nil
}

func bufferSwap(_ *State, a Args) (any, error) {
	for word := range slices.Chunk(a.Bytes(0), max(a.Int(1), 1)) {
		slices.Reverse(word)
	}
	return nil, nil
}
