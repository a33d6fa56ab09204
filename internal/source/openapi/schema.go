package openapi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pb33f/go-yaml"
	yamljson "github.com/pb33f/libopenapi/json"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/schema"
)

// maxDefinitionBytes bounds the schemas that one tool takes in by reference, since in some APIs each leads to all
// the others. Those that are furthest away accept any value, and are left to the API to check.
const maxDefinitionBytes = 64 << 10

// fileSchema is how a caller gives a file, since JSON has no bytes.
const fileSchema = `"anyOf":[{"type":"string","description":"The file's text"},{"type":"object","properties":{` +
	`"text":{"type":"string"},"base64":{"type":"string","description":"The file's bytes, in place of text"},` +
	`"name":{"type":"string"},"mediaType":{"type":"string"}},"additionalProperties":false}]`

// schemas turns a description's schemas into the JSON Schema of a request. It leaves out a rule that is not valid,
// as many published descriptions have one, and the API checks its input in any case.
type schemas struct {
	*document
	definitions map[definitionKey]*definition
	valid       map[string]bool
	// depth counts the definitions that are being written, and size the bytes that have been made.
	depth, size int
}

type definitionKey struct {
	node *yaml.Node
	// hasFiles is set in a body that can carry files.
	hasFiles bool
}

// A definition is a schema that is referred to. A tool has it under $defs, so that it may be recursive.
type definition struct {
	writer
	name    string
	source  value
	text    string
	writing bool
}

// A writer writes one schema, and notes what that refers to.
type writer struct {
	*schemas
	hasFiles bool
	uses     []*definition
	err      error
}

func quote(text string) string { return jsonvalue.Compact(text) }

func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

// write gives a schema as JSON. nested says that it is for a part of the value that the writer began with.
// A description, if there is one, replaces the schema's own.
func (w *writer) write(v value, nested bool, description string) string {
	if v.is(yaml.ScalarNode) && v.text() == "false" {
		return "false"
	}
	var members []string
	if reference := v.get("$ref"); reference.node != nil {
		members = w.refer(reference, nested)
	}
	switch {
	case w.hasFiles && isFile(v):
		members = []string{fileSchema}
	case !w.is30 || v.get("$ref").node == nil:
		members = append(members, w.keywords(v, nested)...)
	}
	if v.get("nullable").isTrue() && w.is30 {
		members = []string{`"anyOf":[` + object(members...) + `,{"type":"null"}]`}
	}
	if description == "" {
		description = v.get("description").text()
	}
	if description != "" {
		members = append(members, `"description":`+quote(description))
	}
	return object(members...)
}

func (w *writer) refer(reference value, nested bool) []string {
	target, err := w.resolve(reference)
	if err != nil {
		w.err = err
		return nil
	}
	key := definitionKey{target.node, w.hasFiles}
	d := w.definitions[key]
	if d == nil {
		d = &definition{writer: writer{schemas: w.schemas, hasFiles: w.hasFiles}, name: strconv.Itoa(len(w.definitions)), source: target}
		w.definitions[key] = d
	}
	if !nested {
		// A parent lists its children under oneOf, and each names the parent under allOf. No check of that would end.
		if d.writing || w.depth > maxDepth {
			return nil
		}
		d.complete()
	}
	w.uses = append(w.uses, d)
	return []string{`"$ref":"#/$defs/` + d.name + `"`}
}

func (d *definition) complete() {
	if d.text == "" {
		d.writing = true
		d.depth++
		d.text = d.write(d.source, false, "")
		d.depth--
		d.size += len(d.text)
		d.writing = false
	}
}

func (w *writer) keywords(v value, nested bool) (members []string) {
	add := func(keyword, text string) { members = append(members, `"`+keyword+`":`+text) }
	var unions []string
	for keyword, member := range v.members() {
		switch keyword {
		case "type", "format", "enum", "const", "default", "pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum",
			"exclusiveMaximum", "multipleOf", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "dependentRequired":
			if text, err := yamljson.YAMLNodeToJSON(member.node, ""); err == nil && w.isValid(keyword, text) {
				add(keyword, string(text))
			}
		case "items", "additionalProperties", "propertyNames":
			add(keyword, w.write(member, true, ""))
		case "then", "else":
			add(keyword, w.write(member, nested, ""))
		case "not", "if":
			// A definition may come to accept any value, which here would turn into refusing it.
			inner := writer{schemas: w.schemas}
			if text := inner.write(member, true, ""); len(inner.uses) == 0 && text != "{}" {
				add(keyword, text)
			}
		case "prefixItems":
			add(keyword, "["+strings.Join(w.each(member, true), ",")+"]")
		case "allOf":
			unions = append(unions, w.each(member, nested)...)
		case "anyOf", "oneOf":
			// The branches of a oneOf often overlap, where the API tells them apart by a discriminator.
			if branches := w.each(member, nested); len(branches) > 0 {
				unions = append(unions, `{"anyOf":[`+strings.Join(branches, ",")+"]}")
			}
		case "properties", "patternProperties":
			var fields []string
			for name, field := range member.members() {
				if keyword == "properties" && !w.isReadOnly(field) || keyword != "properties" && w.isValid("pattern", []byte(quote(name))) {
					fields = append(fields, quote(name)+":"+w.write(field, true, ""))
				}
			}
			add(keyword, object(fields...))
		case "required":
			add(keyword, jsonvalue.Compact(w.required(v, member)))
		}
	}
	if len(unions) > 0 {
		add("allOf", "["+strings.Join(unions, ",")+"]")
	}
	return members
}

func (w *writer) each(list value, nested bool) (texts []string) {
	for _, item := range list.items() {
		texts = append(texts, w.write(item, nested, ""))
	}
	return texts
}

// required leaves out the fields that only a response has.
func (s *schemas) required(v, list value) []string {
	readOnly := map[string]bool{}
	for name, field := range s.fields(v, "allOf") {
		readOnly[name] = s.isReadOnly(field)
	}
	names := []string{}
	for _, item := range list.items() {
		if !readOnly[item.text()] {
			names = append(names, item.text())
		}
	}
	return names
}

func (s *schemas) isValid(keyword string, text []byte) bool {
	rule := fmt.Sprintf(`{%q:%s}`, keyword, text)
	valid, known := s.valid[rule]
	if !known {
		compiled, err := schema.Compile([]byte(rule))
		valid = err == nil && compiled.CheckPatterns() == nil
		s.valid[rule] = valid
	}
	return valid
}

// parts gives a schema, and those that it takes in by reference or under these keywords.
func (s *schemas) parts(v value, keywords ...string) []value {
	parts := []value{v}
	for i := 0; i < len(parts) && len(parts) < maxDepth; i++ {
		if reference := parts[i].get("$ref"); reference.node != nil {
			// A reference that leads nowhere is reported where the schema is written.
			if target, err := s.resolve(reference); err == nil && !slices.Contains(parts, target) {
				parts = append(parts, target)
			}
		}
		for _, keyword := range keywords {
			parts = append(parts, parts[i].get(keyword).items()...)
		}
	}
	return parts
}

// fields gives the properties of a schema's [schemas.parts].
func (s *schemas) fields(v value, keywords ...string) map[string]value {
	fields := map[string]value{}
	for _, part := range slices.Backward(s.parts(v, keywords...)) {
		for name, field := range part.get("properties").members() {
			fields[name] = field
		}
	}
	return fields
}

func (s *schemas) isReadOnly(v value) bool {
	return slices.ContainsFunc(s.parts(v, "allOf"), func(part value) bool { return part.get("readOnly").isTrue() })
}

func isFile(v value) bool {
	mediaType := v.get("contentMediaType").text()
	return v.get("format").text() == "binary" || mediaType != "" && !isJSON(mediaType) && v.get("contentEncoding").node == nil
}

var combinations = []string{"allOf", "anyOf", "oneOf"}

// holdsFiles says whether a schema is that of a file, or of a list of files.
func (s *schemas) holdsFiles(v value) bool {
	return slices.ContainsFunc(s.parts(v, combinations...), func(part value) bool {
		return isFile(part) || slices.ContainsFunc(s.parts(part.get("items"), combinations...), isFile)
	})
}

// used gives the $defs of what has been written, the nearest first.
func (w *writer) used() (string, error) {
	if w.err != nil {
		return "", w.err
	}
	var members []string
	size, seen := 0, map[*definition]bool{}
	for queue := slices.Clone(w.uses); len(queue) > 0; queue = queue[1:] {
		d, text := queue[0], "{}"
		if seen[d] {
			continue
		}
		if seen[d] = true; size < maxDefinitionBytes {
			if d.complete(); d.err != nil {
				return "", d.err
			}
			text, size, queue = d.text, size+len(d.text), append(queue, d.uses...)
		}
		members = append(members, quote(d.name)+":"+text)
	}
	return object(members...), nil
}
