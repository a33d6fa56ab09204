// Package jsonindex finds where each value of a JSON text lies, and decodes none.
//
// A call's input and result are each looked at several times, and a general decoder's cost for each token was most of
// a large call. This package only says whether a text is JSON: to say why it is not, ask jsontext, which a fuzz test
// holds it equal to.
package jsonindex

import (
	"bytes"
	"iter"
	"strconv"
	"sync"
	"weak"

	"github.com/go-json-experiment/json/jsontext"
)

// A Kind is a set of JSON's types. A value has exactly one.
type Kind uint8

// The kinds. An Integer is written with digits alone, and any other number is a Fraction.
const (
	String Kind = 1 << iota
	Integer
	Fraction
	Boolean
	Object
	Array
	Null
)

// A Value is where one value lies in the text.
type Value struct {
	Start, End int32
	// Next is the place in the index after this value and all that it holds.
	Next int32
	Kind Kind
	// Escaped is set for a string with a backslash.
	Escaped bool
	// Mark is for the reader's own use.
	Mark uint8
}

// An Index is a text with its values, in the order in which they start. A value is named by its place among them,
// so the whole is 0. The name of a member stands just before its value.
type Index struct {
	Source []byte
	Values []Value
	// BadUnicode says that some string has bytes that are not UTF-8, or half of a surrogate pair.
	BadUnicode bool

	open []int32
	// taken is the index's share of the room that large ones have.
	taken int64
}

// keptValues bounds the memory that an index keeps from one text to the next.
const keptValues = 16 << 10

var spare = sync.Pool{New: func() any { return new(Index) }}

// Get returns an index to read into, which [Index.Release] gives back.
func Get() *Index { return spare.Get().(*Index) }

// Release ends the use of an index from [Get].
func (x *Index) Release() {
	x.Forget()
	spare.Put(x)
}

// Forget lets go of the text, and of the memory that a large one took.
func (x *Index) Forget() {
	if x.taken > 0 {
		lastTable.Store(new(weak.Make(new(x.Values))))
	}
	if x.Source = nil; cap(x.Values) > keptValues {
		x.Values, x.open = nil, nil
	}
	x.giveBack()
}

// Raw gives a value as it is written.
func (x *Index) Raw(v int32) []byte { return x.Source[x.Values[v].Start:x.Values[v].End] }

// Text gives the content of a string. What is not Unicode is replaced if the string has escapes.
func (x *Index) Text(v int32) []byte {
	if value := &x.Values[v]; !value.Escaped {
		return x.Source[value.Start+1 : value.End-1]
	}
	return x.unescaped(v)
}

func (x *Index) unescaped(v int32) []byte {
	text, _ := jsontext.AppendUnquote(nil, x.Raw(v))
	return text
}

// Number gives the float64 that is nearest to a number, which is infinite for one out of range.
func (x *Index) Number(v int32) float64 {
	raw, whole := x.Raw(v), int64(0)
	for i, digit := range raw {
		if digit -= '0'; digit > 9 || i == ExactDigits {
			nearest, _ := strconv.ParseFloat(string(raw), 64)
			return nearest
		}
		whole = whole*10 + int64(digit)
	}
	return float64(whole)
}

// ExactDigits is how many digits a float64 always holds.
const ExactDigits = 15

// Children gives the items of an array or the members' values of an object, each with its position.
func (x *Index) Children(v int32) iter.Seq2[int, int32] {
	var name int32
	if x.Values[v].Kind == Object {
		name = 1
	}
	return func(yield func(int, int32) bool) {
		for i, child := 0, v+1+name; child < x.Values[v].Next; i, child = i+1, x.Values[child].Next+name {
			if !yield(i, child) {
				return
			}
		}
	}
}

// Member gives the value that an object has under a name, or 0 when there is none.
func (x *Index) Member(object int32, name string) int32 {
	for _, child := range x.Children(object) {
		if string(x.Text(child-1)) == name {
			return child
		}
	}
	return 0
}

// Repeated gives a name that stands twice in one object, or 0 when there is none.
func (x *Index) Repeated() int32 {
	for v := range x.Values {
		if x.Values[v].Kind == Object {
			if name := x.RepeatedIn(int32(v)); name != 0 {
				return name
			}
		}
	}
	return 0
}

// RepeatedIn is [Index.Repeated] for one object's own members.
func (x *Index) RepeatedIn(object int32) int32 {
	// A few names are quicker to compare than to hash.
	var few [12][]byte
	var others map[string]bool
	for i, child := range x.Children(object) {
		name := x.Text(child - 1)
		for _, earlier := range few[:min(i, len(few))] {
			if bytes.Equal(name, earlier) {
				return child - 1
			}
		}
		switch {
		case i < len(few):
			few[i] = name
		case others[string(name)]:
			return child - 1
		case others == nil:
			others = map[string]bool{string(name): true}
		default:
			others[string(name)] = true
		}
	}
	return 0
}
