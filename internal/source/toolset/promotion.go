package toolset

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

// A toolset is busy once a worker has used busyTime of the processor. That is looked at only after a slow call.
const busyTime, slowCall = time.Second, 20 * time.Millisecond

// A history is how a toolset has fared on the embedded engine. The cache keeps it through restarts and edits.
type history struct {
	Reason string
	// Limit says that it passed one, which is worth a download. Being busy is not.
	Limit bool
}

// A promotion moves an instance that has outgrown the embedded engine to V8. It changes only what new workers start on.
// The instance keeps its id and version, so that live workers go on and approvals hold.
type promotion struct {
	spec  Spec
	key   string
	build func(context.Context) (*bundle.Bundle, error)
	// life bounds the download.
	life     context.Context
	end      context.CancelFunc
	download sync.WaitGroup

	history atomic.Pointer[history]
	bundle  atomic.Pointer[bundle.Bundle]
	// fetching is set while a download runs, and stays set if it fails.
	fetching atomic.Bool

	mu sync.Mutex
	// failed is set once an attempt has, so that later workers do not wait for another.
	failed bool
}

// allowPromotion does so if the engine is left to toolrack. name is what the history is kept under.
func (in *instance) allowPromotion(ctx context.Context, name string, build func(context.Context) (*bundle.Bundle, error)) {
	if in.bundle.Engine == config.V8 || !in.spec.choosesEngine() || build == nil {
		return
	}
	p := &promotion{spec: in.spec, key: "history " + name, build: build}
	p.life, p.end = context.WithCancel(ctx)
	if past := new(history); in.spec.Compiler.Cache.GetJSON(p.key, past) {
		p.history.Store(past)
	}
	in.promotion = p
}

// rebuildForV8 compiles the instance's files again. They must be as they were, since its tools are listed already.
func (in *instance) rebuildForV8(ctx context.Context) (*bundle.Bundle, error) {
	b, err := in.spec.Compiler.Build(ctx, in.bundle.Files, config.V8)
	if err != nil {
		return nil, err
	}
	if len(b.Problems) > 0 {
		return nil, b.Problems[0]
	}
	if again, err := in.spec.Compiler.Build(ctx, in.bundle.Files, config.Embedded); err != nil || again.ID != in.bundle.ID {
		return nil, errors.New("its files have changed since they were loaded")
	}
	return b, nil
}

func (p *promotion) note(h history) {
	p.history.Store(&h)
	_ = p.spec.Compiler.Cache.PutJSON(p.key, h)
}

func (p *promotion) passedLimit(limit string) {
	// The word comes from a worker, which is not trusted.
	if limit != wire.LimitMemory {
		limit = wire.LimitCPU
	}
	p.note(history{Reason: "it passed the " + limit + " limit on the embedded engine", Limit: true})
	p.fetch()
}

func (p *promotion) afterSlowCall(worker *sandbox.Worker) {
	if p.history.Load() == nil && worker != nil && worker.TimeUsed() > busyTime {
		p.note(history{Reason: "it was busy on the embedded engine"})
	}
}

// fetch gets Deno in the background, so that no call waits for it.
func (p *promotion) fetch() {
	if p.spec.Compiler.HasDeno() || p.fetching.Swap(true) {
		return
	}
	p.download.Go(func() {
		_, err := p.spec.Compiler.Deno(p.life)
		p.fetching.Store(err != nil)
		p.warn(err)
	})
}

func (p *promotion) warn(err error) {
	if err != nil && p.life.Err() == nil {
		p.spec.Log.Warn(p.spec.subject()+" stays on the embedded engine, since it cannot move to V8", "error", err)
	}
}

// attempt makes the bundle for V8, if the history calls for it and Deno is there. Only a fresh load waits for Deno.
func (p *promotion) attempt(ctx context.Context) {
	past := p.history.Load()
	if past == nil {
		return
	}
	if !p.spec.Compiler.HasDeno() && (!past.Limit || !p.spec.Fresh) {
		if past.Limit {
			p.fetch()
		}
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failed || p.bundle.Load() != nil {
		return
	}
	var b *bundle.Bundle
	err := p.spec.tryV8(ctx)
	if err == nil {
		b, err = p.build(ctx)
	}
	if err == nil {
		p.bundle.Store(b)
	} else if p.failed = ctx.Err() == nil; p.failed {
		p.warn(err)
	}
}

func (p *promotion) close() {
	p.end()
	p.download.Wait()
}

// nextBundle is the one that a new worker gets.
func (in *instance) nextBundle(ctx context.Context) *bundle.Bundle {
	if in.promotion != nil {
		in.promotion.attempt(ctx)
	}
	return in.latestBundle()
}

func (in *instance) latestBundle() *bundle.Bundle {
	if p := in.promotion; p != nil && p.bundle.Load() != nil {
		return p.bundle.Load()
	}
	return in.bundle
}

// bundleOf is the one that a worker runs. worker may be nil.
func (in *instance) bundleOf(worker *sandbox.Worker) *bundle.Bundle {
	if worker != nil && worker.OnV8() {
		return in.latestBundle()
	}
	return in.bundle
}

// Engine says what the toolset's next worker starts on.
func (t *Toolset) Engine(ctx context.Context) Choice {
	choice := t.choice
	if in := t.instance; in != nil && in.nextBundle(ctx) != in.bundle {
		choice.Engine, choice.Reason = config.V8, in.promotion.history.Load().Reason
	}
	return choice
}
