package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

// maxControls is the most that a form has. A larger input is written as JSON.
const maxControls = 3000

var errFormTooLarge = tool.Errorf(tool.InvalidInput, "a form may have at most %d fields. Write this input as JSON", maxControls)

// A control is one value of a tool's input, with what a person has put in it. The page sends:
//
//	arg.PATH   its text, or the JSON of a choice
//	item.PATH  once for each item of a list
//	null.PATH  if it is to be null
//	raw.PATH   if its text is JSON, because the control could not hold the value exactly
type control struct {
	*shape
	// Path is the one that the schema's errors use, such as guests[2].name.
	Path, Text string
	// Number counts the items of a list from 1.
	Number    int
	Null, Raw bool
	Parts     []control
}

// A form builds controls, and counts them.
type form struct{ controls int }

func (f *form) full() bool { return f.controls > maxControls }

// add gives an object's next field or a list's next item, to be filled in.
func (f *form) add(parent *control, s *shape) *control {
	f.controls++
	c := control{shape: s, Path: schema.FieldPath(parent.Path, s.Label)}
	if parent.Kind == "list" {
		c.Path, c.Number = fmt.Sprintf("%s[%d]", parent.Path, len(parent.Parts)), len(parent.Parts)+1
	}
	parent.Parts = append(parent.Parts, c)
	return &parent.Parts[len(parent.Parts)-1]
}

// controlsSent reads a form as it was sent, and adds or removes the item that its button names.
func controlsSent(r *http.Request, s *shape) (control, error) {
	f, root := form{}, control{shape: s}
	if f.read(r, &root, ""); f.full() {
		return root, errFormTooLarge
	}
	return root, nil
}

// read takes the path that the control was sent under, which is another once an item before it is removed.
func (f *form) read(r *http.Request, c *control, sent string) {
	c.Text, c.Null, c.Raw = field(r, "arg."+sent), r.PostForm.Has("null."+sent), r.PostForm.Has("raw."+sent)
	if c.Raw {
		return
	}
	for _, s := range c.fields {
		f.read(r, f.add(c, s), schema.FieldPath(sent, s.Label))
	}
	if c.Kind != "list" {
		return
	}
	for i := range r.PostForm["item."+sent] {
		if item := sent + "[" + strconv.Itoa(i) + "]"; item != r.PostFormValue("remove") && !f.full() {
			f.read(r, f.add(c, c.item), item)
		}
	}
	if r.PostFormValue("add") == sent {
		f.fill(f.add(c, c.item), nil)
	}
}

// controlsFor fills a form with an input, or says why the form cannot show it.
func controlsFor(input []byte, s *shape) (control, error) {
	f, root := form{}, control{shape: s}
	if input = bytes.TrimSpace(input); len(input) == 0 {
		input = []byte("{}")
	}
	if err := json.Unmarshal(input, new(json.RawMessage)); err != nil {
		return root, tool.Errorf(tool.InvalidInput, "this is not JSON yet: %v", err)
	} else if input[0] != '{' {
		return root, tool.Errorf(tool.InvalidInput, "the input must be a JSON object, in { }")
	}
	if name, found := s.unknownIn(members(input)); found {
		return root, tool.Errorf(tool.InvalidInput, "the form has no field for %.80q. Remove it, or run the tool from here", name)
	}
	if f.fillParts(&root, input); f.full() {
		return root, errFormTooLarge
	}
	return root, nil
}

func (s *shape) unknownIn(given []member) (name string, found bool) {
	for _, m := range given {
		if !slices.ContainsFunc(s.fields, func(field *shape) bool { return field.Label == m.name }) {
			return m.name, true
		}
	}
	return "", false
}

// fill puts a value, which may be nil, in a control. A value that would not come out the same stays JSON.
func (f *form) fill(c *control, value json.RawMessage) {
	var fits bool
	switch {
	case value == nil || c.Nullable && string(value) == "null":
		c.Null, fits = value != nil, true
		f.fillParts(c, nil)
	case c.Kind == "object" || c.Kind == "list":
		if _, unknown := c.unknownIn(members(value)); !unknown && isCompound(value) && (value[0] == '{') == (c.Kind == "object") {
			f.fillParts(c, value)
			fits = isCompound(c.value())
		}
	case c.Kind == "choice":
		for _, choice := range c.Choices {
			if sameJSON([]byte(choice.Value), value) {
				c.Text, fits = choice.Value, true
			}
		}
	default:
		if c.Text = string(value); c.Kind != "json" && value[0] == '"' {
			c.Text = plain(value)
		}
		// A browser changes these characters in a field.
		fits = sameJSON(c.value(), value) && !strings.ContainsAny(c.Text, "\r\x00")
	}
	if !fits {
		c.Raw, c.Text, c.Parts = true, string(value), nil
	}
}

func (f *form) fillParts(c *control, value json.RawMessage) {
	given := map[string]json.RawMessage{}
	for _, m := range members(value) {
		given[m.name] = m.value
	}
	for _, s := range c.fields {
		f.fill(f.add(c, s), given[s.Label])
	}
	var items []json.RawMessage
	_ = json.Unmarshal(value, &items) // Only a list has any.
	for i := 0; i < len(items) && !f.full(); i++ {
		f.fill(f.add(c, c.item), items[i])
	}
}

func sameJSON(a, b []byte) bool {
	return a != nil && reflect.DeepEqual(jsonvalue.Decode(a), jsonvalue.Decode(b))
}

func (c *control) isEmpty() bool {
	if c.Kind == "list" && len(c.Parts) > 0 || c.Null || c.Text != "" {
		return false
	}
	return !slices.ContainsFunc(c.Parts, func(part control) bool { return !part.isEmpty() })
}

// value gives nil for what is left out. Text that is not JSON goes as a string, for the tool's schema to judge.
func (c *control) value() json.RawMessage {
	typed := bytes.TrimSpace([]byte(c.Text))
	switch empty := c.isEmpty(); {
	case empty && !c.Required:
		return nil
	case c.Null || empty && c.Nullable && c.Kind != "list":
		return []byte("null")
	case c.Raw && json.Valid(typed):
		return typed
	case c.Raw && !empty:
	case c.Kind == "object" || c.Kind == "list":
		return c.compound()
	case c.Kind == "text":
	case empty:
		return nil
	case json.Valid(typed) && (c.Kind != "json" || c.takes(typed) || !slices.Contains(c.types, "string")):
		return typed
	}
	return []byte(jsonvalue.Compact(c.Text))
}

func (c *control) compound() json.RawMessage {
	var parts []string
	for _, part := range c.Parts {
		switch value := part.value(); {
		case c.Kind == "list" && value == nil:
			parts = append(parts, "null") // The later items keep their numbers, by which errors name them.
		case c.Kind == "list":
			parts = append(parts, string(value))
		case value != nil:
			parts = append(parts, jsonvalue.Compact(part.Label)+":"+string(value))
		}
	}
	if c.Kind == "list" {
		return []byte("[" + strings.Join(parts, ",") + "]")
	}
	return []byte("{" + strings.Join(parts, ",") + "}")
}

// inputOf reads the one view of the input that the page shows: its JSON, or else its form.
func inputOf(r *http.Request, s *shape) (json.RawMessage, error) {
	if r.PostForm.Has("json") {
		return []byte(strings.TrimSpace(field(r, "json"))), nil
	}
	root, err := controlsSent(r, s)
	return root.compound(), err
}

// An editor is one view of an input. Without a Form, it is the JSON.
type editor struct {
	Form *control
	JSON string
}

// editorFor prefers the form.
func editorFor(input []byte, s *shape) editor {
	if root, err := controlsFor(input, s); err == nil {
		return editor{Form: &root}
	}
	return jsonEditor(input)
}

func jsonEditor(input []byte) editor {
	var indented bytes.Buffer
	// Indenting takes room in proportion to depth times length.
	if len(input) > maxShown/32 || json.Indent(&indented, input, "", "  ") != nil {
		return editor{JSON: string(input)}
	}
	return editor{JSON: indented.String()}
}

// editInput answers with the input that was sent, in the view that is asked for and for the tool as it is now. It runs nothing.
func (c *console) editInput(w http.ResponseWriter, r *http.Request) error {
	entry, err := c.Core.Lookup(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	s, wanted := shapeOfInput(entry), word(r, "view")
	var root control
	switch isJSON := r.PostForm.Has("json"); {
	case isJSON && wanted != "form":
		return show(w, r, "editor", view{"Editor": editor{JSON: field(r, "json")}})
	case isJSON:
		root, err = controlsFor([]byte(field(r, "json")), s)
	default:
		root, err = controlsSent(r, s)
	}
	if err != nil {
		return err
	}
	if wanted == "json" {
		return show(w, r, "editor", view{"Editor": jsonEditor(root.compound())})
	}
	return show(w, r, "editor", view{"Editor": editor{Form: &root}})
}
