package access

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/store"
)

const (
	// useResolution is how long one note of a token's use stands for all its uses in a process.
	useResolution = 10 * time.Minute
	noteTimeout   = 5 * time.Second
)

// uses notes when tokens were last used. No request waits for that.
type uses struct {
	db *store.DB

	mu      sync.Mutex
	closed  bool
	pending map[string]time.Time
	writer  sync.WaitGroup
}

// note is given the time at which this token was last noted, in seconds.
func (u *uses) note(id string, noted *atomic.Int64, now time.Time) {
	last := noted.Load()
	if now.Sub(time.Unix(last, 0)) < useResolution || !noted.CompareAndSwap(last, now.Unix()) {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return
	}
	if u.pending == nil {
		u.pending = map[string]time.Time{}
		u.writer.Go(u.write)
	}
	u.pending[id] = now
}

// take gives the notes that wait. When there are none, the next note starts another writer.
func (u *uses) take() map[string]time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	batch := u.pending
	if u.pending = nil; len(batch) > 0 {
		u.pending = map[string]time.Time{}
	}
	return batch
}

func (u *uses) write() {
	for batch := u.take(); len(batch) > 0; batch = u.take() {
		ctx, cancel := context.WithTimeout(context.Background(), noteTimeout)
		// One row at a time, so that two replicas cannot each hold a row that the other waits for.
		for id, at := range batch {
			if _, err := u.db.ExecUnsynced(ctx, queries.Get("note_use"), id, at); err != nil {
				slog.Debug("a token's use was not noted", "error", err)
			}
		}
		cancel()
	}
}

func (u *uses) close() {
	u.mu.Lock()
	u.closed = true
	u.mu.Unlock()
	u.writer.Wait()
}
