package items

import (
	"bytes"

	"github.com/tidwall/gjson"
)

const maxSortFields = 32

// An order says how to sort.
type order []sortField

type sortField struct {
	path       path
	descending bool
}

func parseOrder(text []byte) (order, error) {
	v, err := parseOption(text)
	if err != nil {
		return nil, err
	}
	var fields order
	for name, direction := range v.ForEach {
		path, err := parsePath(name.Str)
		if err != nil {
			return nil, err
		}
		if direction.Num != 1 && direction.Num != -1 {
			return nil, invalid("%s: expected 1 or -1, not %.40s", name.Str, direction.Raw)
		}
		if fields = append(fields, sortField{path, direction.Num < 0}); len(fields) > maxSortFields {
			return nil, invalid("more than %d fields", maxSortFields)
		}
	}
	return fields, nil
}

// key gives bytes that sort as the item does. An array counts as whichever of its elements would come first.
func (o order) key(item value) (key []byte) {
	for _, by := range o {
		var first []byte
		consider := func(v value) bool {
			next := []byte{kindNull - 1}
			if v.Type != emptyArray.Type || v.Raw != emptyArray.Raw {
				next = keyOf(v)
			}
			for i := 0; by.descending && i < len(next); i++ {
				next[i] = ^next[i]
			}
			if first == nil || bytes.Compare(next, first) < 0 {
				first = next
			}
			return false
		}
		walker{visit: consider, elements: true, sorting: true}.object(item, by.path)
		if first == nil {
			consider(value{})
		}
		key = append(key, first...)
	}
	return key
}

// A tree holds paths. A nil tree is where one ends.
type tree map[string]tree

// add reports false if the path lies inside another, or another inside it.
func (t tree) add(p path) bool {
	below, taken := t[p[0]]
	if len(p) == 1 && !taken {
		t[p[0]] = nil
		return true
	}
	if !taken {
		below = tree{}
		t[p[0]] = below
	}
	return len(p) > 1 && below != nil && below.add(p[1:])
}

// A projection keeps only its fields, or all but them.
type projection struct {
	fields tree
	keep   bool
}

func parseProjection(text []byte) (projection, error) {
	v, err := parseOption(text)
	if err != nil {
		return projection{}, err
	}
	p := projection{fields: tree{}}
	for name, flag := range v.ForEach {
		path, err := parsePath(name.Str)
		switch {
		case err != nil:
			return p, err
		case flag.Type != gjson.Number && !flag.IsBool():
			return p, invalid("%s: expected 1 or 0, not %.40s", name.Str, flag.Raw)
		case name.Str == idField:
			continue
		case len(p.fields) > 0 && p.keep != flag.Bool():
			return p, invalid("%s: name either the fields to keep or those to leave out. Only _id may differ", name.Str)
		case !p.fields.add(path):
			return p, invalid("%s overlaps another field", name.Str)
		}
		p.keep = flag.Bool()
	}
	id := field(v, idField)
	if len(p.fields) == 0 {
		p.keep = id.Bool()
	}
	if wanted := !id.Exists() || id.Bool(); wanted == p.keep {
		p.fields[idField] = nil
	}
	return p, nil
}

// apply gives "" when nothing of the value is kept.
func (p projection) apply(v value) string {
	if len(p.fields) == 0 || v.Type != gjson.JSON {
		if p.keep {
			return ""
		}
		return v.Raw
	}
	var parts []string
	if v.IsArray() {
		for _, element := range v.ForEach {
			if kept := p.apply(element); kept != "" {
				parts = append(parts, kept)
			}
		}
		return array(parts)
	}
	for name, child := range v.ForEach {
		kept := ""
		if below, named := p.fields[name.Str]; below != nil {
			kept = projection{below, p.keep}.apply(child)
		} else if named == p.keep {
			kept = child.Raw
		}
		if kept != "" {
			parts = append(parts, name.Raw+":"+kept)
		}
	}
	return object(parts)
}
