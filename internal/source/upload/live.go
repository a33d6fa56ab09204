package upload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox/jslib/traits"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/toolset"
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
}

// A Live is a version that can be called. While it is idle it holds only its summary.
type Live struct {
	host    *Host
	version Version
	tools   []tool.Tool
	workers *workers.Set[*loaded]
}

// Open makes a version callable. It does no I/O.
func (h *Host) Open(v Version) *Live {
	l := &Live{host: h, version: v}
	l.workers = workers.NewSet(h.options.Workers, v.Tenant, 1, l.start)
	for _, summary := range v.Summary.Tools {
		t := summary.listed(v.Toolset)
		t.Version = cache.Digest(v.Tenant, v.Toolset, strconv.Itoa(v.Number), v.Summary.Digest)
		t.ResultLimit = min(t.ResultLimit, int(h.options.Limits.Result))
		t.Origin.Version = v.Number
		name := t.Name
		t.Run = func(ctx context.Context, call tool.Call) (result tool.Result, err error) {
			err = l.use(ctx, name, func(running *tool.Tool) (err error) {
				result, err = running.Run(ctx, call)
				return err
			})
			return result, err
		}
		// Even a tool that checks no input may decide for itself whether to ask for approval.
		if t.ChecksInput || !traits.Of(t.Origin.Style).StoredFunction {
			t.CheckInput = func(ctx context.Context, call tool.Call) error {
				return l.use(ctx, name, func(running *tool.Tool) error {
					if running.CheckInput == nil {
						return nil
					}
					return running.CheckInput(ctx, call)
				})
			}
		}
		l.tools = append(l.tools, t)
	}
	return l
}

// Tools returns the version's tools.
func (l *Live) Tools() []tool.Tool { return l.tools }

// Drain ends each worker when its calls have finished. A call that comes later is still served, by a worker that ends with it.
func (l *Live) Drain() { l.workers.Drain() }

// Refresh gives later calls new workers, which have the secrets as they are now.
func (l *Live) Refresh() { l.workers.Refresh() }

// A loaded is a version with one worker, and its tools by name.
type loaded struct {
	*toolset.Toolset
	byName map[string]*tool.Tool
}

// use runs do with the tool as the caller's worker has it.
func (l *Live) use(ctx context.Context, name string, do func(*tool.Tool) error) error {
	return l.workers.Use(ctx, workers.KeyOf(tool.CallerFrom(ctx)), name, func(set *loaded) error {
		t, ok := set.byName[name]
		if !ok {
			return tool.Errorf(tool.Unavailable, "%s has not started: its source no longer gives a tool of that name. Upload it again", name)
		}
		return do(t)
	})
}

// start fails with an error that a caller may see.
func (l *Live) start(ctx context.Context) (*loaded, error) {
	set, err := l.load(ctx)
	if err != nil {
		if ctx.Err() == nil {
			l.host.options.Log.Error("a toolset could not be loaded", "tenant", l.version.Tenant, "toolset", l.version.Toolset, "error", err)
		}
		if failure, ok := errors.AsType[*tool.Error](err); ok {
			return nil, failure
		}
		return nil, tool.Errorf(tool.Unavailable, "the server could not load its toolset. Its log says why")
	}
	byName := make(map[string]*tool.Tool, len(set.Tools))
	for i, t := range set.Tools {
		byName[t.Name] = &set.Tools[i]
	}
	return &loaded{set, byName}, nil
}

func (l *Live) load(ctx context.Context) (*toolset.Toolset, error) {
	h, v := l.host, l.version
	p, err := l.program(ctx, config.Auto)
	if err != nil {
		return nil, err
	}
	settings, err := h.settings(p.Settings)
	if err != nil {
		return nil, err
	}
	var secrets map[string]Secret
	if len(settings.Project.Secrets)+len(settings.Project.DatabaseVariables()) > 0 && v.Secrets != nil {
		if secrets, err = v.Secrets(ctx); err != nil {
			return nil, fmt.Errorf("reading its secrets: %w", err)
		}
	}
	spec, err := h.spec(settings, secrets, h.options.Log.With("tenant", v.Tenant, "toolset", v.Toolset))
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
	return p.Open(ctx, spec), nil
}

// program finds the version in the cache, or else builds it again from its source.
func (l *Live) program(ctx context.Context, engine config.Engine) (*program, error) {
	h, v := l.host, l.version
	key := programKey(v.Summary.Digest) + string(engine)
	if p := new(program); h.options.Cache.GetJSON(key, p) && h.library.Restore(p.Bundle) {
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
