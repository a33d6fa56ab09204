package audit

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// roomFor is how long a tenant's room is trusted, since to measure it reads all else that the tenant keeps.
	roomFor = time.Second
	// keptMessage is how many bytes of a failure's message outlast its input.
	keptMessage = 120
	// journalLock is held by whoever changes runs, so that call_storage stays their sum.
	journalLock = "call_journal"
)

type measuredRoom struct {
	bytes int64
	at    time.Time
}

func (l *Log) roomOf(ctx context.Context, tenant string) (int64, error) {
	if known, ok := l.rooms.Load(tenant); ok && time.Since(known.(measuredRoom).at) < roomFor {
		return known.(measuredRoom).bytes, nil
	}
	room, err := l.room(tool.WithCaller(ctx, tool.Caller{Tenant: tenant}))
	if err == nil {
		l.rooms.Store(tenant, measuredRoom{max(room, 0), time.Now()})
	}
	return max(room, 0), err
}

// trim drops a tenant's oldest inputs, results and details until the rest fit in its room. The calls stay.
func (l *Log) trim(ctx context.Context, tenant string) error {
	if l.room == nil {
		return nil
	}
	room, err := l.roomOf(ctx, tenant)
	if err != nil {
		return err
	}
	// What arrives meanwhile is left to the fold that brings it.
	excess, _, err := store.One(ctx, l.db, queries.Get("kept_bytes"), store.Column[int64], tenant)
	for excess -= room; excess > 0 && err == nil; {
		err = l.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
			dropped, err := dropOldest(ctx, tx, tenant, room)
			if excess -= dropped; dropped == 0 {
				excess = 0
			}
			return err
		})
	}
	return err
}

func dropOldest(ctx context.Context, tx *store.Tx, tenant string, room int64) (dropped int64, err error) {
	if err := tx.Lock(ctx, journalLock); err != nil {
		return 0, err
	}
	kept, _, err := store.One(ctx, tx, queries.Get("kept_bytes"), store.Column[int64], tenant)
	if err != nil {
		return 0, err
	}
	sizes, err := store.All(ctx, tx, queries.Get("oldest_sizes"), store.Column[int64], tenant, pruneRows)
	count := 0
	for ; count < len(sizes) && kept-dropped > room; count++ {
		dropped += sizes[count]
	}
	if count == 0 {
		return 0, err
	}
	// The rows are deleted and inserted again, because SQLite leaves a row that an update has shrunk alone on its page.
	type row struct {
		heads []byte
		rest  [15]any
	}
	rows, err := store.All(ctx, tx, queries.Get("take_oldest"), func(r *row) []any {
		fields := []any{&r.heads}
		for i := range r.rest {
			fields = append(fields, &r.rest[i])
		}
		return fields
	}, tenant, count)
	if err != nil {
		return 0, err
	}
	var values []any
	for _, r := range rows {
		heads, err := shortened(r.heads)
		if err != nil {
			return 0, err
		}
		values = append(append(values, []byte{}, heads), r.rest[:]...)
	}
	if err := tx.Insert(ctx, queries.Get("insert_trimmed"), len(values)/len(rows), values); err != nil {
		return 0, err
	}
	return dropped, countKept(ctx, tx, tenant, -dropped)
}

// shortened cuts the messages in a run's heads, which a tool can make as long as a result.
func shortened(heads []byte) (short []byte, err error) {
	d := decoder{rest: heads}
	for d.more() {
		h := d.head()
		short = appendHead(short, string(h.id), h.micros, h.version, string(h.toolset), truncate.Bytes(string(h.message), keptMessage, "…"), string(h.hosts))
	}
	return short, d.err
}

func countKept(ctx context.Context, tx *store.Tx, tenant string, bytes int64) error {
	_, err := tx.Exec(ctx, queries.Get("count_kept"), tenant, bytes)
	return err
}
