package audit

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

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
