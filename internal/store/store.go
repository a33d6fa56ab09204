// Package store is the plumbing of the registry's database, which is SQLite or PostgreSQL.
//
// Feature packages keep their own queries (see [Queries]) and add their tables to the series in migrations/.
// Every failure of the database is a [tool.Error] with the code unavailable.
package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // Registers the driver.
)

//go:embed store.sql
var queryFile string

var queries = Queries{File: queryFile}

const (
	maxConnections = 16
	connectTimeout = 10 * time.Second
	sqliteOptions  = "mode=rw&_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_pragma=temp_store(memory)"
)

// A DB is an open database. It is safe for concurrent use, and other processes may have it open too.
type DB struct {
	pool     *sql.DB
	postgres *pgx.ConnConfig // nil for SQLite
	path     string          // empty for PostgreSQL
	prepared sync.Map        // from a query's text to its *sql.Stmt, for SQLite
	writer   writer
	feed     feed
	disk     disk
}

// Open opens the database at a postgres:// URL or a SQLite path, which it creates, and brings its tables up to date.
// A database that a newer release has written is refused and left as it is.
func Open(ctx context.Context, location string) (*DB, error) {
	db, err := connect(location)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx, latestVersion()); err != nil {
		db.Close()
		return nil, fmt.Errorf("opening %s: %w", db, err)
	}
	return db, nil
}

func connect(location string) (*DB, error) {
	db := &DB{writer: writer{turn: make(chan struct{}, 1)}}
	var err error
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		err = db.connectSQLite(strings.TrimPrefix(location, "sqlite:"))
	case scheme == "postgres" || scheme == "postgresql":
		err = db.connectPostgres(location)
	default:
		err = fmt.Errorf("the database cannot be a %s:// URL: give a postgres:// URL or the path of a SQLite file", scheme)
	}
	if err != nil {
		return nil, err
	}
	db.pool.SetMaxOpenConns(maxConnections)
	db.pool.SetMaxIdleConns(maxConnections)
	db.pool.SetConnMaxIdleTime(time.Minute)
	return db, nil
}

func (db *DB) connectPostgres(location string) (err error) {
	if db.postgres, err = pgx.ParseConfig(location); err != nil {
		return fmt.Errorf("the database URL: %w", err)
	}
	if db.postgres.ConnectTimeout == 0 {
		db.postgres.ConnectTimeout = connectTimeout
	}
	db.pool = stdlib.OpenDB(*db.postgres)
	return nil
}

func (db *DB) connectSQLite(path string) (err error) {
	if db.path, err = filepath.Abs(path); err != nil {
		return err
	}
	if err := createPrivate(db.path); err != nil {
		return fmt.Errorf("creating the database: %w", err)
	}
	if db.disk.opened, err = os.Stat(db.path); err != nil {
		return err
	}
	db.spendReserve(openingBytes)
	db.pool, err = sql.Open("sqlite", db.sqliteAddress())
	return err
}

func (db *DB) sqliteAddress() string {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"), RawQuery: sqliteOptions}
	return address.String()
}

// creating keeps a database from being used before the descriptor that made it is closed:
// closing any descriptor of a file drops all of the process's locks on it.
var creating sync.Mutex

// createPrivate makes the file if it is missing. SQLite gives the files beside it the same mode.
func createPrivate(path string) error {
	creating.Lock()
	defer creating.Unlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// IsPostgres tells the two databases apart, for SQL that is built at run time.
func (db *DB) IsPostgres() bool { return db.postgres != nil }

// String names the database without its credentials.
func (db *DB) String() string {
	if db.IsPostgres() {
		return fmt.Sprintf("the database %s at %s:%d", db.postgres.Database, db.postgres.Host, db.postgres.Port)
	}
	return "the database " + db.path
}

// Ping reports whether the database answers, and is [DB.Writable].
func (db *DB) Ping(ctx context.Context) error {
	if err := db.Writable(); err != nil {
		return err
	}
	return explain(db.pool.PingContext(ctx))
}

// Close stops the change feed, waits for a SQLite write that has begun, and closes the database.
func (db *DB) Close() error {
	db.feed.close()
	db.writer.turn <- struct{}{}
	defer func() { <-db.writer.turn }()
	db.writer.close()
	return db.pool.Close()
}

func (db *DB) rows(ctx context.Context, query Query, args []any) (*sql.Rows, error) {
	if db.IsPostgres() {
		return db.pool.QueryContext(ctx, query.postgres, args...) // pgx keeps its own prepared statements.
	}
	if query.adHoc {
		return db.pool.QueryContext(ctx, query.sqlite, args...)
	}
	statement, ok := db.prepared.Load(query.sqlite)
	if !ok {
		fresh, err := db.pool.PrepareContext(ctx, query.sqlite)
		if err != nil {
			return nil, err
		}
		if statement, ok = db.prepared.LoadOrStore(query.sqlite, fresh); ok {
			fresh.Close()
		}
	}
	return statement.(*sql.Stmt).QueryContext(ctx, args...)
}
