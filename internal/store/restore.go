package store

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A restore writes rows in batches of about this much of the archive.
const restoreBatchBytes = 256 << 10

// Restore fills an empty database, of either kind, from an archive that [DB.Backup] wrote. It stores all or nothing.
// An older release's archive is loaded into the tables of its day, which are then brought up to date.
func Restore(ctx context.Context, location string, from io.Reader) error {
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return damaged(err)
	}
	in := json.NewDecoder(unzipped)
	in.UseNumber()
	var head header
	switch err := in.Decode(&head); {
	case err != nil:
		return damaged(err)
	case head.Archive != archiveName || head.Schema < 1:
		return damaged(errors.New("it has no header"))
	case head.Format > archiveFormat || head.Schema > latestVersion():
		return errors.New("a newer release wrote the archive. Upgrade toolrack")
	}
	db, err := connect(location)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.restore(ctx, head.Schema, in); err != nil {
		return fmt.Errorf("restoring into %s: %w", db, err)
	}
	return db.migrate(ctx, latestVersion())
}

func damaged(cause error) error {
	return fmt.Errorf("the archive is damaged or is not a toolrack backup: %w", cause)
}

func (db *DB) restore(ctx context.Context, schema int64, in *json.Decoder) error {
	if err := db.migrate(ctx, schema); err != nil {
		return err
	}
	return db.Write(ctx, func(tx *Tx) error {
		if version, err := schemaVersion(ctx, tx); err != nil {
			return err
		} else if version != schema {
			return errors.New("its tables are newer than the archive's. Restore into a database that toolrack has never opened")
		}
		if _, err := tx.Exec(ctx, queries.Get("defer_constraints")); err != nil {
			return err
		}
		tables, err := archivedTables(ctx, tx)
		if err != nil {
			return err
		}
		for _, table := range slices.Backward(tables) {
			if err := clearSeeds(ctx, tx, table); err != nil {
				return err
			}
		}
		if err := loadRows(ctx, tx, tables, in); err != nil {
			return err
		}
		return advanceSequences(ctx, tx)
	})
}

// clearSeeds removes the rows that migrations put in a table, and fails if it has others.
func clearSeeds(ctx context.Context, tx *Tx, table string) error {
	if _, err := tx.Exec(ctx, Query{postgres: "LOCK TABLE " + quoted(table) + " IN EXCLUSIVE MODE"}); err != nil {
		return err
	}
	seeds, _, err := One(ctx, tx, queries.Get("seeded_rows"), Column[int64], table)
	if err != nil {
		return err
	}
	if _, used, err := One(ctx, tx, SQL("SELECT 1 FROM "+quoted(table)+" LIMIT 1 OFFSET $1"), Column[int], seeds); err != nil {
		return err
	} else if used {
		return fmt.Errorf("it is not empty: there are %s in it. Restore into a new database", table)
	}
	_, err = tx.Exec(ctx, SQL("DELETE FROM "+quoted(table)))
	return err
}

func loadRows(ctx context.Context, tx *Tx, tables []string, in *json.Decoder) error {
	var (
		table   entry
		values  []any
		flushed int64
	)
	for {
		var next entry
		if err := in.Decode(&next); err != nil {
			return damaged(err)
		}
		if next.Row == nil || in.InputOffset()-flushed > restoreBatchBytes {
			insert := SQL("INSERT INTO " + quoted(table.Table) + " (" + quoted(table.Columns...) + ") VALUES " + valuesMark)
			if err := tx.Insert(ctx, insert, len(table.Columns), values); err != nil {
				// Damage shows only at the end of the stream, and is the likelier cause.
				return errors.Join(drain(in), err)
			}
			values, flushed = values[:0], in.InputOffset()
		}
		switch {
		case next.End:
			return drain(in)
		case next.Row == nil && slices.Contains(tables, next.Table):
			table = next
		case next.Row == nil:
			return damaged(fmt.Errorf("it has the unknown table %q", next.Table))
		case len(next.Row) != len(table.Columns):
			return damaged(fmt.Errorf("a row does not fit the table %q", table.Table))
		}
		for _, archived := range next.Row {
			value, err := tx.db.argument(archived)
			if err != nil {
				return damaged(err)
			}
			values = append(values, value)
		}
	}
}

// drain reads to the end of the archive, where its checksum is.
func drain(in *json.Decoder) error {
	for {
		if err := in.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
	}
}

func (db *DB) argument(archived any) (any, error) {
	switch value := archived.(type) {
	case map[string]any:
		text, _ := value["bytes"].(string)
		return base64.StdEncoding.DecodeString(text)
	case json.Number:
		if db.IsPostgres() {
			return value.String(), nil // It reads text as the column's type, and SQLite's booleans are numbers.
		}
		if whole, err := value.Int64(); err == nil {
			return whole, nil
		}
		return value.Float64()
	}
	return archived, nil
}

// advanceSequences makes PostgreSQL number new rows after the restored ones, as SQLite does by itself.
func advanceSequences(ctx context.Context, tx *Tx) error {
	if !tx.db.IsPostgres() {
		return nil
	}
	statements, err := All(ctx, tx, queries.Get("advance_sequences"), Column[string])
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := tx.Exec(ctx, SQL(statement)); err != nil {
			return err
		}
	}
	return nil
}
