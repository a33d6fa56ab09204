package rest

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/jsonvalue"
)

const schemasPath = "#/components/schemas/"

type object = map[string]any

// at follows names through objects that huma is known to write.
func at(root object, names ...string) object {
	for _, name := range names {
		root = root[name].(object)
	}
	return root
}

// document adds an operation for each of the caller's tools to the description of the fixed routes.
// It is made for each request, since the tools depend on the caller and change with a reload.
func document(ctx context.Context, catalogue *core.Core, fixed []byte) ([]byte, error) {
	var root object
	if err := json.Unmarshal(fixed, &root); err != nil {
		return nil, err
	}
	paths, schemas := at(root, "paths"), at(root, "components", "schemas")
	anyCall := at(paths, callPath, "post")
	var headers []any
	for _, parameter := range anyCall["parameters"].([]any) {
		if parameter.(object)["in"] == "header" {
			headers = append(headers, parameter)
		}
	}
	for _, entry := range catalogue.List(ctx) {
		component := func(side string, schema json.RawMessage) object {
			name := "tool." + entry.Name + "." + side
			schemas[name] = embed(schema, schemasPath+name)
			return object{"$ref": schemasPath + name}
		}
		responses := maps.Clone(at(anyCall, "responses"))
		if entry.OutputSchema != nil {
			result := maps.Clone(at(schemas, "Result"))
			properties := maps.Clone(at(result, "properties"))
			properties["result"], result["properties"] = component("output", entry.OutputSchema), properties
			responses["200"] = object{"description": "OK", "content": jsonContent(result)}
		}
		paths["/v1/tools/"+entry.Name] = object{"post": object{
			// The prefix keeps it apart from the ids of the fixed routes.
			"operationId": "call_" + entry.Name,
			"summary":     entry.Name,
			"description": entry.Description,
			"tags":        []string{"tools"},
			"parameters":  headers,
			"requestBody": object{"required": true, "content": jsonContent(component("input", bodySchema(entry)))},
			"responses":   responses,
		}}
	}
	return jsonv2.Marshal(root, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// bodySchema gives the author's schema, which says more than the portable one. Where that is
// not plainly an object, only the portable one tells how the input is sent.
func bodySchema(entry *core.Entry) json.RawMessage {
	var root struct {
		Type string `json:"type"`
	}
	if jsonv2.Unmarshal(entry.FullSchema, &root) == nil && root.Type == "object" {
		return entry.FullSchema
	}
	return entry.InputSchema
}

func jsonContent(schema object) object {
	return object{"application/json": object{"schema": schema}}
}

// embed rewrites a schema that stood alone to stand at base in a document. One that cannot be read allows anything, and spares the others.
func embed(schema json.RawMessage, base string) any {
	value := jsonvalue.Decode(schema)
	if value == nil {
		return object{}
	}
	anchors := map[string]string{}
	var references []object
	eachSchema(value, base, func(schema object, place string) {
		// Before 2020-12, a tuple was a list under items.
		if tuple, ok := schema["items"].([]any); ok {
			schema["prefixItems"] = tuple
			delete(schema, "items")
			if rest, ok := schema["additionalItems"]; ok {
				schema["items"] = rest
				delete(schema, "additionalItems")
			}
		}
		if anchor, ok := schema["$anchor"].(string); ok {
			anchors["#"+anchor] = place
		}
		if id, ok := schema["$id"].(string); ok {
			anchors[id] = place
		}
		if _, ok := schema["$ref"].(string); ok {
			references = append(references, schema)
		}
		// Two tools may use the same ids and anchors.
		for _, keyword := range []string{"$schema", "$id", "$anchor"} {
			delete(schema, keyword)
		}
	})
	for _, schema := range references {
		reference := schema["$ref"].(string)
		if place, ok := anchors[reference]; ok {
			schema["$ref"] = place
		} else if pointer, ok := strings.CutPrefix(reference, "#"); ok {
			schema["$ref"] = base + pointer
		}
	}
	// The first version of the encoder is the one that knows a json.Number.
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return jsontext.Value(encoded)
}

// eachSchema visits a schema and then those within it, but not the data under keywords such as default.
func eachSchema(value any, place string, visit func(schema object, place string)) {
	schema, ok := value.(object)
	if !ok {
		return
	}
	visit(schema, place)
	for keyword, inner := range schema {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named, _ := inner.(object)
			for name, one := range named {
				name = strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
				eachSchema(one, place+"/"+keyword+"/"+url.PathEscape(name), visit)
			}
		case "allOf", "anyOf", "oneOf", "prefixItems":
			list, _ := inner.([]any)
			for i, one := range list {
				eachSchema(one, place+"/"+keyword+"/"+strconv.Itoa(i), visit)
			}
		case "items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains", "not", "if", "then", "else":
			eachSchema(inner, place+"/"+keyword, visit)
		}
	}
}
