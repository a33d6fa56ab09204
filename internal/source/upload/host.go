// Package upload checks and runs source that a tenant has sent, and that is trusted with nothing of the server.
package upload

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/personal"
)

// Options are the operator's settings for uploads.
type Options struct {
	// Cache is required.
	Cache *cache.Cache
	// Log takes what tools print.
	Log *slog.Logger
	// Limits cap those of every upload. One that is unset is the default limit, on V8.
	Limits config.Limits
	// PrivateHosts are the private names, addresses and ranges that an upload's grants may name.
	PrivateHosts []string
	// Keeper has people's own credentials.
	Keeper personal.Keeper
	// Workers is required, and bounds the uploads' workers. Closing it ends them.
	Workers *workers.Budget
}

// A Host checks uploads and runs their workers. It is safe for concurrent use.
type Host struct {
	options Options
	// library gives workers the units of the sandbox's library.
	library *bundle.Compiler
	life    context.Context
	end     context.CancelFunc

	// building has a token for each build under way.
	building chan struct{}
	rebuilds singleflight.Group
	swept    sync.Once
	// busy counts the builds, which Close waits for.
	busy sync.WaitGroup

	mu sync.Mutex
	// buildingFor holds each tenant to half of building, so that its slow uploads cannot hold up the others.
	buildingFor map[string]chan struct{}
}

// NewHost returns a host that has no worker yet.
func NewHost(options Options) *Host {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Limits.Memory = options.Limits.MemoryOn(config.V8)
	options.Limits = options.Limits.Over(config.DefaultLimits)
	h := &Host{
		options: options, library: &bundle.Compiler{Dir: options.Cache.Dir(), Cache: options.Cache},
		building: make(chan struct{}, max(4, runtime.GOMAXPROCS(0))), buildingFor: map[string]chan struct{}{},
	}
	h.life, h.end = context.WithCancel(context.Background())
	return h
}

// Close ends every build now, and waits until they have gone.
func (h *Host) Close() {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.busy.Wait()
}
