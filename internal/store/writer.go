package store

import (
	"context"
	"database/sql"
)

// A writer is the one connection on which a process writes to SQLite. Goroutines queue for it here,
// because SQLite's own way to wait is to sleep and try again.
type writer struct {
	turn     chan struct{}
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	adHoc    []*sql.Stmt
	// mode names the query that last set how commits are synced.
	mode string
}

func (w *writer) use(ctx context.Context, pool *sql.DB, synced bool, do func() error) (err error) {
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return explain(ctx.Err())
	}
	defer func() {
		for _, statement := range w.adHoc {
			statement.Close()
		}
		w.adHoc = nil
		<-w.turn
	}()
	if w.conn == nil {
		if w.conn, err = pool.Conn(ctx); err != nil {
			return explain(err)
		}
		w.prepared = map[string]*sql.Stmt{}
	}
	mode := "unsynced"
	if synced {
		mode = "synced"
	}
	if mode != w.mode {
		if _, err := w.conn.ExecContext(context.Background(), queries.Get(mode).sqlite); err != nil {
			return explain(err)
		}
		w.mode = mode
	}
	return do()
}

// prepare is where cancellation is noticed. Interrupting a statement would cost the connection.
func (w *writer) prepare(ctx context.Context, query Query) (*sql.Stmt, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if statement, ok := w.prepared[query.sqlite]; ok {
		return statement, nil
	}
	statement, err := w.conn.PrepareContext(context.Background(), query.sqlite)
	switch {
	case err != nil:
		return nil, err
	case query.adHoc:
		w.adHoc = append(w.adHoc, statement)
	default:
		w.prepared[query.sqlite] = statement
	}
	return statement, nil
}

func (w *writer) close() {
	for _, statement := range w.prepared {
		statement.Close()
	}
	if w.conn != nil {
		w.conn.Close()
	}
	w.conn, w.prepared = nil, nil
}
