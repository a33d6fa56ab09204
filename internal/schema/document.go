package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits of a call's input.
const (
	MaxSize  = 8 << 20
	MaxDepth = 256
	// maxNumber bounds the text of a number, since arithmetic on digits is not linear.
	maxNumber = 1000
)

var errTooLarge = fmt.Errorf("the input is larger than %d MB", MaxSize>>20)

// A document is JSON text with an index of its values, in the order in which they start.
// A value is named by its place in the index. The name of a member stands just before its value.
type document struct {
	source []byte
	values []value
	// wide says that some number may be more than a float64 holds.
	wide bool
}

type value struct {
	start, end int32
	// next is the place after this value and all that it holds.
	next int32
	kind kinds
	edit edit
}

// kinds is a set of JSON's types. A value has exactly one.
type kinds uint8

const (
	kindString kinds = 1 << iota
	kindInteger
	kindFraction
	kindBoolean
	kindObject
	kindArray
	kindNull

	kindNumber    = kindInteger | kindFraction
	kindContainer = kindObject | kindArray
	kindAny       = kindNull<<1 - 1
)

// kindOf gives the kind of well-formed JSON.
func kindOf(raw []byte) kinds {
	switch raw[0] {
	case '"':
		return kindString
	case '{':
		return kindObject
	case '[':
		return kindArray
	case 't', 'f':
		return kindBoolean
	case 'n':
		return kindNull
	}
	if isPlainInteger(raw) || parseDecimal(raw).exponent >= 0 {
		return kindInteger
	}
	return kindFraction
}

// A parser indexes documents, and keeps its memory from one to the next.
type parser struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	open    []int32
}

// lenient takes what JSON.stringify and hand-written files can hold: half of a surrogate pair, or a repeated key.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// parse fills d from source. Its error continues a sentence that names the text.
func (p *parser) parse(d *document, source []byte, depth int, options ...jsontext.Options) error {
	*d = document{source: source, values: d.values[:0]}
	p.buffer, p.open = *bytes.NewBuffer(source), p.open[:0]
	p.decoder.Reset(&p.buffer, options...)
	for {
		switch kind := p.decoder.PeekKind(); kind {
		case '{', '[', '}', ']':
			if _, err := p.decoder.ReadToken(); err != nil {
				return syntaxError(err)
			}
			end := int32(p.decoder.InputOffset())
			if kind == '}' || kind == ']' {
				closed := &d.values[p.open[len(p.open)-1]]
				closed.end, closed.next, p.open = end, int32(len(d.values)), p.open[:len(p.open)-1]
				break
			}
			if p.open = append(p.open, int32(len(d.values))); len(p.open) > depth {
				return fmt.Errorf("is nested more than %d levels deep", depth)
			}
			d.add(value{start: end - 1, kind: kindOf(source[end-1:])})
		default:
			raw, err := p.decoder.ReadValue()
			if err != nil {
				return syntaxError(err)
			}
			if kind == '0' && len(raw) > maxNumber {
				return fmt.Errorf("has a number of more than %d digits", maxNumber)
			}
			d.wide = d.wide || kind == '0' && isWide(raw)
			end := int32(p.decoder.InputOffset())
			d.add(value{start: end - int32(len(raw)), end: end, next: int32(len(d.values)) + 1, kind: kindOf(raw)})
		}
		if len(p.open) == 0 {
			break
		}
	}
	if end := d.values[0].end; len(bytes.Trim(source[end:], " \t\r\n")) > 0 {
		return fmt.Errorf("is not valid JSON: more text follows its end at byte %d", end)
	}
	return nil
}

// add doubles the index when it is full. Append grows a long slice by a quarter, and so copies it five times over.
func (d *document) add(v value) {
	if len(d.values) == cap(d.values) {
		d.values = slices.Grow(d.values, max(len(d.values), 32))
	}
	d.values = append(d.values, v)
}

func syntaxError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("is not valid JSON: it ends too early")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("has a duplicate key, %q. Give each key once", clip(syntax.JSONPointer.LastToken(), 80))
	}
	return fmt.Errorf("is not valid JSON: %s, at byte %d", clip(syntax.Err.Error(), 120), syntax.ByteOffset)
}

func (d *document) kind(v int32) kinds { return d.values[v].kind }

func (d *document) raw(v int32) []byte { return d.source[d.values[v].start:d.values[v].end] }

// text gives the content of a string.
func (d *document) text(v int32) []byte {
	raw := d.raw(v)
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // what is not Unicode is replaced
	return text
}

// children gives the items of an array or the members' values of an object, each with its position.
func (d *document) children(v int32) iter.Seq2[int, int32] {
	var name int32
	if d.kind(v) == kindObject {
		name = 1
	}
	return func(yield func(int, int32) bool) {
		for i, child := 0, v+1+name; child < d.values[v].next; i, child = i+1, d.values[child].next+name {
			if !yield(i, child) {
				return
			}
		}
	}
}

func (d *document) length(v int32) (length int) {
	for range d.children(v) {
		length++
	}
	return length
}

// member gives the value that an object has under a name, or 0 when there is none.
func (d *document) member(v int32, name string) int32 {
	for _, child := range d.children(v) {
		if string(d.text(child-1)) == name {
			return child
		}
	}
	return 0
}

// canonical appends a text that two values share only when JSON Schema holds them equal.
func (d *document) canonical(out []byte, v int32) []byte {
	switch d.kind(v) {
	case kindString:
		text := d.text(v)
		return append(append(strconv.AppendInt(append(out, '"'), int64(len(text)), 10), ':'), text...)
	case kindInteger, kindFraction:
		return parseDecimal(d.raw(v)).append(out)
	case kindArray, kindObject:
		var children []int32
		for _, child := range d.children(v) {
			children = append(children, child)
		}
		if d.kind(v) == kindObject {
			slices.SortFunc(children, func(a, b int32) int { return bytes.Compare(d.text(a-1), d.text(b-1)) })
		}
		out = append(out, d.raw(v)[0])
		for _, child := range children {
			if d.kind(v) == kindObject {
				out = d.canonical(out, child-1)
			}
			out = append(d.canonical(out, child), ',')
		}
		return append(out, ')')
	}
	return append(out, d.raw(v)...)
}

// path names a value as a person would, such as guests[2].name. It is empty for the whole.
func (d *document) path(v int32) (path string) {
	for at := int32(0); at < v; {
		for i, child := range d.children(at) {
			if v >= d.values[child].next {
				continue
			}
			if d.kind(at) == kindArray {
				path += "[" + strconv.Itoa(i) + "]"
			} else {
				path = join(path, string(d.text(child-1)))
			}
			at = child
			break
		}
	}
	return path
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_$-]+$`) })

func join(path, name string) string {
	if name = clip(name, 80); !plainName().MatchString(name) {
		name = strconv.Quote(name)
	}
	return strings.TrimPrefix(path+"."+name, ".")
}

// clip shortens a text to about limit bytes. It keeps both ends, since a path's last step matters most.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"…"+text[len(text)-limit/2:], "")
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // what is not Unicode is replaced
	return string(quoted)
}
