// Package toolrack runs a folder of TypeScript tools in a sandbox, beside tools written in Go,
// and offers them to Go callers and over MCP and REST.
package toolrack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/assistant"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/server"
	"github.com/toolrack/toolrack/internal/source/gotools"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// A Problem is something wrong with a project's files, with its place.
type Problem = diag.Problem

// A Request asks for one call, and can carry an approval and listen for progress.
type Request = core.Request

// A Rack is a set of tools that are ready to be called. It is safe for concurrent use.
type Rack struct {
	options  Options
	catalog  *core.Catalog
	goTools  *gotools.Set
	core     *core.Core       // nil until the features are open
	project  *project.Project // nil without a folder
	workers  *workers.Budget
	monitor  *core.Monitor
	server   *server.Server // nil until the features are open
	models   assistant.Models
	recorder audit.Recorder
	// features waits until they are open. After a failure it still gives those that must be closed.
	features func() (*features, error)
	opening  bool
	data     func() *hostapi.Data

	// These do not change once the plugins are registered.
	middleware []tool.Middleware
	provided   map[reflect.Type]any
	services   hostapi.Services

	started []Plugin
	close   func() error
}

// Open loads a rack and starts its plugins. It fails when the project's settings, a Go tool or a plugin is wrong.
// A tool file that does not load leaves the other tools in service, and is reported by [Rack.Problems].
func Open(ctx context.Context, options Options) (*Rack, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	r := &Rack{
		options: options, catalog: new(core.Catalog), monitor: newMonitor(options), middleware: slices.Clone(options.Middleware),
		provided: map[reflect.Type]any{}, services: hostapi.Services{},
	}
	r.goTools = gotools.New(gotools.Options{Catalog: r.catalog, Wrap: r.wrap, Log: options.Log})
	r.data = sync.OnceValue(r.newData)
	r.workers = workers.NewBudget(workers.Limits{Max: options.Uploads.MaxWorkers, Idle: options.Uploads.Idle, Quota: r.workerQuota})
	r.close = sync.OnceValue(r.shutDown)
	r.features = sync.OnceValues(func() (*features, error) {
		f := &features{}
		return f, r.openFeatures(ctx, f)
	})
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Rack) open(ctx context.Context) (err error) {
	options := r.options
	if err := options.check(); err != nil {
		return err
	}
	if err := r.Add(options.Tools...); err != nil {
		return err
	}
	for _, plugin := range options.Plugins {
		if err := r.register(plugin); err != nil {
			return err
		}
	}
	// The database opens while the project loads and its workers start.
	r.opening = true
	go r.features() //nolint:errcheck // It is read below.
	if options.Dir == "" {
		r.goTools.Configure(&config.Config{Project: config.Toolset{Limits: config.DefaultLimits}})
	} else {
		r.project, err = project.Open(ctx, project.Options{
			Dir: options.Dir, Data: options.dataFiles(), Services: r.services, Log: options.Log, Progress: options.Progress, Fresh: options.Fresh, Warm: options.Warm,
			Keeper: laterKeeper{r},
			// A plugin may call any tool as it starts, which is before the watching does.
			Workers: r.workers, Watched: options.Watch && len(options.Plugins) == 0,
		})
		if err != nil {
			return err
		}
		r.models = assistant.Models{Dir: options.Dir, Project: r.project}
		r.publish()
	}
	if _, err := r.features(); err != nil {
		return err
	}
	r.core, r.server = r.opened().Core, r.newServer()
	r.publishKnowledge()
	if err := r.startPlugins(ctx); err != nil || r.project == nil || !options.Watch {
		return err
	}
	r.logProblems()
	r.project.Watch(func() {
		r.publish()
		r.publishKnowledge()
		r.logProblems()
	})
	return nil
}

func (r *Rack) publish() {
	r.recorder.LearnSecrets(r.options.Dir, r.project.Config())
	// While the settings cannot be read, uploads stay under the rules that they had.
	if settings := r.project.Config(); settings != nil {
		r.catalog.SetRules(settings.Tools)
	}
	r.goTools.Configure(r.project.Config())
	var tools []tool.Tool
	for _, t := range r.project.Tools() {
		tools = append(tools, r.wrapSandboxed(t))
	}
	source := core.NewSource(core.KindProject, tool.Audience{Tenant: tool.DefaultTenant}, tools)
	source.Extras = r.project.Extras()
	r.catalog.Replace(source)
	r.catalog.Expect(r.project.Starting())
}

func (r *Rack) logProblems() {
	for _, problem := range r.Problems() {
		r.options.Log.Warn(problem.Error())
	}
}

// Tools returns the tools that the context's caller may call, sorted by the names they are listed under.
// They are descriptions, with no Run: a call goes through [Rack.Call].
func (r *Rack) Tools(ctx context.Context) []tool.Tool {
	entries := r.catalog.List(ctx)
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
		return slices.Clone(r.catalog.Problems(context.Background()))
	}
	return slices.Concat(r.project.Problems(), r.straySettings(), r.knowledgeProblems(), r.catalog.Problems(context.Background()))
}

// Call runs a tool on behalf of the context's caller. An error is always a [*tool.Error].
func (r *Rack) Call(ctx context.Context, name string, input json.RawMessage) (tool.Result, error) {
	return r.Do(ctx, Request{Tool: name, Input: input})
}

// Do is [Rack.Call] with every choice that a call has.
func (r *Rack) Do(ctx context.Context, request Request) (tool.Result, error) {
	return r.core.Call(ctx, request)
}

// Close ends the streams of listening clients, stops the plugins, stops watching, ends the workers and closes the database.
// It does not wait for running calls, and may be called more than once.
func (r *Rack) Close() error { return r.close() }

func (r *Rack) shutDown() error {
	defer r.monitor.Tracer.Close()
	if r.server != nil {
		r.server.Close()
	}
	// Durable calls are handed over while their workers still run, so that none fails for the loss of one.
	if r.opening && r.opened().Durable != nil {
		r.opened().Durable.Close()
	}
	var err error
	if r.opening && r.opened().modes != nil {
		err = r.opened().modes.Close()
	}
	err = errors.Join(err, r.stopPlugins())
	r.goTools.Close()
	if r.project != nil {
		err = errors.Join(err, r.project.Close())
		r.catalog.Expect(false)
	}
	r.workers.Close()
	// A rack that failed before it came to its database must not open one now.
	if r.opening {
		err = errors.Join(err, r.opened().close())
	}
	return err
}

// opened gives the features to those for whom [Open] has already reported a failure.
func (r *Rack) opened() *features {
	f, _ := r.features()
	return f
}

// workerQuota is zero, which is no bound, for a rack with no database.
func (r *Rack) workerQuota(tenant string) int {
	if quotas := r.opened().quotas; quotas != nil {
		return quotas.Workers(tenant)
	}
	return 0
}
