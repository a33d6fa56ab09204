package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// pollInterval is how often SQLite is asked for changes, and a lost PostgreSQL is dialled.
	pollInterval = 100 * time.Millisecond
	// quietInterval is how long a silent PostgreSQL connection is trusted.
	quietInterval = time.Second
)

type subject struct{ topic, tenant string }

type change struct {
	subject
	seq int64
}

type subscription struct {
	topic string
	hear  func(tenant string)
}

// The feed follows the table of changes, which has the latest number for each subject.
// A notification only says when to look, so catching up after a lost connection is the ordinary path.
type feed struct {
	mu            sync.Mutex
	subscriptions map[*subscription]bool
	// own holds the changes that this process announced, so that the follower does not repeat them.
	own      map[subject]int64
	stop     context.CancelFunc
	follower sync.WaitGroup
}

// Announce tells a topic's subscribers that something of the tenant's has changed, if the transaction commits.
// Those of this [DB] have heard when the write returns, and others hear within a fraction of a second.
func (tx *Tx) Announce(topic, tenant string) {
	if next := (change{subject: subject{topic, tenant}}); !slices.Contains(tx.announced, next) {
		tx.announced = append(tx.announced, next)
	}
}

func (tx *Tx) publish(ctx context.Context) (err error) {
	if len(tx.announced) == 0 {
		return nil
	}
	// The lock makes numbers become visible in order.
	if err := tx.Lock(ctx, "changes"); err != nil {
		return err
	}
	for i, change := range tx.announced {
		if tx.announced[i].seq, _, err = One(ctx, tx, queries.Get("announce"), Column[int64], change.topic, change.tenant); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, queries.Get("notify"))
	return err
}

// Subscribe calls hear after each later change of the topic. Several changes may be heard as one, and one twice.
// Hear may run on several goroutines at once, and may use the database, but should be quick.
func (db *DB) Subscribe(ctx context.Context, topic string, hear func(tenant string)) (cancel func(), err error) {
	f := &db.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stop == nil {
		seen, _, err := One(ctx, db, queries.Get("last_change"), Column[int64])
		if err != nil {
			return nil, err
		}
		following, stop := context.WithCancel(context.Background())
		f.stop, f.subscriptions, f.own = stop, map[*subscription]bool{}, map[subject]int64{}
		f.follower.Go(func() { db.follow(following, seen) })
	}
	added := &subscription{topic, hear}
	f.subscriptions[added] = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.subscriptions, added)
	}, nil
}

func (f *feed) deliver(change change, own bool) {
	f.mu.Lock()
	var listeners []*subscription
	if own || f.own[change.subject] != change.seq {
		listeners = slices.Collect(maps.Keys(f.subscriptions))
	}
	if own && f.own != nil {
		f.own[change.subject] = change.seq
	}
	f.mu.Unlock()
	for _, listener := range listeners {
		if listener.topic == change.topic {
			listener.hear(change.tenant)
		}
	}
}

func (db *DB) follow(ctx context.Context, seen int64) {
	catchUp := func() {
		fields := func(c *change) []any { return []any{&c.topic, &c.tenant, &c.seq} }
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		changes, _ := All(ctx, db, queries.Get("changes_since"), fields, seen) // The next round gets what this one missed.
		for _, change := range changes {
			db.feed.deliver(change, false)
			seen = change.seq
		}
	}
	for {
		if db.IsPostgres() {
			db.listen(ctx, catchUp)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
			catchUp()
		}
	}
}

// listen calls catchUp at each notification, until the connection fails.
func (db *DB) listen(ctx context.Context, catchUp func()) {
	conn, err := pgx.ConnectConfig(ctx, db.postgres)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, queries.Get("listen").postgres)
	for ctx.Err() == nil && (err == nil || errors.Is(err, context.DeadlineExceeded)) {
		catchUp()
		waiting, cancel := context.WithTimeout(ctx, quietInterval)
		_, err = conn.WaitForNotification(waiting)
		cancel()
	}
}

func (f *feed) close() {
	f.mu.Lock()
	if f.stop != nil {
		f.stop()
	}
	f.mu.Unlock()
	f.follower.Wait()
}
