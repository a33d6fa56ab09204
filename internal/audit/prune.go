package audit

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// pruneRows keeps each statement short, since it keeps calls waiting.
const pruneRows = 200

// Prune deletes every tenant's calls that started before a time. It is for the operator, and is itself logged first.
func (l *Log) Prune(ctx context.Context, before time.Time) error {
	if err := tool.CallerFrom(ctx).Require(tool.RoleOperator, "delete calls"); err != nil {
		return err
	}
	if before.After(time.Now()) {
		return tool.Errorf(tool.InvalidInput, "before: expected a time in the past")
	}
	err := l.db.Write(ctx, func(tx *store.Tx) error {
		return RecordAct(ctx, tx, Act{Tenant: tool.DefaultTenant, Action: "calls.prune", Target: before.UTC().Format(time.RFC3339)})
	})
	if err != nil {
		return err
	}
	return l.prune(ctx, before)
}

// prune deletes the runs whose calls all started before a time, and the sums of steps that ended by then.
func (l *Log) prune(ctx context.Context, before time.Time) error {
	if err := l.fold(ctx); err != nil {
		return err
	}
	for tenant := ""; ; {
		next, found, err := store.One(ctx, l.db, queries.Get("next_tenant"), store.Column[string], tenant)
		if !found {
			return err
		}
		tenant = next
		if err := l.deleteAll(ctx, "prune_runs", tenant, firstID(before)); err != nil {
			return err
		}
		for _, step := range steps {
			if err := l.deleteAll(ctx, "prune_sums", tenant, before.Add(-step), step.Microseconds()); err != nil {
				return err
			}
		}
	}
}

func (l *Log) deleteAll(ctx context.Context, query string, args ...any) error {
	for {
		if deleted, err := l.db.ExecUnsynced(ctx, queries.Get(query), append(args, pruneRows)...); err != nil || deleted < pruneRows {
			return err
		}
	}
}
