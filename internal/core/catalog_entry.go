package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/sandbox/jslib/traits"
	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

// An Entry is a tool as it is listed: its name is one that every model accepts. It does not change once it is in a catalog.
type Entry struct {
	tool.Tool
	Kind Kind
	// Namespaces, if there are any, hide the tool from all but managers and callers that share one.
	Namespaces []string
	// Function marks a stored function.
	Function bool
	// Hooks is nil unless the kind is [KindMode].
	Hooks *ModeHooks

	schemas
	rules schema.Rules
	// written is the name that its author gave it.
	written string
	// rates all hold at once: its own, and those of the rules that cover it.
	rates []tool.Rate
}

// Entries makes the entries of a source's tools.
func Entries(kind Kind, tools ...tool.Tool) []*Entry {
	entries := make([]*Entry, len(tools))
	for i, t := range tools {
		entries[i] = NewEntry(kind, t)
	}
	return entries
}

func findEntry(entries []*Entry, name string) *Entry {
	if i := slices.IndexFunc(entries, func(entry *Entry) bool { return entry.Name == name }); i >= 0 {
		return entries[i]
	}
	return nil
}

// schemas are a tool's schemas, each prepared when it is first needed.
type schemas struct {
	input, output func() (*schema.Schema, error)
	handout       func() handoutSchema
}

// A handoutSchema is an output schema as MCP lists it. It is empty for one that is not listed.
type handoutSchema struct {
	source   json.RawMessage
	compiled *schema.Schema
}

const anyObject = `{"type":"object"}`

// Listable checks a tool's schemas, and returns it with its input schema in portable form.
// It takes a tool that has a FullSchema to have been through here.
func Listable(t tool.Tool) (tool.Tool, error) {
	if t.FullSchema != nil {
		return t, nil
	}
	if t.FullSchema = t.InputSchema; t.FullSchema == nil {
		t.FullSchema = []byte(anyObject)
	}
	input, err := usable(t.FullSchema, !t.ChecksInput)
	if err != nil {
		t.InputSchema = []byte(anyObject)
		return t, fmt.Errorf("the input schema of %s is not valid: %w", t.Name, err)
	}
	t.InputSchema, _ = input.Portable()
	if t.OutputSchema != nil && !t.ChecksOutput {
		if _, err := usable(t.OutputSchema, true); err != nil {
			return t, fmt.Errorf("the output schema of %s is not valid: %w", t.Name, err)
		}
	}
	return t, nil
}

// usable compiles a schema. Its patterns matter only if the host validates with it.
func usable(source []byte, validates bool) (*schema.Schema, error) {
	compiled, err := schema.Compile(source)
	if err == nil && validates {
		err = compiled.CheckPatterns()
	}
	return compiled, err
}

// NewEntry makes the entry of one tool. Its source may fill in the other fields.
func NewEntry(kind Kind, t tool.Tool) *Entry {
	written := t.Name
	t.Name = tool.ListedName(t.Name)
	var rates []tool.Rate
	if t.Rate.Calls > 0 {
		rates = []tool.Rate{t.Rate}
	}
	t, _ = Listable(t) // a faulty schema that got this far fails each call
	output := sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(t.OutputSchema) })
	rules := schema.Rules{
		Validate: !t.ChecksInput,
		Defaults: !t.ChecksInput && (kind == KindGo || traits.Of(t.Origin.Style).FillsDefaults),
		// What goes to an API, a program or a remote server meets none of our JavaScript.
		Script: kind.Sandboxed() && t.Origin.Style != "openapi" && t.Origin.Style != OutsideStyle,
	}
	return &Entry{Tool: t, Kind: kind, rules: rules, written: written, rates: rates, schemas: schemas{
		input:  sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(t.FullSchema) }),
		output: output,
		handout: sync.OnceValue(func() handoutSchema {
			if full, err := output(); err == nil {
				return handoutSchemaOf(full)
			}
			return handoutSchema{}
		}),
	}}
}

// inherit takes over what an earlier entry of the same name has prepared, if its schemas are the same.
func (e *Entry) inherit(earlier []*Entry) {
	if slices.Contains(earlier, e) {
		return // Calls are reading it.
	}
	for _, old := range earlier {
		if bytes.Equal(old.FullSchema, e.FullSchema) && bytes.Equal(old.OutputSchema, e.OutputSchema) &&
			old.ChecksInput == e.ChecksInput && old.ChecksOutput == e.ChecksOutput {
			e.schemas = old.schemas
		}
	}
}

func handoutSchemaOf(full *schema.Schema) handoutSchema {
	source := full.Shape()
	if source == nil {
		return handoutSchema{}
	}
	// A record's values have one type, which the member that tells of a cut need not have.
	if bytes.Contains(source, []byte(`"additionalProperties"`)) {
		source = withMember(source, "patternProperties", []byte(`{"^`+cutKey+`$":{"type":"string"}}`))
	}
	compiled, err := schema.Compile(source)
	if err != nil {
		return handoutSchema{}
	}
	return handoutSchema{source, compiled}
}

// HandoutSchema returns the [schema.Schema.Shape] of the tool's output schema, or nil when that is not an object's.
func (e *Entry) HandoutSchema() json.RawMessage {
	if len(e.OutputSchema) == 0 {
		return nil
	}
	return e.handout().source
}

// MeetsHandoutSchema reports whether an MCP client will take a [Handout.Structured]. A value that passed the
// tool's own check may not, where JSON cannot hold it: Infinity is written as null.
func (e *Entry) MeetsHandoutSchema(structured json.RawMessage) bool {
	return e.HandoutSchema() == nil || e.handout().compiled.Validate(structured) == nil
}

// checkInput repairs and validates what the caller sent, and returns what the tool is handed.
func (e *Entry) checkInput(input json.RawMessage) (json.RawMessage, error) {
	compiled, err := e.input()
	if err != nil {
		return nil, tool.Errorf(tool.ToolError, "the input schema of %s is not valid: %v", e.Name, err)
	}
	input, err = compiled.Prepare(input, e.rules)
	if err != nil {
		return nil, tool.Errorf(tool.InvalidInput, "%v", err)
	}
	return input, nil
}

func (e *Entry) checkOutput(value json.RawMessage) error {
	if e.OutputSchema == nil || e.ChecksOutput {
		return nil
	}
	compiled, err := e.output()
	if err != nil {
		return tool.Errorf(tool.ToolError, "the output schema of %s is not valid: %v", e.Name, err)
	}
	if value == nil {
		value = []byte("null")
	}
	if err := compiled.Validate(value); err != nil {
		return tool.Errorf(tool.ToolError, "the result of %s breaks its output schema: %v", e.Name, err)
	}
	return nil
}
