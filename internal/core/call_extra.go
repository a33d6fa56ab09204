package core

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// These are the [tool.Origin.Style] of a mounted MCP server's tools: of one in the sandbox, and of a program or a remote.
const (
	MountedStyle = "mcp"
	OutsideStyle = "external-mcp"
)

// IsMounted reports whether a tool is an MCP server's.
func IsMounted(origin tool.Origin) bool {
	return origin.Style == MountedStyle || origin.Style == OutsideStyle
}

// Mounted reports whether the tool is an MCP server's, which may put questions to an [Elicitor].
func (e *Entry) Mounted() bool { return IsMounted(e.Origin) }

// Forms are the params of MCP elicitations, or the results that answer them, under keys that the asker chose.
type Forms map[string]json.RawMessage

// An Elicitor has the caller's person fill in a mounted server's forms, and waits.
type Elicitor func(ctx context.Context, questions Forms) (answers Forms, err error)

type elicitorKey struct{}

// WithElicitor returns a context in whose calls a mounted server can ask.
func WithElicitor(ctx context.Context, elicit Elicitor) context.Context {
	return context.WithValue(ctx, elicitorKey{}, elicit)
}

// ElicitorFrom gives nil where there is nobody to ask.
func ElicitorFrom(ctx context.Context) Elicitor {
	elicit, _ := ctx.Value(elicitorKey{}).(Elicitor)
	return elicit
}

var forwardingEntry = sync.OnceValue(func() *Entry {
	return NewEntry(KindProject, tool.Tool{Name: "forward", ChecksInput: true})
})

// Forward sends an MCP request about an extra to its server. The request's input is its params, and the result's value is
// its result. It is a call in every other respect, of a tool with a name such as "resources/read:docs".
func (c *Core) Forward(ctx context.Context, extra *Extra, method string, req Request) (tool.Result, error) {
	entry := *forwardingEntry()
	entry.Name, entry.Origin = method+":"+extra.Origin.Toolset, extra.Origin
	entry.Run = func(ctx context.Context, call tool.Call) (result tool.Result, err error) {
		result.Value, err = extra.Forward(ctx, method, call)
		return result, err
	}
	req.unlisted = &entry
	return c.Call(ctx, req)
}

// rewatchPause is the time between attempts to subscribe again.
const rewatchPause = 2 * time.Second

// Watch has changed called when a resource of the context's caller changes, until ctx ends. It outlasts restarts of
// the resource's server, each of which counts as a change. Changed must not block.
func (c *Catalog) Watch(ctx context.Context, uri string, changed func()) error {
	tell := func() {
		// The caller may have lost the resource since.
		if slices.ContainsFunc(c.view(tool.CallerFrom(ctx)).extras(), func(e *Extra) bool { return e.covers(uri) }) {
			changed()
		}
	}
	subscribe := func() (ended <-chan struct{}, err error) {
		extra, err := c.FindExtra(ctx, Resource, uri)
		if err != nil || extra.Watch == nil {
			return nil, err
		}
		return extra.Watch(ctx, uri, tell)
	}
	ended, err := subscribe()
	if ended == nil {
		return err
	}
	go func() {
		for waitFor(ctx, ended) {
			for again := true; again; again = err != nil {
				select {
				case <-time.After(rewatchPause):
				case <-ctx.Done():
					return
				}
				ended, err = subscribe()
			}
			tell()
		}
	}()
	return nil
}
