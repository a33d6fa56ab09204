package audit

import (
	"context"
	"encoding/binary"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// In the journal a call is a row of the table calls: its texts, each after its length, then its numbers.
// Journal rows outlive a release, so a change to this form needs a journal of its own.
const (
	textColumns = 11
	columns     = textColumns + 3

	tenantColumn, toolColumn, codeColumn = 0, 4, 6
	startedColumn, microsColumn          = 12, 13
)

// Folding and pruning keep calls waiting, so each transaction is small.
const (
	foldGroups = 32
	pruneRows  = 500
)

// steps are the lengths of time that calls are summed over.
var steps = [...]time.Duration{time.Minute, time.Hour, 24 * time.Hour}

func appendCall(to []byte, c Call) []byte {
	for _, text := range [textColumns]string{
		c.Tenant, c.ID, capped(c.User, maxName), capped(c.Agent, maxName), capped(c.Tool, maxName), c.Toolset, capped(string(c.Code), maxName),
		c.Message, strings.Join(c.Hosts, " "), c.Input, c.Result,
	} {
		text = capped(text, MaxText)
		to = append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	for _, number := range [...]int64{c.Version, timeOf(c.ID).UnixMicro(), c.Duration.Microseconds()} {
		to = binary.AppendVarint(to, number)
	}
	return to
}

func capped(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// appendValues adds the columns of a group's calls to values.
func appendValues(values []any, encoded []byte) ([]any, bool) {
	all := string(encoded)
	for at := 0; at < len(encoded); {
		if len(values)%columns >= textColumns {
			number, n := binary.Varint(encoded[at:])
			if n <= 0 {
				return nil, false
			}
			values, at = append(values, number), at+n
			continue
		}
		size, n := binary.Uvarint(encoded[at:])
		if at += n; n <= 0 || size > uint64(len(encoded)-at) {
			return nil, false
		}
		values, at = append(values, all[at:at+int(size)]), at+int(size)
	}
	return values, len(values)%columns == 0
}

// fold moves all that the journal holds now, from any process, to the indexed tables.
func (l *Log) fold(ctx context.Context) error {
	last, pending, err := store.One(ctx, l.db, queries.Get("last_group"), store.Column[int64])
	for pending && err == nil {
		err = l.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
			if err := tx.Lock(ctx, "call_journal"); err != nil {
				return err
			}
			groups, err := store.All(ctx, tx, queries.Get("take_groups"), store.Column[[]byte], last, foldGroups)
			if err != nil {
				return err
			}
			pending = len(groups) == foldGroups
			return insertGroups(ctx, tx, groups)
		})
	}
	return err
}

func insertGroups(ctx context.Context, tx *store.Tx, groups [][]byte) error {
	var values []any
	for _, encoded := range groups {
		var ok bool
		if values, ok = appendValues(values, encoded); !ok {
			return tool.Errorf(tool.Unavailable, "the table call_journal is damaged. Restore the database from a backup")
		}
	}
	if err := tx.Insert(ctx, queries.Get("insert_calls"), columns, values); err != nil {
		return err
	}
	type bucket struct {
		tenant, tool  string
		step, started int64
	}
	type sum struct{ calls, errors, micros, slowest int64 }
	sums := map[bucket]sum{}
	for ; len(values) > 0; values = values[columns:] {
		started, micros := values[startedColumn].(int64), values[microsColumn].(int64)
		// Names that differ only in what the store replaces must share a row.
		name := store.CleanText(values[toolColumn].(string))
		for _, step := range steps {
			key := bucket{values[tenantColumn].(string), name, step.Microseconds(), started - started%step.Microseconds()}
			s := sums[key]
			if code := values[codeColumn]; code != "" && code != string(tool.ApprovalRequired) {
				s.errors++
			}
			sums[key] = sum{s.calls + 1, s.errors, s.micros + micros, max(s.slowest, micros)}
		}
	}
	var rows []any
	for key, s := range sums {
		rows = append(rows, key.tenant, key.step, key.started, key.tool, s.calls, s.errors, s.micros, s.slowest)
	}
	const sumColumns = 8
	return tx.Insert(ctx, queries.Get("add_sums"), sumColumns, rows)
}

// prune deletes the calls that started before a time, and the sums of steps that ended by then.
func (l *Log) prune(ctx context.Context, before time.Time) error {
	if err := l.fold(ctx); err != nil {
		return err
	}
	for tenant := ""; ; {
		next, found, err := store.One(ctx, l.db, queries.Get("next_tenant"), store.Column[string], tenant)
		if !found {
			return err
		}
		tenant = next
		if err := l.deleteAll(ctx, "prune_calls", tenant, firstID(before)); err != nil {
			return err
		}
		for _, step := range steps {
			if err := l.deleteAll(ctx, "prune_sums", tenant, before.Add(-step), step.Microseconds()); err != nil {
				return err
			}
		}
	}
}

func (l *Log) deleteAll(ctx context.Context, query string, args ...any) error {
	for {
		if deleted, err := l.db.ExecUnsynced(ctx, queries.Get(query), append(args, pruneRows)...); err != nil || deleted < pruneRows {
			return err
		}
	}
}
