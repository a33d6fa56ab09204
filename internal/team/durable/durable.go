// Package durable keeps calls that outlive their request: those that are answered later, and those that may be repeated.
//
// A call's row is the truth about it. River only picks the replica that tries to claim the row, so a job
// that is lost or doubled does no harm. Whoever runs a call renews a lease on it, and any replica notices one that lapses.
package durable

import (
	"cmp"
	"context"
	_ "embed"
	"log/slog"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
)

//go:embed durable.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	// beat is how often a lease is renewed, which also stores progress and notices a cancellation.
	beat  = 500 * time.Millisecond
	lease = 5 * time.Second
	// mostRuns keeps a call that brings its server down from doing so for ever.
	mostRuns = 3

	// These bound one tenant.
	defaultBacklog = 1000
	backlogBytes   = 256 << 20
	resultBytes    = 1 << 30
	runsPerReplica = 16

	defaultRetention = 24 * time.Hour
)

// Options configure [Calls].
type Options struct {
	DB   *store.DB
	Core *core.Core
	Log  *slog.Logger
	// Backlog is how many unfinished calls a tenant may have: 1,000 by default.
	Backlog int
	// Retention is how long an outcome and its key are kept: a day by default.
	Retention time.Duration
}

// Calls are the durable calls of one database. They are safe for concurrent use.
type Calls struct {
	Options
	queue queue

	// taking ends when this process is to start no more calls, and living when it must give up those that it runs.
	taking, living      context.Context
	stopTaking, giveUp  context.CancelFunc
	start               sync.Once
	background, running sync.WaitGroup

	mu sync.Mutex
	// cancels holds a way to stop each call that runs here.
	cancels map[string]context.CancelCauseFunc
}

// New neither touches the database nor starts anything.
func New(options Options) *Calls {
	options.Backlog, options.Retention = cmp.Or(options.Backlog, defaultBacklog), cmp.Or(options.Retention, defaultRetention)
	c := &Calls{Options: options, cancels: map[string]context.CancelCauseFunc{}}
	c.queue.calls = c
	c.living, c.giveUp = context.WithCancel(context.Background())
	c.taking, c.stopTaking = context.WithCancel(c.living)
	return c
}

// Start has this process run its share of the queue, and see to the calls that others have left. A new call does so too.
func (c *Calls) Start() {
	c.start.Do(func() { c.background.Go(c.sweep) })
}

// join counts a call that is to run here, unless none may any more.
func (c *Calls) join() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taking.Err() != nil {
		return false
	}
	c.running.Add(1)
	return true
}

// Drain starts no more calls, and waits for those that run here until ctx ends. It then treats them as a crash would.
func (c *Calls) Drain(ctx context.Context) {
	c.mu.Lock()
	c.stopTaking()
	c.mu.Unlock()
	c.queue.stopFetching()
	defer context.AfterFunc(ctx, c.giveUp)()
	c.running.Wait()
}

// Close is [Calls.Drain] without the wait. It leaves the database open, and may be called more than once.
func (c *Calls) Close() {
	c.giveUp()
	c.Drain(c.living)
	c.start.Do(func() {})
	c.background.Wait()
	c.queue.close()
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
