package upload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strconv"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox/jslib/traits"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/tool"
)

// A Version is an upload as it was stored.
type Version struct {
	Tenant, Toolset string
	Number          int
	Summary         Summary
	// Source is asked only when the cache does not have the version compiled.
	Source func(ctx context.Context) (files Files, lock []byte, err error)
	// Secrets gives the tenant's secrets. It is asked when a worker starts, if the version uses any.
	Secrets func(ctx context.Context) (map[string]Secret, error)
	// Drifted, if set, is told when a remote server no longer says what the version has pinned.
	Drifted func(Drift) error
}

// A Live is a version that can be called. While it is idle it holds only its summary.
type Live struct {
	host    *Host
	version Version
	tools   []tool.Tool
	// workers are by the name of their server. Those of the tool files have none.
	workers map[string]*workers.Set[*loaded]
	// pulses are by the name of their server too, and outlast its workers.
	pulses map[string]*servers.Pulse
}

// Open makes a version callable. It does no I/O.
func (h *Host) Open(v Version) *Live {
	l := &Live{host: h, version: v, pulses: map[string]*servers.Pulse{}}
	l.workers = map[string]*workers.Set[*loaded]{"": l.newSet(l.load)}
	serverOf := map[string]string{}
	for name, server := range v.Summary.Servers {
		l.workers[name] = l.newSet(func(ctx context.Context) (*loaded, error) { return l.loadServer(ctx, name) })
		l.pulses[name] = &servers.Pulse{}
		for _, t := range server.Tools {
			serverOf[t] = name
		}
	}
	for _, summary := range v.Summary.Tools {
		t := summary.listed(v.Toolset)
		t.Version = cache.Digest(v.Tenant, v.Toolset, strconv.Itoa(v.Number), v.Summary.Digest)
		t.ResultLimit = min(t.ResultLimit, int(h.options.Limits.Result))
		t.Origin.Version = v.Number
		name, set := t.Name, l.workers[serverOf[t.Name]]
		t.Run = func(ctx context.Context, call tool.Call) (result tool.Result, err error) {
			err = use(ctx, set, name, func(running *tool.Tool) (err error) {
				result, err = running.Run(ctx, call)
				return err
			})
			return result, err
		}
		if pulse := l.pulses[serverOf[name]]; pulse != nil {
			t.Run = pulse.Watch(t.Run)
		}
		// Even a tool that checks no input may decide for itself whether to ask for approval.
		if serverOf[name] == "" && (t.ChecksInput || !traits.Of(t.Origin.Style).StoredFunction) {
			t.CheckInput = func(ctx context.Context, call tool.Call) error {
				return use(ctx, set, name, func(running *tool.Tool) error {
					if running.CheckInput == nil {
						return nil
					}
					return running.CheckInput(ctx, call)
				})
			}
		}
		l.tools = append(l.tools, l.needs(serverOf[name], name).Tool(t))
	}
	return l
}

// Tools returns the version's tools.
func (l *Live) Tools() []tool.Tool { return l.tools }

// Health says what the calls of one of the version's servers have shown.
func (l *Live) Health(server string) servers.Health { return l.pulses[server].Health() }

// Drain ends each worker when its calls have finished. A call that comes later is still served, by a worker that ends with it.
func (l *Live) Drain() {
	for _, set := range l.workers {
		set.Drain()
	}
}

// Refresh gives later calls new workers, which have the secrets as they are now.
func (l *Live) Refresh() {
	for _, set := range l.workers {
		set.Refresh()
	}
}

// A loaded is a version's tool files or one of its servers, with one worker, and its tools by name.
type loaded struct {
	workers.Worker
	byName map[string]*tool.Tool
	extras []core.Extra
}

func newLoaded(worker workers.Worker, tools []tool.Tool, extras ...core.Extra) *loaded {
	byName := make(map[string]*tool.Tool, len(tools))
	for i, t := range tools {
		byName[t.Name] = &tools[i]
	}
	return &loaded{worker, byName, extras}
}

// use runs do with the tool as the caller's worker has it.
func use(ctx context.Context, from *workers.Set[*loaded], name string, do func(*tool.Tool) error) error {
	return from.Use(ctx, workers.KeyIn(ctx), name, func(set *loaded) error {
		t, ok := set.byName[name]
		if !ok {
			return tool.Errorf(tool.Unavailable, "%s has not started: its source no longer gives a tool of that name. Upload it again", name)
		}
		return do(t)
	})
}

// newSet returns workers that start with load, and fail with an error that a caller may see.
func (l *Live) newSet(load func(context.Context) (*loaded, error)) *workers.Set[*loaded] {
	return workers.NewSet(l.host.options.Workers, l.version.Tenant, 1, func(ctx context.Context) (*loaded, error) {
		set, err := load(ctx)
		if err == nil {
			return set, nil
		}
		if ctx.Err() == nil {
			l.log().Error("a toolset could not be loaded", "error", err)
		}
		if failure, ok := errors.AsType[*tool.Error](err); ok {
			return nil, failure
		}
		return nil, tool.Errorf(tool.Unavailable, "the server could not load its toolset. Its log says why")
	})
}

func (l *Live) log() *slog.Logger {
	return l.host.options.Log.With("tenant", l.version.Tenant, "toolset", l.version.Toolset)
}

// read gives what it takes to start any part of the version.
func (l *Live) read(ctx context.Context) (p *program, settings *config.Config, secrets map[string]Secret, err error) {
	if p, err = l.program(ctx, config.Auto); err != nil {
		return nil, nil, nil, err
	}
	if settings, err = l.host.settings(p.Settings); err != nil {
		return nil, nil, nil, err
	}
	if v := l.version; len(v.Summary.Secrets) > 0 && v.Secrets != nil {
		if secrets, err = v.Secrets(ctx); err != nil {
			return nil, nil, nil, fmt.Errorf("reading its secrets: %w", err)
		}
	}
	return p, settings, secrets, nil
}

func (l *Live) load(ctx context.Context) (*loaded, error) {
	h := l.host
	p, settings, secrets, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	spec, err := h.spec(settings, secrets, l.log())
	if err != nil {
		return nil, err
	}
	spec.MaxMemory = h.options.Limits.Memory
	spec.BuildForV8 = func(ctx context.Context) (*bundle.Bundle, error) {
		onV8, err := l.program(ctx, config.V8)
		if err != nil {
			return nil, err
		}
		return onV8.Bundle, nil
	}
	set := p.Open(ctx, spec)
	return newLoaded(set, set.Tools), nil
}

// program finds the version in the cache, or else builds it again from its source.
func (l *Live) program(ctx context.Context, engine config.Engine) (*program, error) {
	h, v := l.host, l.version
	key := programKey(v.Summary.Digest) + string(engine)
	if p := new(program); h.options.Cache.GetJSON(key, p) && p.restore(h.library) {
		return p, nil
	}
	// Other workers may be waiting for the same build, so it outlasts this one.
	built := h.rebuilds.DoChan(v.Tenant+" "+key, func() (any, error) {
		files, lock, err := v.Source(h.life)
		if err != nil {
			return nil, fmt.Errorf("reading its source: %w", err)
		}
		if len(lock) > 0 {
			files = maps.Clone(files)
			files[lockName] = lock
		}
		_, p, err := h.build(h.life, v.Tenant, files, engine)
		if err != nil {
			return nil, tool.Errorf(tool.Unavailable, "version %d of %s cannot be built again: %s", v.Number, v.Toolset, tool.AsError(err).Message)
		}
		_ = h.options.Cache.PutJSON(key, p)
		return p, nil
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-built:
		p, _ := result.Val.(*program) // nil with an error
		return p, result.Err
	}
}
