package store

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/rogpeppe/go-internal/lockedfile"
)

const guestConnections = 4

// OpenGuest opens a small pool for a library that keeps tables of its own in the database. The caller closes it.
// On SQLite its commits are those of [DB.WriteUnsynced].
func (db *DB) OpenGuest() (*sql.DB, error) {
	if db.IsPostgres() {
		pool := stdlib.OpenDB(*db.postgres)
		pool.SetMaxOpenConns(guestConnections)
		pool.SetMaxIdleConns(guestConnections)
		return pool, nil
	}
	pool, err := sql.Open("sqlite", db.sqliteAddress()+"&_pragma=synchronous(normal)")
	if err == nil {
		pool.SetMaxOpenConns(1)
	}
	return pool, err
}

// Migrating runs do while no other process changes the schema.
func (db *DB) Migrating(ctx context.Context, do func() error) error {
	if db.IsPostgres() {
		return db.Write(ctx, func(tx *Tx) error {
			if err := tx.Lock(ctx, "migrate"); err != nil {
				return err
			}
			return do()
		})
	}
	unlock, err := lockedfile.MutexAt(db.path + "-lock").Lock()
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}
