package knowledge

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/truncate"
)

// An Index is the full-text search of documents, for named texts that need not outlast the process.
// It keeps them in a temporary database, in groups that are searched apart. It checks no caller.
type Index struct {
	db     *store.DB
	remove func() error
}

// OpenIndex returns an empty index.
func OpenIndex(ctx context.Context) (*Index, error) {
	dir, remove, err := cache.Scratch()
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, filepath.Join(dir, "index.db"))
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	return &Index{db, remove}, nil
}

// Close deletes the index.
func (x *Index) Close() error { return errors.Join(x.db.Close(), x.remove()) }

// Update removes the named texts from a group, and adds or replaces others. It does all or nothing.
func (x *Index) Update(ctx context.Context, group string, remove []string, add map[string]string) error {
	return x.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
		for _, name := range remove {
			if _, err := tx.Exec(ctx, queries.Get("remove"), group, false, name); err != nil {
				return err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(add)) {
			d := &draft{}
			d.File, d.Title = name, name
			d.passages = []passage{{heading: name, body: truncate.Bytes(add[name], indexedBytes, "")}}
			if err := d.save(ctx, tx, scope{Tenant: group}); err != nil {
				return err
			}
		}
		return nil
	})
}

// indexedBytes is how much of a text is searched.
const indexedBytes = 4 << 10

// Search returns the names of up to limit texts of a group, the best first. A name counts as a heading does.
func (x *Index) Search(ctx context.Context, group, question string, limit int) (names []string, err error) {
	v := view{db: x.db, scopes: []string{scope{Tenant: group}.String()}}
	ids, err := v.match(ctx, terms(truncate.Bytes(question, maxQuestionBytes, "")), limit)
	if err != nil {
		return nil, err
	}
	hits, err := v.hits(ctx, ids[:min(limit, len(ids))])
	for _, hit := range hits {
		names = append(names, hit.File)
	}
	return names, err
}
