package schema

// A node is one schema or subschema. Both draft-07 and 2020-12 are read into it.
type node struct {
	// at is the node's place in the schema's document.
	at int32
	// types are those that "type" allows, and kinds those left once enums, references and unions are heeded too.
	types, kinds kinds
	// weight counts the nodes that apply to one and the same value. It is 0 until it is known.
	weight int

	title, description, format string
	// fallback is the default, as JSON. fills says that it is valid, so that a missing field can be given it.
	fallback string
	fills    bool
	script   scriptType

	// choices are the values of enum or const, as JSON, and allowed holds their canonical forms.
	choices []string
	allowed map[string]bool

	ref          *node
	allOf        []*node
	anyOf, oneOf []*node
	not          *node
	condition    *node
	then, orElse *node

	limits     []limit
	multipleOf *limit

	length  span
	pattern *pattern

	prefix           []*node
	items            *node
	count            span
	unique           bool
	contains         *node
	containsCount    span
	unevaluatedItems *node

	fields            []*field
	byName, byAlias   map[string]*field
	required          int
	patterned         []patterned
	additional        *node
	names             *node
	size              span
	dependencies      []dependency
	unevaluatedFields *node
}

// A field is a name that stands in properties or required.
type field struct {
	name string
	// position is its place among its node's fields.
	position int
	// alias is what the field is listed as, where a provider would refuse its name.
	alias string
	// schema is nil for a name that is only in required.
	schema   *node
	required bool
}

type patterned struct {
	pattern *pattern
	schema  *node
}

// A dependency is a schema that holds for an object once it has the named field.
type dependency struct {
	name   string
	schema *node
}

// A limit bounds a number: from below when side is 1, and from above when it is -1.
type limit struct {
	decimal
	nearest   float64
	text      string
	side      int
	exclusive bool
}

// A span bounds a length. Its zero value allows any.
type span struct {
	least, most int
	capped      bool
}

func (s span) isSet() bool { return s.least > 0 || s.capped }

func (s span) holds(length int) bool { return length >= s.least && (!s.capped || length <= s.most) }

// A scriptType says what a JavaScript tool expects where JSON has no such type. The worker's describe unit sets it.
type scriptType string

const (
	scriptKeyword = "x-toolrack"

	scriptDate   scriptType = "date"
	scriptBigInt scriptType = "bigint"
	// scriptRaw is a value that the tool converts by itself, so that the schema does not tell what is valid.
	scriptRaw scriptType = "raw"
)

// item gives the schema of an array's item, or nil.
func (n *node) item(position int) *node {
	if position < len(n.prefix) {
		return n.prefix[position]
	}
	return n.items
}

// fieldNamed gives a field, or nil. Members mostly stand in the schema's order, so their position is tried first.
func (n *node) fieldNamed(name []byte, position int) *field {
	if position < len(n.fields) && n.fields[position].name == string(name) {
		return n.fields[position]
	}
	return n.byName[string(name)]
}

func (n *node) field(name string) *field {
	if n.byName[name] == nil {
		if n.byName == nil {
			n.byName = map[string]*field{}
		}
		n.byName[name] = &field{name: name, position: len(n.fields)}
		n.fields = append(n.fields, n.byName[name])
	}
	return n.byName[name]
}

// filler gives the default of a field, as JSON, or "" when it has none that is valid.
func (f *field) filler() string {
	for n := f.schema; n != nil; n = n.ref {
		if n.fills {
			return n.fallback
		}
	}
	return ""
}
