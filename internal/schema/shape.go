package schema

import (
	"fmt"
	"slices"
	"strings"
)

// inherited are the names that every JavaScript object has, which the TypeScript clients take for members of a result.
var inherited = []string{"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "__proto__"}

// Shape gives an output schema in the form that is listed to MCP clients, or nil if it is not that of an object.
//
// Clients check a result against it after the tool has run, some as draft-07 and some as 2020-12. So it has only what
// every validator reads alike, and takes every value that the tool's own validator does. That leaves out formats,
// patterns, the length of text, multiples, the order of a tuple, closed objects and conditions.
func (s *Schema) Shape() []byte {
	if s.root.types != kindObject {
		return nil
	}
	w := &shaper{root: s.root, numbers: map[*node]int{}}
	m := w.members(s.root)
	if len(w.targets) > 0 {
		m.add("$defs", "{")
		for i := 0; i < len(w.targets); i++ { // a target may refer to further ones
			m.add(fmt.Sprint("part", i+1), w.shape(w.targets[i]))
		}
		m = append(m, '}')
	}
	return append(m, '}')
}

// A shaper writes shapes, and gathers what they refer to.
type shaper struct {
	root    *node
	targets []*node
	numbers map[*node]int
}

func (w *shaper) shape(n *node) string { return string(append(w.members(n), '}')) }

func (w *shaper) list(nodes []*node) string {
	if len(nodes) == 0 {
		return ""
	}
	shapes := make([]string, len(nodes))
	for i, n := range nodes {
		shapes[i] = w.shape(n)
	}
	return "[" + strings.Join(shapes, ",") + "]"
}

func (w *shaper) members(n *node) members {
	m := members("{")
	m.text("title", n.title)
	m.text("description", n.description)
	if n.fallback != "" && !n.fills {
		// zod hands out a default without checking it.
		if n != w.root {
			m.add("type", typeList(n.kinds|kindOf([]byte(n.fallback))))
		} else {
			m.add("type", typeList(kindObject))
		}
		return m
	}
	m.add("type", typeList(n.types))
	if len(n.choices) > 0 && n.kinds&kindContainer == 0 {
		m.add("enum", "["+strings.Join(n.choices, ",")+"]")
	}
	var bounds form
	for _, limit := range n.limits {
		bounds.bound(&limit)
	}
	if bounds.minimum != nil {
		m.add("minimum", bounds.minimum.text)
	}
	if bounds.maximum != nil {
		m.add("maximum", bounds.maximum.text)
	}
	w.array(&m, n)
	w.object(&m, n)
	if n.ref != nil {
		m.text("$ref", w.address(n.ref))
	}
	m.add("allOf", w.list(n.allOf))
	// With rules left out, a value may fit several branches of oneOf.
	if n.anyOf != nil {
		m.add("anyOf", w.list(possible(n.anyOf)))
	} else {
		m.add("anyOf", w.list(possible(n.oneOf)))
	}
	return m
}

// possible leaves out the nodes that no value fits, whose shape would take any.
func possible(nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n == nil || n.kinds == 0 })
}

func (w *shaper) address(target *node) string {
	if target == w.root {
		return "#"
	}
	if w.numbers[target] == 0 {
		w.targets = append(w.targets, target)
		w.numbers[target] = len(w.targets)
	}
	return fmt.Sprint("#/$defs/part", w.numbers[target])
}

func (w *shaper) array(m *members, n *node) {
	count := n.count
	if n.items != nil && n.items.kinds == 0 {
		count = count.intersect(span{most: len(n.prefix), capped: true})
	}
	m.span("minItems", "maxItems", count)
	if n.items == nil && (!count.capped || count.most > len(n.prefix)) {
		return // further items may be anything
	}
	if items := possible(append(slices.Clone(n.prefix), n.items)); len(items) == 1 {
		m.add("items", w.shape(items[0]))
	} else if len(items) > 1 {
		m.add("items", `{"anyOf":`+w.list(items)+"}")
	}
}

func (w *shaper) object(m *members, n *node) {
	var properties, required []string
	for _, f := range n.fields {
		if f.schema != nil && slices.Contains(inherited, f.name) && !f.required {
			properties = append(properties, quote(f.name)+":{}")
		} else if f.schema != nil {
			properties = append(properties, quote(f.name)+":"+w.shape(f.schema))
		}
		// What may be anything, or nothing, may be undefined, and JSON then has no such member.
		if f.required && (f.schema == nil || f.schema.kinds != kindAny && f.schema.kinds != 0) {
			required = append(required, quote(f.name))
		}
	}
	if properties != nil {
		m.add("properties", "{"+strings.Join(properties, ",")+"}")
	}
	if required != nil {
		m.add("required", "["+strings.Join(required, ",")+"]")
	}
	if n.additional != nil && n.additional.kinds != 0 && n.patterned == nil {
		m.add("additionalProperties", w.shape(n.additional))
	}
}

// typeList gives the value of "type", or "" where there is nothing to say.
func typeList(types kinds) string {
	if types == kindAny || types == 0 {
		return ""
	}
	if types&kindFraction != 0 {
		types |= kindNumber
	}
	var names []string
	for _, t := range typeNames {
		if types&t.kinds == t.kinds {
			names, types = append(names, quote(t.name)), types&^t.kinds
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return "[" + strings.Join(names, ",") + "]"
}
