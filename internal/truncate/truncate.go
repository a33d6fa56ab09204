// Package truncate shortens text without splitting a character.
package truncate

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// Bytes returns text if it has at most limit bytes, and otherwise as much as fits in them, followed by mark.
func Bytes(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return text[:RuneStart(text, limit)] + mark
}

// Runes is [Bytes] with a limit in characters.
func Runes(text string, limit int, mark string) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at] + mark
		}
	}
	return text
}

// Graphemes returns at most limit bytes of text. It keeps an emoji, a flag or a letter and its marks together, unless that one is all there is room for.
func Graphemes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	limit = max(limit, 0)
	end := 0
	// The character after the limit decides whether there is a boundary at the limit.
	for clusters := graphemes.FromString(text[:min(len(text), limit+utf8.UTFMax)]); clusters.Next() && clusters.End() <= limit; {
		end = clusters.End()
	}
	return text[:cmp.Or(end, RuneStart(text, limit))]
}

// Middle shortens text to about limit bytes, and keeps both ends.
func Middle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"…"+text[len(text)-limit/2:], "")
}

// RuneStart moves an index back to the start of the character that it lies in.
func RuneStart(text string, index int) int {
	for index > 0 && index < len(text) && !utf8.RuneStart(text[index]) {
		index--
	}
	return index
}
