// Package items keeps collections of JSON objects in the registry's database, and queries them as MongoDB does.
//
// Each method acts as the context's [tool.Caller], and reaches only the collections of its tenant and namespaces.
package items

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

//go:embed items.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	// MaxItemBytes bounds an item, and a filter.
	MaxItemBytes = 1 << 20

	idField        = "_id"
	maxCollections = 1000
)

// A Store holds every tenant's collections. It is safe for concurrent use.
type Store struct{ db *store.DB }

// New returns the collections of a database.
func New(db *store.DB) *Store { return &Store{db} }

// A Collection is a named set of items. Several may have one name, if their namespaces differ.
type Collection struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	// Namespaces is empty for a collection that is open to its whole tenant, unless a tool made it.
	Namespaces []string `json:"namespaces"`
	Items      int64    `json:"items"`
	Bytes      int64    `json:"bytes"`
	MadeByTool bool     `json:"madeByTool" doc:"If so, only managers reach it, and tools that are called in exactly its namespaces."`
	// Indexes is filled in by [Store.List].
	Indexes []string `json:"indexes"`
}

func (c *Collection) fields() []any {
	return []any{&c.ID, &c.Name, store.JSON(&c.Namespaces), &c.Items, &c.Bytes, &c.MadeByTool}
}

func (c Collection) isShared(caller tool.Caller) bool {
	return slices.ContainsFunc(c.Namespaces, func(name string) bool { return slices.Contains(caller.Namespaces, name) })
}

// A Target picks one of the collections that the caller can reach, by name or by ID.
type Target struct {
	Name string
	ID   int64
	// Namespaces chooses among those of one name, and says where a new one goes. By default, they are the caller's.
	Namespaces []string
	// Permit decides on a write, given the collection's name. Without it, only a manager may write.
	Permit func(name string) error

	// byTool is set when a tool asks on the caller's behalf.
	byTool bool
}

// mayUse treats a manager's tool like any other's, so that trying one out never touches what it keeps for others.
func (t Target) mayUse(c Collection, caller tool.Caller) bool {
	manages := caller.Role.AtLeast(tool.RoleManager)
	switch {
	case !c.MadeByTool:
		return len(c.Namespaces) == 0 || c.isShared(caller) || manages
	case !t.byTool:
		return manages
	}
	home, err := t.home(caller)
	return err == nil && slices.Equal(c.Namespaces, home)
}

// newID stays within the numbers that JavaScript holds exactly. Unlike a serial, it is never used again.
func newID() int64 { return 1 + rand.Int64N(1<<53-1) }

func sortedSet(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}

func (t Target) check() error {
	for _, namespace := range t.Namespaces {
		if err := access.CheckName("namespace", namespace); err != nil {
			return err
		}
	}
	if t.ID != 0 {
		return nil
	}
	return access.CheckName("collection", t.Name)
}

// find gives a collection with no ID when there is none.
func (t Target) find(ctx context.Context, from store.Reader) (Collection, error) {
	if err := t.check(); err != nil {
		return Collection{}, err
	}
	caller := tool.CallerFrom(ctx)
	query, key := queries.Get("collections", "named"), any(t.Name)
	if t.ID != 0 {
		query, key = queries.Get("collections", "numbered"), t.ID
	}
	all, err := store.All(ctx, from, query, (*Collection).fields, caller.Tenant, key)
	if err != nil {
		return Collection{}, err
	}
	preferences := []func(Collection) bool{
		func(c Collection) bool { return slices.Equal(c.Namespaces, sortedSet(t.Namespaces)) },
		func(c Collection) bool {
			return !slices.ContainsFunc(t.Namespaces, func(name string) bool { return !slices.Contains(c.Namespaces, name) })
		},
	}
	if len(t.Namespaces) == 0 {
		preferences = slices.Insert(preferences, 0,
			func(c Collection) bool {
				return c.MadeByTool && slices.Equal(c.Namespaces, sortedSet(caller.Namespaces))
			},
			func(c Collection) bool { return c.isShared(caller) })
	}
	for _, suits := range preferences {
		switch found := slices.DeleteFunc(slices.Clone(all), func(c Collection) bool { return !t.mayUse(c, caller) || !suits(c) }); len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			var places []string
			for _, c := range found {
				places = append(places, strings.Join(c.Namespaces, "+"))
			}
			return Collection{}, invalid("there is a collection %q in each of %s. Name the namespace", t.Name, strings.Join(sortedSet(places), ", "))
		}
	}
	return Collection{Name: t.Name}, nil
}

func (t Target) missing() error {
	if t.ID != 0 {
		return tool.Errorf(tool.NotFound, "there is no collection with the id %d", t.ID)
	}
	return tool.Errorf(tool.NotFound, "there is no collection %q", t.Name)
}

func (t Target) get(ctx context.Context, from store.Reader) (Collection, error) {
	c, err := t.find(ctx, from)
	if err == nil && c.ID == 0 {
		err = t.missing()
	}
	return c, err
}

// home gives the namespaces of the collection that a write would make.
func (t Target) home(caller tool.Caller) ([]string, error) {
	if len(t.Namespaces) == 0 {
		return sortedSet(caller.Namespaces), nil
	}
	for _, name := range t.Namespaces {
		if !slices.Contains(caller.Namespaces, name) && !caller.Role.AtLeast(tool.RoleManager) {
			return nil, tool.Errorf(tool.Denied, "%s is not in the namespace %s", caller.User, name)
		}
	}
	return sortedSet(t.Namespaces), nil
}

// create adds a collection, which has no name yet if name is nil.
func create(ctx context.Context, tx *store.Tx, name any, namespaces []string, byTool bool) (int64, error) {
	id, tenant := newID(), tool.CallerFrom(ctx).Tenant
	all, err := store.All(ctx, tx, queries.Get("collections"), (*Collection).fields, tenant)
	if err != nil {
		return 0, err
	}
	if len(all) >= maxCollections {
		return 0, tool.Errorf(tool.Denied, "a tenant may have %d collections. Delete one first", maxCollections)
	}
	_, err = tx.Exec(ctx, queries.Get("create_collection"), id, tenant, name, store.JSON(namespaces), byTool)
	return id, err
}

// List returns the collections that the caller can reach, by name.
func (s *Store) List(ctx context.Context) ([]Collection, error) { return s.list(ctx, Target{}) }

func (s *Store) list(ctx context.Context, target Target) ([]Collection, error) {
	caller := tool.CallerFrom(ctx)
	all, err := store.All(ctx, s.db, queries.Get("collections", "by_name"), (*Collection).fields, caller.Tenant)
	all = slices.DeleteFunc(all, func(c Collection) bool { return !target.mayUse(c, caller) })
	for i := 0; i < len(all) && err == nil; i++ {
		var indexes []index
		indexes, err = indexesOf(ctx, s.db, all[i].ID)
		all[i].Indexes = []string{}
		for _, index := range indexes {
			if index.ready {
				all[i].Indexes = append(all[i].Indexes, index.field)
			}
		}
	}
	return all, err
}

// Drop deletes a collection with all of its items. It is for managers.
func (s *Store) Drop(ctx context.Context, target Target) error {
	if err := tool.CallerFrom(ctx).Require(tool.RoleManager, "delete a collection"); err != nil {
		return err
	}
	err := s.write(ctx, func(tx *store.Tx) error {
		c, err := target.get(ctx, tx)
		if err != nil {
			return err
		}
		if err := abandon(ctx, tx, c.ID); err != nil {
			return err
		}
		return record(ctx, tx, "collection.delete", c, map[string]any{"items": c.Items})
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx, 0)
}

// write runs do while nothing else writes the tenant's items, in any process.
func (s *Store) write(ctx context.Context, do func(tx *store.Tx) error) error {
	return s.db.Write(ctx, locked(ctx, do))
}

func locked(ctx context.Context, do func(tx *store.Tx) error) func(tx *store.Tx) error {
	return func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "items "+tool.CallerFrom(ctx).Tenant); err != nil {
			return err
		}
		return do(tx)
	}
}

// A job does long work in short transactions, so that others can write between them.
type job struct {
	db *store.DB
	// resume is when the next may start. Another process polls for SQLite's lock, and must find it free often enough.
	resume time.Time
}

func (j *job) step(ctx context.Context, do func(tx *store.Tx) error) error {
	if !j.db.IsPostgres() {
		time.Sleep(time.Until(j.resume))
	}
	start := time.Now()
	err := j.db.WriteUnsynced(ctx, locked(ctx, do))
	j.resume = time.Now().Add(min(time.Since(start)/3, time.Second))
	return err
}

// repeat takes steps until one says that there is no more to do.
func (j *job) repeat(ctx context.Context, do func(tx *store.Tx) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		err = j.step(ctx, func(tx *store.Tx) (err error) {
			more, err = do(tx)
			return err
		})
	}
	return err
}

func record(ctx context.Context, tx *store.Tx, action string, c Collection, detail map[string]any) error {
	detail["namespaces"] = c.Namespaces
	return audit.RecordAct(ctx, tx, audit.Act{Tenant: tool.CallerFrom(ctx).Tenant, Action: action, Target: c.Name, Detail: detail})
}

// checkStorage comes after a write that adds to what the tenant keeps. Freed is what the same work will give back.
func checkStorage(ctx context.Context, tx *store.Tx, freed int64) error {
	storage, err := access.ReadStorage(ctx, tx)
	if err == nil && storage.Used-freed > storage.Quota {
		return &tool.Error{Code: tool.Denied, Message: fmt.Sprintf("this would take %s past its storage quota of %d bytes. "+
			"Delete some items, or ask the operator for more", tool.CallerFrom(ctx).Tenant, storage.Quota)}
	}
	return err
}
