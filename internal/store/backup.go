package store

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

const (
	archiveName   = "toolrack backup"
	archiveFormat = 1
)

// An archive is gzipped JSON Lines: a header, then an entry that starts each table and one for each of its rows,
// then an entry that ends it. Gzip's checksum shows damage.
type header struct {
	Archive string `json:"archive"`
	Format  int    `json:"format"`
	Schema  int64  `json:"schema"`
}

type entry struct {
	Table   string   `json:"table,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Row holds JSON's own values, and {"bytes": base64}.
	Row []any `json:"row,omitempty"`
	End bool  `json:"end,omitempty"`
}

// Backup writes an archive of the database as it is at one moment, while others go on using it.
func (db *DB) Backup(ctx context.Context, to io.Writer) error {
	return db.Read(ctx, func(tx *Tx) error {
		version, err := schemaVersion(ctx, tx)
		if err != nil {
			return err
		}
		tables, err := archivedTables(ctx, tx)
		if err != nil {
			return err
		}
		zipped := gzip.NewWriter(to)
		out := json.NewEncoder(zipped)
		if err := out.Encode(header{archiveName, archiveFormat, version}); err != nil {
			return err
		}
		for _, table := range tables {
			if err := backUpTable(ctx, tx, table, out); err != nil {
				return fmt.Errorf("backing up %s: %w", table, err)
			}
		}
		if err := out.Encode(entry{End: true}); err != nil {
			return err
		}
		return zipped.Close()
	})
}

// archivedTables lists the tables that a backup holds, each after those that it refers to.
func archivedTables(ctx context.Context, tx *Tx) ([]string, error) {
	names, err := All(ctx, tx, queries.Get("tables"), Column[string])
	if err != nil {
		return nil, err
	}
	waiting := map[string][]string{}
	for _, name := range names {
		if waiting[name], err = All(ctx, tx, queries.Get("parents"), Column[string], name); err != nil {
			return nil, err
		}
	}
	var ordered []string
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if parents, ok := waiting[name]; ok {
				delete(waiting, name)
				visit(parents)
				ordered = append(ordered, name)
			}
		}
	}
	visit(names)
	return ordered, nil
}

func backUpTable(ctx context.Context, tx *Tx, table string, out *json.Encoder) error {
	columns, err := All(ctx, tx, queries.Get("columns"), Column[string], table)
	if err != nil {
		return err
	}
	if err := out.Encode(entry{Table: table, Columns: columns}); err != nil {
		return err
	}
	rows, err := tx.rows(ctx, SQL("SELECT "+quoted(columns...)+" FROM "+quoted(table)), nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	row, fields := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		fields[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		for i, value := range row {
			if bytes, ok := value.([]byte); ok && strings.HasPrefix(types[i].DatabaseTypeName(), "JSON") {
				row[i] = string(bytes)
			} else if ok {
				row[i] = map[string][]byte{"bytes": bytes}
			}
		}
		if err := out.Encode(entry{Row: row}); err != nil {
			return err
		}
	}
	return rows.Err()
}

func quoted(names ...string) string {
	escaped := make([]string, len(names))
	for i, name := range names {
		escaped[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(escaped, ", ")
}
