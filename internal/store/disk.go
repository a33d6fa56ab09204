package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/tool"
)

const (
	// mostReserve is the size of the reserve, unless that is more than a sixteenth of the disk.
	mostReserve = 4 << 20
	// openingBytes is more than SQLite needs beside a database to open it.
	openingBytes = 256 << 10
	// lookEvery is how long a look at the disk stands, and fullFor how long a write's failure for lack of room does.
	lookEvery = 10 * time.Millisecond
	fullFor   = 2 * time.Second

	fullMessage = "the database's disk is full. Free some space, or run: toolrack calls prune"
)

// disk is what is known of the place where the database lies.
type disk struct {
	// opened is the SQLite file as it was when it was opened.
	opened os.FileInfo
	// filled is when a write last failed for lack of room, on a disk that cannot be looked at.
	filled atomic.Pointer[time.Time]

	mu      sync.Mutex
	looked  time.Time
	trouble string
}

// Writable is a quick check before work that must be recorded. It fails a little before the disk is full,
// which leaves room for the work in progress and for deleting.
func (db *DB) Writable() error {
	trouble := db.look()
	if filled := db.disk.filled.Load(); trouble == "" && filled != nil && time.Since(*filled) < fullFor {
		trouble = fullMessage
	}
	if trouble == "" {
		return nil
	}
	return &tool.Error{Code: tool.Unavailable, Message: trouble}
}

func (db *DB) look() (trouble string) {
	if db.IsPostgres() {
		return ""
	}
	d := &db.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.looked) >= lookEvery {
		d.looked, d.trouble = time.Now(), ""
		if err := db.inPlace(); err != nil {
			d.trouble = tool.AsError(err).Message
		} else if free, reserve := db.space(); free < 2*reserve {
			d.trouble = fullMessage
		}
	}
	return d.trouble
}

// space gives the bytes that are free, and the size of the reserve. Both are zero where the system does not say.
func (db *DB) space() (free, reserve int64) {
	free, total := diskSpace(filepath.Dir(db.path))
	return free, min(mostReserve, total/16)
}

func (db *DB) knowsSpace() bool {
	_, reserve := db.space()
	return reserve > 0 && !db.IsPostgres()
}

// inPlace fails when the SQLite file is no longer at its path. SQLite would go on writing to it, for nobody to read.
func (db *DB) inPlace() error {
	if now, err := os.Stat(db.path); err != nil || !os.SameFile(now, db.disk.opened) {
		return &tool.Error{Code: tool.Unavailable, Cause: err,
			Message: "the database's file was deleted or replaced while it was open, so nothing can be stored. Restart toolrack"}
	}
	return nil
}

// ended is handed the outcome of each write, and gives the one to report.
func (db *DB) ended(err error) error {
	if isFull(err) && !db.knowsSpace() {
		db.disk.filled.Store(new(time.Now()))
	}
	if db.IsPostgres() {
		return err
	}
	if lost := db.inPlace(); lost != nil {
		db.disk.mu.Lock()
		defer db.disk.mu.Unlock()
		db.disk.looked = time.Time{}
		return lost
	}
	return err
}

func (db *DB) reservePath() string { return db.path + "-reserve" }

// Reserve sets room aside beside a SQLite file, if there is enough. Deleting rows takes room too, and another program may fill the disk.
func (db *DB) Reserve() error {
	if db.IsPostgres() {
		return nil
	}
	free, reserve := db.space()
	if info, err := os.Stat(db.reservePath()); err == nil && info.Size() >= reserve || free <= 3*reserve {
		return nil
	}
	file, err := os.OpenFile(db.reservePath(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, reserve) // Zeros take no room on a disk that compresses.
	return errors.Join(err, file.Close())
}

// spendReserve gives the reserve back if less than need is free. Its file stays, to say that one is wanted.
func (db *DB) spendReserve(need int64) {
	if free, _ := db.space(); free < need {
		_ = os.Truncate(db.reservePath(), 0) // There may be none.
	}
}

// Reclaim runs remove, which deletes rows, even on a full disk. SQLite then hands the room that is free in its file back to the system.
// PostgreSQL keeps it for new rows.
func (db *DB) Reclaim(ctx context.Context, remove func() error) (err error) {
	if db.IsPostgres() {
		return remove()
	}
	if _, missing := os.Stat(db.reservePath()); missing == nil {
		db.spendReserve(mostReserve)
		defer func() { err = errors.Join(err, db.Reserve()) }()
	}
	if err := remove(); err != nil {
		return err
	}
	for left := int64(-1); left != 0; {
		before := left
		if err := db.onWriter(ctx, "free_pages"); err != nil {
			return err
		}
		if left, _, err = One(ctx, db, queries.Get("unused_pages"), Column[int64]); err != nil {
			return err
		}
		if before >= 0 && left >= before {
			break // Others are deleting too, or this is a file for [DB.Rewrite].
		}
	}
	db.disk.filled.Store(nil)
	return db.onWriter(ctx, "empty_wal")
}

// Rewrite shrinks a SQLite file that was made unable to hand back room, and leaves it able to. It holds up all writes,
// and needs room for a copy, so it does nothing unless a quarter of the file is unused.
func (db *DB) Rewrite(ctx context.Context) error {
	if db.IsPostgres() {
		return nil
	}
	used, wasteful, err := One(ctx, db, queries.Get("wasteful"), Column[int64])
	if !wasteful {
		return err
	}
	if free, reserve := db.space(); reserve > 0 && free < 2*used {
		return tool.Errorf(tool.Unavailable, "the rows are deleted, but to shrink the database's file its disk needs %d MB free. Free that much and try again", used>>19+1)
	}
	return db.onWriter(ctx, "shrinkable", "temp_on_disk", "vacuum", "empty_wal", "temp_in_memory")
}

// onWriter runs statements that cannot be in a transaction. Each is run even if one before it fails.
func (db *DB) onWriter(ctx context.Context, names ...string) error {
	return db.writer.use(ctx, db.pool, false, func() (err error) {
		for _, name := range names {
			_, failure := db.writer.conn.ExecContext(context.Background(), queries.Get(name).sqlite)
			err = errors.Join(err, explain(failure))
		}
		return err
	})
}
