// Package project loads the toolsets of a folder, and loads them again as its files change.
package project

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/personal"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// Options say which project to open, and how.
type Options struct {
	Dir string
	// Data are the files of the rack's database, which no tool may read or write.
	Data guard.DataFiles
	// Services stand in the context of every tool.
	Services hostapi.Services
	// Log takes what tools print, and notes about reloading.
	Log *slog.Logger
	// Progress is a terminal for the line that shows downloads, or nil.
	Progress io.Writer
	// Fresh runs every file again, though a manifest of it is cached.
	Fresh bool
	// Warm starts the workers now, in the background, and not at their first call.
	Warm bool
	// Watched promises a call of [Project.Watch], so that Open need not wait for a slow toolset.
	Watched bool
	// Keeper has people's own credentials. It may be nil.
	Keeper personal.Keeper
	// Workers bounds the workers of callers with namespaces or credentials of their own. Closing it ends them.
	Workers *workers.Budget
}

// A Project is a folder of tools.
type Project struct {
	options    Options
	compiler   *bundle.Compiler
	protection *protection
	// life ends when the project is closed.
	life context.Context
	end  context.CancelFunc

	current  atomic.Pointer[state]
	watching sync.WaitGroup
	// draining are replaced toolsets and servers that may still have calls in flight. Only the watcher uses it, until it has ended.
	draining []running
	// late are the toolsets that the latest load did not wait for. The watcher hears when one
	// has arrived, and when it is outdated already.
	late              map[string]*loading
	arrived, outdated chan struct{}
}

// A running is a toolset or a server.
type running interface {
	Idle() bool
	Close()
}

// A state is the project as it was at one load.
type state struct {
	config   *config.Config
	layout   layout
	toolsets map[string]*toolset.Toolset
	specs    map[string]toolset.Spec
	servers  map[string]*servers.Server
	tools    []tool.Tool
	problems []diag.Problem
	// starting is set while a toolset or a server is at its first load.
	starting bool
}

func newCompiler(dir string, progress io.Writer) (*bundle.Compiler, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the project: %w", err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("cannot open the project: %s is not a folder", dir)
	}
	store, err := cache.Open()
	if err != nil {
		return nil, err
	}
	return &bundle.Compiler{Dir: resolved, Cache: store, Progress: progress}, nil
}

// Packages opens the packages of the project in dir.
func Packages(dir string, progress io.Writer) (*npm.Resolver, error) {
	compiler, err := newCompiler(dir, progress)
	if err != nil {
		return nil, err
	}
	return compiler.Packages()
}

// Open loads a project; ctx bounds only that. Wrong settings are an error, and broken tool files are [Project.Problems].
func Open(ctx context.Context, options Options) (*Project, error) {
	compiler, err := newCompiler(options.Dir, options.Progress)
	if err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	p := &Project{options: options, compiler: compiler, protection: &protection{dir: compiler.Dir, cache: compiler.Cache.Dir(), data: options.Data}}
	p.arrived, p.outdated = make(chan struct{}, 1), make(chan struct{}, 1)
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, p.end)()
	loaded, err := p.load(&state{starting: true}, onChange)
	if err != nil {
		p.end()
		return nil, err
	}
	p.current.Store(loaded)
	return p, nil
}

// Tools returns the tools of the latest load.
func (p *Project) Tools() []tool.Tool { return p.current.Load().tools }

// Problems says what was wrong at the latest load.
func (p *Project) Problems() []diag.Problem { return p.current.Load().problems }

// Ready is false while errors leave the project with no tool at all, or a toolset waits for its first build.
func (p *Project) Ready() bool {
	s := p.current.Load()
	for _, t := range s.toolsets {
		if t.Unbuilt() {
			return false
		}
	}
	return !s.starting && (len(s.tools) > 0 || !s.hasErrors())
}

func (s *state) hasErrors() bool {
	return slices.ContainsFunc(s.problems, func(p diag.Problem) bool { return !p.Warning })
}

// Config returns the settings of the latest load. It is nil while the project does not load.
func (p *Project) Config() *config.Config {
	if s := p.current.Load(); s.toolsets != nil {
		return s.config
	}
	return nil
}

// Close stops watching and ends the workers.
func (p *Project) Close() error {
	p.end()
	p.watching.Wait()
	s := p.current.Load()
	for _, t := range s.toolsets {
		t.Close()
	}
	for _, server := range s.servers {
		server.Close()
	}
	for _, old := range p.draining {
		old.Close()
	}
	return nil
}

func (p *Project) load(previous *state, why occasion) (*state, error) {
	dir := p.compiler.Dir
	settings, err := config.Load(dir)
	if err != nil {
		return nil, err
	}
	env, err := config.LoadEnv(dir)
	if err != nil {
		return nil, err
	}
	s := &state{config: settings, layout: findLayout(dir, settings), toolsets: map[string]*toolset.Toolset{}, specs: map[string]toolset.Spec{}}
	scan := p.protection.begin(s.layout, len(settings.Servers))
	shared := toolset.Spec{
		Compiler: p.compiler, Tools: settings.Tools, Env: env, Protected: p.protection, Log: p.options.Log,
		Fresh: p.options.Fresh, Warm: p.options.Warm, Retry: why == onRetry, Workers: p.options.Workers, Keeper: p.options.Keeper,
	}

	var loadings []*loading
	for _, c := range append([]config.Toolset{settings.Project}, settings.Toolsets...) {
		if len(s.layout.files[c.Name]) == 0 {
			continue
		}
		spec := shared
		if spec.Files, spec.Config = s.layout.files[c.Name], c; !c.Added() {
			spec.Services = p.options.Services
		}
		s.specs[c.Name] = spec
		loadings = append(loadings, p.begin(spec, previous, why, scan))
	}
	p.abandonLate()
	shared.Bundled = scan.add
	mounted := p.loadServers(settings, previous, shared)
	p.await(loadings, previous)
	var loaded []*toolset.Toolset
	for _, l := range loadings {
		t := l.previous
		if p.late[l.spec.Config.Name] == nil {
			t, err = l.toolset, cmp.Or(err, l.err)
		} else if t == nil {
			s.starting = previous.starting
		}
		if t != nil {
			s.toolsets[l.spec.Config.Name], loaded = t, append(loaded, t)
		}
	}
	s.problems = slices.Clip(s.layout.problems)
	for _, name := range settings.Ungranted() {
		s.problems = append(s.problems, diag.Problem{Warning: true, File: config.FileName, Message: fmt.Sprintf(
			"${%s} in a context is empty, since it has no grant. List it under [secrets] if it is a credential, or else run: toolrack allow env %[1]s", name)})
	}
	for _, t := range loaded {
		s.tools, s.problems = append(s.tools, ownTools(dir, t, loaded)...), appendNew(s.problems, t.Problems)
	}
	s.addServers(mounted, previous)
	p.addExported(s, previous, loadings)
	if err != nil {
		p.yield(s, previous)
		return nil, err
	}
	p.protection.serving.Store(scan)
	return s, nil
}

// appendNew leaves out what another toolset has reported already, such as that V8 cannot be had.
func appendNew(known, more []diag.Problem) []diag.Problem {
	return append(known, slices.DeleteFunc(slices.Clone(more), func(p diag.Problem) bool { return slices.Contains(known, p) })...)
}

// yield lets the toolsets and servers of old finish their calls and end, apart from those that live on in next.
func (p *Project) yield(old, next *state) {
	p.draining = slices.DeleteFunc(p.draining, running.Idle)
	for name, server := range old.servers {
		if server.Yield(next.servers[name]) {
			p.draining = append(p.draining, server)
		}
	}
	for name, t := range old.toolsets {
		if t.Yield(next.toolsets[name]) {
			p.draining = append(p.draining, t)
		}
	}
}

// StraySettings warns of each [tools.X] that covers neither a tool of the project nor one
// elsewhere: its approval or limit would silently not apply.
func (p *Project) StraySettings(elsewhere func(key string) bool) []diag.Problem {
	s := p.current.Load()
	if s.toolsets == nil || s.starting {
		return nil
	}
	var problems []diag.Problem
	for _, name := range slices.Sorted(maps.Keys(s.config.Tools)) {
		if !slices.ContainsFunc(s.tools, func(t tool.Tool) bool { return config.Covers(name, t.Name) }) && !elsewhere(name) {
			problems = append(problems, diag.Problem{
				Warning: true, File: config.FileName, Line: s.config.Tools[name].Line,
				Message: fmt.Sprintf("there is no tool named %q, so these settings apply to nothing", name),
			})
		}
	}
	return problems
}
