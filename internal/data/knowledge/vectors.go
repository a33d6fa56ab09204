package knowledge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/toolrack/toolrack/internal/store"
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

// A snapshot is a tenant's documents, or a group of an [Index], at one moment, as one model sees them.
type snapshot struct {
	changes int64
	model   Model
}

// A pass embeds those texts of a snapshot that have no vector.
type pass struct {
	snapshot
	began time.Time
	done  chan struct{}
	// These are set before done is closed. rejected names each text that the model would not take.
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

// await gives a young pass a little time to finish.
func (p *pass) await(ctx context.Context) {
	select {
	case <-p.done:
	case <-ctx.Done():
	case <-time.After(patience - time.Since(p.began)):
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
				_, err = tx.Exec(ctx, queries.Get("set_vector"), rows[i].id, p.model.Name, pack(vectors[i]), rows[i].body)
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
	asked, err := model.embedQuestion(asking, question)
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
	var best closest[int64]
	for _, candidate := range vectors {
		if !slices.Contains(v.scopes, candidate.scope) {
			continue
		}
		if len(candidate.values) != len(asked) {
			return nil, "the embedding model's vectors have changed in size, so these hits are from full-text search alone. Give the new model a name of its own", nil
		}
		best.offer(candidate.passage, dot(candidate.values, asked))
	}
	return best.ids, notice, nil
}

// closest keeps the maxHits highest scores that it is offered, the best first. Of two that are equal, the earlier wins.
type closest[T any] struct {
	ids    []T
	scores []float32
}

func (c *closest[T]) offer(id T, score float32) {
	if at := sort.Search(len(c.scores), func(i int) bool { return c.scores[i] < score }); at < maxHits {
		kept := min(len(c.ids), maxHits-1)
		c.ids, c.scores = slices.Insert(c.ids[:kept], at, id), slices.Insert(c.scores[:kept], at, score)
	}
}

// awaitVectors gives the embedding of the present documents a little time to finish.
func (l *Library) awaitVectors(ctx context.Context, t *tenant, model Model) (p *pass, notice string) {
	const partly = "some passages can be found only by their words: "
	for changes := t.changes.Load(); ; {
		p = l.catchUp(t, model)
		p.await(ctx)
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
		v.values = unpack(packed)
		vectors = append(vectors, v)
		return nil
	}, tenant, model.Name)
	return vectors, err
}
