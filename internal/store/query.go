package store

import (
	"context"
	"database/sql"
	"strings"
	"sync"
)

// A Query is one statement, with parameters written $1, $2 and so on.
type Query struct {
	sqlite, postgres string
	adHoc            bool
}

// SQL makes a query of text that is built at run time. It is prepared anew each time.
func SQL(text string) Query { return Query{sqlite: text, postgres: text, adHoc: true} }

// Queries are the named queries of an embedded file, which is parsed at first use.
//
// A line "-- name: NAME" starts a query. Where the databases must differ, the lines after "-- only: sqlite"
// or "-- only: postgres" are for that one alone, until the next such line or "-- both".
type Queries struct {
	File string

	once   sync.Once
	byName map[string]Query
}

// Get returns a query, or several fragments joined in order. It panics at a name that the file lacks.
func (q *Queries) Get(names ...string) Query {
	q.once.Do(func() {
		q.byName = map[string]Query{}
		for _, section := range strings.Split(q.File, "-- name: ")[1:] {
			name, text, _ := strings.Cut(section, "\n")
			q.byName[strings.TrimSpace(name)] = variants(text)
		}
	})
	var joined Query
	for _, name := range names {
		query, ok := q.byName[name]
		if !ok {
			panic("store: no query is named " + name)
		}
		joined.sqlite += query.sqlite
		joined.postgres += query.postgres
	}
	return joined
}

func variants(text string) Query {
	var query Query
	forSQLite, forPostgres := true, true
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "-- only: sqlite":
			forSQLite, forPostgres = true, false
		case trimmed == "-- only: postgres":
			forSQLite, forPostgres = false, true
		case trimmed == "-- both":
			forSQLite, forPostgres = true, true
		case trimmed != "" && !strings.HasPrefix(trimmed, "--"):
			if forSQLite {
				query.sqlite += "\n" + trimmed
			}
			if forPostgres {
				query.postgres += "\n" + trimmed
			}
		}
	}
	return query
}

// A Reader is a [DB], for queries that only read, or a [Tx].
type Reader interface {
	rows(ctx context.Context, query Query, args []any) (*sql.Rows, error)
}

// Each hands each row to visit, which must not use the database. Fields gives the places of a row's columns.
func Each[T any](ctx context.Context, from Reader, query Query, fields func(*T) []any, visit func(T) error, args ...any) error {
	rows, err := from.rows(ctx, query, portable(args))
	if err != nil {
		return explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return explain(err)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return explain(rows.Err())
}

// All returns a query's rows, never as nil.
func All[T any](ctx context.Context, from Reader, query Query, fields func(*T) []any, args ...any) ([]T, error) {
	all := []T{}
	err := Each(ctx, from, query, fields, func(row T) error {
		all = append(all, row)
		return nil
	}, args...)
	return all, err
}

// One returns the row of a query that has at most one.
func One[T any](ctx context.Context, from Reader, query Query, fields func(*T) []any, args ...any) (row T, found bool, err error) {
	all, err := All(ctx, from, query, fields, args...)
	if err != nil || len(all) == 0 {
		return row, false, err
	}
	return all[0], true, nil
}

// Column is the fields function for rows of a single column.
func Column[T any](value *T) []any { return []any{value} }
