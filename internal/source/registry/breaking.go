package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

// A narrowing finds the ways in which a schema accepts less than another did.
// What it cannot order, such as two patterns, it reports: a reviewer had better look once too often.
type narrowing struct {
	oldRoot, newRoot any
	// compared holds the pairs of schemas that have been met, by identity, which ends recursion.
	compared map[[2]uintptr]bool
	found    []string
}

// narrowed describes what the schema before accepted and the schema after does not.
func narrowed(root string, before, after json.RawMessage) []string {
	n := narrowing{compared: map[[2]uintptr]bool{}}
	// A schema that is absent decodes to nothing, which accepts everything.
	_, _ = json.Unmarshal(before, &n.oldRoot), json.Unmarshal(after, &n.newRoot)
	n.compare(root, n.oldRoot, n.newRoot)
	return n.found
}

func (n *narrowing) report(place, format string, args ...any) {
	n.found = append(n.found, place+" "+fmt.Sprintf(format, args...))
}

func (n *narrowing) compare(place string, before, after any) {
	old, next := resolve(n.oldRoot, before), resolve(n.newRoot, after)
	if after == false && before != false {
		n.report(place, "is no longer allowed")
	}
	pair := [2]uintptr{reflect.ValueOf(old).Pointer(), reflect.ValueOf(next).Pointer()}
	if before == false || len(next) == 0 || n.compared[pair] {
		return
	}
	n.compared[pair] = true
	if lost := slices.DeleteFunc(typesOf(old), func(name string) bool { return hasType(typesOf(next), name) }); len(lost) > 0 {
		n.report(place, "changes from %s to %s", describeTypes(old), describeTypes(next))
		return
	}
	n.compareValues(place, old, next)
	n.compareProperties(place, old, next)
	if next["items"] != nil {
		n.compare(place+"[]", old["items"], next["items"])
	}
	n.compareBranches(place, old, next)
}

// compareBranches pairs branches by their order. A schema without any is its own first branch, as when it is made nullable.
func (n *narrowing) compareBranches(place string, old, next map[string]any) {
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		was, is := asList(old[keyword]), asList(next[keyword])
		if len(is) == 0 {
			continue
		}
		if len(was) == 0 {
			was = []any{old}
		}
		if keyword == "allOf" && len(is) > len(was) || keyword != "allOf" && len(is) < len(was) {
			n.report(place, "has a different %s", keyword)
			continue
		}
		for i := range min(len(was), len(is)) {
			n.compare(place, was[i], is[i])
		}
	}
}

func (n *narrowing) compareValues(place string, old, next map[string]any) {
	if allowed := choicesOf(next); allowed != nil {
		if choicesOf(old) == nil {
			n.report(place, "is limited to %s", show(allowed))
		}
		still := map[string]bool{}
		for _, choice := range allowed {
			still[show(choice)] = true
		}
		for _, choice := range choicesOf(old) {
			if !still[show(choice)] {
				n.report(place, "can no longer be %s", show(choice))
			}
		}
	}
	for _, keyword := range []string{
		"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties",
		"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties",
	} {
		was, had := old[keyword].(float64)
		is, has := next[keyword].(float64)
		if lower := strings.Contains(strings.ToLower(keyword), "min"); has && (!had || lower && is > was || !lower && is < was) {
			n.report(place, "now has %s %s", keyword, show(is))
		}
	}
	for _, keyword := range []string{"pattern", "format", "multipleOf", "uniqueItems", "prefixItems", "not", "if", "then", "else", "dependentRequired"} {
		if is := next[keyword]; is != nil && is != false && !reflect.DeepEqual(is, old[keyword]) {
			n.report(place, "now has %s %s", keyword, show(is))
		}
	}
}

func (n *narrowing) compareProperties(place string, old, next map[string]any) {
	required := map[string]bool{}
	for _, name := range asList(old["required"]) {
		required[fmt.Sprint(name)] = true
	}
	for _, name := range asList(next["required"]) {
		if !required[fmt.Sprint(name)] {
			n.report(fmt.Sprint(place, ".", name), "is now required")
		}
	}
	was, is := jsonvalue.Object(old["properties"]), jsonvalue.Object(next["properties"])
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if property, kept := is[name]; kept {
			n.compare(place+"."+name, was[name], property)
		} else if is != nil || next["anyOf"] == nil && next["oneOf"] == nil && next["allOf"] == nil {
			n.report(place+"."+name, "is removed")
		}
	}
	if others := next["additionalProperties"]; others != nil {
		n.compare(place+".*", old["additionalProperties"], others)
	}
}

// resolve follows a reference within the document.
func resolve(root, schema any) map[string]any {
	ref, _ := jsonvalue.Object(schema)["$ref"].(string)
	if strings.HasPrefix(ref, "#") {
		schema = jsonvalue.Resolve(root, ref)
	}
	return jsonvalue.Object(schema)
}

func typesOf(schema map[string]any) []string {
	if name, ok := schema["type"].(string); ok {
		return []string{name}
	}
	var names []string
	for _, name := range asList(schema["type"]) {
		names = append(names, fmt.Sprint(name))
	}
	if names == nil {
		return []string{"anything"}
	}
	return names
}

func hasType(types []string, name string) bool {
	return slices.Contains(types, name) || slices.Contains(types, "anything") || name == "integer" && slices.Contains(types, "number")
}

func describeTypes(schema map[string]any) string { return strings.Join(typesOf(schema), " or ") }

func choicesOf(schema map[string]any) []any {
	if only, ok := schema["const"]; ok {
		return []any{only}
	}
	return asList(schema["enum"])
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

func show(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return string(text)
}
