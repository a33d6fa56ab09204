package registry

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/internal/store"
)

// LiveNames returns the listed names of the tools of every tenant's live versions. It checks no role.
func (r *Registry) LiveNames(ctx context.Context) ([]string, error) {
	lists, err := store.All(ctx, r.db, queries.Get("live_names"), func(names *[]string) []any { return []any{store.JSON(names)} })
	return slices.Concat(lists...), err
}
