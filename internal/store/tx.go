package store

import (
	"context"
	"database/sql"
	"math/bits"
	"strconv"
	"strings"
)

// A Tx is a transaction. It belongs to one goroutine, and is of no use once its function has returned.
type Tx struct {
	db *DB
	// pooled is nil in a SQLite write, which runs on the writer's connection.
	pooled    *sql.Tx
	announced []change
}

// Write runs do in a transaction, which is on disk when Write returns nil. Do's own error is returned as it is.
// Writes do not nest: do uses tx and not db. SQLite runs one write at a time and PostgreSQL many; see [Tx.Lock].
func (db *DB) Write(ctx context.Context, do func(tx *Tx) error) error { return db.write(ctx, true, do) }

// WriteUnsynced is [DB.Write] without SQLite's fsync: the transaction survives the death of the process, but a
// power cut may undo it. On PostgreSQL there is no difference.
func (db *DB) WriteUnsynced(ctx context.Context, do func(tx *Tx) error) error {
	return db.write(ctx, false, do)
}

// ExecUnsynced is [DB.WriteUnsynced] for a single statement, and cheaper.
func (db *DB) ExecUnsynced(ctx context.Context, query Query, args ...any) (changed int64, err error) {
	if db.IsPostgres() {
		changed, err = rowsAffected(db.pool.ExecContext(ctx, query.postgres, portable(args)...))
		return changed, db.ended(err)
	}
	err = db.writer.use(ctx, db.pool, false, func() error {
		changed, err = (&Tx{db: db}).Exec(ctx, query, args...)
		return err
	})
	return changed, db.ended(err)
}

// Read runs do on one unchanging view of the database, and holds up no writer.
func (db *DB) Read(ctx context.Context, do func(tx *Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if db.IsPostgres() {
		options.Isolation = sql.LevelRepeatableRead
	}
	return (&Tx{db: db}).runPooled(ctx, options, do)
}

func (db *DB) write(ctx context.Context, synced bool, do func(tx *Tx) error) (err error) {
	tx := &Tx{db: db}
	work := func(tx *Tx) error {
		if err := do(tx); err != nil {
			return err
		}
		return tx.publish(ctx)
	}
	if db.IsPostgres() {
		err = tx.runPooled(ctx, nil, work)
	} else {
		err = db.writer.use(ctx, db.pool, synced, func() error { return tx.runOnWriter(ctx, work) })
	}
	if err = db.ended(err); err == nil {
		for _, change := range tx.announced {
			db.feed.deliver(change, true)
		}
	}
	return err
}

func (tx *Tx) runPooled(ctx context.Context, options *sql.TxOptions, do func(tx *Tx) error) (err error) {
	if tx.pooled, err = tx.db.pool.BeginTx(ctx, options); err != nil {
		return explain(err)
	}
	defer tx.pooled.Rollback() //nolint:errcheck // It fails only when the transaction has ended.
	if err := do(tx); err != nil {
		return err
	}
	return explain(tx.pooled.Commit())
}

func (tx *Tx) runOnWriter(ctx context.Context, do func(tx *Tx) error) (err error) {
	if _, err := tx.Exec(ctx, queries.Get("begin")); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			tx.Exec(context.WithoutCancel(ctx), queries.Get("rollback")) //nolint:errcheck // After some failures SQLite has rolled back by itself.
		}
	}()
	if err := do(tx); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, queries.Get("commit"))
	committed = err == nil
	return err
}

// Exec runs a statement and returns how many rows it changed. One with no text for this database does nothing.
func (tx *Tx) Exec(ctx context.Context, query Query, args ...any) (int64, error) {
	switch text := tx.text(query); {
	case text == "":
		return 0, nil
	case tx.pooled != nil:
		return rowsAffected(tx.pooled.ExecContext(ctx, text, portable(args)...))
	}
	statement, err := tx.db.writer.prepare(ctx, query)
	if err != nil {
		return 0, explain(err)
	}
	return rowsAffected(statement.ExecContext(context.Background(), portable(args)...))
}

func (tx *Tx) rows(ctx context.Context, query Query, args []any) (*sql.Rows, error) {
	if tx.pooled != nil {
		return tx.pooled.QueryContext(ctx, tx.text(query), args...)
	}
	statement, err := tx.db.writer.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.Background(), args...)
}

func (tx *Tx) text(query Query) string {
	if tx.db.IsPostgres() {
		return query.postgres
	}
	return query.sqlite
}

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, explain(err)
	}
	count, err := result.RowsAffected()
	return count, explain(err)
}

// Lock waits until no other transaction holds the name, and holds it to the end of this one.
// A write that depends on what it has just read needs it.
func (tx *Tx) Lock(ctx context.Context, name string) error {
	_, err := tx.Exec(ctx, queries.Get("lock"), name)
	return err
}

// valuesMark stands in a query for the rows that [Tx.Insert] adds.
const valuesMark = "{{values}}"

// Insert runs a statement that has "VALUES {{values}}" for many rows, which lie end to end in values.
func (tx *Tx) Insert(ctx context.Context, query Query, width int, values []any) error {
	const mostRows = 64
	for len(values) > 0 {
		// Powers of two keep the number of prepared statements small.
		count := min(mostRows, 1<<bits.Len(uint(len(values)/width/2)))
		text := strings.Replace(tx.text(query), valuesMark, tx.placeholders(count, width), 1)
		if _, err := tx.Exec(ctx, Query{sqlite: text, postgres: text}, values[:count*width]...); err != nil {
			return err
		}
		values = values[count*width:]
	}
	return nil
}

func (tx *Tx) placeholders(count, width int) string {
	if !tx.db.IsPostgres() {
		// SQLite finds a numbered parameter by a linear search.
		return strings.Repeat(",(?"+strings.Repeat(",?", width-1)+")", count)[1:]
	}
	rows, row := make([]string, count), make([]string, width)
	for i := range rows {
		for j := range row {
			row[j] = "$" + strconv.Itoa(i*width+j+1)
		}
		rows[i] = "(" + strings.Join(row, ",") + ")"
	}
	return strings.Join(rows, ",")
}
