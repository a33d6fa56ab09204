package items

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
	"modernc.org/sqlite"
)

// matches applies a filter to an item, or a test to a value.
func (c *condition) matches(v value) bool {
	holds := func(operand *condition) bool { return operand.matches(v) }
	switch c.op {
	case opAnd:
		return !slices.ContainsFunc(c.operands, func(operand *condition) bool { return !holds(operand) })
	case opOr:
		return slices.ContainsFunc(c.operands, holds)
	case opNot:
		return !holds(c.operands[0])
	case opField:
		test := c.operands[0]
		wholeArrays := test.op == opSize || test.op == opElement || test.op == opMember
		return walker{visit: test.matches, elements: !wholeArrays}.object(v, c.path)
	case opIn:
		_, found := c.values[string(keyOf(v))]
		return found
	case opCompare:
		if kindOf(v) != c.key[0] {
			return false
		}
		order := bytes.Compare(keyOf(v), c.key)
		return order == 0 && len(c.sign) == 2 || order < 0 && c.sign[0] == '<' || order > 0 && c.sign[0] == '>'
	case opExists:
		return v.Exists()
	case opSize:
		return v.IsArray() && int64(len(v.Array())) == c.size
	case opRegex:
		return v.Type == gjson.String && c.pattern.MatchString(v.Str)
	default:
		return v.IsArray() && slices.ContainsFunc(v.Array(), func(element value) bool {
			return (c.op == opElement || element.Type == gjson.JSON) && c.operands[0].matches(element)
		})
	}
}

// A walker visits the values that a path leads to, as MongoDB finds them, until visit returns true.
type walker struct {
	visit func(value) bool
	// elements adds those of an array at the end of the path.
	elements bool
	// sorting leaves out such an array itself unless it is empty, and finds the field missing in any element that is no object.
	sorting bool
}

func (w walker) object(v value, rest path) bool {
	if v.IsArray() { // $elemMatch takes an array inside an array for an object, with positions as its names.
		v = elementAt(v, rest[0])
	} else {
		v = field(v, rest[0])
	}
	switch rest = rest[1:]; {
	case len(rest) == 0:
		if w.elements && v.IsArray() && v.Raw != "[]" {
			return slices.ContainsFunc(v.Array(), w.visit) || !w.sorting && w.visit(v)
		}
		if w.sorting && v.IsArray() {
			return w.visit(emptyArray)
		}
		return w.visit(v)
	case v.IsObject():
		return w.object(v, rest)
	case v.IsArray():
		return w.array(v, rest)
	}
	return w.visit(value{})
}

// emptyArray stands in a sort for a field that holds [], which comes before null.
var emptyArray = value{Type: gjson.JSON}

func (w walker) array(v value, rest path) bool {
	for i, element := range v.Array() {
		if element.IsObject() && w.object(element, rest) {
			return true
		}
		found := false
		switch {
		case !isPosition(rest[0]) || rest[0] != strconv.Itoa(i):
			found = w.sorting && !isPosition(rest[0]) && !element.IsObject() && w.visit(value{})
		case len(rest) == 1:
			found = w.visit(element)
		case element.IsObject():
			found = w.object(element, rest[1:])
		case element.IsArray():
			found = w.array(element, rest[1:])
		}
		if found {
			return true
		}
	}
	return false
}

func elementAt(list value, position string) value {
	if i, err := strconv.Atoi(position); err != nil || i < 0 || strconv.Itoa(i) != position {
		return value{}
	}
	return list.Get(position)
}

// running holds the filters of the SQLite queries in progress, under numbers that cannot be guessed.
var running sync.Map

// SQLite's own JSON functions have neither regular expressions nor MongoDB's order, so it is given a function that has.
func init() {
	sqlite.MustRegisterScalarFunction("item_matches", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		number, _ := args[0].(int64)
		item, _ := args[1].(string)
		match, found := running.Load(number)
		if !found {
			return nil, errors.New("item_matches: no such filter")
		}
		return match.(func(string) (bool, error))(item)
	})
}

// lend makes a filter known to item_matches until release.
func lend(ctx context.Context, filter *condition) (number int64, release func()) {
	number = rand.Int64()
	running.Store(number, func(item string) (bool, error) { return filter.matches(gjson.Parse(item)), ctx.Err() })
	return number, func() { running.Delete(number) }
}
