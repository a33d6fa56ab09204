package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/truncate"
)

// maxInlined is how many nodes a listing may have before references are no longer written out.
const maxInlined = 2000

// A Loosening is something that the portable form cannot say as the schema does. Validation still holds to it.
type Loosening struct {
	// Path names the argument, and is empty for the input as a whole.
	Path    string
	Message string
}

// Portable gives the schema in the form that OpenAI, Anthropic and Gemini all accept: one object, with no references,
// and with only the keywords that they share. What those cannot say goes into descriptions.
func (s *Schema) Portable() ([]byte, []Loosening) {
	root, loosened := s.list()
	return root.append(nil), loosened
}

func (s *Schema) list() (*form, []Loosening) {
	l := &lister{}
	if s.listed != s.root {
		l.loosen("", "it is not an object, so it is listed as the field %q", wrapper)
	}
	root := l.form(s.listed, "")
	if root.branches != nil {
		root = l.flatten(root, "")
	}
	root.types, root.choices, root.fallback = kindObject, nil, ""
	return root, l.loosened
}

// A lister turns nodes into forms.
type lister struct {
	// enclosing holds the nodes that are being written out, each with its path.
	enclosing []place
	forms     int
	loosened  []Loosening
}

type place struct {
	node *node
	path string
}

func (l *lister) loosen(path, format string, args ...any) {
	if loosening := (Loosening{path, fmt.Sprintf(format, args...)}); len(l.loosened) < maxInlined && !slices.Contains(l.loosened, loosening) {
		l.loosened = append(l.loosened, loosening)
	}
}

// inWords moves a rule into the description.
func (l *lister) inWords(f *form, path, keyword, sentence string) {
	f.notes = append(f.notes, sentence)
	l.loosen(path, "%s is listed in words", keyword)
}

func (l *lister) form(n *node, path string) *form {
	if n == nil {
		return &form{types: kindAny}
	}
	l.forms++
	f := &form{types: n.kinds, title: n.title, description: n.description, fallback: n.fallback, choices: n.choices}
	if at := slices.IndexFunc(l.enclosing, func(p place) bool { return p.node == n }); at >= 0 {
		l.inWords(f, path, "recursion", "Has the same structure as "+cmp.Or(l.enclosing[at].path, "the whole input")+".")
		return f
	}
	l.enclosing = append(l.enclosing, place{n, path})
	defer func() { l.enclosing = l.enclosing[:len(l.enclosing)-1] }()

	if n.script == scriptBigInt {
		f.types, f.pattern = kindString, "^-?[0-9]+$"
		return f
	}
	l.scalar(f, n, path)
	l.array(f, n, path)
	l.object(f, n, path)
	if n.ref != nil && l.forms > maxInlined {
		l.loosen(path, "the schema is too large to write out, so only the type is listed")
	} else if n.ref != nil {
		f.intersect(l.form(n.ref, path))
	}
	for _, part := range n.allOf {
		f.intersect(l.form(part, path))
	}
	for _, union := range [][]*node{n.anyOf, n.oneOf} {
		if union != nil {
			var branches []*form
			for _, branch := range union {
				branches = append(branches, l.form(branch, path))
			}
			f.intersect(unite(branches))
		}
	}
	if f.branches != nil && f.properties != nil {
		f = l.flatten(f, path)
	}
	l.conditions(f, n, path)
	return f
}

func (l *lister) scalar(f *form, n *node, path string) {
	if n.format == "date-time" {
		f.format = n.format
	} else if n.format != "" && n.kinds&kindString != 0 {
		f.notes = append(f.notes, "Format: "+n.format+".")
	}
	// zod spells out each format as a pattern of hundreds of characters, which tells a model nothing more.
	if n.pattern != nil && (n.format == "" || len(n.pattern.source) < 40) {
		if n.pattern.linear() != nil {
			f.pattern = n.pattern.source
		} else {
			l.inWords(f, path, "a pattern with lookaround or backreferences", "Must match "+n.pattern.source)
		}
	}
	f.length = n.length
	for _, limit := range n.limits {
		if strings.TrimPrefix(limit.text, "-") == strconv.FormatInt(safeInteger, 10) {
			continue // zod's bounds on every integer
		}
		if bound, err := strconv.ParseInt(limit.text, 10, 63); limit.exclusive && err == nil && n.kinds&kindFraction == 0 {
			limit.text = strconv.FormatInt(bound+int64(limit.side), 10)
			limit.decimal = parseDecimal([]byte(limit.text))
		} else if limit.exclusive {
			f.notes = append(f.notes, "Must be "+limit.phrase()+".")
		}
		f.bound(&limit)
	}
	if n.multipleOf != nil {
		l.inWords(f, path, "multipleOf", "A multiple of "+n.multipleOf.text+".")
	}
}

func (l *lister) array(f *form, n *node, path string) {
	if f.count = n.count; n.items != nil && n.items.kinds == 0 {
		f.count.most, f.count.capped = len(n.prefix), true
	} else if n.items != nil {
		f.items = l.form(n.items, path+"[]")
	}
	if n.prefix != nil {
		var items []*form
		var phrases []string
		for _, item := range n.prefix {
			items, phrases = append(items, l.form(item, path+"[]")), append(phrases, item.expectation())
		}
		if f.items != nil {
			items = append(items, f.items)
		}
		f.items = unite(items)
		l.inWords(f, path, "the order of a tuple", "In order: "+strings.Join(phrases, "; ")+".")
	}
	if n.unique {
		f.notes = append(f.notes, "No item twice.")
	}
	if n.contains != nil {
		l.inWords(f, path, "contains", "Has "+n.containsCount.phrase("items")+" that are "+n.contains.expectation()+".")
	}
}

func (l *lister) object(f *form, n *node, path string) {
	for _, field := range n.fields {
		name := field.listedName()
		if field.required {
			f.required = append(f.required, name)
		}
		if field.schema == nil || field.schema.kinds == 0 {
			continue
		}
		at := strings.TrimPrefix(path+"."+name, ".")
		if field.alias != "" {
			l.loosen(at, "it stands for %q, a name that Anthropic refuses", field.name)
		}
		f.properties = append(f.properties, property{name, l.form(field.schema, at)})
	}
	if n.names != nil && (n.names.pattern != nil || n.names.choices != nil) {
		l.inWords(f, path, "propertyNames", "Each key is "+n.names.expectation()+".")
	}
	for _, patterned := range n.patterned {
		values := l.form(patterned.schema, path+".*").append(nil)
		l.inWords(f, path, "patternProperties", fmt.Sprintf("Keys that match %s have values of %s.", patterned.pattern.source, truncate.Middle(string(values), 2000)))
	}
	if n.additional != nil && n.additional.kinds != 0 {
		if values := l.form(n.additional, path+".*").append(nil); string(values) != "{}" {
			l.inWords(f, path, "the type of a record's values", fmt.Sprintf("Takes keys of your choice, with values of %s.", truncate.Middle(string(values), 2000)))
		}
	}
	if n.size.isSet() {
		l.inWords(f, path, "the number of fields", "Has "+n.size.phrase("fields")+".")
	}
}

// conditions lists the fields that hold only in some cases as optional ones.
func (l *lister) conditions(f *form, n *node, path string) {
	parts := []*node{n.then, n.orElse}
	for _, d := range n.dependencies {
		parts = append(parts, d.schema)
	}
	for _, part := range parts {
		if part == nil {
			continue
		}
		l.loosen(path, "conditions between fields are not listed")
		for _, p := range l.form(part, path).properties {
			if f.property(p.name) == nil {
				f.properties = append(f.properties, p)
			}
		}
	}
	if n.not != nil && n.kinds != 0 {
		l.loosen(path, "what the value must not be is not listed")
	}
}

// flatten makes one object of a union of them. It has every branch's fields, and requires those that all require.
func (l *lister) flatten(f *form, path string) *form {
	branches := slices.DeleteFunc(slices.Clone(f.branches), func(branch *form) bool { return branch.types&kindObject == 0 })
	merged := &form{types: kindAny}
	variants := map[string][]*form{}
	var phrases []string
	for i, branch := range branches {
		if i == 0 {
			merged.required = slices.Clone(branch.required)
		}
		merged.required = slices.DeleteFunc(merged.required, func(name string) bool { return !slices.Contains(branch.required, name) })
		for _, p := range branch.properties {
			if variants[p.name] == nil {
				merged.properties = append(merged.properties, property{name: p.name})
			}
			variants[p.name] = append(variants[p.name], p.form)
		}
		phrases = append(phrases, branch.outline())
	}
	for i, p := range merged.properties {
		merged.properties[i].form = unite(variants[p.name])
	}
	if len(branches) > 1 {
		l.inWords(merged, path, "the choice between its forms", "Give one of: "+strings.Join(phrases, "; or ")+".")
	} else if len(branches) == 1 {
		merged.description, merged.notes = branches[0].description, branches[0].notes
	}
	f.branches = nil
	f.intersect(merged)
	return f
}
