package schema

import (
	"cmp"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/truncate"
)

// check says whether the value v keeps to n, which may be nil. With report, it records each fault, and else stops at the first.
func (p *pass) check(n *node, v int32, report bool) bool {
	if n == nil {
		return true
	}
	kind := p.kind(v)
	if n.kinds&kind == 0 || n.allowed != nil && !p.isChoice(n, v) {
		return report && p.unexpected(n, v)
	}
	ok := true
	switch kind {
	case kindString:
		ok = p.checkString(n, v, report)
	case kindInteger, kindFraction:
		ok = p.checkNumber(n, v, report)
	case kindArray:
		ok = p.checkArray(n, v, report)
	case kindObject:
		ok = p.checkObject(n, v, report)
	}
	if n.weight > 1 && (ok || report) {
		ok = p.checkParts(n, v, report) && ok
	}
	if (n.unevaluatedFields != nil || n.unevaluatedItems != nil) && ok {
		ok = p.checkUnevaluated(n, v, report)
	}
	return ok
}

func (p *pass) isChoice(n *node, v int32) bool {
	p.scratch = p.canonical(p.scratch[:0], v)
	return n.allowed[string(p.scratch)]
}

func (p *pass) checkString(n *node, v int32, report bool) bool {
	ok := true
	if n.length.isSet() {
		if length := utf8.RuneCount(p.Text(v)); !n.length.holds(length) {
			ok = report && p.fault(v, "expected %s, got %d", n.length.phrase("characters"), length)
		}
	}
	if n.pattern != nil && !p.matches(n.pattern, v) {
		ok = report && p.fault(v, "expected a string that matches %s", truncate.Middle(n.pattern.source, 200))
	}
	return ok
}

func (p *pass) checkNumber(n *node, v int32, report bool) bool {
	if n.limits == nil && n.multipleOf == nil {
		return true
	}
	nearest, ok := p.Number(v), true
	for i := range n.limits {
		limit := &n.limits[i]
		// Floats settle all but the closest.
		order := cmp.Compare(nearest, limit.nearest)
		if order == 0 {
			order = parseDecimal(p.Raw(v)).compare(limit.decimal)
		}
		if margin := order * limit.side; margin < 0 || margin == 0 && limit.exclusive {
			ok = report && p.fault(v, "expected %s, got %s", limit.phrase(), p.shown(v))
		}
	}
	if n.multipleOf != nil && !parseDecimal(p.Raw(v)).isMultipleOf(n.multipleOf.decimal) {
		ok = report && p.fault(v, "expected a multiple of %s, got %s", n.multipleOf.text, p.shown(v))
	}
	return ok
}

func (p *pass) checkArray(n *node, v int32, report bool) bool {
	ok, length, contained := true, 0, 0
	for i, item := range p.Children(v) {
		if ok = p.check(n.item(i), item, report) && ok; !ok && !report {
			return false
		}
		if length++; n.contains != nil && p.check(n.contains, item, false) {
			contained++
		}
	}
	if !n.count.holds(length) {
		ok = report && p.fault(v, "expected %s, got %d", n.count.phrase("items"), length)
	}
	if n.contains != nil && !n.containsCount.holds(contained) {
		ok = report && p.fault(v, "expected %s that are %s, got %d", n.containsCount.phrase("items"), n.contains.expectation(), contained)
	}
	if n.unique && length > 1 {
		seen := make(map[string]int, length)
		for i, item := range p.Children(v) {
			p.scratch = p.canonical(p.scratch[:0], item)
			if first, repeated := seen[string(p.scratch)]; repeated {
				return report && p.fault(item, "repeats item %d, and the items must all differ", first)
			}
			seen[string(p.scratch)] = i
		}
	}
	return ok
}

func (p *pass) checkObject(n *node, v int32, report bool) bool {
	ok, size, required := true, 0, 0
	for i, member := range p.Children(v) {
		size++
		known := false
		if f := n.fieldNamed(p.Text(member-1), i); f != nil {
			if known = f.schema != nil; f.required {
				required++
			}
			ok = p.check(f.schema, member, report) && ok
		}
		for _, patterned := range n.patterned {
			if p.matches(patterned.pattern, member-1) {
				known, ok = true, p.check(patterned.schema, member, report) && ok
			}
		}
		if !known {
			ok = p.checkOther(n, n.additional, member, report) && ok
		}
		if n.names != nil && !p.check(n.names, member-1, false) {
			ok = report && p.fault(member, "this name is not allowed, expected %s", n.names.expectation())
		}
		if !ok && !report {
			return false
		}
	}
	if required < n.required {
		for _, f := range n.fields {
			if p.isMissing(f, v) {
				ok = report && p.missing(f, v)
			}
		}
	}
	if !n.size.holds(size) {
		ok = report && p.fault(v, "expected %s, got %d", n.size.phrase("fields"), size)
	}
	return ok
}

func (p *pass) isMissing(f *field, object int32) bool {
	return f.required && p.Member(object, f.name) == 0 && (!p.rules.Defaults || f.filler() == "")
}

// checkOther checks a member that is none of the fields of n.
func (p *pass) checkOther(n, others *node, member int32, report bool) bool {
	if others != nil && others.kinds == 0 {
		return report && p.unknown(n, member)
	}
	return p.check(others, member, report)
}

// checkParts applies the further schemas that hold for the same value.
func (p *pass) checkParts(n *node, v int32, report bool) (ok bool) {
	if p.kind(v)&kindContainer != 0 {
		key := visit{n, v, report}
		if ok, seen := p.checked[key]; seen {
			return ok
		}
		defer func() { p.checked[key] = ok }()
	}
	ok = p.check(n.ref, v, report)
	for _, part := range n.allOf {
		ok = (ok || report) && p.check(part, v, report) && ok
	}
	if n.anyOf != nil && p.passing(n.anyOf, v, 1) == 0 {
		ok = report && p.explainUnion(n.anyOf, v)
	}
	if n.oneOf != nil {
		switch p.passing(n.oneOf, v, 2) {
		case 0:
			ok = report && p.explainUnion(n.oneOf, v)
		case 2:
			ok = report && p.fault(v, "fits more than one of its forms, and must fit exactly one")
		}
	}
	if n.not != nil && p.check(n.not, v, false) {
		ok = report && p.fault(v, "must not be %s", n.not.expectation())
	}
	if n.condition != nil {
		ok = p.check(p.consequence(n, v), v, report) && ok
	}
	for _, d := range n.dependencies {
		if p.kind(v) == kindObject && p.Member(v, d.name) != 0 {
			ok = p.check(d.schema, v, report) && ok
		}
	}
	return ok
}

// consequence gives the then or the else of n.
func (p *pass) consequence(n *node, v int32) *node {
	if p.check(n.condition, v, false) {
		return n.then
	}
	return n.orElse
}

// passing counts the branches that v keeps to, and stops at enough.
func (p *pass) passing(branches []*node, v int32, enough int) (count int) {
	for _, branch := range branches {
		if count < enough && p.check(branch, v, false) {
			count++
		}
	}
	return count
}

func (p *pass) checkUnevaluated(n *node, v int32, report bool) bool {
	evaluated, ok := map[int32]bool{}, true
	p.evaluate(n, v, evaluated, nil)
	for _, child := range p.Children(v) {
		switch {
		case evaluated[child]:
		case p.kind(v) == kindObject:
			ok = p.checkOther(n, n.unevaluatedFields, child, report) && ok
		default:
			ok = p.check(n.unevaluatedItems, child, report) && ok
		}
	}
	return ok
}

// evaluate notes the children of v that n or its parts have a schema for. parent is nil for the node that asks.
func (p *pass) evaluate(n *node, v int32, evaluated map[int32]bool, parent *node) {
	if n == nil || parent != nil && !p.check(n, v, false) {
		return
	}
	for i, child := range p.Children(v) {
		var known bool
		if p.kind(v) == kindArray {
			known = n.item(i) != nil || parent != nil && n.unevaluatedItems != nil || n.contains != nil && p.check(n.contains, child, false)
		} else {
			schema, _ := p.schemaOfMember(n, child, i)
			known = schema != nil || parent != nil && n.unevaluatedFields != nil
		}
		evaluated[child] = evaluated[child] || known
	}
	parts := []*node{n.ref, n.condition}
	if n.condition != nil {
		parts = append(parts, p.consequence(n, v))
	}
	for _, d := range n.dependencies {
		if p.kind(v) == kindObject && p.Member(v, d.name) != 0 {
			parts = append(parts, d.schema)
		}
	}
	for _, list := range [][]*node{parts, n.allOf, n.anyOf, n.oneOf} {
		for _, part := range list {
			p.evaluate(part, v, evaluated, n)
		}
	}
}

// schemaOfMember gives the first schema that n has for a member, and the field that the member is. Either may be nil.
func (p *pass) schemaOfMember(n *node, member int32, position int) (*node, *field) {
	f := n.fieldNamed(p.Text(member-1), position)
	if f != nil && f.schema != nil {
		return f.schema, f
	}
	for _, patterned := range n.patterned {
		if p.matches(patterned.pattern, member-1) {
			return patterned.schema, f
		}
	}
	return n.additional, f
}
