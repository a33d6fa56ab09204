package items

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxConditions bounds a filter's size. The plain values of one $in count as one.
const maxConditions = 1000

type operator int

const (
	opAnd operator = iota
	opOr
	opNot
	// opField applies its one operand, which is a test, to the values at a path.
	opField

	// The rest test a value.
	opIn
	opCompare
	opExists
	opSize
	opRegex
	// opElement holds for an array with an element that passes its operand, and opMember for one that matches it as a filter.
	opElement
	opMember
)

// A condition is a parsed filter, or a part of one.
type condition struct {
	op       operator
	operands []*condition
	path     path
	// values are what opIn accepts, by key.
	values map[string]value
	// opCompare compares with bound, whose key is key, by sign: < <= > or >=.
	bound value
	key   []byte
	sign  string
	size  int64
	// pattern is for Go, and postgresPattern is the same for PostgreSQL.
	pattern         *regexp.Regexp
	postgresPattern string
}

func combine(op operator, operands ...*condition) *condition {
	return &condition{op: op, operands: operands}
}

func (c *condition) isEmpty() bool { return c.op == opAnd && len(c.operands) == 0 }

func parseFilter(text []byte) (*condition, error) {
	v, err := parseOption(text)
	if err != nil {
		return nil, within("filter", err)
	}
	c, err := new(filterParser).filter(v)
	return c, within("filter", err)
}

type filterParser struct{ conditions int }

func (p *filterParser) count() error {
	if p.conditions++; p.conditions > maxConditions {
		return invalid("more than %d conditions. Use $in for a list of values", maxConditions)
	}
	return nil
}

func (p *filterParser) filter(v value) (*condition, error) {
	if !v.IsObject() {
		return nil, invalid("expected an object, not %.40s", v.Raw)
	}
	all := combine(opAnd)
	for name, operand := range v.ForEach {
		parse := p.field
		if strings.HasPrefix(name.Str, "$") {
			parse = p.logic
		}
		c, err := parse(name.Str, operand)
		if err != nil {
			return nil, err
		}
		all.operands = append(all.operands, c)
	}
	return all, p.count()
}

func isLogic(name string) bool { return name == "$and" || name == "$or" || name == "$nor" }

func (p *filterParser) logic(name string, list value) (*condition, error) {
	if !isLogic(name) {
		return nil, invalid("unknown operator %.40s. In place of a field there may be $and, $or or $nor", name)
	}
	if !list.IsArray() || list.Raw == "[]" {
		return nil, invalid("%s needs a list of at least one filter", name)
	}
	c := combine(opOr)
	for _, element := range list.ForEach {
		operand, err := p.filter(element)
		if err != nil {
			return nil, err
		}
		c.operands = append(c.operands, operand)
	}
	switch name {
	case "$and":
		c.op = opAnd
	case "$nor":
		c = combine(opNot, c)
	}
	return c, nil
}

func firstName(v value) string {
	if v.IsObject() {
		for name := range v.ForEach {
			return name.Str
		}
	}
	return ""
}

func hasOperators(v value) bool { return strings.HasPrefix(firstName(v), "$") }

func (p *filterParser) field(name string, v value) (*condition, error) {
	if !hasOperators(v) {
		return at(strings.Split(name, "."), oneOf(v)), p.checkField(name)
	}
	tests, err := p.tests(v)
	if err != nil {
		return nil, within(name, err)
	}
	return at(strings.Split(name, "."), tests), p.checkField(name)
}

func (p *filterParser) checkField(name string) error {
	if strings.Count(name, ".") >= maxDepth {
		return invalid("a field is nested more than %d deep", maxDepth)
	}
	return p.count()
}

// at applies each test to the field by itself: different elements of an array may pass different tests.
func at(field path, tests *condition) *condition {
	if tests.op > opNot {
		return &condition{op: opField, path: field, operands: []*condition{tests}}
	}
	applied := combine(tests.op)
	for _, test := range tests.operands {
		applied.operands = append(applied.operands, at(field, test))
	}
	return applied
}

func oneOf(values ...value) *condition {
	c := &condition{op: opIn, values: map[string]value{}}
	for _, v := range values {
		c.values[string(keyOf(v))] = v
	}
	return c
}

func (p *filterParser) tests(v value) (*condition, error) {
	all := combine(opAnd)
	for name, operand := range v.ForEach {
		if name.Str == "$options" && field(v, "$regex").Exists() {
			continue
		}
		test, err := p.test(name.Str, operand, v)
		if err == nil {
			err = p.count()
		}
		if err != nil {
			return nil, err
		}
		all.operands = append(all.operands, test)
	}
	return all, nil
}

func (p *filterParser) test(name string, v, siblings value) (*condition, error) {
	switch name {
	case "$eq":
		return oneOf(v), nil
	case "$ne":
		return combine(opNot, oneOf(v)), nil
	case "$gt", "$gte", "$lt", "$lte":
		sign := strings.NewReplacer("$gt", ">", "$lt", "<", "e", "=").Replace(name)
		if v.Type != gjson.Null {
			return &condition{op: opCompare, bound: v, key: keyOf(v), sign: sign}, nil
		} else if strings.HasSuffix(sign, "=") {
			return oneOf(v), nil
		}
		return oneOf(), nil
	case "$in":
		return p.list(name, v)
	case "$nin":
		c, err := p.list(name, v)
		return combine(opNot, c), err
	case "$exists":
		if v.Type == gjson.False || v.Type == gjson.Null || v.Type == gjson.Number && v.Num == 0 {
			return combine(opNot, combine(opExists)), nil
		}
		return combine(opExists), nil
	case "$size":
		if v.Type != gjson.Number || v.Num < 0 || v.Num != float64(v.Int()) {
			return nil, invalid("$size needs a whole number from 0 up, not %.40s", v.Raw)
		}
		return &condition{op: opSize, size: v.Int()}, nil
	case "$regex":
		return parseRegex(v, field(siblings, "$options"))
	case "$options":
		return nil, invalid("$options needs a $regex")
	case "$not":
		if !hasOperators(v) {
			return nil, invalid("$not needs operators or a regular expression. For a value, use $ne")
		}
		c, err := p.tests(v)
		return combine(opNot, c), err
	case "$elemMatch":
		if hasOperators(v) && !isLogic(firstName(v)) {
			c, err := p.tests(v)
			return combine(opElement, c), err
		}
		c, err := p.filter(v)
		return combine(opMember, c), within(name, err)
	}
	return nil, invalid("unknown operator %.40s. There are $eq $ne $gt $gte $lt $lte $in $nin $exists $regex $options $elemMatch $size and $not", name)
}

func (p *filterParser) list(name string, v value) (*condition, error) {
	if !v.IsArray() {
		return nil, invalid("%s needs a list, not %.40s", name, v.Raw)
	}
	either := combine(opOr)
	var plain []value
	for _, element := range v.ForEach {
		if !hasOperators(element) {
			plain = append(plain, element)
			continue
		}
		test, err := p.tests(element)
		if err != nil {
			return nil, err
		}
		if len(test.operands) != 1 || test.operands[0].op != opRegex {
			return nil, invalid("%s takes values and regular expressions, not operators", name)
		}
		either.operands = append(either.operands, test)
	}
	either.operands = append(either.operands, oneOf(plain...))
	return either, nil
}
