package items

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxIndexes = 16
	// An index holds only the start of a long value, so it finds candidates and the filter decides.
	maxKeyBytes = 256
	// Past these, a filter is too wide for one statement to look up.
	maxLookups, maxLookupKeys = 100, 10_000
)

type index struct {
	id    int64
	field string
	ready bool
}

func indexesOf(ctx context.Context, from store.Reader, collection int64) ([]index, error) {
	return store.All(ctx, from, queries.Get("indexes"), func(i *index) []any { return []any{&i.id, &i.field, &i.ready} }, collection)
}

func isIndexable(v value) bool { return v.Type != gjson.Null && v.Type != gjson.JSON }

func shortKey(v value) []byte {
	key := keyOf(v)
	return key[:min(len(key), maxKeyBytes)]
}

// keyRows gives the rows of item_keys for items, end to end.
func keyRows(indexes []index, rows ...row) (values []any) {
	for _, index := range indexes {
		path := strings.Split(index.field, ".")
		for _, r := range rows {
			walker{elements: true, visit: func(v value) bool {
				if isIndexable(v) {
					values = append(values, index.id, shortKey(v), r.seq)
				}
				return false
			}}.object(r.item(), path)
		}
	}
	return values
}

func addKeys(ctx context.Context, tx *store.Tx, indexes []index, rows ...row) error {
	return tx.Insert(ctx, queries.Get("insert_keys"), 3, keyRows(indexes, rows...))
}

func removeKeys(ctx context.Context, tx *store.Tx, indexes []index, rows ...row) error {
	for key := range slices.Chunk(keyRows(indexes, rows...), 3) {
		if _, err := tx.Exec(ctx, queries.Get("delete_key"), key...); err != nil {
			return err
		}
	}
	return nil
}

// A lookup reads one index, or that of _id, for some keys or else between two.
type lookup struct {
	index     int64 // 0 for _id
	keys      [][]byte
	low, high []byte
}

// plan gives lookups that together find every item that matches, or nil when only reading all of them will.
func plan(c *condition, indexes []index) []lookup {
	if c.op != opField {
		return planGroup(c, func(operand *condition) []lookup { return plan(operand, indexes) })
	}
	var found lookup
	if name := strings.Join(c.path, "."); name != idField {
		at := slices.IndexFunc(indexes, func(i index) bool { return i.ready && i.field == name })
		if at < 0 {
			return nil
		}
		found.index = indexes[at].id
	}
	switch test := c.operands[0]; {
	case test.op == opCompare && isIndexable(test.bound):
		found.low, found.high = shortKey(test.bound), []byte{test.key[0] + 1}
		if test.sign[0] == '<' {
			found.low, found.high = test.key[:1], shortKey(test.bound)
		}
	case test.op == opIn && len(test.values) > 0:
		for _, v := range test.values {
			if !isIndexable(v) {
				return nil
			}
			found.keys = append(found.keys, shortKey(v))
		}
	default:
		return nil
	}
	return []lookup{found}
}

func planGroup(c *condition, planOperand func(*condition) []lookup) (best []lookup) {
	for _, operand := range c.operands {
		switch next := planOperand(operand); {
		case c.op == opNot, c.op == opOr && next == nil:
			return nil
		case c.op == opOr:
			best = append(best, next...)
		case next != nil && (best == nil || cost(next) < cost(best)):
			best = next
		}
	}
	if len(best) > maxLookups || cost(best) > maxLookupKeys {
		return nil
	}
	return best
}

// cost takes a range to be as wide as many keys.
func cost(lookups []lookup) (total int) {
	for _, l := range lookups {
		if total += len(l.keys); l.keys == nil {
			total += maxLookupKeys / maxLookups
		}
	}
	return total
}

// Index makes filters on a field fast. It returns when the index is built, and is for managers.
func (s *Store) Index(ctx context.Context, target Target, field string) error {
	c, built, err := s.changeIndex(ctx, target, field, "index.create", func(tx *store.Tx, c Collection, found *index, count int) (err error) {
		switch {
		case found.id != 0:
		case count >= maxIndexes:
			err = invalid("a collection may have %d indexes. Delete one first", maxIndexes)
		default:
			found.id = newID()
			_, err = tx.Exec(ctx, queries.Get("create_index"), found.id, c.ID, field, false)
		}
		return err
	})
	if err != nil || built.ready {
		return err
	}
	var after int64
	return (&job{db: s.db}).repeat(ctx, func(tx *store.Tx) (bool, error) {
		// This also notices that the index has been deleted meanwhile.
		rows, err := nextRows(ctx, tx, c.ID, after, 0)
		if err != nil {
			return false, err
		}
		if present, err := tx.Exec(ctx, queries.Get("set_index_ready"), built.id, len(rows) == 0); err != nil {
			return false, err
		} else if present == 0 {
			return false, tool.Errorf(tool.Conflict, "the index or its collection was deleted while it was being built")
		}
		if len(rows) == 0 {
			_, err := tx.Exec(ctx, queries.Get("analyze"))
			return false, err
		}
		after = rows[len(rows)-1].seq
		return true, addKeys(ctx, tx, []index{built}, rows...)
	})
}

// DropIndex is for managers.
func (s *Store) DropIndex(ctx context.Context, target Target, field string) error {
	_, dropped, err := s.changeIndex(ctx, target, field, "index.delete", func(tx *store.Tx, c Collection, found *index, _ int) error {
		if found.id == 0 {
			return tool.Errorf(tool.NotFound, "%s has no index on %q", c.Name, field)
		}
		_, err := tx.Exec(ctx, queries.Get("delete_index"), found.id)
		return err
	})
	if err != nil {
		return err
	}
	return (&job{db: s.db}).clearKeys(context.WithoutCancel(ctx), dropped.id)
}

func (j *job) clearKeys(ctx context.Context, index int64) error {
	return j.repeat(ctx, func(tx *store.Tx) (bool, error) {
		deleted, err := tx.Exec(ctx, queries.Get("delete_some_keys"), index)
		return deleted > 0, err
	})
}

// changeIndex hands change the field's index, which has no id if there is none, and how many the collection has.
func (s *Store) changeIndex(ctx context.Context, target Target, field, action string, change func(*store.Tx, Collection, *index, int) error) (c Collection, found index, err error) {
	if err := tool.CallerFrom(ctx).Require(tool.RoleManager, "change indexes"); err != nil {
		return c, found, err
	}
	if _, err := parsePath(field); err != nil {
		return c, found, err
	}
	if field == idField {
		return c, found, invalid("_id always has an index")
	}
	err = s.write(ctx, func(tx *store.Tx) error {
		if c, err = target.get(ctx, tx); err != nil {
			return err
		}
		indexes, err := indexesOf(ctx, tx, c.ID)
		if err != nil {
			return err
		}
		found.field = field
		if at := slices.IndexFunc(indexes, func(i index) bool { return i.field == field }); at >= 0 {
			found = indexes[at]
		}
		if err := change(tx, c, &found, len(indexes)); err != nil {
			return err
		}
		return record(ctx, tx, action, c, map[string]any{"field": field})
	})
	return c, found, err
}
