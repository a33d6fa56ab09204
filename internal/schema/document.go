package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/jsonindex"
	"github.com/toolrack/toolrack/internal/truncate"
)

// The limits of a call's input.
const (
	MaxSize  = 8 << 20
	MaxDepth = 256
	// maxNumber bounds the text of a number, since arithmetic on digits is not linear.
	maxNumber = 1000
)

var errTooLarge = fmt.Errorf("the input is larger than %d MB", MaxSize>>20)

// A document is indexed JSON text. In it a number such as 1.0 is an integer, and a value's mark is its [edit].
type document struct {
	jsonindex.Index
	// wide says that some number may be more than a float64 holds.
	wide bool
}

// kinds is a set of JSON's types.
type kinds = jsonindex.Kind

const (
	kindString   = jsonindex.String
	kindInteger  = jsonindex.Integer
	kindFraction = jsonindex.Fraction
	kindBoolean  = jsonindex.Boolean
	kindObject   = jsonindex.Object
	kindArray    = jsonindex.Array
	kindNull     = jsonindex.Null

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

// parse fills d from source. It takes what JSON.stringify and hand-written files can hold: half of a surrogate pair,
// or a repeated key. Its error continues a sentence that names the text.
func (d *document) parse(source []byte, depth int) error {
	if err := d.Read(source, depth); errors.Is(err, jsonindex.ErrDepth) {
		return fmt.Errorf("is nested more than %d levels deep", depth)
	} else if err != nil {
		return syntaxError(source)
	}
	d.wide = false
	for v := range d.Values {
		// Short integers are the commonest numbers, and need no second look.
		if value := &d.Values[v]; value.Kind == kindFraction || value.Kind == kindInteger && value.End-value.Start > jsonindex.ExactDigits {
			raw := d.Raw(int32(v))
			if len(raw) > maxNumber {
				return fmt.Errorf("has a number of more than %d digits", maxNumber)
			}
			value.Kind, d.wide = kindOf(raw), d.wide || isWide(raw)
		}
	}
	return nil
}

// parseStrictly refuses those two as well.
func (d *document) parseStrictly(source []byte) error {
	if err := d.parse(source, MaxDepth); err != nil {
		return err
	}
	if d.BadUnicode {
		return syntaxError(source)
	}
	if name := d.Repeated(); name != 0 {
		return fmt.Errorf("has a duplicate key, %q. Give each key once", truncate.Middle(string(d.Text(name)), 80))
	}
	return nil
}

func syntaxError(source []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(source), jsontext.AllowDuplicateNames(true))
	_, err := decoder.ReadValue()
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil:
		return fmt.Errorf("is not valid JSON: more text follows its end at byte %d", decoder.InputOffset())
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("is not valid JSON: it ends too early")
	}
	return fmt.Errorf("is not valid JSON: %s, at byte %d", truncate.Middle(syntax.Err.Error(), 120), syntax.ByteOffset)
}

func (d *document) kind(v int32) kinds { return d.Values[v].Kind }

func (d *document) length(v int32) (length int) {
	for range d.Children(v) {
		length++
	}
	return length
}

// canonical appends a text that two values share only when JSON Schema holds them equal.
func (d *document) canonical(out []byte, v int32) []byte {
	switch d.kind(v) {
	case kindString:
		text := d.Text(v)
		return append(append(strconv.AppendInt(append(out, '"'), int64(len(text)), 10), ':'), text...)
	case kindInteger, kindFraction:
		return parseDecimal(d.Raw(v)).append(out)
	case kindArray, kindObject:
		var children []int32
		for _, child := range d.Children(v) {
			children = append(children, child)
		}
		if d.kind(v) == kindObject {
			slices.SortFunc(children, func(a, b int32) int { return bytes.Compare(d.Text(a-1), d.Text(b-1)) })
		}
		out = append(out, d.Raw(v)[0])
		for _, child := range children {
			if d.kind(v) == kindObject {
				out = d.canonical(out, child-1)
			}
			out = append(d.canonical(out, child), ',')
		}
		return append(out, ')')
	}
	return append(out, d.Raw(v)...)
}

// path names a value as a person would, such as guests[2].name. It is empty for the whole.
func (d *document) path(v int32) (path string) {
	for at := int32(0); at < v; {
		for i, child := range d.Children(at) {
			if v >= d.Values[child].Next {
				continue
			}
			if d.kind(at) == kindArray {
				path += "[" + strconv.Itoa(i) + "]"
			} else {
				path = join(path, string(d.Text(child-1)))
			}
			at = child
			break
		}
	}
	return path
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_$-]+$`) })

func join(path, name string) string {
	if name = truncate.Middle(name, 80); !plainName().MatchString(name) {
		name = strconv.Quote(name)
	}
	return strings.TrimPrefix(path+"."+name, ".")
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // what is not Unicode is replaced
	return string(quoted)
}
