package durable

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	// riverSchema is raised only together with a migration of ours, which names any new table
	// as unarchived and makes older releases refuse the database.
	riverSchema = 8
	// idleQueue is how long a tenant's queue is polled after its last call.
	idleQueue = time.Minute
)

// A job tells some replica to claim a call.
type job struct {
	Call string `json:"call"`
}

func (job) Kind() string { return "toolrack_call" }

// A queue is River, which starts when the first call waits. Each tenant has a queue of its own there, so that none waits behind another.
type queue struct {
	calls *Calls

	mu     sync.Mutex
	pool   *sql.DB
	client *river.Client[*sql.Tx]
	// served has the time at which each tenant last had a call waiting.
	served map[string]time.Time
}

// laneName suits River's rule for names, whatever a program calls its tenants.
func laneName(tenant string) string { return fmt.Sprintf("t%.16x", sha256.Sum256([]byte(tenant))) }

func (q *queue) open() (err error) {
	db := q.calls.DB
	if q.pool == nil {
		if q.pool, err = db.OpenGuest(); err != nil {
			return err
		}
	}
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(q.pool)
	if db.IsPostgres() {
		driver = riverdatabasesql.New(q.pool)
	}
	log := slog.New(warnings{q.calls.Log.Handler()})
	if err := db.Migrating(q.calls.taking, func() error { return migrate(q.calls.taking, driver, log) }); err != nil {
		return fmt.Errorf("preparing the queue's tables: %w", err)
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.work))
	client, err := river.NewClient(driver, &river.Config{
		Workers: workers, Logger: log, MaxAttempts: 1,
		Queues:        map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1, FetchPollInterval: time.Hour}},
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: beat,
		// A call keeps its own timeout. This one only lets River clear away the job of a replica that died.
		JobTimeout:                  24 * time.Hour,
		CompletedJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: time.Minute,
		ReindexerSchedule: river.NeverSchedule(),
	})
	if err == nil {
		err = client.Start(q.calls.living)
	}
	if err == nil {
		q.client, q.served = client, map[string]time.Time{}
	}
	return err
}

func migrate(ctx context.Context, driver riverdriver.Driver[*sql.Tx], log *slog.Logger) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
	if err != nil {
		return err
	}
	state, err := migrator.Validate(ctx, &rivermigrate.ValidateOpts{TargetVersion: riverSchema})
	if err == nil && !state.OK {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverSchema})
	}
	return err
}

// serve has this process work on the tenants' queues.
func (q *queue) serve(tenants ...string) (*river.Client[*sql.Tx], error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.calls.taking.Err() != nil {
		return nil, errors.New("the server is shutting down")
	}
	if q.client == nil {
		if err := q.open(); err != nil {
			return nil, err
		}
	}
	for _, tenant := range tenants {
		if _, served := q.served[tenant]; !served {
			if err := q.client.Queues().Add(laneName(tenant), river.QueueConfig{MaxWorkers: runsPerReplica}); err != nil {
				return nil, err
			}
		}
		q.served[tenant] = time.Now()
	}
	return q.client, nil
}

// retire stops polling the queues that have gone quiet. To remove one waits for its jobs, so those of busy tenants stay.
func (q *queue) retire(ctx context.Context, busy []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for tenant, used := range q.served {
		if time.Since(used) > idleQueue && !slices.Contains(busy, tenant) && q.client.Queues().Remove(ctx, laneName(tenant)) == nil {
			delete(q.served, tenant)
		}
	}
}

func (q *queue) insert(ctx context.Context, id, tenant string) (int64, error) {
	client, err := q.serve(tenant)
	if err != nil {
		return 0, err
	}
	inserted, err := client.Insert(ctx, job{id}, &river.InsertOpts{Queue: laneName(tenant)})
	if err != nil {
		return 0, err
	}
	return inserted.Job.ID, nil
}

func (q *queue) work(_ context.Context, j *river.Job[job]) error {
	return q.calls.claim(j.Args.Call)
}

// stopFetching leaves the waiting jobs to other replicas.
func (q *queue) stopFetching() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.client != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		q.client.Stop(now) //nolint:errcheck // It says only that it has not waited.
	}
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.client != nil {
		select {
		case <-q.client.Stopped():
		case <-time.After(lease):
		}
	}
	if q.pool != nil {
		q.pool.Close()
	}
}

// warnings keeps River's notes on its routine out of the log.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
