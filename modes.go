package toolrack

import (
	"context"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// A Mode is how MCP and the assistant offer a model many tools.
type Mode = core.Mode

const (
	// SearchMode offers a tool that searches the list, and one that calls what it found.
	SearchMode = core.SearchMode
	// CodeMode also offers one that runs a script of calls.
	CodeMode = core.CodeMode
)

// WithMode returns a context in which [Rack.ServeStdio] and [Rack.Chat] offer the tools in mode.
func WithMode(ctx context.Context, mode Mode) context.Context { return core.WithMode(ctx, mode) }

// scriptLimits are the project's for its own tenant, and those of uploads for any other.
func (r *Rack) scriptLimits(ctx context.Context) config.Limits {
	if limits, known := r.goTools.Limits(); known && tool.CallerFrom(ctx).Tenant == tool.DefaultTenant {
		return limits.Over(config.DefaultLimits)
	}
	return r.options.Uploads.Limits.Over(config.DefaultLimits)
}
