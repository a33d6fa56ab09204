package tool

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

func inputSchemaOf(t reflect.Type) (json.RawMessage, error) {
	schema, err := infer(pointee(t))
	if err != nil {
		return nil, err
	}
	if schema.Type = cmp.Or(schema.Type, "object"); schema.Type != "object" {
		return nil, fmt.Errorf("a model sends an object, and %s is not one. Put it in a struct", t)
	}
	return json.Marshal(schema)
}

// outputSchemaOf gives nil for text, and for a type that says nothing about its values.
func outputSchemaOf(t reflect.Type) (json.RawMessage, error) {
	if pointee(t) == reflect.TypeFor[Result]() {
		return nil, nil
	}
	schema, err := infer(t)
	if err != nil || schema.Type == "string" || schema.Type == "" && schema.Types == nil {
		return nil, err
	}
	return json.Marshal(schema)
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// An inference adds to jsonschema-go what it leaves to its user: types that write their own JSON, and recursion.
type inference struct {
	// holes are the types that the library is told to pass over, and that fill describes.
	holes map[reflect.Type]*jsonschema.Schema
	// recursive are the types that contain themselves. A type's index names it in $defs.
	recursive []reflect.Type
	// open is true for the types that survey is inside, and false for those that it has left.
	open map[reflect.Type]bool
}

func infer(t reflect.Type) (*jsonschema.Schema, error) {
	in := inference{holes: map[reflect.Type]*jsonschema.Schema{}, open: map[reflect.Type]bool{}}
	if err := in.survey(t); err != nil {
		return nil, err
	}
	root, err := in.describe(pointee(t))
	if err != nil {
		return nil, err
	}
	if t.Kind() == reflect.Pointer {
		allowNull(root)
	}
	root.Defs = map[string]*jsonschema.Schema{}
	for i, part := range in.recursive {
		if root.Defs[definitionName(i)], err = in.describe(part); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func definitionName(index int) string { return fmt.Sprint("type", index+1) }

func (in *inference) survey(t reflect.Type) error {
	t = pointee(t)
	if open, seen := in.open[t]; seen {
		if open && in.holes[t] == nil {
			in.holes[t], in.recursive = &jsonschema.Schema{}, append(in.recursive, t)
		}
		return nil
	}
	if ownSchema(t) != nil {
		in.holes[t] = &jsonschema.Schema{}
		return nil
	}
	// Only a named type can close a cycle.
	if t.Name() != "" {
		in.open[t] = true
		defer func() { in.open[t] = false }()
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		return in.survey(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			// The library would list its fields, where encoding/json writes one member or none.
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && (name != "" || field.IsExported() && pointee(field.Type).Kind() != reflect.Struct) {
				return fmt.Errorf("%s embeds %s, which JSON does not flatten. Give the field a name", t, field.Type)
			}
		}
		for _, field := range fieldsOf(t) {
			if err := in.survey(field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe spells out t itself, though it may be recursive.
func (in *inference) describe(t reflect.Type) (*jsonschema.Schema, error) {
	if own := ownSchema(t); own != nil {
		return own, nil
	}
	if slices.Contains(in.recursive, t) {
		t = unnamed(t)
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: in.holes})
	if err == nil {
		in.fill(schema, t)
	}
	return schema, err
}

// unnamed returns a type with the JSON of t, in which the library does not see t.
func unnamed(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Slice:
		return reflect.SliceOf(t.Elem())
	case reflect.Array:
		return reflect.ArrayOf(t.Len(), t.Elem())
	case reflect.Map:
		return reflect.MapOf(t.Key(), t.Elem())
	}
	return reflect.StructOf(fieldsOf(t))
}

// fill walks a schema beside its type, and corrects it where the JSON is not what the type's kind suggests.
func (in *inference) fill(schema *jsonschema.Schema, declared reflect.Type) {
	t, description := pointee(declared), schema.Description
	switch own, index := ownSchema(t), slices.Index(in.recursive, t); {
	case own != nil:
		*schema = *own
	case index >= 0:
		*schema = jsonschema.Schema{Ref: "#/$defs/" + definitionName(index)}
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		schema.Type, schema.Types = "array", nil
		in.fill(schema.Items, t.Elem())
	case t.Kind() == reflect.Map:
		in.fill(schema.AdditionalProperties, t.Elem())
	case t.Kind() == reflect.Struct:
		in.fillFields(schema, t)
	}
	if declared.Kind() == reflect.Pointer {
		allowNull(schema)
	}
	schema.Description = description
}

func (in *inference) fillFields(schema *jsonschema.Schema, t reflect.Type) {
	for _, field := range fieldsOf(t) {
		options := strings.Split(field.Tag.Get("json"), ",")
		property := schema.Properties[cmp.Or(options[0], field.Name)]
		if property == nil {
			continue
		}
		in.fill(property, field.Type)
		// The option "string" quotes a number or a boolean.
		if kind := pointee(field.Type).Kind(); slices.Contains(options[1:], "string") && kind <= reflect.Float64 {
			*property = jsonschema.Schema{Type: "string", Description: property.Description}
			if field.Type.Kind() == reflect.Pointer {
				allowNull(property)
			}
		}
	}
}

func allowNull(schema *jsonschema.Schema) {
	switch {
	case schema.Ref != "":
		*schema = jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Ref: schema.Ref}, {Type: "null"}}}
	case schema.Type != "":
		schema.Type, schema.Types = "", []string{"null", schema.Type}
	}
}

// fieldsOf returns the fields that stand in a struct's JSON, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		return field.Anonymous || !field.IsExported() || field.Tag.Get("json") == "-"
	})
}

// ownSchema describes a type whose JSON does not follow from its kind, and is nil for any other.
func ownSchema(t reflect.Type) *jsonschema.Schema {
	has := reflect.PointerTo(t).Implements
	switch {
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case has(reflect.TypeFor[json.Marshaler]()) || has(reflect.TypeFor[json.Unmarshaler]()):
		return &jsonschema.Schema{}
	case has(reflect.TypeFor[encoding.TextMarshaler]()) || has(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	}
	return nil
}
