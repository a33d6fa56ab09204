package toolrack

import (
	"context"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/tool"
)

// Add serves Go tools to everyone, and tells the clients. It adds none of them if one is faulty or its name is taken.
func (r *Rack) Add(tools ...tool.Tool) error { return r.AddFor(tool.Audience{}, tools...) }

// AddFor is [Rack.Add] for one tenant or agent. Other tenants and agents may have tools of the same names.
func (r *Rack) AddFor(audience tool.Audience, tools ...tool.Tool) error {
	return r.goTools.Add(audience, tools...)
}

// Remove takes away Go tools that were added for everyone, and tells the clients. Running calls finish.
func (r *Rack) Remove(names ...string) { r.RemoveFor(tool.Audience{}, names...) }

// RemoveFor is [Rack.Remove] for the tools that were added for audience. It passes over a name that is not among them.
func (r *Rack) RemoveFor(audience tool.Audience, names ...string) {
	r.goTools.Remove(audience, names...)
}

// wrap puts the middleware around a tool of any kind.
func (r *Rack) wrap(t tool.Tool) tool.Tool {
	for _, middleware := range slices.Backward(r.middleware) {
		t.Run = middleware(t.Run)
	}
	if run := t.Run; len(r.middleware) > 0 && core.IsMounted(t.Origin) {
		t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			result, err := run(ctx, call)
			// They would show a client what middleware has taken out of the value.
			result.Blocks = nil
			return result, err
		}
	}
	return t
}

// straySettings warns of each [tools.X] that covers no tool of any source or tenant.
func (r *Rack) straySettings() []Problem {
	uploaded := sync.OnceValues(func() ([]string, error) {
		if registry := r.opened().Registry; registry != nil {
			return registry.LiveNames(context.Background())
		}
		return nil, nil
	})
	return r.project.StraySettings(func(key string) bool {
		names, err := uploaded()
		names = slices.Concat(names, r.goTools.Names(), knowledge.ToolNames())
		return err != nil || slices.ContainsFunc(names, func(name string) bool { return config.Covers(key, name) })
	})
}
