//go:build unix

package store_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

var must = storetest.Must

func exec(t *testing.T, db *store.DB, text string, args ...any) error {
	return db.Write(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec(t.Context(), store.SQL(text), args...)
		return err
	})
}

func expect(t *testing.T, db *store.DB, query, want string) {
	t.Helper()
	rows, err := store.All(t.Context(), db, store.SQL(query), store.Column[string])
	if got := strings.Join(rows, " "); err != nil || got != want {
		t.Errorf("%s gave %q, %v; want %q", query, got, err, want)
	}
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want an error with %q", err, reason)
	}
}

func TestOpenAndWrite(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		var starting sync.WaitGroup
		for range 6 {
			starting.Go(func() {
				db, err := store.Open(t.Context(), location)
				if err != nil {
					t.Error(err)
					return
				}
				db.Close()
			})
		}
		starting.Wait()
		db := storetest.Open(t, location)
		expect(t, db, "SELECT count(*) FROM goose_db_version WHERE version_id = 1", "1")

		const insert = "INSERT INTO tenants (name) VALUES ($1)"
		must(t, exec(t, db, insert, "a\x00b\xffc"))
		if err := exec(t, db, insert, "default"); !store.IsUnique(err) {
			t.Errorf("a second default gave %v", err)
		}
		refused(t, db.Write(t.Context(), func(tx *store.Tx) error {
			_, err := tx.Exec(t.Context(), store.SQL(insert), "undone")
			return errors.Join(err, errors.New("changed my mind"))
		}), "changed my mind")
		expect(t, db, "SELECT name FROM tenants ORDER BY name", "a\uFFFDb\uFFFDc default")

		if !db.IsPostgres() {
			for _, name := range []string{location, location + "-wal"} {
				if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
					t.Errorf("%s: %v, %v", name, info, err)
				}
			}
		}

		must(t, exec(t, db, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)"))
		_, err := store.Open(t.Context(), location)
		refused(t, err, "newer release")
	})
}

func TestFeed(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		here, there := storetest.Open(t, location), storetest.Open(t, location)
		var heardHere, heardThere atomic.Value
		for db, heard := range map[*store.DB]*atomic.Value{here: &heardHere, there: &heardThere} {
			_, err := db.Subscribe(t.Context(), "tools", func(tenant string) { heard.Store(tenant) })
			must(t, err)
		}
		announce := func(topic, tenant string, outcome error) error {
			return here.Write(t.Context(), func(tx *store.Tx) error {
				tx.Announce(topic, tenant)
				return outcome
			})
		}
		for _, tenant := range []string{"acme", "birch", "acme"} {
			must(t, announce("tools", tenant, nil))
			must(t, announce("other", "elsewhere", nil))
			refused(t, announce("tools", "undone", errors.New("undone")), "undone")
			if got := heardHere.Load(); got != tenant {
				t.Fatalf("heard %v by the time the write returned, want %s", got, tenant)
			}
			storetest.Eventually(t, "the other hears", func() bool { return heardThere.Load() == tenant })
		}
	})
}

func TestFeedCatchesUpAfterRestart(t *testing.T) {
	server := testenv.Postgres(t)
	var heard atomic.Bool
	_, err := storetest.Open(t, server.URL).Subscribe(t.Context(), "tools", func(string) { heard.Store(true) })
	must(t, err)
	server.Restart()
	// No notification goes with it, as for a change made while the listener was away.
	must(t, exec(t, storetest.Open(t, server.URL), "INSERT INTO changes VALUES ('tools', 'acme', 1)"))
	storetest.Eventually(t, "the change is heard", heard.Load)
}

func backup(t *testing.T, db *store.DB) []byte {
	var archive bytes.Buffer
	must(t, db.Backup(t.Context(), &archive))
	return archive.Bytes()
}

func TestBackupAndRestore(t *testing.T) {
	source := storetest.Open(t, storetest.SQLite(t))
	must(t, exec(t, source, "INSERT INTO tenants (name, second_approver) VALUES ('acme', TRUE)"))
	must(t, exec(t, source, "INSERT INTO tokens (id, hash, tenant, user_name, role, namespaces, agent, created, created_by, expires) "+
		"VALUES ('t', $1, 'acme', 'café', 'caller', '[]', '', $2, '', 0)", []byte{0, 255}, int64(1<<62+1)))
	for range 131 {
		must(t, exec(t, source, "INSERT INTO call_journal (calls) VALUES ($1)", []byte{}))
	}
	archive := backup(t, source)
	flipped := bytes.Clone(archive)
	flipped[len(flipped)-6] ^= 1
	var newer bytes.Buffer
	zipped := gzip.NewWriter(&newer)
	_, err := zipped.Write([]byte(`{"archive":"toolrack backup","format":1,"schema":9999}`))
	must(t, errors.Join(err, zipped.Close()))

	storetest.Both(t, func(t *testing.T, location string) {
		restore := func(archive []byte) error { return store.Restore(t.Context(), location, bytes.NewReader(archive)) }
		for _, bad := range [][]byte{nil, []byte("plain text, no archive"), archive[:len(archive)/2], archive[:len(archive)-1], flipped} {
			refused(t, restore(bad), "damaged")
		}
		refused(t, restore(newer.Bytes()), "newer release")
		db := storetest.Open(t, location)
		expect(t, db, "SELECT name FROM tenants", "default")

		must(t, restore(archive))
		refused(t, restore(archive), "not empty")
		must(t, exec(t, db, "INSERT INTO call_journal (calls) VALUES ($1)", []byte{1}))

		back := storetest.SQLite(t)
		must(t, store.Restore(t.Context(), back, bytes.NewReader(backup(t, db))))
		for _, db := range []*store.DB{db, storetest.Open(t, back)} {
			expect(t, db, "SELECT name FROM tenants WHERE second_approver", "acme")
			expect(t, db, "SELECT user_name || created FROM tokens", "café4611686018427387905")
			expect(t, db, "SELECT hash FROM tokens", "\x00\xff")
			expect(t, db, "SELECT count(*) FROM call_journal", "132")
		}
	})
}

func BenchmarkOpen(b *testing.B) {
	location := storetest.SQLite(b)
	must(b, storetest.Open(b, location).Close())
	for b.Loop() {
		db, err := store.Open(b.Context(), location)
		must(b, err)
		b.StopTimer()
		db.Close()
		b.StartTimer()
	}
}
