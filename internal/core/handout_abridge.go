package core

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/internal/truncate"
)

// cutKey is the member by which a structured result says that it was cut.
const cutKey = "toolrack/cut"

// withMember adds a member at the end of a JSON object.
func withMember(object []byte, name string, value []byte) []byte {
	open := bytes.TrimSpace(object[:bytes.LastIndexByte(object, '}')])
	if len(open) > 1 {
		return slices.Concat(open, []byte(`,"`+name+`":`), value, []byte("}"))
	}
	return slices.Concat([]byte(`{"`+name+`":`), value, []byte("}"))
}

// abridge shortens an object until it fits in room, note included. It returns nil if no shorter form meets the listed schema.
func abridge(object, listed []byte, room int, note string) json.RawMessage {
	compiled, err := schema.Compile(listed)
	if err != nil {
		return nil
	}
	quoted, _ := jsontext.AppendQuote(nil, note) // it is ASCII
	for most := room; most > 0; most = most * 2 / 3 {
		short := abridger{jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true)), most, room, nil}
		if !short.value() {
			continue
		}
		if candidate := withMember(short.out, cutKey, quoted); len(candidate) <= room && compiled.Validate(candidate) == nil {
			return candidate
		}
	}
	return nil
}

// Shorter strings and objects are left whole, since ids, dates and records would no longer meet their schemas.
const leastCut = 128

// An abridger copies valid JSON, with at most so many items in each list, and in each long string or large object.
type abridger struct {
	in         *jsontext.Decoder
	most, room int
	out        []byte
}

// value copies one value, and reports whether there is still room.
func (a *abridger) value() bool {
	kind := a.in.PeekKind()
	if kind == '{' || kind == '[' {
		return a.container(kind)
	}
	raw, err := a.in.ReadValue()
	if most := max(a.most, leastCut); kind == '"' && len(raw) > most {
		text, _ := jsontext.AppendUnquote(nil, raw)
		if len(text) > most {
			raw, err = jsontext.AppendQuote(nil, truncate.Graphemes(string(text), most-len("…"))+"…")
		}
	}
	a.out = append(a.out, raw...)
	return err == nil && len(a.out) <= a.room
}

func (a *abridger) container(kind jsontext.Kind) bool {
	most, closer := a.most, jsontext.Kind(']')
	if kind == '{' {
		most, closer = max(most, leastCut), '}'
	}
	_, err := a.in.ReadToken()
	a.out = append(a.out, byte(kind))
	for n := 0; err == nil && a.in.PeekKind() != closer; n++ {
		if n >= most {
			err = a.in.SkipValue()
			continue
		}
		if n > 0 {
			a.out = append(a.out, ',')
		}
		if kind == '{' {
			var name jsontext.Value
			name, err = a.in.ReadValue()
			a.out = append(append(a.out, name...), ':')
		}
		if !a.value() {
			return false
		}
	}
	if err != nil {
		return false
	}
	_, err = a.in.ReadToken()
	a.out = append(a.out, byte(closer))
	return err == nil
}
