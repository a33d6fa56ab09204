package audit

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// pruneRows keeps each statement short, since it keeps calls waiting, and may have little room on the disk.
const pruneRows = 64

// Prune deletes every tenant's calls that started before a time, and frees their room. It is for the operator, and is itself logged first.
func (l *Log) Prune(ctx context.Context, before time.Time) error {
	if err := tool.CallerFrom(ctx).Require(tool.RoleOperator, "delete calls"); err != nil {
		return err
	}
	if before.After(time.Now()) {
		return tool.Errorf(tool.InvalidInput, "before: expected a time in the past")
	}
	err := l.db.Reclaim(ctx, func() error {
		err := l.db.Write(ctx, func(tx *store.Tx) error {
			return RecordAct(ctx, tx, Act{Tenant: tool.DefaultTenant, Action: "calls.prune", Target: before.UTC().Format(time.RFC3339)})
		})
		if err != nil {
			return err
		}
		return l.prune(ctx, before)
	})
	if err != nil {
		return err
	}
	return l.db.Rewrite(ctx)
}

// prune deletes the runs whose calls all started before a time, and the sums of steps that ended by then.
func (l *Log) prune(ctx context.Context, before time.Time) error {
	// Folding takes room, so what has been folded goes first.
	if err := l.pruneFolded(ctx, before); err != nil {
		return err
	}
	if err := l.fold(ctx); err != nil {
		return err
	}
	return l.pruneFolded(ctx, before)
}

func (l *Log) pruneFolded(ctx context.Context, before time.Time) error {
	for tenant := ""; ; {
		next, found, err := store.One(ctx, l.db, queries.Get("next_tenant"), store.Column[string], tenant)
		if !found {
			return err
		}
		tenant = next
		if err := l.pruneRuns(ctx, tenant, before); err != nil {
			return err
		}
		// A tenant that makes no calls can lose room too.
		if err := l.trim(ctx, tenant); err != nil {
			return err
		}
		for _, step := range steps {
			if err := l.pruneSums(ctx, tenant, before, step); err != nil {
				return err
			}
		}
	}
}

func (l *Log) pruneRuns(ctx context.Context, tenant string, before time.Time) (err error) {
	for more := true; more && err == nil; {
		err = l.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
			if err := tx.Lock(ctx, journalLock); err != nil {
				return err
			}
			sizes, err := store.All(ctx, tx, queries.Get("prune_runs"), store.Column[int64], tenant, firstID(before), pruneRows)
			if more = len(sizes) == pruneRows; err != nil || len(sizes) == 0 {
				return err
			}
			var freed int64
			for _, size := range sizes {
				freed += size
			}
			return countKept(ctx, tx, tenant, -freed)
		})
	}
	return err
}

func (l *Log) pruneSums(ctx context.Context, tenant string, before time.Time, step time.Duration) error {
	for {
		deleted, err := l.db.ExecUnsynced(ctx, queries.Get("prune_sums"), tenant, before.Add(-step), step.Microseconds(), pruneRows)
		if err != nil || deleted < pruneRows {
			return err
		}
	}
}
