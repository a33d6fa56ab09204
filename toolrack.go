// Package toolrack runs a folder of TypeScript tools in a sandbox, beside tools written in Go,
// and offers them to Go callers and over MCP and REST.
package toolrack

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/mcpserver"
	"github.com/toolrack/toolrack/internal/project"
	"github.com/toolrack/toolrack/tool"
)

// Options say what a [Rack] holds and who may reach it.
type Options struct {
	// Dir is the project's folder. When it is empty, the rack has Go tools only.
	Dir string
	// Tools are served beside the project's.
	Tools []tool.Tool

	// Watch makes edits to the project take effect while the rack is open, and logs the problems of each load.
	Watch bool
	// Warm starts the workers at once, in the background, rather than at the first call.
	Warm bool
	// Fresh loads every tool again, rather than trusting what an earlier load recorded.
	Fresh bool

	// Token is the bearer token that [Rack.Handler] demands.
	Token string
	// TokenSHA256 stands in for Token where only its digest is kept.
	TokenSHA256 []byte

	// Log takes what tools print, and notes about reloading. Nil is [slog.Default].
	Log *slog.Logger
	// Progress is a terminal on which to show package downloads, or nil.
	Progress io.Writer
}

// A Problem is something wrong with a project's files, with its place.
type Problem = diag.Problem

// A Request asks for one call, and can carry an approval and listen for progress.
type Request = core.Request

// A Rack is a set of tools that are ready to be called. It is safe for concurrent use.
type Rack struct {
	options Options
	core    *core.Core
	project *project.Project // nil without a folder
	mcp     func() *mcpserver.Server

	// listening ends when the streams that wait for news must let go of their connections.
	listening     context.Context
	stopListening context.CancelFunc
}

// Open loads a rack. It fails when the project's settings are wrong. A tool file that
// does not load leaves the other tools in service, and is reported by [Rack.Problems].
func Open(ctx context.Context, options Options) (*Rack, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	r := &Rack{options: options, core: core.New()}
	if options.Dir != "" {
		var err error
		r.project, err = project.Open(ctx, project.Options{
			Dir: options.Dir, Log: options.Log, Progress: options.Progress, Fresh: options.Fresh, Warm: options.Warm,
		})
		if err != nil {
			return nil, err
		}
	}
	r.listening, r.stopListening = context.WithCancel(context.Background())
	r.mcp = sync.OnceValue(func() *mcpserver.Server { return mcpserver.New(r.listening, r.core, Version()) })
	r.core.Replace(core.Source{Name: "go"}, slices.Clone(options.Tools))
	if r.project != nil {
		r.publish()
		if options.Watch {
			r.project.Watch(r.publish)
		}
	}
	return r, nil
}

func (r *Rack) publish() {
	r.core.Replace(core.Source{Name: "project", Audience: tool.Audience{Tenant: tool.DefaultTenant}}, r.project.Tools())
	if !r.options.Watch {
		return
	}
	for _, problem := range r.Problems() {
		r.options.Log.Warn(problem.Error())
	}
}

// Tools returns the tools that the context's caller may call, sorted by the names they are listed under.
// They are descriptions, with no Run: a call goes through [Rack.Call].
func (r *Rack) Tools(ctx context.Context) []tool.Tool {
	entries := r.core.List(ctx)
	tools := make([]tool.Tool, len(entries))
	for i, entry := range entries {
		tools[i] = entry.Tool
		tools[i].Run = nil
	}
	return tools
}

// Problems says which files and tools were left out at the latest load, and why.
func (r *Rack) Problems() []Problem {
	if r.project == nil {
		return slices.Clone(r.core.Problems(context.Background()))
	}
	return slices.Concat(r.project.Problems(), r.core.Problems(context.Background()))
}

// Call runs a tool on behalf of the context's caller. An error is always a [*tool.Error].
func (r *Rack) Call(ctx context.Context, name string, input json.RawMessage) (tool.Result, error) {
	return r.Do(ctx, Request{Tool: name, Input: input})
}

// Do is [Rack.Call] with every choice that a call has.
func (r *Rack) Do(ctx context.Context, request Request) (tool.Result, error) {
	return r.core.Call(ctx, request)
}

// Close stops watching, ends the streams of listening clients, and stops the workers.
func (r *Rack) Close() error {
	r.stopListening()
	if r.project == nil {
		return nil
	}
	return r.project.Close()
}
