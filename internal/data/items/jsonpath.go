package items

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

const (
	always = "(1 == 1)"
	never  = "(1 == 0)"
)

// jsonPath writes a filter in the SQL/JSON path language, for PostgreSQL. It is bound as one parameter.
//
// That language cannot see the order of an object's fields, compare whole arrays or take a name for a position.
// With such a filter the path lets more items through than match, and exact is false.
func jsonPath(filter *condition) (text string, exact bool) {
	var w pathWriter
	text = "lax $ ? (" + w.write(filter, true) + ")"
	return text, !w.inexact
}

// In lax mode "x ? (…)" opens one array, as MongoDB does. A comparison would open another, so each is guarded by a type.
type pathWriter struct{ inexact bool }

// unknown stands for what cannot be written. lenient is the answer that keeps an item in.
func (w *pathWriter) unknown(lenient bool) string {
	w.inexact = true
	if lenient {
		return always
	}
	return never
}

func is(subject, typeName string) string { return subject + `.type() == "` + typeName + `"` }

func some(subject, predicate string) string { return "exists(" + subject + " ? (" + predicate + "))" }

// join nests by halves, which keeps a long list within PostgreSQL's stack.
func join(parts []string, with, empty string) string {
	switch len(parts) {
	case 0:
		return empty
	case 1:
		return parts[0]
	}
	half := len(parts) / 2
	return "(" + join(parts[:half], with, empty) + with + join(parts[half:], with, empty) + ")"
}

func both(a, b string) string { return "(" + a + " && " + b + ")" }

func either(parts ...string) string { return join(parts, " || ", never) }

// write gives the predicate on @.
func (w *pathWriter) write(c *condition, lenient bool) string {
	var parts []string
	switch c.op {
	case opAnd, opOr:
		for _, operand := range c.operands {
			parts = append(parts, w.write(operand, lenient))
		}
		if c.op == opAnd {
			return join(parts, " && ", always)
		}
		return either(parts...)
	case opNot:
		return "!(" + w.write(c.operands[0], !lenient) + ")"
	case opField:
		if slices.ContainsFunc(c.path, isPosition) {
			return w.unknown(lenient)
		}
		return w.field(c.path, c.operands[0], lenient)
	case opIn:
		for _, key := range slices.Sorted(maps.Keys(c.values)) {
			parts = append(parts, w.compare("==", c.values[key], lenient))
		}
		return either(parts...)
	case opCompare:
		return w.compare(c.sign, c.bound, lenient)
	case opRegex:
		if c.postgresPattern == "" {
			return w.unknown(lenient)
		}
		return both(is("@", "string"), "@ like_regex "+quote(c.postgresPattern)+` flag "s"`)
	default:
		return w.whole("@", c, lenient)
	}
}

func (w *pathWriter) compare(sign string, v value, lenient bool) string {
	if v.Type == gjson.JSON {
		return w.unknown(lenient)
	}
	names := [...]string{kindNull: "null", kindNumber: "number", kindString: "string", kindBoolean: "boolean"}
	return both(is("@", names[kindOf(v)]), "@ "+sign+" "+v.Raw)
}

// whole writes the tests that look at an array as a whole.
func (w *pathWriter) whole(subject string, test *condition, lenient bool) string {
	switch test.op {
	case opExists:
		return "exists(" + subject + ")"
	case opSize:
		return both(is(subject, "array"), fmt.Sprintf("%s.size() == %d", subject, test.size))
	case opElement:
		return both(is(subject, "array"), some(subject, w.write(test.operands[0], lenient)))
	default:
		filter := test.operands[0]
		var inner pathWriter
		predicate := both(is("@", "object"), inner.write(filter, lenient))
		// An array inside the array has no fields but its positions.
		if inner.inexact {
			predicate = either(predicate, both(is("@", "array"), w.unknown(lenient)))
		} else if filter.matches(gjson.Parse("{}")) {
			predicate = either(predicate, is("@", "array"))
		}
		return both(is(subject, "array"), some(subject, predicate))
	}
}

// field writes a test of a path, where @ is an object.
func (w *pathWriter) field(rest path, test *condition, lenient bool) string {
	subject := "@." + quote(rest[0])
	var parts []string
	if test.matches(value{}) {
		parts = append(parts, "!exists("+subject+")")
		if len(rest) > 1 {
			parts = append(parts, "!("+either(is(subject, "object"), is(subject, "array"))+")")
		}
	}
	switch {
	case len(rest) > 1:
		parts = append(parts, some(subject, both(is("@", "object"), w.field(rest[1:], test, lenient))))
	case test.op == opIn || test.op == opCompare || test.op == opRegex:
		var inner pathWriter
		parts = append(parts, some(subject, inner.write(test, lenient)))
		if inner.inexact { // The array itself may match, even with no elements.
			parts = append(parts, both(is(subject, "array"), w.unknown(lenient)))
		}
	default:
		parts = append(parts, w.whole(subject, test, lenient))
	}
	return either(parts...)
}
