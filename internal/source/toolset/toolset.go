// Package toolset turns a group of source files, with their grants and limits, into tools that run in a worker.
package toolset

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/personal"
	"github.com/toolrack/toolrack/tool"
)

// A Spec says what a toolset is made of.
type Spec struct {
	Compiler *bundle.Compiler
	// Files are relative to the compiler's folder, with forward slashes.
	Files  []string
	Config config.Toolset
	// Tools are the settings of single tools, by name.
	Tools config.Tools
	Env   *config.Env
	// Services stand in the context of each tool. They are for the operator's own files, and never for an upload.
	Services hostapi.Services
	// Protected says which files no grant may let a tool write.
	Protected guard.Sources
	// Upload is set for a tenant's source, which is told nothing of this computer.
	Upload *guard.Upload
	// Bundled, if set, is given the bundle before any file runs, or nil if there is none.
	Bundled func(*bundle.Bundle)
	Log     *slog.Logger
	// Fresh runs the files again, though a manifest of them is cached.
	Fresh bool
	// Warm starts the worker now, and not at the first call.
	Warm bool
	// Retry loads the files again though they have not changed, if one of them had a transient problem.
	Retry bool
	// Keeper has people's own credentials. It is nil without a database.
	Keeper personal.Keeper
	// Workers bounds the further workers of callers with namespaces or credentials of their own. It may be nil if no such caller comes.
	Workers *workers.Budget
	// MaxMemory, if set, caps the memory limit, whether that is configured or a default.
	MaxMemory int64
	// BuildForV8 compiles an upload again, when it has outgrown the embedded engine.
	BuildForV8 func(context.Context) (*bundle.Bundle, error)
	// Exported is the one of the toolset's servers that is to be mounted, if one is.
	Exported *Server

	// program is set for a server's entry file or package.
	program bool
}

func (s Spec) guard(b *bundle.Bundle) *guard.Guard {
	s.Config.Limits.Memory = s.Memory(b.Engine)
	return guard.New(guard.Options{Dir: s.dir(), Toolset: s.Config, Env: s.Env, Protected: s.Protected, Upload: s.Upload, Packages: b.Inputs.Readable()})
}

// A Toolset is the tools of one [Spec], as its files were when it was loaded.
type Toolset struct {
	Tools []tool.Tool
	// Servers are those that its files export. Their tools are not among Tools.
	Servers  []*Server
	Problems []diag.Problem
	Bundle   *bundle.Bundle

	choice   Choice
	instance *instance // nil when no file compiled
}

// An instance is one bundle under one set of grants. It lasts through reloads that change neither, and so does its module state.
type instance struct {
	id string
	// version is what an approval is for. It leaves out the folder's path, which may differ between replicas.
	version  string
	spec     Spec
	bundle   *bundle.Bundle
	guard    *guard.Guard
	manifest *manifest
	// promotion is nil unless the instance may move to V8.
	promotion *promotion
	// pool serves the callers with no namespace, and stays. further serves the others, and is nil for an upload or a replay,
	// whose callers have been parted before they come here.
	pool     *sandbox.Pool
	further  *workers.Set[*sandbox.Pool]
	throttle sandbox.Throttle
	// linkFailed is set once a unit of the library could not be had.
	linkFailed atomic.Bool
	// tap is set in the copy that replays.
	tap hostapi.Tap
	// testTap is set for a test file that is recorded or replayed. It leaves the session unsealed, since the file reports through it.
	testTap hostapi.Tap
	model   atomic.Pointer[Model]
	// listeners has the latest connection to each of its servers, by target.
	listeners sync.Map
}

// Load compiles a toolset and finds its tools. Its workers end with ctx. previous is what it replaces, or nil;
// pass the result to previous's [Toolset.Yield] once callers have the new tools.
//
// Where a time limit or the network would take away a tool that previous has, the last good build stands in.
func Load(ctx context.Context, spec Spec, previous *Toolset) (*Toolset, error) {
	b, choice, err := spec.build(ctx, previous)
	if spec.Bundled != nil {
		spec.Bundled(cmp.Or(b, cmp.Or(previous, &Toolset{}).Bundle))
		// The toolset keeps its spec, and through this function would keep every toolset before it.
		spec.Bundled = nil
	}
	var t *Toolset
	if err == nil {
		if previous.serves(leftOut(b, spec.Files)) {
			return previous.standIn(ctx, spec, b.Problems)
		}
		t, err = open(ctx, spec, b, choice, previous)
	}
	switch {
	case previous == nil || ctx.Err() != nil:
	case err != nil:
		return previous.standIn(ctx, spec, []diag.Problem{{Transient: true, Message: err.Error()}})
	case t.instance != nil && b.ID != previous.Bundle.ID && previous.serves(t.instance.manifest.interrupted):
		t.Close()
		return previous.standIn(ctx, spec, t.Problems)
	}
	return t, err
}

// open finds the tools of a bundle. It takes over previous's workers if they have the same code and grants.
func open(ctx context.Context, spec Spec, b *bundle.Bundle, choice Choice, previous *Toolset) (*Toolset, error) {
	t := &Toolset{Bundle: b, Problems: b.Problems, choice: choice}
	if len(b.Files) == 0 {
		return t, nil
	}
	g := spec.guard(b)
	settings, err := json.Marshal(spec.Config)
	if err != nil {
		return nil, err
	}
	version := cache.Digest(b.ID, string(settings), g.Fingerprint())
	id := cache.Digest(version, spec.Compiler.Dir, strings.Join(g.Withheld(), " "))
	if previous != nil && previous.instance != nil && previous.instance.id == id {
		if t.instance = previous.instance; spec.Retry && slices.ContainsFunc(t.instance.manifest.Problems, isTransient) {
			t.instance = t.instance.retry(ctx, spec)
		}
	} else if t.instance, err = start(ctx, &instance{id: id, version: version, spec: spec, bundle: b, guard: g}); err != nil {
		return nil, err
	}
	t.Problems = slices.Concat(t.Problems, t.instance.manifest.Problems)
	if spec.Fresh {
		t.Problems = append(t.Problems, lacks(spec.Compiler.Needs(b), g, t.Problems)...)
	}
	needs := personal.OfProject(personal.Credentials(spec.Config), spec.Keeper, spec.Env)
	for _, listed := range t.instance.manifest.Tools {
		if problem := readDescriptor(spec.Compiler.Dir, &listed); problem != nil {
			t.Problems = append(t.Problems, *problem)
			continue
		}
		t.Tools = append(t.Tools, needs.Tool(t.instance.tool(listed, spec.Tools)))
	}
	t.Servers = t.instance.servers()
	return t, nil
}

// prefetchPatience keeps a registry that does not answer from holding up tools that may never need it.
const prefetchPatience = 3 * time.Second

func start(ctx context.Context, in *instance) (*instance, error) {
	if in.bundle.Rebuilt {
		prefetched := make(chan struct{})
		defer func() {
			select {
			case <-prefetched:
			case <-time.After(prefetchPatience):
			}
		}()
		go func() {
			defer close(prefetched)
			in.spec.Compiler.Prefetch(ctx, in.bundle)
		}()
	}
	in.allowPromotion(ctx, in.spec.Compiler.Dir+"\x00"+in.spec.Config.Name, in.rebuildForV8)
	in.pool = sandbox.NewPool(ctx, in.spec.Config.Limits.Workers, in.boot)
	if budget := in.spec.Workers; budget != nil {
		in.further = workers.NewSet(budget, tool.DefaultTenant, in.spec.Config.Limits.Workers, func(ctx context.Context) (*sandbox.Pool, error) {
			return sandbox.NewPool(context.WithValue(ctx, partedKey{}, true), 1, in.boot), nil
		})
	}
	store, key := in.spec.Compiler.Cache, "manifest "+in.id
	if in.manifest = new(manifest); !in.spec.Fresh && store.GetJSON(key, in.manifest) {
		if in.spec.Warm && len(in.manifest.Tools) > 0 && !in.spec.Config.PerUser() {
			in.pool.Warm()
		}
		return in, nil
	}
	var worker *sandbox.Worker
	var err error
	if in.manifest, worker, err = in.discover(ctx); err != nil {
		return nil, err
	}
	if in.spec.Config.PerUser() {
		worker.Close() // Every call goes to a worker of its caller's.
	} else {
		in.pool.Adopt(worker)
	}
	if in.manifest.repeatable {
		_ = store.PutJSON(key, in.manifest)
	}
	return in, nil
}

// Continues says whether two toolsets share their worker. other may be nil.
func (t *Toolset) Continues(other *Toolset) bool { return other != nil && other.instance == t.instance }

// Yield ends t's worker when its calls have finished, unless next, which may be nil, has taken it over.
// It says whether the worker is ending.
func (t *Toolset) Yield(next *Toolset) bool {
	if t.instance == nil || t.Continues(next) {
		return false
	}
	t.instance.drain()
	return true
}

// Idle says whether the workers that [Toolset.Close] ends have no call in flight.
func (t *Toolset) Idle() bool { return t.instance == nil || t.instance.pool.Idle() }

// Close ends the workers now, apart from the busy ones of [Spec.Workers], which end with their calls or their budget.
func (t *Toolset) Close() {
	if t.instance != nil {
		t.instance.close()
	}
}

func (in *instance) drain() {
	in.pool.Drain()
	if in.further != nil {
		in.further.Drain()
	}
}

func (in *instance) close() {
	in.pool.Close()
	in.drain()
	if in.promotion != nil {
		in.promotion.close()
	}
}

// do runs a job in a worker that the caller may share.
func (in *instance) do(ctx context.Context, job sandbox.Job) (outcome sandbox.Outcome) {
	if in.promotion != nil {
		defer func(began time.Time) {
			if time.Since(began) > slowCall {
				in.promotion.afterSlowCall(outcome.Worker)
			}
		}(time.Now())
	}
	if in.further == nil {
		return in.pool.Do(ctx, job)
	}
	key := workers.KeyIn(ctx)
	if key == (workers.Key{}) {
		return in.pool.Do(ctx, job)
	}
	err := in.further.Use(ctx, key, job.Subject, func(pool *sandbox.Pool) error {
		outcome = pool.Do(ctx, job)
		return nil
	})
	if err != nil {
		outcome.Failure = tool.AsError(err)
	}
	return outcome
}
