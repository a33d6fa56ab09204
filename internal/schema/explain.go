package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxFaults is how many faults an error names. It counts the rest.
const maxFaults = 20

// verdict gives the faults that were recorded, as one error.
func (p *pass) verdict() error {
	if p.stopped != nil || p.faults == nil {
		return p.stopped
	}
	if p.moreFaults > 0 {
		p.faults = append(p.faults, fmt.Sprintf("and %d more", p.moreFaults))
	}
	return errors.New(strings.Join(p.faults, "; "))
}

// record keeps a fault, and words it only if there is room. It returns false, which is the outcome of the check.
func (p *pass) record(word func() (path, message string)) bool {
	if len(p.faults) == maxFaults {
		p.moreFaults++
		return false
	}
	path, message := word()
	if path != "" {
		message = clip(path, 200) + ": " + message
	}
	if !slices.Contains(p.faults, message) {
		p.faults = append(p.faults, message)
	}
	return false
}

func (p *pass) fault(v int32, format string, args ...any) bool {
	return p.record(func() (string, string) { return p.path(v), fmt.Sprintf(format, args...) })
}

func (p *pass) unexpected(n *node, v int32) bool {
	return p.record(func() (string, string) { return p.path(v), "expected " + n.expectation() + ", got " + p.shown(v) })
}

func (p *pass) missing(f *field, object int32) bool {
	return p.record(func() (string, string) {
		message := "is required"
		if f.schema != nil {
			message += ", expected " + f.schema.expectation()
		}
		return join(p.path(object), f.listedName()), message
	})
}

func (p *pass) unknown(n *node, member int32) bool {
	return p.record(func() (string, string) {
		var names []string
		for _, f := range n.fields {
			names = append(names, f.listedName())
		}
		if names == nil {
			return p.path(member), "is not a known field"
		}
		return p.path(member), "is not a known field, expected one of " + clip(strings.Join(names, ", "), 300)
	})
}

// explainUnion reports the faults of the branch that comes nearest, or else what all the branches expect.
func (p *pass) explainUnion(branches []*node, v int32) bool {
	var candidates []*node
	for _, branch := range branches {
		if branch.kinds&p.kind(v) != 0 {
			candidates = append(candidates, branch)
		}
	}
	if candidates == nil || p.kind(v)&kindContainer == 0 && (len(candidates) > 1 || candidates[0].target().allowed != nil) {
		return p.unexpected(&node{anyOf: branches, kinds: kindAny}, v)
	}
	best, score := p.nearest(candidates, v)
	if score.faults < tagFault || p.kind(v) != kindObject {
		return p.check(best, v, true)
	}
	for _, member := range p.Children(v) {
		tags := &node{kinds: kindAny}
		for _, branch := range candidates {
			if tag, _ := p.schemaOfMember(branch.target(), member, 0); tag != nil && tag.allowed != nil && !p.isChoice(tag, member) {
				tags.anyOf = append(tags.anyOf, tag)
			}
		}
		if len(tags.anyOf) == len(candidates) {
			return p.unexpected(tags, member)
		}
	}
	return p.check(best, v, true)
}

// target follows a node that has no fields but those of its reference.
func (n *node) target() *node {
	for n.ref != nil && n.fields == nil {
		n = n.ref
	}
	return n
}

func (p *pass) shown(v int32) string {
	if p.kind(v)&kindContainer != 0 {
		return nameKinds(p.kind(v))
	}
	raw := p.Raw(v)
	if len(raw) > 60 {
		return strings.ToValidUTF8(string(raw[:60]), "") + "…"
	}
	return string(raw)
}

func (f *field) listedName() string { return cmp.Or(f.alias, f.name) }

// expectation says in a few words what a node takes.
func (n *node) expectation() string {
	n = n.target()
	switch branches := slices.Concat(n.anyOf, n.oneOf); {
	case len(n.choices) == 1:
		return clip(n.choices[0], 300)
	case n.choices != nil:
		return "one of " + clip(strings.Join(n.choices, ", "), 400)
	case branches != nil && n.fields == nil:
		var phrases []string
		for _, branch := range branches {
			if phrase := branch.expectation(); branch.kinds != 0 && !slices.Contains(phrases, phrase) {
				phrases = append(phrases, phrase)
			}
		}
		return clip(strings.Join(phrases, " or "), 400)
	case n.pattern != nil && n.kinds&kindString != 0:
		return "a string that matches " + clip(n.pattern.source, 200)
	case n.required > 0 && n.kinds&kindObject != 0:
		var names []string
		for _, f := range n.fields {
			if f.required {
				names = append(names, f.listedName())
			}
		}
		return "an object with " + clip(strings.Join(names, ", "), 200)
	case n.kinds == kindAny:
		return "a value that the schema describes"
	}
	return nameKinds(n.kinds)
}

func (s span) phrase(unit string) string {
	switch {
	case !s.capped:
		return fmt.Sprintf("at least %d %s", s.least, unit)
	case s.least == s.most:
		return fmt.Sprintf("exactly %d %s", s.most, unit)
	case s.least == 0:
		return fmt.Sprintf("at most %d %s", s.most, unit)
	}
	return fmt.Sprintf("%d to %d %s", s.least, s.most, unit)
}

func (l limit) phrase() string {
	switch {
	case l.side > 0 && l.exclusive:
		return "more than " + l.text
	case l.side > 0:
		return "at least " + l.text
	case l.exclusive:
		return "less than " + l.text
	}
	return "at most " + l.text
}
