package core

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/tool"
)

// A Mode is how a model is offered its tools. It grants nothing and withholds nothing.
type Mode string

// The modes. Without one, a model is offered the whole list.
const (
	SearchMode Mode = "search"
	CodeMode   Mode = "code"
)

// Known reports whether m is a mode, or empty.
func (m Mode) Known() bool { return m == "" || m == SearchMode || m == CodeMode }

type modeKey struct{}

// WithMode returns a context whose caller is offered its tools in mode, whatever its agent says.
func WithMode(ctx context.Context, mode Mode) context.Context {
	return context.WithValue(ctx, modeKey{}, mode)
}

// A Front is a tool that a [Mode] offers in place of the list.
type Front struct {
	tool.Tool
	// Describe, if set, gives the description for a caller that has these tools.
	Describe func(behind []*Entry) string
	// Limit gives the [tool.Tool.ResultLimit] for the context's caller.
	Limit func(context.Context) int
	// Redirect, if set, gives the call that a valid input stands for. Run is left those that name no tool.
	Redirect func(input json.RawMessage) (name string, inner json.RawMessage)
	// Nests says that the tool makes calls of its own, through [Core.CallAsking].
	Nests bool
}

// SetModes gives each mode its fronts, which are made when it is first used. It is called before the first call.
func (c *Core) SetModes(fronts func(Mode) []Front) {
	c.modes = map[Mode]func() []*Entry{}
	for _, mode := range []Mode{SearchMode, CodeMode} {
		c.modes[mode] = sync.OnceValue(func() (entries []*Entry) {
			for _, front := range fronts(mode) {
				entry := newEntry(front.Tool)
				entry.front = &front
				entries = append(entries, entry)
			}
			return entries
		})
	}
}

// fronts gives nil for a caller that is in no mode.
func (c *Core) fronts(ctx context.Context) []*Entry {
	mode, _ := ctx.Value(modeKey{}).(Mode)
	if caller := tool.CallerFrom(ctx); mode == "" && caller.Agent != "" {
		c.supplyOrLog(ctx, caller.Tenant)
		mode = c.sight(caller).mode()
	}
	if entries := c.modes[mode]; entries != nil {
		return entries()
	}
	return nil
}

func (s sight) mode() Mode {
	if s.agent == nil {
		return ""
	}
	return s.agent.Mode
}

// Offer returns the tools that a model is shown: those of [Core.List], or the fronts of the caller's mode.
func (c *Core) Offer(ctx context.Context) []*Entry {
	entries, fronts := c.List(ctx), slices.Clone(c.fronts(ctx))
	if fronts == nil {
		return entries
	}
	for i, entry := range fronts {
		if describe := entry.front.Describe; describe != nil {
			fronts[i] = new(*entry)
			fronts[i].Description = describe(entries)
		}
	}
	return fronts
}

// Resolve is [Core.Lookup] for a call that a model makes. It knows the fronts of the caller's mode, and rewrites
// the request for [Core.Call]. A redirected call is from then on one of the real tool, in every respect.
func (c *Core) Resolve(ctx context.Context, req *Request) (*Entry, error) {
	fronts := c.fronts(ctx)
	i := slices.IndexFunc(fronts, func(entry *Entry) bool { return entry.Name == req.Tool })
	if i < 0 {
		return c.Lookup(ctx, req.Tool)
	}
	front := fronts[i]
	if redirect := front.front.Redirect; redirect != nil {
		if input, err := front.checkInput(req.Input); err == nil {
			name, inner := redirect(input)
			if entry, err := c.Lookup(ctx, name); err == nil {
				req.Tool, req.Input = name, inner
				return entry, nil
			}
		}
	}
	req.front = new(*front)
	req.front.ResultLimit = front.front.Limit(ctx)
	return req.front, nil
}

// Nests reports whether the tool makes calls of its own, for which an [Asker] is of use.
func (e *Entry) Nests() bool { return e.front != nil && e.front.Nests }

// An Asker puts a question to the caller's person, and waits. An error means that there is no answer.
type Asker func(ctx context.Context, approval *tool.Approval) (agreed bool, err error)

type askerKey struct{}

// WithAsker returns a context in which a front's own calls can be approved while it runs.
func WithAsker(ctx context.Context, ask Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, ask)
}

// CallAsking is [Core.Call] for a call that a front makes. If that needs approval and the context has an [Asker],
// wait is handed the asking, to run when it will. The error never holds an approval.
func (c *Core) CallAsking(ctx context.Context, req Request, wait func(asking func(context.Context))) (tool.Result, error) {
	result, err := c.Call(ctx, req)
	if err == nil {
		return result, nil
	}
	ask, _ := ctx.Value(askerKey{}).(Asker)
	if approval := tool.AsError(err).Approval; approval != nil && ask != nil {
		agreed, unanswered := false, ErrNotAsked
		wait(func(ctx context.Context) { agreed, unanswered = ask(ctx, approval) })
		switch {
		case unanswered != nil || ctx.Err() != nil:
		case !agreed:
			return result, c.Decline(ctx, req.Tool, approval.Token)
		default:
			req.Approval = approval.Token
			if result, err = c.Call(ctx, req); err == nil {
				return result, nil
			}
		}
	}
	failure := *tool.AsError(err)
	if failure.Approval != nil {
		failure.Approval, failure.Cause = nil, ErrNotAsked
	}
	return result, &failure
}

// ErrNotAsked is the cause of a failure of [Core.CallAsking] that a person could have lifted.
var ErrNotAsked = errors.New("nobody was there to ask")
