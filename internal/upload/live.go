package upload

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/toolrack/toolrack/internal/cache"
	"github.com/toolrack/toolrack/internal/toolset"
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

	// seats are by the callers' namespaces. The host's lock guards them and draining.
	seats    map[string]*seat
	draining bool
}

// Open makes a version callable. It does no I/O.
func (h *Host) Open(v Version) *Live {
	l := &Live{host: h, version: v}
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
		if t.ChecksInput || t.Origin.Style != "octopus" {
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
func (l *Live) Drain() {
	l.host.mu.Lock()
	l.draining = true
	l.host.mu.Unlock()
	l.Refresh()
}

// Refresh gives later calls new workers, which have the secrets as they are now.
func (l *Live) Refresh() {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	for _, s := range l.seats {
		s.retire()
	}
}

// start makes the toolset for one seat.
func (l *Live) start(ctx context.Context) (*toolset.Toolset, error) {
	h, v := l.host, l.version
	p, err := l.program(ctx)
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
	return p.Open(ctx, spec), nil
}

// program finds the version in the cache, or else builds it again from its source.
func (l *Live) program(ctx context.Context) (*program, error) {
	h, v := l.host, l.version
	key := programKey(v.Summary.Digest)
	if p := new(program); h.options.Cache.GetJSON(key, p) && h.library.Restore(p.Bundle) {
		return p, nil
	}
	// Other seats may be waiting for the same build, so it outlasts this one.
	built := h.rebuilds.DoChan(v.Tenant+" "+key, func() (any, error) {
		files, lock, err := v.Source(h.life)
		if err != nil {
			return nil, fmt.Errorf("reading its source: %w", err)
		}
		if len(lock) > 0 {
			files = maps.Clone(files)
			files[lockName] = lock
		}
		_, p, err := h.build(h.life, v.Tenant, files)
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

// Audience is equal for callers that may share a worker, and so a module's state.
func Audience(caller tool.Caller) string {
	if len(caller.Namespaces) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(caller.Namespaces))))
}
