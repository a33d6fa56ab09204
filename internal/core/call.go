package core

import (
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
	call := tool.Call{ID: rand.Text(), Tool: entry.Name, Approved: req.Approved, Progress: req.Progress, Log: req.Log}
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
