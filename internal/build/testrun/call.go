package testrun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// tools are the project's, as one task has them. Each task loads them afresh, so that its recording does not
// depend on a token that another test's call left in a module.
type tools struct {
	ctx    context.Context
	cancel context.CancelFunc
	open   func() (Rack, error)
	// At most one of these is set.
	recorder *replay.Recorder
	player   *replay.Player
	// own records or replays the task's own requests, or is zero. hasOwn says that the player's recording has some.
	own    replay.ActiveCall
	hasOwn bool

	mu   sync.Mutex
	rack Rack
}

func (r *fileRun) toolsFor(t *task) *tools {
	used := &tools{}
	used.ctx, used.cancel = context.WithCancel(r.ctx)
	unreadable := r.loadRecording(t, used)
	used.open = sync.OnceValues(func() (Rack, error) {
		used.mu.Lock()
		defer used.mu.Unlock()
		if err := cmp.Or(unreadable, used.ctx.Err()); err != nil {
			return nil, err
		}
		rack, err := r.options.Open(used.ctx, filepath.Join(r.scratch, "toolrack.db"), asChosen)
		if err == nil {
			used.rack = rack
		}
		return rack, err
	})
	return used
}

func (r *fileRun) release(t *task, used *tools, whole bool) {
	err := r.settleRecording(t, used, whole)
	used.cancel()
	used.mu.Lock()
	defer used.mu.Unlock()
	if used.rack != nil {
		err = errors.Join(err, used.rack.Close())
	}
	if err != nil {
		t.fail(r.plain(err.Error()))
	}
}

type questionKey struct{}

// asChosen tells a tool of the tenant and agent that a test chose. They need not exist, so the call is looked up without them.
func asChosen(next tool.Func) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		caller := tool.CallerFrom(ctx)
		if q, ok := ctx.Value(questionKey{}).(question); ok {
			caller.Tenant, caller.Agent = cmp.Or(q.Options.Caller.Tenant, caller.Tenant), q.Options.Caller.Agent
		}
		return next(tool.WithCaller(ctx, caller), call)
	}
}

// A question is a test's callTool.
type question struct {
	ID, Tool string
	Input    json.RawMessage
	Options  struct {
		Caller struct {
			Tenant, User, Agent string
			Namespaces          []string
			Role                tool.Role
		}
		Context  map[string]any
		Approved bool
	}
}

func (q question) within(ctx context.Context) context.Context {
	caller, chosen := tool.CallerFrom(ctx), q.Options.Caller
	caller.User, caller.Role, caller.Namespaces = cmp.Or(chosen.User, caller.User), cmp.Or(chosen.Role, caller.Role), chosen.Namespaces
	return toolset.WithOverlay(context.WithValue(tool.WithCaller(ctx, caller), questionKey{}, q), q.Options.Context)
}

// maxProgress bounds the reports that are kept of one call.
const maxProgress = 10_000

// An answer is CallDetails of toolrack/test.
type answer struct {
	Result      json.RawMessage   `json:"result,omitempty"`
	Data        json.RawMessage   `json:"data,omitempty"`
	ForModel    json.RawMessage   `json:"forModel,omitempty"`
	Attachments []tool.Attachment `json:"attachments"`
	Notices     []string          `json:"notices"`
	Progress    []tool.Progress   `json:"progress"`
}

func (r *fileRun) call(_ context.Context, body json.RawMessage) (json.RawMessage, error) {
	var q question
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&q); err != nil {
		return refusal(tool.Errorf(tool.InvalidInput, "the options of callTool are caller (tenant, user, agent, namespaces, role), context and approved: %v", err))
	}
	r.mu.Lock()
	t := cmp.Or(r.tasks[q.ID], r.root)
	used := t.tools
	r.mu.Unlock()
	if used == nil {
		return refusal(tool.Errorf(tool.Unavailable, "%s was called while no test or hook was running. Call it in one, and await it", q.Tool))
	}
	rack, err := used.open()
	if err != nil {
		return refusal(tool.Errorf(tool.Unavailable, "%s has not run: %v", q.Tool, err))
	}
	a := answer{Attachments: []tool.Attachment{}, Notices: []string{}, Progress: []tool.Progress{}}
	var logs []tool.Log
	var heard sync.Mutex
	result, err := rack.Do(core.Rehearsing(q.within(used.ctx)), core.Request{
		Tool: q.Tool, Input: q.Input, Approved: q.Options.Approved,
		Log: func(entry tool.Log) {
			heard.Lock()
			defer heard.Unlock()
			if len(logs) < maxProgress {
				logs = append(logs, entry)
			}
		},
		Progress: func(progress tool.Progress) {
			heard.Lock()
			defer heard.Unlock()
			if len(a.Progress) < maxProgress {
				a.Progress = append(a.Progress, progress)
			}
		},
	})
	heard.Lock()
	defer heard.Unlock()
	for _, entry := range logs {
		r.print(t, entry)
	}
	if err != nil {
		return refusal(explain(*tool.AsError(err), rack))
	}
	a.Result, a.Data, a.ForModel = result.Value, result.Data, result.ForModel
	a.Attachments, a.Notices = append(a.Attachments, result.Attachments...), append(a.Notices, result.Notices...)
	return json.Marshal(a)
}

// explain adds why a tool may be missing.
func explain(failure tool.Error, rack Rack) *tool.Error {
	if failure.Code == tool.NotFound {
		for _, problem := range rack.Problems() {
			if !problem.Warning {
				failure.Message += fmt.Sprintf("\nThis did not load: %v", problem)
			}
		}
	}
	return &failure
}

func refusal(failure *tool.Error) (json.RawMessage, error) {
	return json.Marshal(map[string]any{"failure": map[string]any{"code": failure.Code, "message": failure.Error(), "stack": failure.Stack}})
}
