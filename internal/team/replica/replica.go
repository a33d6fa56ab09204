// Package replica keeps in the database what would otherwise tie a client to one process:
// used approvals and, on PostgreSQL, rates, cut results and signals from one replica to the others.
package replica

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

//go:embed replica.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	pruneInterval = time.Minute
	// patience bounds the wait of a call for its rate.
	patience = 5 * time.Second
)

// State is what the processes of one database share. It is safe for concurrent use.
type State struct {
	// Shared is for [core.Options].
	Shared core.Shared

	db         *store.DB
	log        *slog.Logger
	stop       context.CancelFunc
	open       context.Context
	background sync.WaitGroup
}

// Open keeps the state in db. Close it before the database.
func Open(ctx context.Context, db *store.DB, log *slog.Logger) (*State, error) {
	key, found, err := store.One(ctx, db, queries.Get("approval_key"), store.Column[string])
	if err != nil {
		return nil, err
	} else if !found {
		return nil, errors.New("the database has lost the key that signs approvals. Back it up, and restore it into a new one")
	}
	s := &State{db: db, log: log}
	s.Shared = core.Shared{Approvals: s, ApprovalKey: []byte(key)}
	if db.IsPostgres() {
		s.Shared.Buckets, s.Shared.Results = s, s
	}
	s.open, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.background.Go(func() { s.prune(s.open) })
	return s, nil
}

// Close stops the background work.
func (s *State) Close() {
	s.stop()
	s.background.Wait()
}

func (s *State) prune(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneInterval):
		}
		// A used approval stays far past its end, for a replica whose clock is behind.
		for query, grace := range map[string]time.Duration{
			"prune_approvals": 24 * time.Hour, "prune_buckets": 0, "prune_results": 0, "prune_signals": time.Minute,
		} {
			if _, err := s.db.ExecUnsynced(ctx, queries.Get(query), grace.Microseconds()); err != nil && ctx.Err() == nil {
				s.log.Warn("deleting what has expired failed, and will be tried again", "error", err)
				break
			}
		}
	}
}

// Use implements [core.ApprovalRecord].
func (s *State) Use(ctx context.Context, id string, expires time.Time) (first bool, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		added, err := tx.Exec(ctx, queries.Get("use_approval"), id, expires)
		first = added > 0
		return err
	})
	return first, err
}

// Take implements [core.Buckets].
func (s *State) Take(ctx context.Context, name string, cost, period time.Duration) (wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name = cache.Digest(name)
	if taken, err := s.db.ExecUnsynced(ctx, queries.Get("take"), name, cost.Microseconds(), period.Microseconds()); taken > 0 || err != nil {
		return 0, err
	}
	debt, _, err := store.One(ctx, s.db, queries.Get("debt"), store.Column[int64], name)
	return max(time.Duration(debt)*time.Microsecond+cost-period, time.Microsecond), err
}

// GiveBack implements [core.Buckets].
func (s *State) GiveBack(ctx context.Context, name string, cost time.Duration) error {
	_, err := s.db.ExecUnsynced(ctx, queries.Get("give_back"), cache.Digest(name), cost.Microseconds())
	return err
}

// Put implements [core.Results].
func (s *State) Put(ctx context.Context, r core.SharedResult, size, room int) error {
	tenant := tool.CallerFrom(ctx).Tenant
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "kept "+tenant); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, queries.Get("put_result"), r.ID, tenant, r.Owner, r.MediaType, r.IsText, r.PageBytes, size, r.Expires, r.Content); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, queries.Get("trim_results"), tenant, room)
		return err
	})
}

// Get implements [core.Results].
func (s *State) Get(ctx context.Context, id, owner string) (core.SharedResult, bool, error) {
	fields := func(r *core.SharedResult) []any {
		return []any{&r.ID, &r.Owner, &r.MediaType, &r.IsText, &r.PageBytes, store.Time(&r.Expires), &r.Content}
	}
	return store.One(ctx, s.db, queries.Get("result"), fields, id, tool.CallerFrom(ctx).Tenant, owner)
}
