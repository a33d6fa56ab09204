package schema

// Exact says whether input is valid, and has no part that a validator in JavaScript might see otherwise or rewrite:
// its members stand in the schema's order, its numbers are ones that a float64 holds, and no length is in doubt.
// The schema must have no references or unions.
func (s *Schema) Exact(input []byte) bool {
	p := newPass(Rules{})
	defer p.release()
	return p.read(input) == nil && !p.wide && p.check(s.root, 0, false) && p.exact(s.root, 0)
}

func (p *pass) exact(n *node, v int32) bool {
	switch p.kind(v) {
	case kindString:
		// Some versions of zod count UTF-16 units, of which a text never has more than it has bytes.
		for _, part := range n.allOf {
			if part.length.capped && len(p.text(v)) > part.length.most {
				return false
			}
		}
	case kindArray:
		for _, item := range p.children(v) {
			if !p.exact(n.items, item) {
				return false
			}
		}
	case kindObject:
		fields := n.fields
		for _, member := range p.children(v) {
			for len(fields) > 0 && fields[0].name != string(p.text(member-1)) {
				fields = fields[1:]
			}
			if len(fields) == 0 || !p.exact(fields[0].schema, member) {
				return false
			}
		}
	}
	return true
}
