package items

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/internal/store"
)

const (
	// MaxPageItems bounds what one query returns.
	MaxPageItems = 10_000
	maxPageBytes = 32 << 20
	// maxSortBytes bounds the keys that a sort holds: those of the page and of all before it.
	maxSortBytes = 64 << 20
)

// A Query asks for items. Filter, Project and Sort are JSON objects, as in MongoDB.
type Query struct {
	Filter  json.RawMessage `json:"filter,omitempty" doc:"Which items, as in MongoDB."`
	Project json.RawMessage `json:"project,omitempty" doc:"The fields to keep (1), or those to leave out (0)."`
	Sort    json.RawMessage `json:"sort,omitempty" doc:"Fields, each with 1 or -1. Ties keep the order of insertion."`
	Offset  int             `json:"offset,omitempty"`
	Limit   *int            `json:"limit,omitempty" doc:"Without one, more than 10000 matches are an error."`
	Count   bool            `json:"count,omitempty" doc:"Whether to give the total."`
}

// A Page is the answer to a [Query].
type Page struct {
	Items []json.RawMessage `json:"items"`
	Total *int64            `json:"total,omitempty" doc:"How many items match, on all pages."`
}

// A search is a query that has been checked.
type search struct {
	filter        *condition
	projection    projection
	order         order
	offset, limit int
	count         bool

	page  Page
	bytes int
}

func (q Query) parse() (s *search, err error) {
	s = &search{offset: q.Offset, limit: MaxPageItems + 1, count: q.Count, page: Page{Items: []json.RawMessage{}}}
	if q.Limit != nil {
		if s.limit = *q.Limit; s.limit < 0 || s.limit > MaxPageItems {
			return nil, invalid("limit: expected a number from 0 to %d, not %d", MaxPageItems, s.limit)
		}
	}
	if s.offset < 0 || s.offset > 1<<30 {
		return nil, invalid("offset: expected a number from 0 to %d, not %d", 1<<30, s.offset)
	}
	if s.filter, err = parseFilter(q.Filter); err != nil {
		return nil, err
	}
	if s.order, err = parseOrder(q.Sort); err != nil {
		return nil, within("sort", err)
	}
	s.projection, err = parseProjection(q.Project)
	return s, within("project", err)
}

func (s *search) add(r row) error {
	item := s.projection.apply(r.item())
	s.page.Items, s.bytes = append(s.page.Items, json.RawMessage(item)), s.bytes+len(item)
	if len(s.page.Items) > MaxPageItems || s.bytes > maxPageBytes {
		return invalid("the answer would have more than %d items or %dMB. Give a limit, and page with an offset", MaxPageItems, maxPageBytes>>20)
	}
	return nil
}

func (s *search) finish(total int64) Page {
	if s.count {
		s.page.Total = &total
	}
	return s.page
}

// Find answers a query from one view of the collection.
func (s *Store) Find(ctx context.Context, target Target, query Query) (Page, error) {
	search, err := query.parse()
	if err != nil {
		return Page{}, err
	}
	var total int64
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		c, err := target.get(ctx, tx)
		if err != nil {
			return err
		}
		q, err := s.newScan(ctx, tx, c.ID, search.filter)
		if err != nil {
			return err
		}
		defer q.release()
		if len(search.order) > 0 {
			total, err = search.sorted(ctx, q, c.ID)
		} else {
			total, err = search.unsorted(ctx, q, c)
		}
		return err
	})
	return search.finish(total), err
}

func (s *search) unsorted(ctx context.Context, q *scan, c Collection) (total int64, err error) {
	if err := q.each(ctx, s.offset, s.limit, s.add); err != nil {
		return 0, err
	}
	switch found := len(s.page.Items); {
	case !s.count || s.filter.isEmpty():
		return c.Items, nil
	case found < s.limit && (found > 0 || s.offset == 0):
		return int64(s.offset + found), nil
	}
	return q.count(ctx)
}

// sorted orders in Go, since neither database knows MongoDB's order. It holds only the keys that may still be wanted.
func (s *search) sorted(ctx context.Context, q *scan, collection int64) (total int64, err error) {
	type ranked struct {
		key []byte
		seq int64
	}
	const overhead = 32
	var (
		best   []ranked
		size   int
		wanted = s.offset + s.limit
	)
	trim := func() {
		slices.SortFunc(best, func(a, b ranked) int { return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(a.seq, b.seq)) })
		for len(best) > wanted {
			size -= len(best[len(best)-1].key) + overhead
			best = best[:len(best)-1]
		}
	}
	err = q.each(ctx, 0, -1, func(r row) error {
		total++
		key := s.order.key(r.item())
		best, size = append(best, ranked{key, r.seq}), size+len(key)+overhead
		if len(best) > 2*wanted+1000 || size > 2*maxSortBytes {
			if trim(); size > maxSortBytes {
				return invalid("sorting this far needs more than %dMB. Page by a filter on the sorted field, not by an offset", maxSortBytes>>20)
			}
		}
		return nil
	})
	trim()
	for i := s.offset; i < len(best) && err == nil; i++ {
		err = store.Each(ctx, q.tx, queries.Get("item"), (*row).fields, s.add, collection, best[i].seq)
	}
	return total, err
}
