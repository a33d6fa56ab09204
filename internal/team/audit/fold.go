package audit

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// foldGroups keeps each transaction small, since folding keeps calls waiting.
	foldGroups = 32
	// A run holds at most runCalls, which all started in one runSpan. So a reader knows how far past an id to look.
	runCalls = 64
	runSpan  = 100 * time.Millisecond
	// runBytes is the size at which a run is closed.
	runBytes = 64 << 10
)

// steps are the lengths of time that calls are summed over.
var steps = [...]time.Duration{time.Minute, time.Hour, 24 * time.Hour}

// A run is calls with one key, which share a row and its entries in the indexes.
type run struct {
	// key has the fields of the key alone, and the start of the span as its time.
	key             Call
	firstID, lastID []byte
	sum
	heads, bodies [][]byte
	// details has those of the calls that have any, each with its id.
	details [][]byte
	size    int
}

type sum struct{ calls, errors, micros, slowest int64 }

func (s *sum) add(other sum) {
	*s = sum{s.calls + other.calls, s.errors + other.errors, s.micros + other.micros, max(s.slowest, other.slowest)}
}

// fold moves all that the journal holds now, from any process, to the indexed tables, and keeps each tenant within its room.
func (l *Log) fold(ctx context.Context) error {
	last, pending, err := store.One(ctx, l.db, queries.Get("last_group"), store.Column[int64])
	for pending && err == nil {
		var grown map[string]int64
		err = l.db.WriteUnsynced(ctx, func(tx *store.Tx) error {
			if err := tx.Lock(ctx, journalLock); err != nil {
				return err
			}
			groups, err := store.All(ctx, tx, queries.Get("take_groups"), func(g *journalRow) []any { return []any{&g.calls, &g.extras} }, last, foldGroups)
			if err != nil {
				return err
			}
			pending = len(groups) == foldGroups
			runs, err := runsOf(groups)
			if err != nil {
				return err
			}
			grown = map[string]int64{}
			for _, r := range runs {
				grown[r.key.Tenant] += int64(r.size)
			}
			for tenant, bytes := range grown {
				if err := countKept(ctx, tx, tenant, bytes); err != nil {
					return err
				}
			}
			return insertRuns(ctx, tx, runs)
		})
		for tenant := range grown {
			if err == nil {
				err = l.trim(ctx, tenant)
			}
		}
	}
	return err
}

func runsOf(groups []journalRow) ([]*run, error) {
	var runs []*run
	type likeness struct {
		key, extraKey string
		span          time.Time
	}
	open := map[likeness]*run{}
	for _, group := range groups {
		d, extras := decoder{rest: group.calls}, decoder{rest: group.extras}
		for d.more() {
			key, start := d.skip(keyTexts), d.rest
			h := d.head()
			encoded, body, span := d.since(start), d.skip(bodyTexts), timeOf(string(h.id)).Truncate(runSpan)
			extraKey, details := extras.extra(h.id)
			r := open[likeness{string(key), string(extraKey), span}]
			if r == nil || r.calls == runCalls || r.size >= runBytes {
				k := decoder{rest: key}
				r = &run{key: Call{Tenant: k.text(), User: k.text(), Agent: k.text(), Tool: k.text(), Code: tool.Code(k.text()), Time: span}, firstID: h.id}
				if k := (decoder{rest: extraKey}); k.more() {
					r.key.namespaces, r.key.ApprovedBy, r.key.DeniedBy = k.text(), k.text(), k.text()
				}
				open[likeness{string(key), string(extraKey), span}], runs = r, append(runs, r)
			}
			if string(h.id) < string(r.firstID) {
				r.firstID = h.id
			}
			if string(h.id) > string(r.lastID) {
				r.lastID = h.id
			}
			r.add(sum{calls: 1, micros: h.micros, slowest: h.micros})
			r.heads, r.bodies = append(r.heads, encoded), append(r.bodies, body)
			r.size += len(encoded) + len(body)
			if details != nil {
				r.details, r.size = append(r.details, details), r.size+len(details)
			}
		}
		if err := cmp.Or(d.err, extras.err); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func insertRuns(ctx context.Context, tx *store.Tx, runs []*run) error {
	const runColumns, sumColumns = 16, 8
	type bucket struct {
		tenant, tool string
		step         time.Duration
		started      time.Time
	}
	sums, rows := map[bucket]sum{}, make([]any, 0, len(runs)*runColumns)
	for _, r := range runs {
		c := &r.key
		rows = append(rows, c.Tenant, c.User, c.Agent, c.Tool, c.Code, string(r.firstID), string(r.lastID), c.Time, r.calls, r.micros, r.slowest,
			bytes.Join(r.heads, nil), bytes.Join(append(r.bodies, r.details...), nil), c.namespaces, c.ApprovedBy, c.DeniedBy)
		if c.Code != "" && c.Code != tool.ApprovalRequired && c.Code != tool.ConnectionRequired {
			r.errors = r.calls
		}
		for _, step := range steps {
			key := bucket{c.Tenant, c.Tool, step, c.Time.Truncate(step)}
			s := sums[key]
			s.add(r.sum)
			sums[key] = s
		}
	}
	if err := tx.Insert(ctx, queries.Get("insert_runs"), runColumns, rows); err != nil {
		return err
	}
	rows = rows[:0]
	for key, s := range sums {
		rows = append(rows, key.tenant, key.step.Microseconds(), key.started, key.tool, s.calls, s.errors, s.micros, s.slowest)
	}
	return tx.Insert(ctx, queries.Get("add_sums"), sumColumns, rows)
}
