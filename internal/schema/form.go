package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A form is a schema that has only what every provider understands.
type form struct {
	types              kinds
	title, description string
	// notes say in words what the other fields cannot.
	notes []string
	// fallback and choices are JSON.
	fallback string
	choices  []string
	branches []*form

	format, pattern  string
	length           span
	minimum, maximum *limit
	items            *form
	count            span
	properties       []property
	required         []string
	// forPeople lists choices of every type as an enum.
	forPeople bool
}

type property struct {
	name string
	form *form
}

func (f *form) property(name string) *form {
	for _, p := range f.properties {
		if p.name == name {
			return p.form
		}
	}
	return nil
}

// bound keeps the tighter of l, which may be nil, and the limit that f has on that side.
func (f *form) bound(l *limit) {
	if l == nil {
		return
	}
	current := &f.minimum
	if l.side < 0 {
		current = &f.maximum
	}
	if *current == nil || l.compare((*current).decimal)*l.side > 0 {
		*current = l
	}
}

func (s span) intersect(other span) span {
	if s.least = max(s.least, other.least); other.capped && (!s.capped || other.most < s.most) {
		s.most, s.capped = other.most, true
	}
	return s
}

func merge(a, b []string) []string {
	return slices.Concat(a, slices.DeleteFunc(slices.Clone(b), func(item string) bool { return slices.Contains(a, item) }))
}

// intersect narrows f by other. Where one form cannot hold both, f's own rule stays.
func (f *form) intersect(other *form) {
	f.types &= other.types
	f.title, f.description = cmp.Or(f.title, other.title), cmp.Or(f.description, other.description)
	f.fallback, f.format, f.pattern = cmp.Or(f.fallback, other.fallback), cmp.Or(f.format, other.format), cmp.Or(f.pattern, other.pattern)
	f.notes, f.required = merge(f.notes, other.notes), merge(f.required, other.required)
	f.length, f.count = f.length.intersect(other.length), f.count.intersect(other.count)
	f.bound(other.minimum)
	f.bound(other.maximum)
	if f.choices == nil || other.choices != nil && len(other.choices) < len(f.choices) {
		f.choices = other.choices
	}
	switch {
	case f.branches == nil:
		f.branches = other.branches
	case other.branches != nil && f.types&^kindNull == kindObject:
		// The fields of a second union must not be lost.
		f.intersect(new(lister).flatten(&form{types: kindAny, branches: other.branches}, ""))
	}
	if f.items == nil {
		f.items = other.items
	} else if other.items != nil {
		f.items.intersect(other.items)
	}
	for _, p := range other.properties {
		if own := f.property(p.name); own != nil {
			own.intersect(p.form)
		} else {
			f.properties = append(f.properties, p)
		}
	}
}

// unite gives the form that takes what any of the branches takes.
func unite(branches []*form) *form {
	union := &form{}
	seen := map[string]bool{}
	var constants *form
	for len(branches) > 0 {
		branch := branches[0]
		if branches = branches[1:]; branch.branches != nil && branch.properties == nil {
			union.description, union.fallback = cmp.Or(union.description, branch.description), cmp.Or(union.fallback, branch.fallback)
			branches = slices.Concat(branch.branches, branches)
			continue
		}
		text := string(branch.append(nil))
		if branch.types == 0 || seen[text] {
			continue
		}
		seen[text], union.types = true, union.types|branch.types
		if branch.choices != nil && constants != nil && constants.types == branch.types {
			constants.absorb(branch)
			continue
		}
		if union.branches = append(union.branches, branch); branch.choices != nil {
			constants = branch
		}
	}
	if len(union.branches) != 1 {
		return union
	}
	only := union.branches[0]
	union.branches = nil
	union.intersect(only)
	return union
}

// absorb adds the fixed values of other to those of f, and keeps what is said of each.
func (f *form) absorb(other *form) {
	if other.description != f.description {
		for _, part := range []*form{f, other} {
			if part.description != "" {
				f.notes = append(f.notes, strings.Join(part.choices, ", ")+": "+part.description)
			}
		}
		f.description = ""
	}
	f.choices = merge(f.choices, other.choices)
}

// outline names the fields of one branch of a union, as in {shape: "square", side, colour?}.
func (f *form) outline() string {
	var parts []string
	for _, p := range f.properties {
		switch {
		case len(p.form.choices) == 1:
			parts = append(parts, p.name+": "+p.form.choices[0])
		case slices.Contains(f.required, p.name):
			parts = append(parts, p.name)
		default:
			parts = append(parts, p.name+"?")
		}
	}
	for _, name := range f.required {
		if f.property(name) == nil {
			parts = append(parts, name)
		}
	}
	return strings.TrimSpace("{" + strings.Join(parts, ", ") + "} " + f.description)
}

// listedTypes gives the types to list. A schema that names none has the one that its keywords are about.
func (f *form) listedTypes() kinds {
	switch {
	case f.types != kindAny:
		return f.types
	case f.properties != nil:
		return kindObject
	case f.items != nil:
		return kindArray
	}
	return 0
}

// A members is a JSON object that is being written.
type members []byte

func (m *members) key(name string) {
	if last := (*m)[len(*m)-1]; last != '{' {
		*m = append(*m, ',')
	}
	*m = append(append(append(*m, '"'), name...), `":`...)
}

func (m *members) add(name, value string) {
	if value != "" {
		m.key(name)
		*m = append(*m, value...)
	}
}

func (m *members) text(name, value string) {
	if value != "" {
		m.add(name, quote(value))
	}
}

func (m *members) span(least, most string, s span) {
	if s.least > 0 {
		m.add(least, strconv.Itoa(s.least))
	}
	if s.capped {
		m.add(most, strconv.Itoa(s.most))
	}
}

func (f *form) append(out []byte) []byte {
	m := members(append(out, '{'))
	branches, types, notes := f.branches, f.listedTypes(), f.notes
	var name string
	if branches == nil {
		for _, t := range typeNames {
			if types&t.kinds == t.kinds || t.kinds == kindNumber && types&kindFraction != 0 {
				name, types = t.name, types&^t.kinds
				branch := *f
				branch.types, branch.title, branch.description, branch.notes, branch.fallback = t.kinds, "", "", nil, ""
				branches = append(branches, &branch)
			}
		}
		if len(branches) == 1 {
			types, branches = branches[0].types, nil
			m.add("type", `"`+name+`"`)
		}
	}
	choices := slices.DeleteFunc(slices.Clone(f.choices), func(choice string) bool { return kindOf([]byte(choice))&types == 0 })
	if branches == nil && len(choices) > 0 && types != kindString && types != kindNull {
		if f.forPeople {
			m.add("enum", "["+strings.Join(choices, ",")+"]")
		} else { // Gemini takes an enum of strings only.
			notes = append(slices.Clone(notes), "One of: "+strings.Join(choices, ", ")+".")
		}
	}
	m.text("title", f.title)
	description := f.description
	if len(notes) > 0 {
		description = strings.TrimSpace(description + "\n" + strings.Join(notes, " "))
	}
	m.text("description", description)
	if f.fallback != "" {
		m.key("default")
		m = append(m, f.fallback...)
	}
	if branches == nil {
		f.appendRules(&m, types, choices)
		return append(m, '}')
	}
	m.key("anyOf")
	for i, branch := range branches {
		if branch.types == kindAny && f.types != kindAny {
			branch.types = f.types
		}
		m = branch.append(append(m, "[,"[min(i, 1)]))
	}
	return append(m, "]}"...)
}

// appendRules writes the keywords of one type.
func (f *form) appendRules(m *members, types kinds, choices []string) {
	switch types {
	case kindString:
		if len(choices) > 0 {
			m.add("enum", "["+strings.Join(choices, ",")+"]")
		}
		m.text("format", f.format)
		m.text("pattern", f.pattern)
		m.span("minLength", "maxLength", f.length)
	case kindInteger, kindNumber:
		if f.minimum != nil {
			m.add("minimum", f.minimum.text)
		}
		if f.maximum != nil {
			m.add("maximum", f.maximum.text)
		}
	case kindArray:
		m.key("items")
		*m = cmp.Or(f.items, &form{types: kindAny}).append(*m)
		m.span("minItems", "maxItems", f.count)
	case kindObject:
		m.add("properties", "{")
		for _, p := range f.properties {
			m.key(p.name) // a listed name needs no escape
			*m = p.form.append(*m)
		}
		for _, name := range f.required {
			if f.property(name) == nil { // Gemini refuses to require what is not a property
				m.add(name, "{}")
			}
		}
		if *m = append(*m, '}'); len(f.required) > 0 {
			m.add("required", `["`+strings.Join(f.required, `","`)+`"]`)
		}
	}
}
