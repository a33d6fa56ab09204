package registry

import (
	"context"
	_ "embed"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

//go:embed replay.sql
var replayQueryFile string

var replayQueries = store.Queries{File: replayQueryFile}

const (
	// These bound what is kept of one toolset.
	keptCalls = 1000
	keptBytes = 32 << 20
	keptAge   = 7 * 24 * time.Hour
	// largestKept bounds one call, and maxUnwritten all those that wait for the database.
	largestKept  = 1 << 20
	maxUnwritten = 64 << 20
	// callOverhead is what a waiting call counts for, besides its texts.
	callOverhead = 1 << 10

	keepDelay   = 250 * time.Millisecond
	keepTimeout = 30 * time.Second
	expiryTick  = time.Hour
)

// A recordingWriter writes recorded calls to the database, in batches, after they have been answered.
type recordingWriter struct {
	registry *Registry
	// writing is held for a whole flush, so that one which returns leaves nothing from before it unwritten.
	writing sync.Mutex

	mu        sync.Mutex
	unwritten map[toolsetKey][]*replay.Recorder
	size      int
	// timer starts the next flush: soon after a call, and otherwise now and then, to delete what is old.
	timer  *time.Timer
	closed bool
}

type toolsetKey struct{ tenant, toolset string }

func (w *recordingWriter) start(r *Registry) {
	w.registry, w.timer = r, time.AfterFunc(expiryTick, func() { w.flush(true) })
}

func (w *recordingWriter) close() {
	if w.timer == nil {
		return
	}
	w.mu.Lock()
	w.closed = true
	w.timer.Stop()
	w.mu.Unlock()
	w.flush(false)
}

// wrap records the calls of a live version while that is turned on.
func (w *recordingWriter) wrap(run tool.Func, v *liveVersion) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if !v.recorded.Load() || replay.ModeOf(ctx) != (replay.Mode{}) {
			return run(ctx, call)
		}
		ctx, recorder := replay.Record(ctx)
		recorder.Limit = largestKept
		result, err := run(ctx, call)
		// A call that was cut short says nothing of what its code does.
		if err == nil || tool.AsError(err).Code != tool.Timeout && tool.AsError(err).Code != tool.Unavailable {
			w.add(toolsetKey{v.version.Tenant, v.version.Toolset}, recorder)
		}
		return result, err
	}
}

// add drops a call for which there is no room, since recordings are a sample and the caller must not wait.
func (w *recordingWriter) add(key toolsetKey, recorder *replay.Recorder) {
	size := recorder.Size()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || size >= largestKept || w.size+size > maxUnwritten || len(w.unwritten[key]) >= keptCalls {
		return
	}
	if w.unwritten == nil {
		w.unwritten = map[toolsetKey][]*replay.Recorder{}
		w.timer.Reset(keepDelay)
	}
	w.unwritten[key] = append(w.unwritten[key], recorder)
	w.size += size + callOverhead
}

func (w *recordingWriter) flush(expire bool) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	batches, closed := w.unwritten, w.closed
	if w.unwritten, w.size = nil, 0; !closed {
		w.timer.Reset(expiryTick)
	}
	w.mu.Unlock()
	r := w.registry
	ctx, cancel := context.WithTimeout(context.Background(), keepTimeout)
	defer cancel()
	for key, recorders := range batches {
		if err := r.keep(ctx, key, recorders); err != nil {
			r.options.Log.Warn("recorded calls could not be stored", "tenant", key.tenant, "toolset", key.toolset, "error", err)
		}
	}
	if expire && !closed {
		if _, err := r.db.ExecUnsynced(ctx, replayQueries.Get("expire"), keptSince()); err != nil {
			r.options.Log.Warn("old recordings could not be deleted", "error", err)
		}
	}
}

func keptSince() time.Time { return now().Add(-keptAge) }

func (r *Registry) keep(ctx context.Context, key toolsetKey, recorders []*replay.Recorder) error {
	// The toolset has named the secrets that it holds. A caller may have sent any of the tenant's others.
	redactor, err := r.options.Secrets.Redactor(ctx, key.tenant)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, recorder := range recorders {
		recording, err := recorder.Recording()
		if err != nil || len(recording.Calls) == 0 {
			continue
		}
		file, err := recording.Encode()
		if err != nil {
			continue
		}
		content, call := redactor.Redact(file), recording.Calls[0]
		rows = append(rows, []any{key.tenant, key.toolset, call.ID, call.Time, len(content), content})
	}
	return r.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
		if on, err := isRecorded(ctx, tx, key); !on {
			return err
		}
		for _, row := range rows {
			if _, err := tx.Exec(ctx, replayQueries.Get("keep"), row...); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, replayQueries.Get("trim"), key.tenant, key.toolset, keptCalls, keptBytes)
		return err
	})
}

func isRecorded(ctx context.Context, tx *store.Tx, key toolsetKey) (bool, error) {
	_, found, err := store.One(ctx, tx, replayQueries.Get("recorded", "of_toolset"), store.Column[string], key.tenant, key.toolset)
	return found, err
}
