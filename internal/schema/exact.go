package schema

import "slices"

// Exact returns input with each object's members in the schema's order, if it is valid and has no part that a validator in
// JavaScript might see otherwise: its numbers are ones that a float64 holds, and no length is in doubt. Else it returns nil.
// The input has been through [Schema.Prepare], and the schema has no references or unions.
func (s *Schema) Exact(input []byte) []byte {
	p := newPass(Rules{})
	defer p.release()
	var disordered bool
	if p.parse(input, MaxDepth) != nil || p.wide || !p.check(s.root, 0, false) || !p.exact(s.root, 0, &disordered) {
		return nil
	}
	if disordered {
		return p.writeInOrder(make([]byte, 0, len(input)), s.root, 0)
	}
	return input
}

func (p *pass) exact(n *node, v int32, disordered *bool) bool {
	if n == nil {
		return false
	}
	switch p.kind(v) {
	case kindString:
		// Some versions of zod count UTF-16 units, of which a text never has more than it has bytes.
		for _, part := range n.allOf {
			if part.length.capped && len(p.Text(v)) > part.length.most {
				return false
			}
		}
	case kindArray:
		for _, item := range p.Children(v) {
			if !p.exact(n.items, item, disordered) {
				return false
			}
		}
	case kindObject:
		next := 0
		for _, member := range p.Children(v) {
			f := n.fieldNamed(p.Text(member-1), next)
			if f == nil || !p.exact(f.schema, member, disordered) {
				return false
			}
			*disordered, next = *disordered || f.position < next, f.position+1
		}
	}
	return true
}

func (p *pass) writeInOrder(out []byte, n *node, v int32) []byte {
	if p.kind(v)&kindContainer == 0 {
		return append(out, p.Raw(v)...)
	}
	var few [16]int32
	children := few[:0]
	for _, child := range p.Children(v) {
		children = append(children, child)
	}
	fieldOf := func(member int32) *field { return n.byName[string(p.Text(member-1))] }
	if p.kind(v) == kindObject {
		slices.SortFunc(children, func(a, b int32) int { return fieldOf(a).position - fieldOf(b).position })
	}
	raw := p.Raw(v)
	out = append(out, raw[0])
	for i, child := range children {
		if i > 0 {
			out = append(out, ',')
		}
		if p.kind(v) == kindObject {
			out = p.writeInOrder(append(append(out, p.Raw(child-1)...), ':'), fieldOf(child).schema, child)
		} else {
			out = p.writeInOrder(out, n.items, child)
		}
	}
	return append(out, raw[len(raw)-1])
}
