package store

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/toolrack/toolrack/tool"
)

// IsUnique reports whether err is the violation of a primary key or a unique index.
// PostgreSQL allows nothing further in that transaction, so return from it.
func IsUnique(err error) bool {
	return hasCode(err, "23505", sqlite3.SQLITE_CONSTRAINT_UNIQUE) || hasCode(err, "23505", sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY)
}

func isFull(err error) bool { return hasCode(err, "53100", sqlite3.SQLITE_FULL) }

func hasCode(err error, postgresCode string, sqliteCode int) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code == postgresCode
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code() == sqliteCode
}

// explain turns a driver's error into one that an interface can hand on.
func explain(err error) error {
	if err == nil {
		return nil
	}
	message := "the database failed: " + err.Error()
	if isFull(err) {
		message = fullMessage
	} else if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		message = "the database cannot be reached" // The cause names its user and address, which are not for callers.
	}
	return &tool.Error{Code: tool.Unavailable, Message: message, Cause: err}
}
