package items

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/store"
)

// A row is a stored item. Seq is its place in the order of insertion.
type row struct {
	seq  int64
	body string
}

func (r *row) fields() []any { return []any{&r.seq, &r.body} }

func (r row) item() value { return gjson.Parse(r.body) }

// errEnough ends a scan early, and is not passed on.
var errEnough = errors.New("enough")

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// nextRows reads one step's worth of items, hidden ones too. An importID other than 0 keeps to that import's.
func nextRows(ctx context.Context, tx *store.Tx, collection, after, importID int64) (rows []row, err error) {
	size := 0
	err = store.Each(ctx, tx, queries.Get("next_items"), (*row).fields, func(r row) error {
		if rows, size = append(rows, r), size+len(r.body); size > stepBytes {
			return errEnough
		}
		return nil
	}, collection, after, importID)
	return rows, unlessEnough(err)
}

// A scan finds the items that match a filter. No text of the filter enters its SQL.
type scan struct {
	tx    *store.Tx
	where string
	args  []any
	// recheck is the filter, when the database lets through more than it matches.
	recheck *condition
	release func()
}

// newScan must be followed by the scan's release.
func (s *Store) newScan(ctx context.Context, tx *store.Tx, collection int64, filter *condition) (*scan, error) {
	q := &scan{tx: tx, release: func() {}}
	q.where = " FROM items WHERE collection = " + q.bind(collection) + " AND import_id NOT IN (SELECT id FROM item_imports)"
	if filter.isEmpty() {
		return q, nil
	}
	indexes, err := indexesOf(ctx, tx, collection)
	if err != nil {
		return nil, err
	}
	if lookups := plan(filter, indexes); lookups != nil {
		q.where += " AND seq IN (" + q.candidates(lookups) + ")"
	}
	if s.db.IsPostgres() {
		path, exact := jsonPath(filter)
		q.where += " AND data @? CAST(CAST(" + q.bind(path) + " AS text) AS jsonpath)"
		if !exact {
			q.recheck = filter
		}
		return q, nil
	}
	var number int64
	number, q.release = lend(ctx, filter)
	q.where += " AND item_matches(" + q.bind(number) + ", body)"
	return q, nil
}

func (q *scan) bind(arg any) string {
	q.args = append(q.args, arg)
	return "$" + strconv.Itoa(len(q.args))
}

func (q *scan) candidates(lookups []lookup) string {
	selects := make([]string, len(lookups))
	for i, l := range lookups {
		selects[i] = "SELECT seq FROM items WHERE collection = $1 AND id_key"
		if l.index != 0 {
			selects[i] = "SELECT seq FROM item_keys WHERE index_id = " + q.bind(l.index) + " AND value"
		}
		if l.keys == nil {
			selects[i] += " BETWEEN " + q.bind(l.low) + " AND " + q.bind(l.high)
			continue
		}
		marks := make([]string, len(l.keys))
		for j, key := range l.keys {
			marks[j] = q.bind(key)
		}
		selects[i] += " IN (" + strings.Join(marks, ", ") + ")"
	}
	return strings.Join(selects, " UNION ALL ")
}

// each visits the matches in the order of insertion. A negative limit is none.
func (q *scan) each(ctx context.Context, offset, limit int, visit func(row) error) error {
	text := "SELECT seq, body" + q.where + " ORDER BY seq"
	if q.recheck == nil && limit >= 0 {
		text += " LIMIT " + strconv.Itoa(limit) + " OFFSET " + strconv.Itoa(offset)
		offset = 0
	}
	return unlessEnough(store.Each(ctx, q.tx, store.SQL(text), (*row).fields, func(r row) error {
		if q.recheck != nil && !q.recheck.matches(r.item()) {
			return nil
		}
		if offset--; offset >= 0 {
			return nil
		}
		if limit == 0 {
			return errEnough
		}
		limit--
		return visit(r)
	}, q.args...))
}

func (q *scan) count(ctx context.Context) (count int64, err error) {
	if q.recheck == nil {
		count, _, err = store.One(ctx, q.tx, store.SQL("SELECT count(*)"+q.where), store.Column[int64], q.args...)
		return count, err
	}
	err = q.each(ctx, 0, -1, func(row) error {
		count++
		return nil
	})
	return count, err
}
