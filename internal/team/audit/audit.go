// Package audit keeps the log of calls and of administrative acts.
//
// A call is first committed, with those that end at the same moment, as one row of a journal that has no index.
// Rows are folded from there into the indexed tables in the background, and before anything is read. There too,
// calls that are alike and close in time share a row, so the busier a server is, the less each call costs.
package audit

import (
	"context"
	_ "embed"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

//go:embed audit.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	// MaxText is how many bytes of a call's input, result, message and hosts are kept. What is cut ends in "…".
	MaxText = 4 << 10
	// maxName keeps a name that a caller made up within what an index can hold.
	maxName = 256
	// keptBuffer is the largest buffer that is worth keeping between commits.
	keptBuffer = 256 << 10

	commitTimeout = 15 * time.Second
	foldDelay     = 100 * time.Millisecond
	pruneInterval = 10 * time.Minute
)

// A Call is one entry of the log. Its texts must already be redacted.
type Call struct {
	// ID comes from [NewID].
	ID string `json:"id"`
	// Time is when the ID was made. [Log.Record] does not read it.
	Time     time.Time     `json:"time"`
	Tenant   string        `json:"tenant"`
	User     string        `json:"user"`
	Agent    string        `json:"agent,omitempty"`
	Tool     string        `json:"tool"`
	Toolset  string        `json:"toolset,omitempty"`
	Version  int64         `json:"version,omitempty"`
	Duration time.Duration `json:"nanoseconds"`
	// Code is empty when the call succeeded.
	Code    tool.Code `json:"code,omitempty"`
	Message string    `json:"message,omitempty"`
	Hosts   []string  `json:"hosts,omitempty"`
	// ApprovedBy and DeniedBy name the person who decided, for a call that needed approval.
	ApprovedBy string `json:"approvedBy,omitempty"`
	DeniedBy   string `json:"deniedBy,omitempty"`
	// Input, Result and Details are left out of listings.
	Input  string `json:"input,omitempty"`
	Result string `json:"result,omitempty"`
	Details
	// Dropped says that the input, result and details have made room for newer ones, and that a long message was cut.
	Dropped bool `json:"dropped,omitempty"`

	// namespaces comes from [namespacesToRead].
	namespaces string
}

// Options configure a [Log].
type Options struct {
	// Retention is how long calls are kept; zero is for ever. Acts are always kept.
	Retention time.Duration
	// Room gives the bytes that the caller's tenant has for inputs, results and details. Without it all are kept.
	Room func(ctx context.Context) (int64, error)
}

// A Log records and lists calls. It is safe for concurrent use.
type Log struct {
	db   *store.DB
	room func(ctx context.Context) (int64, error)
	// rooms maps a tenant's name to its measuredRoom.
	rooms sync.Map

	// committing is held by the caller that writes a group, and mu guards the group that gathers meanwhile.
	committing sync.Mutex
	mu         sync.Mutex
	gathering  *group
	// spare has the buffers of a group that has been written.
	spare journalRow

	unfolded   chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup
}

type group struct {
	journalRow
	done chan struct{}
	err  error
}

// New returns the log of a database, without touching it. Close the log before the database.
func New(db *store.DB, options Options) *Log {
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{db: db, room: options.Room, unfolded: make(chan struct{}, 1), stop: stop}
	l.background.Go(func() {
		repeat(ctx, l.unfolded, foldDelay, "indexing the audit log", l.fold)
	})
	if options.Retention > 0 {
		l.background.Go(func() {
			repeat(ctx, time.Tick(pruneInterval), 0, "deleting old calls", func(ctx context.Context) error {
				return db.Reclaim(ctx, func() error { return l.prune(ctx, time.Now().Add(-options.Retention)) })
			})
		})
	}
	return l
}

func repeat[T any](ctx context.Context, trigger <-chan T, delay time.Duration, what string, do func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-trigger:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		if err := do(ctx); err != nil && ctx.Err() == nil {
			slog.Warn(what+" failed, and will be tried again", "error", err)
		}
	}
}

// Close stops the background work. Nothing is lost: the next reader folds what is left.
func (l *Log) Close() {
	l.stop()
	l.background.Wait()
}

// Record logs a call, and returns once the entry would survive the killing of this process.
// It takes no context, because a cancelled call is logged too.
func (l *Log) Record(call Call) error {
	if timeOf(call.ID).IsZero() {
		return tool.Errorf(tool.InvalidInput, "the call's id %q is not from audit.NewID", call.ID)
	}
	l.mu.Lock()
	g, leads := l.gathering, l.gathering == nil
	if leads {
		g = &group{journalRow: l.spare, done: make(chan struct{})}
		l.gathering, l.spare = g, journalRow{}
	}
	g.add(call)
	l.mu.Unlock()
	if leads {
		l.commit(g)
	}
	<-g.done
	return g.err
}

func (l *Log) commit(g *group) {
	defer close(g.done)
	l.committing.Lock()
	defer l.committing.Unlock()
	runtime.Gosched() // Lets calls that are ready join the group, and delays nothing when there are none.
	l.mu.Lock()
	l.gathering = nil
	l.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if len(g.extras) == 0 {
		_, g.err = l.db.ExecUnsynced(ctx, queries.Get("journal"), g.calls)
	} else {
		_, g.err = l.db.ExecUnsynced(ctx, queries.Get("journal_with_extras"), g.calls, g.extras)
	}
	if cap(g.calls)+cap(g.extras) <= keptBuffer {
		l.mu.Lock()
		l.spare = journalRow{g.calls[:0], g.extras[:0]}
		l.mu.Unlock()
	}
	select {
	case l.unfolded <- struct{}{}:
	default:
	}
}
