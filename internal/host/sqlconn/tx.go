package sqlconn

import (
	"context"
	"slices"
	"sync"
)

// A Tx is a transaction. It is safe for concurrent use, and runs one statement at a time.
// A statement that fails rolls all of it back, since the databases differ in what they would keep.
type Tx struct {
	ctx      context.Context
	settings Settings
	dialect  *dialect
	pool     *pool

	mu   sync.Mutex
	conn conn // nil once it is over
}

// Begin starts a transaction, whose statements are stopped when ctx ends. It must be committed or rolled back.
func (db DB) Begin(ctx context.Context) (*Tx, error) {
	d, err := db.dialect()
	if err != nil {
		return nil, err
	}
	p, c, err := db.acquire(ctx, d, true, func(c conn) error { return c.begin(ctx) })
	if err != nil {
		return nil, err
	}
	return &Tx{ctx: ctx, settings: db.Settings, dialect: d, pool: p, conn: c}, nil
}

// Query runs one statement in the transaction.
func (tx *Tx) Query(statement Statement) (*Result, error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.conn == nil {
		return nil, ErrRolledBack
	}
	result := newResult(tx.settings)
	q, err := tx.dialect.compile(statement, tx.settings.Write)
	if err == nil && slices.Contains(tx.dialect.commits, q.verb) {
		err = refused("this database would commit the transaction at %s. Run the statement by itself", q.verb)
	}
	if err == nil {
		err = tx.conn.run(tx.ctx, q, result)
	}
	if err != nil {
		tx.rollback()
		return nil, orCancelled(tx.ctx, err)
	}
	return result, nil
}

// Commit ends the transaction and keeps its changes.
func (tx *Tx) Commit() error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.conn == nil || tx.ctx.Err() != nil {
		tx.rollback()
		return ErrRolledBack
	}
	// A reader has nothing to keep, and a rollback also undoes its settings.
	return orCancelled(tx.ctx, tx.end(tx.ctx, tx.settings.Write))
}

// Rollback ends the transaction, if it is not over, and undoes its changes.
func (tx *Tx) Rollback() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.rollback()
}

func (tx *Tx) rollback() {
	if tx.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		// Should it fail, the session is closed, which rolls back too.
		_ = tx.end(ctx, false)
	}
}

func (tx *Tx) end(ctx context.Context, commit bool) error {
	err := tx.conn.end(ctx, commit)
	tx.pool.release(tx.conn)
	tx.conn = nil
	return err
}
