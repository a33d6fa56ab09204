package core

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/toolrack/toolrack/tool"
)

// A Request asks for one call. The caller is in the context.
type Request struct {
	Tool string
	// Input is a JSON object. Empty or null stands for {}.
	Input json.RawMessage
	// Approved says that a person has agreed to this call.
	Approved bool
	// Progress and Log may be nil. They must not block.
	Progress func(tool.Progress)
	Log      func(tool.Log)
}

// Call runs a tool. Every interface comes through here. An error is always a [*tool.Error].
func (c *Core) Call(ctx context.Context, req Request) (tool.Result, error) {
	entry, err := c.Lookup(ctx, req.Tool)
	if err != nil {
		return tool.Result{}, err
	}
	call := tool.Call{ID: rand.Text(), Approved: req.Approved, Progress: req.Progress, Log: req.Log}
	if call.Input, err = entry.checkInput(req.Input); err != nil {
		return tool.Result{}, err
	}
	if entry.NeedsApproval && !call.Approved {
		return tool.Result{}, tool.Errorf(tool.ApprovalRequired, "%s needs a person's approval, and has not run", entry.Name)
	}
	result, err := entry.Run(ctx, call)
	if err != nil {
		return tool.Result{}, tool.AsError(err)
	}
	if err := entry.checkOutput(result.Value); err != nil {
		return tool.Result{}, err
	}
	result.ID = call.ID
	return result, nil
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
