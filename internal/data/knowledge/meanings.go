package knowledge

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// pause is how long a model that is slow or overloaded is left alone, so that not every search waits for it.
const pause = 30 * time.Second

var errOutdated = errors.New("the texts or the model have changed")

// meanings ranks the texts of an [Index] by their vectors. Those are kept in the cache, since a client may start a process for each conversation.
type meanings struct {
	model func() Model
	// cache may fail, as for a program with no home folder. Vectors then last as long as their group.
	cache func() (*cache.Cache, error)
	life  context.Context
	end   context.CancelFunc
	work  sync.WaitGroup
	// turn is held for one batch, so that groups that share texts do not both send them.
	turn chan struct{}

	mu          sync.Mutex
	groups      map[string]*textGroup
	pausedUntil time.Time
	failing     bool
}

// A textGroup is guarded by the lock of its [meanings].
type textGroup struct {
	texts   map[string]string // by name
	changes int64
	// latest may still be running, and complete is the last that embedded everything.
	latest, complete *groupPass
}

type groupPass struct {
	pass
	tenant string
	// size is that of the model's vectors. It tells apart most models that are served under one name.
	size  int
	texts map[string]string
	// These are set before done is closed. names is sorted, and vectors is by name.
	names   []string
	vectors map[string][]float32
}

func newMeanings(model func() Model) *meanings {
	m := &meanings{model: model, cache: sync.OnceValues(cache.Open), turn: make(chan struct{}, 1), groups: map[string]*textGroup{}}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

func (m *meanings) close() {
	m.mu.Lock()
	m.end()
	m.mu.Unlock()
	m.work.Wait()
}

func (m *meanings) update(group string, remove []string, add map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	g := m.groups[group]
	if g == nil {
		g = &textGroup{texts: map[string]string{}}
		m.groups[group] = g
	}
	for _, name := range remove {
		delete(g.texts, name)
	}
	for name, text := range add {
		g.texts[name] = truncate.Bytes(name+"\n"+text, passageBytes, "")
	}
	if len(remove)+len(add) > 0 {
		g.changes++
	}
	if len(g.texts) == 0 {
		delete(m.groups, group)
	}
}

// nearest ranks a group's names by meaning, and lists those that the model rejects. It gives nothing while the model fails
// or some texts are still to be embedded, since a ranking of only a part would push out better hits from the rest.
func (m *meanings) nearest(ctx context.Context, group, question string) (names, rejected []string) {
	model := m.model()
	m.mu.Lock()
	g, paused := m.groups[group], time.Now().Before(m.pausedUntil)
	m.mu.Unlock()
	if model.Name == "" || g == nil || paused || question == "" {
		return nil, nil
	}
	waiting, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	asked, err := model.embedQuestion(waiting, question)
	if ctx.Err() == nil {
		m.note(err)
	}
	if err != nil {
		return nil, nil
	}
	p := m.catchUp(g, model, tool.CallerFrom(ctx).Tenant, len(asked))
	if p.await(waiting); !p.finished() || p.err != nil {
		return nil, nil
	}
	var best closest[string]
	for _, name := range p.names {
		if vector := p.vectors[name]; vector != nil {
			best.offer(name, dot(vector, asked))
		}
	}
	return best.ids, p.rejected
}

// note takes the outcome of a question, and logs the first failure in a row.
func (m *meanings) note(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, busy := errors.AsType[busyError](err); busy {
		m.pausedUntil = time.Now().Add(pause)
	}
	if err != nil && !m.failing {
		slog.Warn("the embedding model " + err.Error() + ", so tools are searched by their words alone")
	}
	m.failing = err != nil
}

// catchUp returns the pass that is embedding the group as it is now, or has done so, or else a new one.
func (m *meanings) catchUp(g *textGroup, model Model, tenant string, size int) *groupPass {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := snapshot{g.changes, model}
	if p := g.latest; p != nil && p.snapshot == now && p.size == size && (!p.finished() || p.covers(now)) {
		return p
	}
	p := &groupPass{pass: pass{snapshot: now, began: time.Now(), done: make(chan struct{})}, tenant: tenant, size: size, texts: maps.Clone(g.texts)}
	if p.err = m.life.Err(); p.err != nil {
		close(p.done)
		return p
	}
	g.latest = p
	before := g.complete
	m.work.Go(func() {
		defer close(p.done)
		p.err = m.embedMissing(g, p, before)
		p.ended = time.Now()
		switch {
		case p.err == nil:
			m.mu.Lock()
			g.complete = p
			m.mu.Unlock()
		case !errors.Is(p.err, errOutdated) && m.life.Err() == nil:
			slog.Warn("the embedding model "+p.err.Error()+", and the next search of tools will try again", "tenant", tenant)
		}
		if p.rejected != nil {
			slog.Warn("the embedding model rejects some tools, which can be found only by their words",
				"tenant", tenant, "tools", len(p.rejected), "first", p.rejected[:min(len(p.rejected), 10)])
		}
	})
	return p
}

func (m *meanings) embedMissing(g *textGroup, p, before *groupPass) error {
	p.names, p.vectors = slices.Sorted(maps.Keys(p.texts)), map[string][]float32{}
	if before != nil && before.model == p.model && before.size == p.size {
		for name, vector := range before.vectors {
			if before.texts[name] == p.texts[name] {
				p.vectors[name] = vector
			}
		}
	}
	for batch := range slices.Chunk(m.recall(p, p.names), batchPassages) {
		if err := m.embedBatch(g, p, batch); err != nil {
			return err
		}
	}
	return nil
}

// recall takes vectors from the cache, and returns the names that still have none.
func (m *meanings) recall(p *groupPass, names []string) (missing []string) {
	kept, err := m.cache()
	for _, name := range names {
		if p.vectors[name] == nil && err == nil {
			if packed, ok := kept.Get(p.key(name)); ok {
				p.vectors[name] = unpack(packed)
			}
		}
		if p.vectors[name] == nil {
			missing = append(missing, name)
		}
	}
	return missing
}

func (m *meanings) embedBatch(g *textGroup, p *groupPass, names []string) error {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	m.mu.Lock()
	now := snapshot{g.changes, m.model()}
	m.mu.Unlock()
	if now != p.snapshot || m.life.Err() != nil {
		return errOutdated
	}
	if names = m.recall(p, names); names == nil {
		return nil
	}
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = p.texts[name]
	}
	vectors, err := p.model.embedEach(m.life, texts)
	if err != nil {
		return err
	}
	for i, name := range names {
		if len(vectors[i]) != p.size {
			p.rejected = append(p.rejected, name)
			continue
		}
		p.vectors[name] = vectors[i]
		if kept, err := m.cache(); err == nil {
			_ = kept.Put(p.key(name), pack(vectors[i])) // The next process would only have to ask again.
		}
	}
	return nil
}

// key has the tenant, so that the speed of a search does not tell what another tenant's texts are.
func (p *groupPass) key(name string) string {
	return cache.Digest("vector", p.tenant, p.model.BaseURL, p.model.Name, strconv.Itoa(p.size), p.texts[name])
}
