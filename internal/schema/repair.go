package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An edit is what is to be done with one value of a document. Zero keeps it.
type edit = uint8

const (
	// unquote replaces a string with the JSON in it.
	unquote edit = iota + 1
	// drop removes a member whose value is null.
	drop
	// rename replaces the alias of a field with its name.
	rename
	// extend adds members to an object.
	extend
	// revive has the worker make a JavaScript value of it.
	revive
)

// A task is what a walk by [pass.fit] makes edits for.
type task uint8

const (
	repairing task = iota
	filling
	reviving
)

// A fit says how near a value comes to the shape of a node: its types, fixed values and fields.
// Patterns and bounds play no part, since those of a library's schema need not be what the library checks.
type fit struct {
	// faults is what no repair mends.
	faults, repairs int
	// digest tells one set of repairs from another.
	digest uint64
}

// tagFault weighs a wrong constant above other faults, since constants are what tell the branches of a union apart.
const tagFault = 1 << 10

func (f *fit) add(other fit) {
	f.faults, f.repairs, f.digest = min(f.faults+other.faults, 1<<30), min(f.repairs+other.repairs, 1<<30), f.digest+other.digest
}

// repair mends the document until nothing more is certain. So what it leaves is never changed by another repair.
func (p *pass) repair(n *node) error {
	for range maxRounds {
		if p.fit(n, 0, true).repairs == 0 {
			return nil
		}
		if err := p.read(p.write(make([]byte, 0, len(p.Source)), 0)); err != nil {
			return err
		}
	}
	return fmt.Errorf("the input has JSON in strings, %d levels deep. Send objects and arrays as they are", maxRounds)
}

// fill gives missing fields their defaults, and then the fields of those defaults.
func (p *pass) fill(n *node) error {
	p.task = filling
	p.forget()
	for range maxRounds {
		if p.fit(n, 0, true); p.inserted == 0 {
			break
		}
		if p.inserted > MaxSize {
			return errTooLarge
		}
		if err := p.read(p.write(make([]byte, 0, len(p.Source)+p.inserted), 0)); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) mend(v int32, edit edit, earnest bool) fit {
	if p.task != repairing {
		return fit{faults: 1}
	}
	if earnest {
		p.Values[v].Mark = edit
	}
	digest := uint64(v+1) * 0x9e3779b97f4a7c15
	return fit{repairs: 1, digest: (digest ^ digest>>29) * 0xbf58476d1ce4e5b9}
}

// fit measures v against n, which may be nil. In earnest, it also marks the edits of the pass's task.
func (p *pass) fit(n *node, v int32, earnest bool) (total fit) {
	if n == nil || n.script == scriptRaw {
		return fit{}
	}
	kind := p.kind(v)
	if n.script != "" && p.isRevivable(n, v) {
		if earnest && p.task == reviving {
			p.Values[v].Mark, p.inserts[v] = revive, string(n.script)
		}
		if kind&kindContainer == 0 {
			return fit{}
		}
	} else if n.script == scriptDate || n.script == scriptBigInt {
		return fit{faults: 1}
	}
	if !p.admits(n, v) {
		switch {
		case kind == kindString && p.holdsJSON(n, v):
			return p.mend(v, unquote, earnest)
		case len(n.choices) == 1:
			return fit{faults: tagFault}
		}
		return fit{faults: 1}
	}
	switch kind {
	case kindObject:
		total = p.fitObject(n, v, earnest)
	case kindArray:
		for i, item := range p.Children(v) {
			total.add(p.fit(n.item(i), item, earnest))
		}
		if n.prefix != nil && !n.count.holds(p.length(v)) {
			total.faults++
		}
	}
	if n.weight > 1 {
		total.add(p.fitParts(n, v, earnest))
	}
	return total
}

// admits looks at v itself, and at nothing within it.
func (p *pass) admits(n *node, v int32) bool {
	switch kind := p.kind(v); {
	case n.weight > 1 && n.types&kind != 0 && n.allowed == nil && n.kinds != 0:
		return true // its parts will tell
	case n.kinds&kind == 0 || n.allowed != nil && !p.isChoice(n, v):
		return false
	default:
		return kind != kindInteger || !p.rules.Script || !p.wide || n.kinds == kindAny || !isRounded(p.Raw(v))
	}
}

// holdsJSON says whether the string v is the JSON text of something that n takes.
func (p *pass) holdsJSON(n *node, v int32) bool {
	text := bytes.Trim(p.Text(v), " \t\r\n")
	if len(text) == 0 || text[0] == '"' || !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return false
	}
	kind := kindOf(text)
	if n.kinds&kind == 0 || kind&kindNumber != 0 && p.rules.Script && isRounded(text) {
		return false
	}
	if n.allowed == nil || kind&kindContainer != 0 {
		return true
	}
	var scalar document
	return scalar.parse(text, 0) == nil && n.allowed[string(scalar.canonical(nil, 0))]
}

func (p *pass) fitObject(n *node, v int32, earnest bool) (total fit) {
	required, present := 0, 0
	for i, member := range p.Children(v) {
		schema, f := p.schemaOfMember(n, member, i)
		if f == nil && n.byAlias != nil {
			if aliased := n.byAlias[string(p.Text(member-1))]; aliased != nil && p.Member(v, aliased.name) == 0 {
				total.add(p.mend(member-1, rename, earnest))
				if schema, f = aliased.schema, aliased; earnest {
					p.inserts[member-1] = quote(f.name)
				}
			}
		}
		if f != nil {
			if present++; f.required {
				required++
			}
		}
		// A model that must fill every field sends null for those of a union's other branches too.
		optional := f != nil && !f.required || f == nil && schema != nil && schema.kinds == 0
		if optional && p.kind(member) == kindNull && p.fit(schema, member, false).faults > 0 {
			total.add(p.mend(member, drop, earnest))
		} else {
			total.add(p.fit(schema, member, earnest))
		}
	}
	if present == len(n.fields) {
		return total
	}
	total.faults += n.required - required
	if !p.rules.Defaults {
		return total
	}
	for _, f := range n.fields {
		if filler := f.filler(); filler != "" && p.Member(v, f.name) == 0 {
			if f.required {
				total.faults--
			}
			if earnest && p.task == filling {
				p.insert(v, quote(f.name), filler)
			}
		}
	}
	return total
}

// insert adds a member to an object, unless another part of the schema has. A NUL, which JSON cannot hold, leads each.
func (p *pass) insert(object int32, name, value string) {
	if name = "\x00" + name + ":"; p.inserted <= MaxSize && !strings.Contains(p.inserts[object], name) {
		p.Values[object].Mark = extend
		p.inserts[object] += name + value
		p.inserted += len(name) + len(value)
	}
}

func (p *pass) fitParts(n *node, v int32, earnest bool) (total fit) {
	if p.kind(v)&kindContainer != 0 {
		key := visit{n, v, earnest}
		if total, seen := p.fitted[key]; seen {
			return total
		}
		defer func() { p.fitted[key] = total }()
	}
	total = p.fit(n.ref, v, earnest)
	for _, part := range n.allOf {
		total.add(p.fit(part, v, earnest))
	}
	if n.condition != nil && p.rules.Validate {
		total.add(p.fit(p.consequence(n, v), v, earnest))
	}
	for _, union := range [][]*node{n.anyOf, n.oneOf} {
		if union == nil {
			continue
		}
		branch, score := p.nearest(union, v)
		if earnest && (score.repairs > 0 || p.task != repairing) {
			score = p.fit(branch, v, true)
		}
		total.add(score)
	}
	return total
}

// nearest gives the branch that v fits best. Where two would repair it differently, neither is certain, and the fit has no repairs.
func (p *pass) nearest(branches []*node, v int32) (best *node, score fit) {
	certain := true
	for _, branch := range branches {
		if p.task == filling && p.check(branch, v, false) {
			return branch, fit{}
		}
		trial := p.fit(branch, v, false)
		if trial == (fit{}) && p.task != filling {
			return branch, trial
		}
		if p.kind(v)&kindContainer != 0 && branch.kinds&p.kind(v) == 0 {
			trial.faults = 1 << 29
		}
		switch order := cmp.Or(cmp.Compare(trial.faults, score.faults), cmp.Compare(trial.repairs, score.repairs)); {
		case best == nil || order < 0:
			best, score, certain = branch, trial, true
		case order == 0 && trial.digest != score.digest:
			certain = false
		}
	}
	if !certain {
		return best, fit{faults: score.faults + 1}
	}
	return best, score
}

// write appends v with its edits made.
func (p *pass) write(out []byte, v int32) []byte {
	raw := p.Raw(v)
	switch edit := p.Values[v].Mark; {
	case edit == unquote:
		return append(out, p.Text(v)...)
	case edit == rename:
		return append(out, p.inserts[v]...)
	case p.kind(v)&kindContainer == 0:
		return append(out, raw...)
	}
	start := len(out)
	for _, child := range p.Children(v) {
		if p.Values[child].Mark == drop {
			continue
		}
		if out = append(out, ','); p.kind(v) == kindObject {
			out = append(p.write(out, child-1), ':')
		}
		out = p.write(out, child)
	}
	if p.Values[v].Mark == extend {
		out = append(out, strings.ReplaceAll(p.inserts[v], "\x00", ",")...)
	}
	if len(out) == start {
		out = append(out, ',')
	}
	out[start] = raw[0] // in place of the first comma
	return append(out, raw[len(raw)-1])
}
