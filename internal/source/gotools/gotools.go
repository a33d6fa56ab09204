// Package gotools is the source of the tools that run in this process: a program's own, and the built-in ones.
package gotools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

var errClosed = errors.New("the rack is closed")

// Options are the parts that a [Set] is made of.
type Options struct {
	Catalog *core.Catalog
	// Wrap is applied to each tool before it is served.
	Wrap func(tool.Tool) tool.Tool
	Log  *slog.Logger
}

// A Set holds the Go tools of a rack, and serves them once it is configured. It is safe for concurrent use.
type Set struct {
	options Options
	closed  atomic.Bool

	// mu guards the tools, which are kept by their listed names, and their settings.
	mu       sync.Mutex
	tools    map[tool.Audience]map[string]tool.Tool
	settings *settings // nil until they are known
}

// settings are the parts of toolrack.toml that apply to Go tools.
type settings struct {
	limits config.Limits
	tools  config.Tools
}

// New returns an empty Set.
func New(options Options) *Set {
	return &Set{options: options, tools: map[tool.Audience]map[string]tool.Tool{}}
}

// Close refuses further tools and calls. It does not wait for those that are running.
func (s *Set) Close() { s.closed.Store(true) }

// Add serves tools to an audience. It adds none of them if one is faulty or its name is taken.
func (s *Set) Add(audience tool.Audience, tools ...tool.Tool) error {
	if audience.Agent != "" && audience.Tenant == "" {
		return fmt.Errorf("the audience names the agent %q but no tenant. Set Tenant too", audience.Agent)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Load() {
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
		case twice || s.taken(audience, name):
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
	maps.Copy(added, s.tools[audience])
	s.tools[audience] = added
	s.publish(audience)
	return nil
}

// taken says whether all of an audience already see a Go tool of that listed name.
func (s *Set) taken(audience tool.Audience, name string) bool {
	return slices.ContainsFunc([]tool.Audience{{}, {Tenant: audience.Tenant}, audience}, func(a tool.Audience) bool {
		_, has := s.tools[a][name]
		return has
	})
}

// Remove takes away tools that were added for audience. It passes over a name that is not among them.
func (s *Set) Remove(audience tool.Audience, names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tools := s.tools[audience]
	before := len(tools)
	for _, name := range names {
		delete(tools, tool.ListedName(name))
	}
	if len(tools) == 0 {
		delete(s.tools, audience)
	}
	if len(tools) < before {
		s.publish(audience)
	}
}

// Configure applies a project's settings to the Go tools. With nil, for settings that cannot be read,
// they are withdrawn as the project's own are: an approval must not be lost to a typing mistake.
func (s *Set) Configure(c *config.Config) {
	var next *settings
	if c != nil {
		next = &settings{c.Project.Limits, c.Tools}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if reflect.DeepEqual(next, s.settings) {
		return
	}
	s.settings = next
	for audience := range s.tools {
		s.publish(audience)
	}
}

// publish is called with the lock held.
func (s *Set) publish(audience tool.Audience) {
	var tools []tool.Tool
	if s.settings != nil {
		for name, t := range s.tools[audience] {
			tools = append(tools, s.configured(s.settings, name, t))
		}
	}
	s.options.Catalog.Replace(core.NewSource(core.KindGo, audience, tools))
}

// configured returns a tool as it is served. Its [tools.X] overrides what it says of itself, which overrides [limits].
func (s *Set) configured(settings *settings, name string, t tool.Tool) tool.Tool {
	own := settings.tools.For(t.Name)
	limits := own.Limits.Over(config.Limits{Timeout: t.Timeout, Result: int64(t.ResultLimit)}).Over(settings.limits)
	t.Timeout, t.ResultLimit = limits.Timeout, int(limits.Result)
	t.Idempotent = t.Idempotent || own.Idempotent
	t.Annotations.ReadOnly = t.Annotations.ReadOnly || own.ReadOnly
	// The catalog adds the approval, and the rates of patterns, which leave the tool its own.
	t.Rate = cmp.Or(tool.Rate(settings.tools[t.Name].Rate), tool.Rate(settings.tools[name].Rate), t.Rate)
	t.Run = (&runner{set: s, run: t.Run, timeout: t.Timeout}).call
	return s.options.Wrap(t)
}

// ServeBuiltIns serves tools under the present settings to each caller for whom offered holds, and has them made when that is first so.
func (s *Set) ServeBuiltIns(tools func() []tool.Tool, offered func(context.Context) (bool, error)) {
	settings := s.currentSettings()
	entries := sync.OnceValue(func() (entries []*core.Entry) {
		if settings != nil {
			for _, t := range tools() {
				entries = append(entries, core.NewEntry(core.KindBuiltIn, s.configured(settings, t.Name, t)))
			}
		}
		return entries
	})
	s.options.Catalog.Replace(core.Source{Kind: core.KindBuiltIn, OnDemand: func(ctx context.Context) ([]*core.Entry, error) {
		if offered, err := offered(ctx); !offered || err != nil {
			return nil, err
		}
		return entries(), nil
	}})
}

func (s *Set) currentSettings() *settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// Limits returns the project's, unless its settings cannot be read.
func (s *Set) Limits() (limits config.Limits, known bool) {
	if settings := s.currentSettings(); settings != nil {
		return settings.limits, true
	}
	return limits, false
}

// Names returns the names of every audience's tools.
func (s *Set) Names() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tools := range s.tools {
		for _, t := range tools {
			names = append(names, t.Name)
		}
	}
	return names
}
