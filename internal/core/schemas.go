package core

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

// schemas are a tool's schemas, each prepared when it is first needed.
type schemas struct {
	input, output func() (*schema.Schema, error)
}

func newEntry(t tool.Tool) *Entry {
	if t.InputSchema == nil {
		t.InputSchema = []byte(`{"type":"object"}`)
	}
	return &Entry{Tool: t, schemas: schemas{
		input:  sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(t.InputSchema) }),
		output: sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(t.OutputSchema) }),
	}}
}

func (e *Entry) checkInput(input json.RawMessage) (json.RawMessage, error) {
	input = bytes.TrimSpace(input)
	if len(input) == 0 || string(input) == "null" {
		input = []byte("{}")
	}
	if input[0] != '{' || !json.Valid(input) {
		return nil, tool.Errorf(tool.InvalidInput, "the input of %s must be a JSON object", e.Name)
	}
	if e.ChecksInput {
		return input, nil
	}
	compiled, err := e.input()
	if err != nil {
		return nil, tool.Errorf(tool.ToolError, "the input schema of %s is not valid: %v", e.Name, err)
	}
	if err := compiled.Validate(input); err != nil {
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
