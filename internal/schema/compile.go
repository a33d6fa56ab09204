package schema

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/truncate"
)

// A compiler reads a schema's document into nodes. It keeps the first error.
type compiler struct {
	document
	nodes []*node
	byAt  map[int32]*node
	// named holds what $id and $anchor name, by address.
	named      map[string]int32
	references []reference
	patterns   []*pattern
	err        error
}

type reference struct {
	from *node
	at   int32
	base *url.URL
}

func (c *compiler) fail(v int32, format string, args ...any) {
	if c.err == nil {
		c.err = errors.New(strings.TrimPrefix(truncate.Middle(c.path(v), 200)+": ", ": ") + fmt.Sprintf(format, args...))
	}
}

func (c *compiler) is(v int32, want kinds) bool {
	if c.kind(v)&want == 0 {
		c.fail(v, "expected %s, got %s", nameKinds(want), truncate.Middle(string(c.Raw(v)), 60))
	}
	return c.kind(v)&want != 0
}

func (c *compiler) string(v int32) string {
	if !c.is(v, kindString) {
		return ""
	}
	return string(c.Text(v))
}

func (c *compiler) count(v int32) int {
	number := c.Number(v)
	if c.is(v, kindInteger) && number < 0 {
		c.fail(v, "must not be negative")
	}
	return int(min(number, 1<<31-1))
}

func (c *compiler) limit(v int32, side int, exclusive bool) limit {
	if !c.is(v, kindNumber) {
		return limit{}
	}
	return limit{parseDecimal(c.Raw(v)), c.Number(v), string(c.Raw(v)), side, exclusive}
}

func (c *compiler) pattern(v int32) *pattern {
	c.patterns = append(c.patterns, newPattern(c.string(v)))
	return c.patterns[len(c.patterns)-1]
}

func (c *compiler) list(v int32, base *url.URL) (nodes []*node) {
	if c.is(v, kindArray) {
		for _, child := range c.Children(v) {
			nodes = append(nodes, c.node(child, base))
		}
	}
	return nodes
}

// each visits the members of what must be an object.
func (c *compiler) each(v int32, visit func(name string, child int32)) {
	if c.is(v, kindObject) {
		for _, child := range c.Children(v) {
			visit(string(c.Text(child-1)), child)
		}
	}
}

func (c *compiler) newNode(v int32) *node {
	n := &node{at: v, types: kindAny}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *compiler) node(v int32, base *url.URL) *node {
	if n := c.byAt[v]; n != nil {
		return n
	}
	n := c.newNode(v)
	c.byAt[v] = n
	if c.kind(v) == kindBoolean {
		if c.Raw(v)[0] == 'f' {
			n.types = 0
		}
		return n
	}
	if !c.is(v, kindObject) {
		return n
	}
	if id := c.Member(v, "$id"); id != 0 {
		if address, err := base.Parse(c.string(id)); err == nil {
			c.named[address.String()] = v
			base = address
		}
	}
	c.each(v, func(keyword string, child int32) {
		// Generators write null for a keyword that is not set.
		if c.kind(child) != kindNull || keyword == "const" || keyword == "default" {
			c.valueKeyword(n, keyword, child)
			c.schemaKeyword(n, keyword, child, base)
		}
	})
	return n
}

var typeNames = [...]struct {
	name, phrase string
	kinds        kinds
}{
	{"string", "a string", kindString}, {"number", "a number", kindNumber}, {"integer", "an integer", kindInteger},
	{"boolean", "a boolean", kindBoolean}, {"object", "an object", kindObject}, {"array", "an array", kindArray}, {"null", "null", kindNull},
}

func nameKinds(k kinds) string {
	var phrases []string
	for _, t := range typeNames {
		if k&t.kinds == t.kinds {
			phrases, k = append(phrases, t.phrase), k&^t.kinds
		}
	}
	return cmp.Or(strings.Join(phrases, " or "), "no value")
}

func (c *compiler) types(v int32) (types kinds) {
	if c.kind(v) == kindArray {
		for _, child := range c.Children(v) {
			types |= c.types(child)
		}
		return types
	}
	name := c.string(v)
	for _, t := range typeNames {
		if t.name == name {
			return t.kinds
		}
	}
	c.fail(v, "%q is not a type. The types are string, number, integer, boolean, object, array and null", truncate.Middle(name, 60))
	return kindAny
}

// choose narrows a node to fixed values.
func (c *compiler) choose(n *node, values ...int32) {
	before := n.allowed
	n.choices, n.allowed = nil, map[string]bool{}
	for _, v := range values {
		if key := string(c.canonical(nil, v)); before == nil || before[key] {
			n.choices, n.allowed[key] = append(n.choices, string(c.Raw(v))), true
		}
	}
}

func (c *compiler) require(n *node, v int32) {
	if !c.is(v, kindArray) {
		return
	}
	for _, child := range c.Children(v) {
		if f := n.field(c.string(child)); !f.required {
			f.required = true
			n.required++
		}
	}
}

// isOn says whether a node has a keyword with the value true.
func (c *compiler) isOn(n *node, keyword string) bool {
	return string(c.Raw(c.Member(n.at, keyword))) == "true"
}

// valueKeyword reads the keywords that hold no schema.
func (c *compiler) valueKeyword(n *node, keyword string, v int32) {
	switch keyword {
	case "type":
		if n.types = c.types(v); c.isOn(n, "nullable") { // OpenAPI 3.0's spelling
			n.types |= kindNull
		}
	case "title":
		n.title = c.string(v)
	case "description":
		n.description = c.string(v)
	case "format":
		n.format = c.string(v)
	case scriptKeyword:
		n.script = scriptType(c.string(v))
	case "default":
		n.fallback = string(c.Raw(v))
	case "const":
		c.choose(n, v)
	case "enum":
		var values []int32
		for _, child := range c.Children(v) {
			values = append(values, child)
		}
		if c.is(v, kindArray) {
			c.choose(n, values...)
		}
	case "minimum":
		n.limits = append(n.limits, c.limit(v, 1, c.isOn(n, "exclusiveMinimum")))
	case "maximum":
		n.limits = append(n.limits, c.limit(v, -1, c.isOn(n, "exclusiveMaximum")))
	case "exclusiveMinimum":
		if c.kind(v) != kindBoolean {
			n.limits = append(n.limits, c.limit(v, 1, true))
		}
	case "exclusiveMaximum":
		if c.kind(v) != kindBoolean {
			n.limits = append(n.limits, c.limit(v, -1, true))
		}
	case "multipleOf":
		if n.multipleOf = new(c.limit(v, 0, false)); n.multipleOf.sign <= 0 {
			c.fail(v, "must be above 0")
		}
	case "pattern":
		n.pattern = c.pattern(v)
	case "minLength":
		n.length.least = c.count(v)
	case "maxLength":
		n.length.most, n.length.capped = c.count(v), true
	case "minItems":
		n.count.least = c.count(v)
	case "maxItems":
		n.count.most, n.count.capped = c.count(v), true
	case "minProperties":
		n.size.least = c.count(v)
	case "maxProperties":
		n.size.most, n.size.capped = c.count(v), true
	case "minContains":
		n.containsCount.least = c.count(v)
	case "maxContains":
		n.containsCount.most, n.containsCount.capped = c.count(v), true
	case "uniqueItems":
		n.unique = c.is(v, kindBoolean) && c.isOn(n, keyword)
	case "required":
		c.require(n, v)
	}
}

// schemaKeyword reads the keywords that hold or name other schemas.
func (c *compiler) schemaKeyword(n *node, keyword string, v int32, base *url.URL) {
	switch keyword {
	case "$ref", "$dynamicRef", "$recursiveRef":
		c.references = append(c.references, reference{n, v, base})
	case "$anchor", "$dynamicAnchor":
		address := *base
		address.Fragment = c.string(v)
		c.named[address.String()] = n.at
	case "$defs", "definitions":
		c.each(v, func(_ string, child int32) { c.node(child, base) })
	case "allOf":
		n.allOf = append(n.allOf, c.list(v, base)...)
	case "anyOf":
		n.anyOf = c.list(v, base)
	case "oneOf":
		n.oneOf = c.list(v, base)
	case "not":
		n.not = c.node(v, base)
	case "if":
		n.condition = c.node(v, base)
	case "then":
		n.then = c.node(v, base)
	case "else":
		n.orElse = c.node(v, base)
	case "prefixItems":
		n.prefix = c.list(v, base)
	case "items":
		if c.kind(v) != kindArray {
			n.items = c.node(v, base)
			break
		}
		n.prefix = c.list(v, base)
		if rest := c.Member(n.at, "additionalItems"); rest != 0 {
			n.items = c.node(rest, base)
		}
	case "contains":
		if n.contains = c.node(v, base); c.Member(n.at, "minContains") == 0 {
			n.containsCount.least = 1
		}
	case "unevaluatedItems":
		n.unevaluatedItems = c.node(v, base)
	case "properties":
		// The order of properties is the order of the fields, even where required stands before it.
		required := n.fields
		n.fields = nil
		c.each(v, func(name string, child int32) {
			if f := n.byName[name]; f != nil && f.schema == nil {
				n.fields = append(n.fields, f)
			}
			n.field(name).schema = c.node(child, base)
		})
		n.fields = append(n.fields, slices.DeleteFunc(required, func(f *field) bool { return f.schema != nil })...)
		for position, f := range n.fields {
			f.position = position
		}
	case "patternProperties":
		c.each(v, func(_ string, child int32) {
			n.patterned = append(n.patterned, patterned{c.pattern(child - 1), c.node(child, base)})
		})
	case "additionalProperties":
		n.additional = c.node(v, base)
	case "unevaluatedProperties":
		n.unevaluatedFields = c.node(v, base)
	case "propertyNames":
		n.names = c.node(v, base)
	case "dependencies", "dependentRequired", "dependentSchemas":
		c.each(v, func(name string, child int32) {
			if c.kind(child) != kindArray {
				n.dependencies = append(n.dependencies, dependency{name, c.node(child, base)})
				return
			}
			needs := c.newNode(child)
			c.require(needs, child)
			n.dependencies = append(n.dependencies, dependency{name, needs})
		})
	}
}
