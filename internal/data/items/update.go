package items

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An edit gives the JSON that replaces the value at its path, or "" to have none there.
type edit struct {
	path  path
	apply func(old value) (string, error)
}

func parseUpdate(text []byte) ([]edit, error) {
	v, err := parseOption(text)
	if err != nil {
		return nil, err
	}
	var edits []edit
	touched := tree{}
	for operator, fields := range v.ForEach {
		if !slices.Contains([]string{"$set", "$unset", "$inc", "$push", "$addToSet"}, operator.Str) {
			return nil, invalid("unknown operator %.40s. There are $set $unset $inc $push and $addToSet", operator.Str)
		}
		if !fields.IsObject() {
			return nil, invalid("%s needs an object of fields", operator.Str)
		}
		for name, operand := range fields.ForEach {
			path, err := parsePath(name.Str)
			switch {
			case err != nil:
				return nil, err
			case !touched.add(path):
				return nil, invalid("%s overlaps another field", name.Str)
			case len(edits) == maxConditions:
				return nil, invalid("more than %d fields", maxConditions)
			}
			edits = append(edits, edit{path, func(old value) (string, error) { return operate(operator.Str, old, operand) }})
		}
	}
	if len(edits) == 0 {
		return nil, invalid("it changes nothing. Give one such as {\"$set\": {\"done\": true}}")
	}
	return edits, nil
}

func operate(operator string, old, operand value) (string, error) {
	switch operator {
	case "$set":
		return operand.Raw, nil
	case "$unset":
		return "", nil
	case "$inc":
		return add(old, operand)
	}
	if old.Exists() && !old.IsArray() {
		return "", invalid("%s needs a list, and the item has %.40s", operator, old.Raw)
	}
	added := []value{operand}
	if hasOperators(operand) {
		each := field(operand, "$each")
		if !each.IsArray() || len(operand.Map()) > 1 {
			return "", invalid("%s takes a value, or $each with a list", operator)
		}
		added = each.Array()
	}
	elements, present := rawElements(old), oneOf(old.Array()...)
	for _, v := range added {
		if operator == "$push" || !present.matches(v) {
			elements, present.values[string(keyOf(v))] = append(elements, v.Raw), v
		}
	}
	return array(elements), nil
}

func add(old, step value) (string, error) {
	if step.Type != gjson.Number || old.Exists() && old.Type != gjson.Number {
		return "", invalid("$inc needs numbers, and cannot add %.40s to %.40s", step.Raw, old.String())
	}
	a, wholeA := new(big.Int).SetString(old.Raw, 10)
	b, wholeB := new(big.Int).SetString(step.Raw, 10)
	switch sum := old.Num + step.Num; {
	case !old.Exists():
		return step.Raw, nil
	case wholeA && wholeB:
		return a.Add(a, b).String(), nil
	case math.IsInf(sum, 0):
		return "", invalid("the sum is out of range")
	default:
		return strconv.FormatFloat(sum, 'f', -1, 64), nil
	}
}

func rawElements(list value) (elements []string) {
	for _, element := range list.Array() {
		elements = append(elements, element.Raw)
	}
	return elements
}

func applyEdits(item value, edits []edit) (value, error) {
	for _, e := range edits {
		text, err := e.at(item, e.path)
		if err != nil {
			return value{}, within(strings.Join(e.path, "."), err)
		}
		item = gjson.Parse(text)
	}
	return item, nil
}

func (e edit) at(v value, rest path) (string, error) {
	if len(rest) == 0 {
		return e.apply(v)
	}
	var old value
	if v.IsObject() {
		old = field(v, rest[0])
	} else if v.IsArray() {
		old = elementAt(v, rest[0])
	}
	next, err := e.at(old, rest[1:])
	if err != nil || next == old.Raw {
		return v.Raw, err
	}
	if v.IsArray() && isPosition(rest[0]) {
		return withElement(v, rest[0], next)
	}
	if !v.Exists() {
		return object([]string{member(rest[0], next)}), nil
	}
	if !v.IsObject() {
		return "", invalid("%.40s cannot have the field %s", v.Raw, rest[0])
	}
	var members []string
	for name, child := range v.ForEach {
		if name.Str != rest[0] {
			members = append(members, name.Raw+":"+child.Raw)
		} else if next != "" {
			members = append(members, name.Raw+":"+next)
		}
	}
	if !old.Exists() {
		members = append(members, member(rest[0], next))
	}
	return object(members), nil
}

// withElement fills any gap with nulls, as MongoDB does.
func withElement(list value, position, next string) (string, error) {
	i, err := strconv.Atoi(position)
	if err != nil || i > MaxItemBytes/len("null,") {
		return "", errTooLarge()
	}
	elements := rawElements(list)
	for len(elements) <= i {
		elements = append(elements, "null")
	}
	if elements[i] = next; next == "" {
		elements[i] = "null"
	}
	return array(elements), nil
}
