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

// An Index is the search of documents, for named texts that need not outlast the process.
// It keeps them in a temporary database, in groups that are searched apart. It checks no caller.
type Index struct {
	db       *store.DB
	remove   func() error
	meanings *meanings
}

// OpenIndex returns an empty index. model gives the embedding model of the moment, which is zero for words alone.
func OpenIndex(ctx context.Context, model func() Model) (*Index, error) {
	dir, remove, err := cache.Scratch()
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, filepath.Join(dir, "index.db"))
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	return &Index{db, remove, newMeanings(model)}, nil
}

// Close deletes the index.
func (x *Index) Close() error {
	x.meanings.close()
	return errors.Join(x.db.Close(), x.remove())
}

// Update removes the named texts from a group, and adds or replaces others. It does all or nothing.
func (x *Index) Update(ctx context.Context, group string, remove []string, add map[string]string) error {
	err := x.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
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
	if err == nil {
		x.meanings.update(group, remove, add)
	}
	return err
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
	near, rejected := x.meanings.nearest(ctx, group, question)
	if near == nil {
		ids = ids[:min(limit, len(ids))]
	}
	hits, err := v.hits(ctx, ids)
	for rank, hit := range hits {
		names = append(names, hit.File)
		// Without a vector, a text would lose to any that is in both rankings. So its words count twice.
		if slices.Contains(rejected, hit.File) {
			near = slices.Insert(near, min(rank, len(near)), hit.File)
		}
	}
	names = fuse(near, names)
	return names[:min(limit, len(names))], err
}
