package chat

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
)

const pruneInterval = 10 * time.Minute

// retain deletes old conversations until the assistant is closed.
func (a *Assistant) retain() {
	for tick := time.Tick(pruneInterval); ; {
		if err := a.prune(a.closing, time.Now().Add(-a.options.Retention)); err != nil && a.closing.Err() == nil {
			a.options.Log.Warn("deleting old conversations failed, and will be tried again", "error", err)
		}
		select {
		case <-a.closing.Done():
			return
		case <-tick:
		}
	}
}

// prune deletes the conversations that last changed before a time, a few at once so that no other write waits long.
func (a *Assistant) prune(ctx context.Context, before time.Time) error {
	fields := func(k *key) []any { return []any{&k.tenant, &k.user, &k.id} }
	for {
		stale, err := store.All(ctx, a.options.DB, queries.Get("stale"), fields, before, time.Now())
		if len(stale) == 0 || err != nil {
			return err
		}
		err = a.options.DB.Write(ctx, func(tx *store.Tx) error {
			for _, k := range stale {
				// Its user may have come back to it since it was read.
				deleted, err := tx.Exec(ctx, queries.Get("delete", "if_stale"), k.and(before)...)
				if deleted > 0 {
					_, err = tx.Exec(ctx, queries.Get("delete_messages"), k.and(0)...)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
