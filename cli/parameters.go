package cli

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

// A parameter is one field of a tool's input.
type parameter struct {
	name     string
	shape    shape
	required bool
}

// A shape is what the command line understands of a JSON Schema: all the schemas that a value may be
// held to, once references and unions are followed. The tool's own validation has the last word.
type shape struct {
	root    any
	schemas []map[string]any
}

func inputShape(schema json.RawMessage) shape {
	root := jsonvalue.Decode(schema)
	return shapeOf(root, root)
}

func shapeOf(root any, schemas ...any) shape {
	s := shape{root: root}
	followed := map[string]bool{}
	for len(schemas) > 0 {
		schema, ok := schemas[0].(map[string]any)
		if schemas = schemas[1:]; !ok {
			continue
		}
		s.schemas = append(s.schemas, schema)
		if ref, ok := schema["$ref"].(string); ok && !followed[ref] {
			followed[ref] = true
			schemas = append(schemas, jsonvalue.Resolve(root, ref))
		}
		schemas = slices.Concat(schemas, list(schema["anyOf"]), list(schema["oneOf"]), list(schema["allOf"]))
	}
	return s
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

// all gives the values that a keyword has in the shape's schemas.
func (s shape) all(keyword string) (values []any) {
	for _, schema := range s.schemas {
		if value, ok := schema[keyword]; ok {
			values = append(values, value)
		}
	}
	return values
}

func (s shape) field(name string) shape {
	var schemas []any
	for _, properties := range s.all("properties") {
		if schema, ok := jsonvalue.Object(properties)[name]; ok {
			schemas = append(schemas, schema)
		}
	}
	if schemas == nil {
		schemas = s.all("additionalProperties")
	}
	return shapeOf(s.root, schemas...)
}

func (s shape) items() shape {
	return shapeOf(s.root, s.all("items")...)
}

// choices gives the fixed values that the shape offers.
func (s shape) choices() []any {
	choices := s.all("const")
	for _, enum := range s.all("enum") {
		choices = append(choices, list(enum)...)
	}
	return choices
}

// types gives the types of which the shape takes more than fixed values.
func (s shape) types() (types []string) {
	for _, schema := range s.schemas {
		if schema["enum"] != nil || schema["const"] != nil {
			continue
		}
		for _, name := range slices.Concat(list(schema["type"]), []any{schema["type"]}) {
			if name, ok := name.(string); ok && !slices.Contains(types, name) {
				types = append(types, name)
			}
		}
	}
	return types
}

func (s shape) String() string {
	var words []string
	for _, choice := range s.choices() {
		words = append(words, jsonvalue.Compact(choice))
	}
	return cmp.Or(strings.Join(append(words, s.types()...), " | "), "any")
}

// parametersOf lists the fields of an input, the required ones first.
func parametersOf(schema json.RawMessage) []parameter {
	input := inputShape(schema)
	fields := map[string]any{}
	for _, properties := range input.all("properties") {
		maps.Copy(fields, jsonvalue.Object(properties))
	}
	var required, optional []parameter
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(list(jsonvalue.Object(input.root)["required"]), any(name)) {
			required = append(required, parameter{name, input.field(name), true})
		} else {
			optional = append(optional, parameter{name, input.field(name), false})
		}
	}
	return append(required, optional...)
}

func (p parameter) presence() string {
	if defaults := p.shape.all("default"); len(defaults) > 0 {
		return "default " + jsonvalue.Compact(defaults[0])
	}
	if p.required {
		return "required"
	}
	return "optional"
}

func (p parameter) description() string {
	for _, description := range p.shape.all("description") {
		if text, ok := description.(string); ok {
			return text
		}
	}
	return ""
}
