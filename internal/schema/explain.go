package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/truncate"
)

// maxFaults is how many faults an error names. It counts the rest.
const maxFaults = 20

// A Fault is one thing that is wrong with a value, as this package or a tool's own schema library found it.
type Fault struct {
	Path string
	// It has either a Message, or what was Expected. Got is then empty for a value that is missing.
	Message, Expected, Got string
}

func (f Fault) String() string {
	text := f.Message
	switch {
	case f.Got != "":
		text = "expected " + f.Expected + ", got " + f.Got
	case f.Expected != "":
		text = "is required, expected " + f.Expected
	}
	if f.Path == "" {
		return text
	}
	return f.Path + ": " + text
}

// Explain words the first faults, and counts the rest along with more that it was not given.
func Explain(faults []Fault, more int) string {
	var lines []string
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		lines = append(lines, fault.String())
	}
	if more += len(faults) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "; ")
}

// verdict gives the faults that were recorded, as one error.
func (p *pass) verdict() error {
	if p.stopped != nil || p.faults == nil {
		return p.stopped
	}
	return errors.New(Explain(p.faults, p.moreFaults))
}

// record keeps a fault, and makes it only if there is room. It returns false, which is the outcome of the check.
func (p *pass) record(describe func() Fault) bool {
	if len(p.faults) == maxFaults {
		p.moreFaults++
		return false
	}
	fault := describe()
	if fault.Path = truncate.Middle(fault.Path, 200); !slices.Contains(p.faults, fault) {
		p.faults = append(p.faults, fault)
	}
	return false
}

func (p *pass) fault(v int32, format string, args ...any) bool {
	return p.record(func() Fault { return Fault{Path: p.path(v), Message: fmt.Sprintf(format, args...)} })
}

func (p *pass) unexpected(n *node, v int32) bool {
	return p.record(func() Fault { return Fault{Path: p.path(v), Expected: n.expectation(), Got: p.shown(v)} })
}

func (p *pass) missing(f *field, object int32) bool {
	return p.record(func() Fault {
		path := join(p.path(object), f.listedName())
		if f.schema == nil {
			return Fault{Path: path, Message: "is required"}
		}
		return Fault{Path: path, Expected: f.schema.expectation()}
	})
}

func (p *pass) unknown(n *node, member int32) bool {
	return p.record(func() Fault {
		var names []string
		for _, f := range n.fields {
			names = append(names, f.listedName())
		}
		if names == nil {
			return Fault{Path: p.path(member), Message: "is not a known field"}
		}
		return Fault{Path: p.path(member), Message: "is not a known field, expected one of " + truncate.Middle(strings.Join(names, ", "), 300)}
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
	return truncate.Bytes(string(p.Raw(v)), 60, "…")
}

func (f *field) listedName() string { return cmp.Or(f.alias, f.name) }

// expectation says in a few words what a node takes.
func (n *node) expectation() string {
	n = n.target()
	switch branches := slices.Concat(n.anyOf, n.oneOf); {
	case len(n.choices) == 1:
		return truncate.Middle(n.choices[0], 300)
	case n.choices != nil:
		return "one of " + truncate.Middle(strings.Join(n.choices, ", "), 400)
	case branches != nil && n.fields == nil:
		var phrases []string
		for _, branch := range branches {
			if phrase := branch.expectation(); branch.kinds != 0 && !slices.Contains(phrases, phrase) {
				phrases = append(phrases, phrase)
			}
		}
		return truncate.Middle(strings.Join(phrases, " or "), 400)
	case n.pattern != nil && n.kinds&kindString != 0:
		return "a string that matches " + truncate.Middle(n.pattern.source, 200)
	case n.required > 0 && n.kinds&kindObject != 0:
		var names []string
		for _, f := range n.fields {
			if f.required {
				names = append(names, f.listedName())
			}
		}
		return "an object with " + truncate.Middle(strings.Join(names, ", "), 200)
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
