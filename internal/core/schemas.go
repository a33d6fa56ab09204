package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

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

func newEntry(t tool.Tool) *Entry {
	t, _ = Listable(t) // a faulty schema that got this far fails each call
	output := sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(t.OutputSchema) })
	return &Entry{Tool: t, schemas: schemas{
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
	style := e.Origin.Style
	input, err = compiled.Prepare(input, schema.Rules{
		Validate: !e.ChecksInput,
		// The other styles' own frameworks leave a JSON Schema's defaults alone.
		Defaults: !e.ChecksInput && (style == "" || style == "toolrack" || style == "octopus"),
		Script:   style != "" && style != tool.BuiltIn,
	})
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
