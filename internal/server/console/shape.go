package console

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/schema"
)

// A shape is what a form needs to know of one value in a tool's input.
type shape struct {
	// Kind is text, number, choice, object or list. A value that has no control of its own is json.
	Kind                              string
	Label, Hint, Description, Default string
	Required, Nullable                bool
	// Choices have JSON as their values.
	Choices []choice
	fields  []*shape
	item    *shape
	// types are those that a value of the kind json may have.
	types []string
}

type choice struct{ Label, Value string }

// A listedSchema has the keywords that a listing uses. It has no references, and one type or else branches.
type listedSchema struct {
	Type, Description, Format  string
	Default, Properties, Items json.RawMessage
	Minimum, Maximum           json.Number
	Enum                       []json.RawMessage
	Required                   []string
	AnyOf                      []listedSchema
}

func shapeOfInput(entry *core.Entry) *shape {
	listed := entry.InputSchema
	if compiled, err := schema.Compile(entry.FullSchema); err == nil {
		listed = compiled.ForPeople()
	}
	s := shapeOf(listed)
	s.Kind, s.Required = "object", true
	return s
}

func shapeOf(source json.RawMessage) *shape {
	var listed listedSchema
	_ = json.Unmarshal(source, &listed) // A listing is valid.
	s := &shape{Kind: "json", Hint: "JSON", Description: listed.Description, Default: plain(listed.Default)}
	branches := s.branchesOf(listed)
	if s.Choices = choicesOf(branches); s.Choices != nil {
		s.Kind, s.Hint = "choice", ""
		if i := slices.IndexFunc(s.Choices, func(c choice) bool { return c.Value == string(listed.Default) }); i >= 0 {
			s.Default = s.Choices[i].Label
		}
	} else if len(branches) == 1 {
		s.describe(branches[0])
	}
	return s
}

// branchesOf gives the forms that a value other than null may take.
func (s *shape) branchesOf(listed listedSchema) (branches []listedSchema) {
	for _, branch := range listed.AnyOf {
		branches = append(branches, s.branchesOf(branch)...)
	}
	if listed.AnyOf != nil {
		return branches
	}
	if s.types = append(s.types, listed.Type); listed.Type == "null" {
		s.Nullable = true
		return nil
	}
	return []listedSchema{listed}
}

// choicesOf gives nil unless every branch names its values.
func choicesOf(branches []listedSchema) (choices []choice) {
	for _, branch := range branches {
		if branch.Type == "boolean" && branch.Enum == nil {
			choices = append(choices, choice{"Yes", "true"}, choice{"No", "false"})
		} else if branch.Enum == nil {
			return nil
		}
		for _, value := range branch.Enum {
			choices = append(choices, choice{cmp.Or(plain(value), "(empty)"), string(value)})
		}
	}
	return choices
}

func (s *shape) describe(listed listedSchema) {
	s.Description = cmp.Or(s.Description, listed.Description)
	switch listed.Type {
	case "string":
		examples := map[string]string{"date": "a date, such as 2030-12-31", "date-time": "a time, such as 2030-12-31T09:30:00Z"}
		s.Kind, s.Hint = "text", cmp.Or(examples[listed.Format], listed.Format, "text")
	case "number":
		s.Kind, s.Hint = "number", "number"+listed.bounds()
	case "integer":
		s.Kind, s.Hint = "number", "whole number"+listed.bounds()
	case "array":
		s.Kind, s.Hint, s.item = "list", "list", shapeOf(listed.Items)
		s.item.Required = true
	case "object":
		for _, m := range members(listed.Properties) {
			field := shapeOf(m.value)
			field.Label, field.Required = m.name, slices.Contains(listed.Required, m.name)
			s.Kind, s.Hint, s.fields = "object", "", append(s.fields, field)
		}
	}
}

func (l listedSchema) bounds() string {
	switch {
	case l.Minimum != "" && l.Maximum != "":
		return ", " + string(l.Minimum) + " to " + string(l.Maximum)
	case l.Minimum != "":
		return ", from " + string(l.Minimum)
	case l.Maximum != "":
		return ", up to " + string(l.Maximum)
	}
	return ""
}

// takes reports whether JSON has one of the shape's types.
func (s *shape) takes(value []byte) bool {
	types := map[byte][]string{'"': {"string"}, '{': {"object"}, '[': {"array"}, 't': {"boolean"}, 'f': {"boolean"}, 'n': {"null"}}[value[0]]
	if types == nil {
		types = []string{"number", "integer"}
	}
	return slices.ContainsFunc(s.types, func(t string) bool { return t == "" || slices.Contains(types, t) })
}
