//go:build unix

// Package storetest runs a test on both of the store's databases.
package storetest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/testenv"
)

// Both runs test on a new SQLite database and on a new PostgreSQL server.
func Both(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, testenv.Postgres(t).URL) })
}

// SQLite gives the location of a database that does not exist yet.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "toolrack.db") }

// Open opens a database until the test ends. Two of them know no more of each other than two processes do.
func Open(t testing.TB, location string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), location)
	Must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition, such as a change having reached another process.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for poll := time.Tick(5 * time.Millisecond); !holds(); <-poll {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
