// Package upload checks and runs source that a tenant has sent, and that is trusted with nothing of the server.
package upload

import (
	"cmp"
	"container/list"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/toolrack/toolrack/internal/bundle"
	"github.com/toolrack/toolrack/internal/cache"
	"github.com/toolrack/toolrack/internal/config"
)

// What holds where [Options] are silent.
const (
	DefaultMaxWorkers = 64
	DefaultIdle       = 5 * time.Minute
)

// Options are the operator's settings for uploads.
type Options struct {
	// Cache is required.
	Cache *cache.Cache
	// Log takes what tools print.
	Log *slog.Logger
	// Limits cap those of every upload. One that is unset is the default limit.
	Limits config.Limits
	// PrivateHosts are the private names, addresses and ranges that an upload's grants may name.
	PrivateHosts []string
	// MaxWorkers bounds the workers of all uploads together, and each stops when it has had no call for Idle.
	MaxWorkers int
	Idle       time.Duration
	// TenantWorkers, if set, bounds the workers of one tenant. Zero is no bound of its own.
	TenantWorkers func(tenant string) int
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
	// busy counts the builds and the seats, which Close waits for.
	busy sync.WaitGroup

	mu       sync.Mutex
	seats    int
	byTenant map[string]int
	// buildingFor holds each tenant to half of building, so that its slow uploads cannot hold up the others.
	buildingFor map[string]chan struct{}
	// idle holds the seats that have no call, the least recently used first.
	idle list.List
}

// NewHost returns a host that has no worker yet.
func NewHost(options Options) *Host {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Limits = options.Limits.Over(config.DefaultLimits)
	options.MaxWorkers, options.Idle = cmp.Or(options.MaxWorkers, DefaultMaxWorkers), cmp.Or(options.Idle, DefaultIdle)
	h := &Host{
		options: options, library: &bundle.Compiler{Dir: options.Cache.Dir(), Cache: options.Cache},
		building: make(chan struct{}, max(4, runtime.GOMAXPROCS(0))), buildingFor: map[string]chan struct{}{}, byTenant: map[string]int{},
	}
	h.life, h.end = context.WithCancel(context.Background())
	return h
}

// Close ends every worker and build now, and waits until they have gone.
func (h *Host) Close() {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.busy.Wait()
}

// Workers is how many workers count against [Options.MaxWorkers] now.
func (h *Host) Workers() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seats
}
