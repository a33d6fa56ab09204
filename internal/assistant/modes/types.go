package modes

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/jsonvalue"
)

// maxNodes bounds the type of one schema, since references can multiply. What lies beyond is `unknown`.
const maxNodes = 500

// A node is an object in a JSON Schema. Any other value is a nil node, which says nothing.
type node map[string]any

func parseSchema(source []byte) node { return nodeOf(jsonvalue.Decode(source)) }

func nodeOf(value any) node { return jsonvalue.Object(value) }

func (n node) child(key string) node { return nodeOf(n[key]) }

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

// list gives a lone value as a list of one.
func (n node) list(key string) []any {
	if items, ok := n[key].([]any); ok || n[key] == nil {
		return items
	}
	return []any{n[key]}
}

// declarations gives the TypeScript that declares tools to a script.
func declarations(entries []*core.Entry) string {
	var out strings.Builder
	out.WriteString("declare const tools: {\n")
	for _, entry := range entries {
		input, parameter, result := parseSchema(entry.FullSchema), "input", "any"
		if !slices.ContainsFunc([]string{"required", "$ref", "anyOf", "oneOf", "allOf"}, func(key string) bool { return len(input.list(key)) > 0 }) {
			parameter += "?"
		}
		if entry.OutputSchema != nil {
			result = typeOf(parseSchema(entry.OutputSchema))
		}
		description := entry.Description
		if entry.AlwaysAsks() {
			description += " (A person must approve each call.)"
		}
		if description != "" {
			out.WriteString("  " + comment(description) + "\n")
		}
		out.WriteString("  " + member(entry.Name) + "(" + parameter + ": " + typeOf(input) + "): Promise<" + result + ">;\n")
	}
	return out.String() + "};"
}

func comment(text string) string {
	return "/** " + strings.ReplaceAll(strings.TrimSpace(text), "*/", "* /") + " */"
}

// member writes a name as a key. Before a parenthesis, a bare `new` would declare a constructor.
func member(name string) string {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	if name == "" || name == "new" || unicode.IsDigit(rune(name[0])) || strings.ContainsFunc(name, odd) {
		return jsonText(name)
	}
	return name
}

// A typer writes the type of one schema.
type typer struct {
	root  node
	nodes int
	// within are the references that are being followed.
	within []string
}

func typeOf(root node) string { return (&typer{root: root, within: []string{"#"}}).of(root) }

func (t *typer) of(n node) string {
	if t.nodes++; t.nodes > maxNodes {
		return "unknown"
	}
	if value, ok := n["const"]; ok {
		return literal(value)
	}
	if choices := n.list("enum"); len(choices) > 0 {
		return union(choices, literal)
	}
	part := func(value any) string { return t.of(nodeOf(value)) }
	parts := []string{t.follow(n.text("$ref")), t.own(n), union(n.list("anyOf"), part), union(n.list("oneOf"), part)}
	for _, each := range n.list("allOf") {
		parts = append(parts, part(each))
	}
	parts = slices.DeleteFunc(parts, func(text string) bool { return text == "" || text == "unknown" })
	if len(parts) > 1 {
		return "(" + strings.Join(parts, ") & (") + ")"
	}
	return cmp.Or(append(parts, "unknown")...)
}

func literal(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	return jsonText(value)
}

func union(values []any, write func(any) string) string {
	var all []string
	for _, value := range values {
		all = append(all, write(value))
	}
	return strings.Join(slices.Compact(all), " | ")
}

// follow gives nothing for a type that contains itself, from the second time on.
func (t *typer) follow(reference string) string {
	if !strings.HasPrefix(reference, "#/") || slices.Contains(t.within, reference) {
		return ""
	}
	t.within = append(t.within, reference)
	defer func() { t.within = t.within[:len(t.within)-1] }()
	return t.of(nodeOf(jsonvalue.Resolve(map[string]any(t.root), reference)))
}

// own is the type that a node's "type" gives it.
func (t *typer) own(n node) string {
	kinds := n.list("type")
	if kinds == nil && n["properties"] != nil {
		kinds = []any{"object"}
	}
	return union(kinds, func(kind any) string {
		switch kind {
		case "object":
			return t.object(n)
		case "array":
			return t.array(n)
		case "integer":
			return "number"
		case "string", "number", "boolean", "null":
			return kind.(string)
		}
		return "unknown"
	})
}

func (t *typer) array(n node) string {
	places, _ := n["items"].([]any)
	if places = append(n.list("prefixItems"), places...); len(places) == 0 {
		return "Array<" + t.of(n.child("items")) + ">"
	}
	var items []string
	for _, place := range places {
		items = append(items, t.of(nodeOf(place)))
	}
	if rest := n.child("items"); rest != nil {
		items = append(items, "...Array<"+t.of(rest)+">")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (t *typer) object(n node) string {
	fields, required := n.child("properties"), n.list("required")
	if len(fields) == 0 && n["additionalProperties"] != false {
		return "Record<string, " + t.of(n.child("additionalProperties")) + ">"
	}
	var members []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if t.nodes > maxNodes {
			members = append(members, "[more: string]: unknown")
			break
		}
		field, key := fields.child(name), member(name)
		if !slices.Contains(required, any(name)) {
			key += "?"
		}
		if notes := remarks(field); notes != "" {
			key = comment(notes) + " " + key
		}
		members = append(members, key+": "+t.of(field))
	}
	if len(members) == 0 {
		return "{}"
	}
	return "{ " + strings.Join(members, "; ") + " }"
}

// remarks are what a field's type cannot say.
func remarks(field node) string {
	notes := field.text("description")
	for _, key := range []string{"format", "default"} {
		if value, ok := field[key]; ok {
			notes += " @" + key + " " + literal(value)
		}
	}
	return notes
}
