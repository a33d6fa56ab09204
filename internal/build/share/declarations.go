package share

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

//go:embed preamble.d.ts
var preamble string

// declarations gives the types of dist/index.js.
func (p *packing) declarations() []byte {
	text := []byte(preamble)
	var members string
	for i, t := range p.tools {
		input := t.FullSchema
		if input == nil {
			input = t.InputSchema
		}
		text = fmt.Appendf(text, "\n%sdeclare const tool%d: Tool<%s, %s>;\n", comment(t.Description, ""), i, typeOf(input), typeOf(t.outputSchema))
		if name, ok := p.exportName(t.Name); ok {
			text = fmt.Appendf(text, "export { tool%d as %s };\n", i, name)
		}
		members += fmt.Sprintf("  %s: typeof tool%d;\n", jsonvalue.Compact(t.Name), i)
	}
	return fmt.Appendf(text, "\nexport declare const tools: {\n%s};\n", members)
}

func comment(description any, indent string) string {
	text, _ := description.(string)
	if text == "" {
		return ""
	}
	return indent + "/** " + strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "*/", `*\/`) + " */\n"
}

// typeOf spells a JSON Schema as a TypeScript type. Where a schema refers to itself, it is unknown.
func typeOf(schema json.RawMessage) string {
	var root any
	_ = json.Unmarshal(schema, &root) // no schema allows anything
	return (&speller{root: root, open: []string{"#"}}).spell(root, "")
}

// mostReferences keeps schemas that refer to each other many times from growing without bound.
const mostReferences = 1000

type speller struct {
	root any
	// open are the references that are being spelled.
	open     []string
	followed int
}

func (s *speller) spell(value any, indent string) string {
	schema, ok := value.(map[string]any)
	if value == false {
		return "never"
	} else if !ok {
		return "unknown"
	}
	join := func(list any, operator string, spell func(any) string) string {
		items, _ := list.([]any)
		var parts []string
		for _, item := range items {
			parts = append(parts, spell(item))
		}
		if len(parts) > 1 {
			return "(" + strings.Join(parts, operator) + ")"
		}
		return strings.Join(parts, "")
	}
	nested := func(item any) string { return s.spell(item, indent) }
	if constant, ok := schema["const"]; ok {
		return jsonvalue.Compact(constant)
	}
	if values := join(schema["enum"], " | ", jsonvalue.Compact); values != "" {
		return values
	}
	kinds, ok := schema["type"].([]any)
	if !ok {
		kinds = []any{schema["type"]}
	}
	parts := slices.DeleteFunc([]string{
		s.follow(schema["$ref"], indent),
		join(kinds, " | ", func(kind any) string { return s.ofKind(kind, schema, indent) }),
		join(schema["anyOf"], " | ", nested), join(schema["oneOf"], " | ", nested), join(schema["allOf"], " & ", nested),
	}, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return "unknown"
	}
	return strings.Join(parts, " & ")
}

func (s *speller) follow(reference any, indent string) string {
	pointer, _ := reference.(string)
	if s.followed += min(len(pointer), 1); !strings.HasPrefix(pointer, "#/") || slices.Contains(s.open, pointer) || s.followed > mostReferences {
		return ""
	}
	s.open = append(s.open, pointer)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	return s.spell(jsonvalue.Resolve(s.root, pointer), indent)
}

func (s *speller) ofKind(kind any, schema map[string]any, indent string) string {
	properties, _ := schema["properties"].(map[string]any)
	switch {
	case kind == "string", kind == "number", kind == "boolean", kind == "null":
		return kind.(string)
	case kind == "integer":
		return "number"
	case kind == "array" && schema["prefixItems"] != nil:
		return "unknown[]"
	case kind == "array":
		return "Array<" + s.spell(schema["items"], indent) + ">"
	case kind == "object" && len(properties) == 0:
		return "Record<string, " + s.spell(schema["additionalProperties"], indent) + ">"
	case len(properties) == 0:
		return ""
	}
	required, _ := schema["required"].([]any)
	text := "{\n"
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property, _ := properties[name].(map[string]any)
		mark := "?"
		if slices.Contains(required, any(name)) {
			mark = ""
		}
		text += fmt.Sprintf("%s%s  %s%s: %s;\n", comment(property["description"], indent+"  "), indent, jsonvalue.Compact(name), mark, s.spell(properties[name], indent+"  "))
	}
	return text + indent + "}"
}
