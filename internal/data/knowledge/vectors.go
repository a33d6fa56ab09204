package knowledge

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	questionTimeout = 5 * time.Second
	batchTimeout    = time.Minute
	batchPassages   = 32
	// patience is how long after a pass begins a search still waits for its end.
	patience = 5 * time.Second
	// rejectionLasts is how long a passage that the model rejected is left alone, unless the documents change.
	rejectionLasts = 10 * time.Minute
)

// A vector is one passage's embedding.
type vector struct {
	passage int64
	scope   string
	values  []float32
}

// A snapshot is a tenant's documents at one moment, as one model sees them.
type snapshot struct {
	changes int64
	model   Model
}

// A pass embeds those of a tenant's passages that have no vector.
type pass struct {
	snapshot
	began time.Time
	done  chan struct{}
	// These are set before done is closed. rejected has the file and line of each passage that the model would not take.
	rejected []string
	err      error
	ended    time.Time
}

// covers reports whether a finished pass leaves nothing to do for a snapshot.
func (p *pass) covers(e snapshot) bool {
	return p.err == nil && p.snapshot == e && (p.rejected == nil || time.Since(p.ended) < rejectionLasts)
}

func (p *pass) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// embedAhead spares a server's next search the wait. A single command leaves the work to its search.
func (l *Library) embedAhead(tenant string) {
	if model := *l.model.Load(); l.options.Watch && model.Name != "" {
		l.catchUp(l.tenant(tenant), model)
	}
}

// catchUp returns the pass that is running, or the one that embedded this snapshot, or else a new one.
func (l *Library) catchUp(t *tenant, model Model) *pass {
	now := snapshot{t.changes.Load(), model}
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.pass; p != nil && (!p.finished() || p.covers(now)) {
		return p
	}
	p := &pass{snapshot: now, began: time.Now(), done: make(chan struct{})}
	t.pass = p
	if !l.background(func() {
		defer close(p.done)
		p.err = p.embedMissing(l.life, l.db, t.name)
		p.ended = time.Now()
		if p.rejected != nil {
			l.options.Log.Warn("the embedding model rejects some passages, which can be found only by their words",
				"tenant", t.name, "passages", len(p.rejected), "first", p.rejected[:min(len(p.rejected), 10)])
		}
		if p.err != nil && l.life.Err() == nil {
			l.options.Log.Warn("some documents have no embeddings, and the next search will try again", "tenant", t.name, "error", p.err)
		}
	}) {
		p.err = errors.New("toolrack is stopping")
		close(p.done)
	}
	return p
}

func (p *pass) embedMissing(ctx context.Context, db *store.DB, tenant string) error {
	type row struct {
		id, line                   int64
		path, title, heading, body string
	}
	fields := func(r *row) []any { return []any{&r.id, &r.line, &r.path, &r.title, &r.heading, &r.body} }
	for after := int64(0); ; {
		rows, err := store.All(ctx, db, queries.Get("unembedded"), fields, tenant, p.model.Name, after, batchPassages)
		if err != nil || len(rows) == 0 {
			return err
		}
		texts := make([]string, len(rows))
		for i, r := range rows {
			texts[i], after = label(r.title, r.heading)+"\n"+r.body, r.id
		}
		vectors, err := p.model.embedEach(ctx, texts)
		if err != nil {
			return fmt.Errorf("the embedding model %w", err)
		}
		for i, r := range rows {
			if vectors[i] == nil {
				p.rejected = append(p.rejected, fmt.Sprintf("%s:%d", r.path, r.line))
			}
		}
		err = db.WriteUnsynced(ctx, func(tx *store.Tx) error {
			err := tx.Lock(ctx, topic+" "+tenant)
			for i := 0; i < len(rows) && err == nil; i++ {
				if vectors[i] == nil {
					continue
				}
				packed, _ := binary.Append(nil, binary.LittleEndian, vectors[i]) // Floats have a fixed size.
				_, err = tx.Exec(ctx, queries.Get("set_vector"), rows[i].id, p.model.Name, packed, rows[i].body)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// nearest ranks passages by their meaning. Trouble with the model is a notice and no error, since words can still answer.
func (l *Library) nearest(ctx context.Context, v view, model Model, question string) (ids []int64, notice string, err error) {
	asking, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	asked, err := model.embed(asking, []string{truncate.Bytes(question, passageBytes, "")})
	if err != nil {
		return nil, fmt.Sprintf("the embedding model %v, so these hits are from full-text search alone", err), ctx.Err()
	}
	t := l.tenant(tool.CallerFrom(ctx).Tenant)
	p, notice := l.awaitVectors(ctx, t, model)
	// While a pass runs, the vectors that were loaded after it began will do.
	vectors, err := t.vectors.get([2]any{p, p.finished()}, func() ([]vector, error) { return loadVectors(ctx, v.db, t.name, model) })
	if err != nil {
		return nil, "", err
	}
	type scored struct {
		id    int64
		score float32
	}
	var best []scored
	for _, candidate := range vectors {
		if !slices.Contains(v.scopes, candidate.scope) {
			continue
		}
		if len(candidate.values) != len(asked[0]) {
			return nil, "the embedding model's vectors have changed in size, so these hits are from full-text search alone. Give the new model a name of its own", nil
		}
		next := scored{candidate.passage, dot(candidate.values, asked[0])}
		if at, _ := slices.BinarySearchFunc(best, next, func(a, b scored) int { return cmp.Compare(b.score, a.score) }); at < maxHits {
			best = slices.Insert(best[:min(len(best), maxHits-1)], at, next)
		}
	}
	for _, s := range best {
		ids = append(ids, s.id)
	}
	return ids, notice, nil
}

// awaitVectors gives the embedding of the present documents a little time to finish.
func (l *Library) awaitVectors(ctx context.Context, t *tenant, model Model) (p *pass, notice string) {
	const partly = "some passages can be found only by their words: "
	for changes := t.changes.Load(); ; {
		if p = l.catchUp(t, model); !p.finished() {
			select {
			case <-p.done:
			case <-ctx.Done():
			case <-time.After(patience - time.Since(p.began)):
			}
		}
		switch {
		case !p.finished():
			return p, partly + "they are still being embedded"
		case p.err != nil:
			return p, partly + p.err.Error()
		case p.changes >= changes && p.rejected != nil:
			return p, partly + "the embedding model rejects them"
		case p.changes >= changes:
			return p, ""
		}
	}
}

func loadVectors(ctx context.Context, db *store.DB, tenant string, model Model) (vectors []vector, err error) {
	var packed []byte
	fields := func(v *vector) []any { return []any{&v.passage, &v.scope, &packed} }
	err = store.Each(ctx, db, queries.Get("vectors"), fields, func(v vector) error {
		v.values = make([]float32, len(packed)/4)
		_, err := binary.Decode(packed, binary.LittleEndian, v.values)
		vectors = append(vectors, v)
		return err
	}, tenant, model.Name)
	return vectors, err
}
