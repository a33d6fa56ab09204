package access

import (
	"context"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// Storage is how many bytes a tenant keeps, and how many it may.
type Storage struct{ Used, Quota int64 }

// ReadStorage measures the caller's tenant. One that only the program knows of has the default quota.
func ReadStorage(ctx context.Context, from store.Reader) (Storage, error) {
	quotas := DefaultQuotas
	used, _, err := store.One(ctx, from, queries.Get("storage"), func(used *int64) []any {
		return []any{store.JSON(&quotas), used}
	}, tool.CallerFrom(ctx).Tenant)
	return Storage{used, quotas.StorageBytes}, err
}

// RoomForCalls gives the audit log what a tenant's other data leaves of its storage quota, so that the log never keeps those out.
func RoomForCalls(db *store.DB) func(context.Context) (int64, error) {
	return func(ctx context.Context) (int64, error) {
		storage, err := ReadStorage(ctx, db)
		return storage.Quota - storage.Used, err
	}
}
