// Package knowledge keeps each tenant's documents, and finds the passages that answer a question.
//
// Every method acts for the caller in its context.
package knowledge

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

//go:embed knowledge.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const topic = "documents"

// Options say where a [Library] keeps its documents.
type Options struct {
	DB *store.DB
	// Changed, if set, is told when a tenant's callers may have gained their first document or lost their last.
	Changed func(tenant string)
	// Watch follows the project's files as they change. Without it they are read once.
	Watch bool
	Log   *slog.Logger
}

// Settings are what a project says about its documents.
type Settings struct {
	// Dir is the project's folder, and Docs are the folders, files and patterns in it that hold documents.
	Dir  string
	Docs []string
	// Model is zero for full-text search alone.
	Model Model
}

// A Library is the documents of all tenants. It does nothing until it is used, and is safe for concurrent use.
type Library struct {
	options     Options
	db          *store.DB
	unsubscribe func()
	life        context.Context
	end         context.CancelFunc
	work        sync.WaitGroup

	folder atomic.Pointer[folder] // nil without [Settings.Docs]
	model  atomic.Pointer[Model]
	// indexing is held while files are indexed, so that the folder of older settings cannot undo a newer one's work.
	indexing sync.Mutex

	mu      sync.Mutex
	tenants map[string]*tenant
}

// A tenant holds what is remembered of one tenant's documents.
type tenant struct {
	name string
	// changes counts those that have been heard of.
	changes atomic.Int64
	scopes  cached[[]scope]
	vectors cached[[]vector]

	mu   sync.Mutex
	pass *pass // the latest
}

// cached is a value that is loaded again when its key differs.
type cached[T any] struct {
	mu    sync.Mutex
	key   any
	value T
}

func (r *cached[T]) get(key any, load func() (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.key != key {
		value, err := load()
		if err != nil {
			return value, err
		}
		r.key, r.value = key, value
	}
	return r.value, nil
}

func (r *cached[T]) latest() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.value
}

// A scope says who may see a document. The database holds it as JSON, and compares that as text.
type scope struct {
	Tenant     string   `json:"t"`
	Namespaces []string `json:"n,omitempty"`
	// Folder marks the project's files, which exist only for a process whose settings name them.
	Folder bool `json:"f,omitempty"`
}

func (s scope) String() string {
	text, _ := json.Marshal(s) // It holds only strings.
	return string(text)
}

func folderScope() scope { return scope{Tenant: tool.DefaultTenant, Folder: true} }

// New returns a library that has no [Settings] yet.
func New(ctx context.Context, options Options) (l *Library, err error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	if options.Changed == nil {
		options.Changed = func(string) {}
	}
	l = &Library{options: options, db: options.DB, tenants: map[string]*tenant{}}
	l.life, l.end = context.WithCancel(context.Background())
	l.model.Store(&Model{})
	l.unsubscribe, err = l.db.Subscribe(ctx, topic, l.hear)
	return l, err
}

// hear passes on only a change of scopes, since no other changes who is offered the built-in tools.
func (l *Library) hear(name string) {
	t := l.tenant(name)
	before := t.scopes.latest()
	t.changes.Add(1)
	after, err := l.scopesOf(l.life, t)
	if err != nil || !slices.EqualFunc(before, after, func(a, b scope) bool { return slices.Equal(a.Namespaces, b.Namespaces) }) {
		l.options.Changed(name)
	}
}

// Configure applies a project's settings, and returns at once. Calls to it must not overlap.
func (l *Library) Configure(settings Settings) {
	l.model.Store(&settings.Model)
	old := l.folder.Load()
	if old == nil && len(settings.Docs) == 0 || old != nil && slices.Equal(old.patterns, settings.Docs) {
		return
	}
	if old != nil {
		old.end()
	}
	var next *folder
	if len(settings.Docs) > 0 {
		next = l.newFolder(settings)
	}
	l.folder.Store(next)
	l.options.Changed(tool.DefaultTenant)
}

// Close stops the work in the background. It leaves the database open.
func (l *Library) Close() {
	l.unsubscribe()
	l.mu.Lock()
	l.end()
	l.mu.Unlock()
	l.work.Wait()
}

// background starts work that Close waits for, and reports whether it did.
func (l *Library) background(work func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return false
	}
	l.work.Go(work)
	return true
}

func (l *Library) tenant(name string) *tenant {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tenants[name] == nil {
		l.tenants[name] = &tenant{name: name}
	}
	return l.tenants[name]
}

// A view is the documents that exist for one caller.
type view struct {
	db     *store.DB
	scopes []string
}

func (l *Library) scopesOf(ctx context.Context, t *tenant) ([]scope, error) {
	return t.scopes.get(t.changes.Load(), func() ([]scope, error) {
		return store.All(ctx, l.db, queries.Get("scopes"), func(s *scope) []any { return []any{store.JSON(s)} }, t.name)
	})
}

// uploads gives the view that leaves out the project's files.
func (l *Library) uploads(ctx context.Context) (view, error) {
	v, caller := view{db: l.db}, tool.CallerFrom(ctx)
	scopes, err := l.scopesOf(ctx, l.tenant(caller.Tenant))
	for _, s := range scopes {
		if core.Visible(s.Namespaces, caller) {
			v.scopes = append(v.scopes, s.String())
		}
	}
	return v, err
}

func (l *Library) folderOf(ctx context.Context) *folder {
	if tool.CallerFrom(ctx).Tenant != tool.DefaultTenant {
		return nil
	}
	return l.folder.Load()
}

func (l *Library) view(ctx context.Context) (view, error) {
	f := l.folderOf(ctx)
	v, err := l.uploads(ctx)
	if f == nil || err != nil {
		return v, err
	}
	v.scopes = append(v.scopes, folderScope().String())
	return v, f.ready(ctx)
}

// Has reports whether the caller has any document. It indexes nothing.
func (l *Library) Has(ctx context.Context) (bool, error) {
	if f := l.folderOf(ctx); f != nil && f.hasFiles() {
		return true, nil
	}
	v, err := l.uploads(ctx)
	return len(v.scopes) > 0, err
}
