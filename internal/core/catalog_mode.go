package core

import (
	"context"
	"encoding/json"
	"slices"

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

// ModeHooks are what a tool of a [Mode] can do that no other can.
type ModeHooks struct {
	// Describe, if set, gives the description for a caller that has these tools.
	Describe func(behind []*Entry) string
	// Limit gives the [tool.Tool.ResultLimit] for the context's caller.
	Limit func(context.Context) int
	// Redirect, if set, gives the call that a valid input stands for. Run is left those that name no tool.
	Redirect func(input json.RawMessage) (name string, inner json.RawMessage)
	// Nests says that the tool makes calls of its own, through [Core.CallAsking].
	Nests bool
}

// modeTools gives nil for a caller that is in no mode.
func (c *Catalog) modeTools(ctx context.Context) []*Entry {
	mode, _ := ctx.Value(modeKey{}).(Mode)
	if mode == "" && tool.CallerFrom(ctx).Agent != "" {
		mode = c.viewForList(ctx).mode()
	}
	if mode == "" {
		return nil
	}
	entries, _ := c.everyone.Load().onDemand(ctx, KindMode, string(mode)) // They are made without I/O.
	return entries
}

func (v view) mode() Mode {
	if v.agent == nil {
		return ""
	}
	return v.agent.Mode
}

// Offer returns the tools that a model is shown: those of [Catalog.List], or those of the caller's mode.
func (c *Catalog) Offer(ctx context.Context) []*Entry {
	entries, offered := c.List(ctx), slices.Clone(c.modeTools(ctx))
	if offered == nil {
		return entries
	}
	// A mode's tool can do only what the tools behind it can.
	writes := slices.ContainsFunc(entries, func(entry *Entry) bool { return !entry.Annotations.ReadOnly })
	for i, entry := range offered {
		offered[i] = new(*entry)
		offered[i].Annotations.ReadOnly = entry.Annotations.ReadOnly || !writes
		if describe := entry.Hooks.Describe; describe != nil {
			offered[i].Description = describe(entries)
		}
	}
	return offered
}

// Resolve is [Catalog.Lookup] for a call that a model makes. It knows the tools of the caller's mode, and rewrites
// the request for [Core.Call]. A redirected call is from then on one of the real tool, in every respect.
func (c *Catalog) Resolve(ctx context.Context, req *Request) (*Entry, error) {
	modeTool := findEntry(c.modeTools(ctx), req.Tool)
	if modeTool == nil {
		return c.Lookup(ctx, req.Tool)
	}
	if redirect := modeTool.Hooks.Redirect; redirect != nil {
		if input, err := modeTool.checkInput(req.Input); err == nil {
			name, inner := redirect(input)
			if entry, err := c.Lookup(ctx, name); err == nil {
				req.Tool, req.Input = name, inner
				return entry, nil
			}
		}
	}
	req.unlisted = new(*modeTool)
	req.unlisted.ResultLimit = modeTool.Hooks.Limit(ctx)
	return req.unlisted, nil
}

// Nests reports whether the tool makes calls of its own, for which an [Asker] is of use.
func (e *Entry) Nests() bool { return e.Hooks != nil && e.Hooks.Nests }
