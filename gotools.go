package toolrack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/tool"
)

var errClosed = errors.New("the rack is closed")

// goSettings are the parts of toolrack.toml that apply to Go tools.
type goSettings struct {
	limits config.Limits
	tools  map[string]config.Tool
}

// Add serves Go tools to everyone, and tells the clients. It adds none of them if one is faulty or its name is taken.
func (r *Rack) Add(tools ...tool.Tool) error { return r.AddFor(tool.Audience{}, tools...) }

// AddFor is [Rack.Add] for one tenant or agent. Other tenants and agents may have tools of the same names.
func (r *Rack) AddFor(audience tool.Audience, tools ...tool.Tool) error {
	if audience.Agent != "" && audience.Tenant == "" {
		return fmt.Errorf("the audience names the agent %q but no tenant. Set Tenant too", audience.Agent)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed.Load() {
		return errClosed
	}
	added := map[string]tool.Tool{}
	for _, t := range tools {
		name := tool.ListedName(t.Name)
		_, twice := added[name]
		switch {
		case t.Name == "":
			return errors.New("a Go tool has no name")
		case t.Run == nil:
			return fmt.Errorf("the tool %s has no Run function", t.Name)
		case twice || r.hasGoTool(audience, name):
			return fmt.Errorf("there is already a Go tool named %q. Remove it first, or choose another name", t.Name)
		}
		var err error
		if added[name], err = core.Listable(t); err != nil {
			return err
		}
	}
	if len(added) == 0 {
		return nil
	}
	maps.Copy(added, r.goTools[audience])
	r.goTools[audience] = added
	r.publishGo(audience)
	return nil
}

// hasGoTool says whether all of an audience already see a Go tool of that listed name.
func (r *Rack) hasGoTool(audience tool.Audience, name string) bool {
	return slices.ContainsFunc([]tool.Audience{{}, {Tenant: audience.Tenant}, audience}, func(a tool.Audience) bool {
		_, has := r.goTools[a][name]
		return has
	})
}

// Remove takes away Go tools that were added for everyone, and tells the clients. Running calls finish.
func (r *Rack) Remove(names ...string) { r.RemoveFor(tool.Audience{}, names...) }

// RemoveFor is [Rack.Remove] for the tools that were added for audience. It passes over a name that is not among them.
func (r *Rack) RemoveFor(audience tool.Audience, names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tools := r.goTools[audience]
	before := len(tools)
	for _, name := range names {
		delete(tools, tool.ListedName(name))
	}
	if len(tools) == 0 {
		delete(r.goTools, audience)
	}
	if len(tools) < before {
		r.publishGo(audience)
	}
}

// configure applies a project's settings to the Go tools. With nil, for settings that cannot be read,
// they are withdrawn as the project's own are: an approval must not be lost to a typing mistake.
func (r *Rack) configure(c *config.Config) {
	var settings *goSettings
	if c != nil {
		settings = &goSettings{c.Project.Limits, c.Tools}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if reflect.DeepEqual(settings, r.settings) {
		return
	}
	r.settings = settings
	for audience := range r.goTools {
		r.publishGo(audience)
	}
}

// publishGo is called with the lock held.
func (r *Rack) publishGo(audience tool.Audience) {
	var tools []tool.Tool
	if r.settings != nil {
		for name, t := range r.goTools[audience] {
			tools = append(tools, r.wrap(r.configured(r.settings, name, t)))
		}
	}
	r.core.Replace(core.Source{Name: "go", Audience: audience}, tools)
}

// configured lays a tool's [tools.X] over what the tool says of itself, and that over [limits].
func (r *Rack) configured(settings *goSettings, name string, t tool.Tool) tool.Tool {
	own, ok := settings.tools[t.Name]
	if !ok {
		own = settings.tools[name]
	}
	limits := own.Limits.Over(config.Limits{Timeout: t.Timeout, Result: int64(t.ResultLimit)}).Over(settings.limits)
	t.Timeout, t.ResultLimit = limits.Timeout, int(limits.Result)
	t.NeedsApproval = t.NeedsApproval || own.Approval
	t.Idempotent = t.Idempotent || own.Idempotent
	t.Rate = cmp.Or(tool.Rate(own.Rate), t.Rate)
	t.Run = (&goRunner{rack: r, run: t.Run, timeout: t.Timeout}).call
	return t
}

// wrap puts the middleware around a tool of any kind, and its call into the context, where services look for it.
func (r *Rack) wrap(t tool.Tool) tool.Tool {
	t = r.lendKnowledge(t)
	if len(r.services) > 0 && t.Origin.File != "" {
		run, check := t.Run, t.CheckInput
		// Progress and the log stay with the worker, which ends them with the call.
		within := func(ctx context.Context, call tool.Call) context.Context {
			call.Progress, call.Log = nil, nil
			return tool.WithCall(ctx, call)
		}
		t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) { return run(within(ctx, call), call) }
		if check != nil {
			t.CheckInput = func(ctx context.Context, call tool.Call) error { return check(within(ctx, call), call) }
		}
	}
	for _, middleware := range slices.Backward(r.middleware) {
		t.Run = middleware(t.Run)
	}
	return t
}

// isGoTool says whether any audience has a Go tool of that name.
func (r *Rack) isGoTool(name string) bool {
	name = tool.ListedName(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, tools := range r.goTools {
		if _, has := tools[name]; has {
			return true
		}
	}
	return knowledge.IsTool(name)
}
