package modes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/tool"
)

// Past either of these, for all tenants together, the lists that were searched longest ago leave the index.
const (
	maxLists   = 512
	maxIndexed = 40_000
)

// A finder searches callers' lists. Each list is indexed by itself, so a tool that a caller lacks cannot crowd out one that it has.
type finder struct {
	model atomic.Pointer[knowledge.Model]

	mu     sync.Mutex
	index  *knowledge.Index // nil until the first search
	closed bool
	lists  map[string]*list
	// searches counts them, as a clock for [list.used].
	searches int
}

// A list is the tools of one kind of caller, as the index has them.
type list struct {
	group string
	// These two are guarded by the finder's lock.
	used, users int

	// mu is held for reading during a search.
	mu      sync.RWMutex
	entries atomic.Pointer[[]*core.Entry]
}

func (l *list) held() []*core.Entry { return *l.entries.Load() }

// SetEmbedding names the model that searches by meaning beside the words. It is zero for words alone.
func (m *Modes) SetEmbedding(model knowledge.Model) { m.finder.model.Store(&model) }

func (f *finder) currentModel() knowledge.Model {
	return *cmp.Or(f.model.Load(), &knowledge.Model{})
}

// find returns the best of entries, which are sorted by name. A tool whose name is the query comes first.
func (f *finder) find(ctx context.Context, entries []*core.Entry, query string, limit int) ([]*core.Entry, error) {
	index, l, err := f.take(ctx, entries)
	if err != nil {
		return nil, err
	}
	defer f.release(ctx, l)
	names, err := l.search(ctx, index, entries, query, limit)
	var hits []*core.Entry
	for _, name := range slices.Insert(names, 0, query) {
		i, found := slices.BinarySearchFunc(entries, name, func(e *core.Entry, name string) int { return strings.Compare(e.Name, name) })
		if found && len(hits) < limit && !slices.Contains(hits, entries[i]) {
			hits = append(hits, entries[i])
		}
	}
	return hits, err
}

// take returns the list that has these entries, or else the caller's own, which must be brought up to date.
func (f *finder) take(ctx context.Context, entries []*core.Entry) (_ *knowledge.Index, _ *list, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, nil, errors.New("toolrack is shutting down")
	}
	if f.index == nil {
		if f.index, err = knowledge.OpenIndex(ctx, f.currentModel); err != nil {
			return nil, nil, err
		}
		f.lists = map[string]*list{}
	}
	f.searches++
	caller := tool.CallerFrom(ctx)
	key := fmt.Sprintf("%q %q %v %q", caller.Tenant, caller.Agent, caller.Role.AtLeast(tool.RoleManager), caller.Namespaces)
	l := f.lists[key]
	if l == nil {
		for _, other := range f.lists {
			if slices.Equal(other.held(), entries) {
				l = other
				break
			}
		}
	}
	if l == nil {
		l = &list{group: strconv.Itoa(f.searches)}
		l.entries.Store(new([]*core.Entry))
		f.lists[key] = l
	}
	l.used = f.searches
	l.users++
	return f.index, l, nil
}

// release ends a search, and brings the index back within its bounds.
func (f *finder) release(ctx context.Context, l *list) {
	f.mu.Lock()
	l.users--
	size := 0
	for _, other := range f.lists {
		size += len(other.held())
	}
	var evicted []*list
	if len(f.lists) > maxLists || size > maxIndexed {
		for _, key := range slices.SortedFunc(maps.Keys(f.lists), func(a, b string) int { return f.lists[a].used - f.lists[b].used }) {
			if old := f.lists[key]; old != l && old.users == 0 && (len(f.lists) > maxLists || size > maxIndexed) {
				delete(f.lists, key)
				evicted, size = append(evicted, old), size-len(old.held())
			}
		}
	}
	index := f.index
	f.mu.Unlock()
	for _, old := range evicted {
		if err := old.update(context.WithoutCancel(ctx), index, nil); err != nil {
			slog.WarnContext(ctx, "a list of tools could not be removed from the search index", "error", err)
		}
	}
}

func (f *finder) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed = true; f.index == nil {
		return nil
	}
	return f.index.Close()
}

func (l *list) search(ctx context.Context, index *knowledge.Index, entries []*core.Entry, query string, limit int) ([]string, error) {
	l.mu.RLock()
	if slices.Equal(l.held(), entries) {
		defer l.mu.RUnlock()
	} else {
		l.mu.RUnlock()
		l.mu.Lock()
		defer l.mu.Unlock()
		// A caller that gives up must not make the next one start over.
		if err := l.update(context.WithoutCancel(ctx), index, entries); err != nil {
			return nil, err
		}
	}
	return index.Search(ctx, l.group, query, limit)
}

// update indexes only the tools that have changed.
func (l *list) update(ctx context.Context, index *knowledge.Index, entries []*core.Entry) error {
	gone, added := map[string]*core.Entry{}, map[string]string{}
	for _, entry := range l.held() {
		gone[entry.Name] = entry
	}
	for _, entry := range entries {
		if old := gone[entry.Name]; old == nil || old.Description != entry.Description || !slices.Equal(old.InputSchema, entry.InputSchema) {
			added[entry.Name] = searched(entry)
		}
		delete(gone, entry.Name)
	}
	if err := index.Update(ctx, l.group, slices.Collect(maps.Keys(gone)), added); err != nil {
		return err
	}
	l.entries.Store(&entries)
	return nil
}

// searched is the text by which a tool is found, beside its name.
func searched(entry *core.Entry) string {
	parts, fields := []string{entry.Description}, parseSchema(entry.InputSchema).child("properties")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, name, fields.child(name).text("description"))
	}
	return strings.Join(parts, "\n")
}
