package native

import (
	"encoding/binary"
	"unicode/utf16"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/clipperhouse/uax29/v2/sentences"
	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// modernizeTag returns the language, script and region of a tag, with retired codes replaced.
// One that the tag lacks is empty, and all are if it is unknown.
func modernizeTag(_ *State, args Args) (any, error) {
	subtags := []any{"", "", ""}
	if tag, err := language.Parse(args.String(0)); err == nil {
		base, script, region := tag.Raw()
		subtags[0] = base.String()
		if script != (language.Script{}) {
			subtags[1] = script.String()
		}
		if region != (language.Region{}) {
			subtags[2] = region.String()
		}
	}
	return subtags, nil
}

func likelySubtags(_ *State, args Args) (any, error) {
	tag, err := language.Parse(args.String(0))
	base, _ := tag.Base()
	script, confidence := tag.Script()
	region, _ := tag.Region()
	if err == nil && confidence != language.No {
		return []any{base.String(), script.String(), region.String()}, nil
	}
	return []any{"", "", ""}, nil
}

// knownLanguage says whether CLDR has a locale for a language.
func knownLanguage(_ *State, args Args) (any, error) {
	tag, err := language.Parse(args.String(0))
	index, _ := language.CompactIndex(tag)
	return err == nil && index != 0, nil
}

func changeCase(_ *State, args Args) (any, error) {
	caser := cases.Lower
	if args.Bool(1) {
		caser = cases.Upper
	}
	return caser(language.Make(args.String(0))).String(args.String(2)), nil
}

// segmentBoundaries returns the UTF-16 offsets of a text's boundaries, both ends included, as the bytes of a Uint32Array.
func segmentBoundaries(_ *State, args Args) (any, error) {
	var segments interface {
		Next() bool
		Value() string
	}
	switch text := args.String(1); args.String(0) {
	case "word":
		segments = words.FromString(text)
	case "sentence":
		segments = sentences.FromString(text)
	default:
		segments = graphemes.FromString(text)
	}
	var offset uint32
	edges := binary.NativeEndian.AppendUint32(nil, offset)
	for segments.Next() {
		for _, r := range segments.Value() {
			offset += uint32(utf16.RuneLen(r))
		}
		edges = binary.NativeEndian.AppendUint32(edges, offset)
	}
	return edges, nil
}
