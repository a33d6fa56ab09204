package registry

import (
	"context"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// A State is where a version stands.
type State string

// A version starts as pending. A retired one has been live, and a rollback can bring it back.
const (
	Pending  State = "pending"
	Live     State = "live"
	Retired  State = "retired"
	Rejected State = "rejected"
)

// A Toolset is a series of versions, of which at most one is live.
type Toolset struct {
	Name       string   `json:"name"`
	Namespaces []string `json:"namespaces"`
	// Function marks a stored function.
	Function bool `json:"function"`
	Disabled bool `json:"disabled"`
	// Live is the number of the live version, or 0, and Tools are that version's.
	Live  int      `json:"live"`
	Tools []string `json:"tools"`
	// Pending are the numbers of the versions that wait for review, newest first.
	Pending []int `json:"pending"`
	// Versions and Rollbacks are set by [Registry.Toolset] alone, newest first.
	Versions  []Version    `json:"versions,omitempty"`
	Rollbacks []RolledBack `json:"rollbacks,omitempty"`

	latest int
}

// RolledBack tells of a time that a version was put live again.
type RolledBack struct {
	To   int       `json:"to"`
	From int       `json:"from"`
	User string    `json:"user"`
	Time time.Time `json:"time"`
}

// A Version is one upload. Its source and namespaces never change.
type Version struct {
	Toolset    string    `json:"toolset"`
	Number     int       `json:"version"`
	State      State     `json:"state" enum:"pending,live,retired,rejected"`
	Tools      []string  `json:"tools"`
	Namespaces []string  `json:"namespaces"`
	Author     string    `json:"author"`
	Created    time.Time `json:"created"`
	Note
	// Reviewer approved or rejected it, and Reason is why it was rejected.
	Reviewer string    `json:"reviewer,omitempty"`
	Reviewed time.Time `json:"reviewed,omitzero" required:"false"`
	Reason   string    `json:"reason,omitempty"`

	id string
	// previous is the number of the version that was live before this one, or 0.
	previous int
	// issuedBy is the author's [tool.Caller.IssuedBy].
	issuedBy []string
}

func toolsetFields(t *Toolset) []any {
	t.Pending = []int{}
	return []any{&t.Name, store.JSON(&t.Namespaces), &t.Function, &t.Disabled, &t.latest, &t.Live, store.JSON(&t.Tools)}
}

func versionFields(v *Version) []any {
	return []any{
		&v.id, &v.Toolset, &v.Number, &v.State, &v.previous, store.JSON(&v.Namespaces), &v.Author, store.Time(&v.Created),
		&v.Reviewer, store.Time(&v.Reviewed), &v.Reason, store.JSON(&v.Tools), store.JSON(&v.issuedBy), &v.Message, &v.Commit,
	}
}

// read runs do for a developer, on one view of the database.
func (r *Registry) read(ctx context.Context, do func(tx *store.Tx, caller tool.Caller) error) error {
	caller, err := authorise(ctx, tool.RoleDeveloper, "read toolsets")
	if err != nil {
		return err
	}
	return r.db.Read(ctx, func(tx *store.Tx) error { return do(tx, caller) })
}

// Toolsets lists the toolsets and stored functions that a developer can see.
func (r *Registry) Toolsets(ctx context.Context) (toolsets []Toolset, err error) {
	err = r.read(ctx, func(tx *store.Tx, caller tool.Caller) error {
		pending, err := findVersions(ctx, tx, caller, queries.Get("versions", "pending", "newest_first"))
		if err != nil {
			return err
		}
		waiting := map[string][]int{}
		for _, v := range pending {
			waiting[v.Toolset] = append(waiting[v.Toolset], v.Number)
		}
		toolsets, err = findToolsets(ctx, tx, caller)
		for i := range toolsets {
			toolsets[i].Pending = append(toolsets[i].Pending, waiting[toolsets[i].Name]...)
		}
		return err
	})
	return toolsets, err
}

// Toolset returns a toolset with its versions.
func (r *Registry) Toolset(ctx context.Context, name string) (t Toolset, err error) {
	err = r.read(ctx, func(tx *store.Tx, caller tool.Caller) (err error) {
		if t, err = findToolset(ctx, tx, caller, name); err != nil {
			return err
		}
		if t.Versions, err = findVersions(ctx, tx, caller, queries.Get("versions", "of_toolset", "newest_first"), name); err != nil {
			return err
		}
		visible := map[int]bool{}
		for _, v := range t.Versions {
			if visible[v.Number] = true; v.State == Pending {
				t.Pending = append(t.Pending, v.Number)
			}
		}
		t.Rollbacks, err = store.All(ctx, tx, queries.Get("rollbacks"), func(b *RolledBack) []any {
			return []any{&b.To, &b.From, &b.User, store.Time(&b.Time)}
		}, caller.Tenant, name)
		t.Rollbacks = slices.DeleteFunc(t.Rollbacks, func(b RolledBack) bool { return !visible[b.To] })
		return err
	})
	return t, err
}

// Waiting counts the pending versions that a developer can see.
func (r *Registry) Waiting(ctx context.Context) (count int, err error) {
	type namespaces struct{ toolset, version []string }
	fields := func(n *namespaces) []any { return []any{store.JSON(&n.toolset), store.JSON(&n.version)} }
	err = r.read(ctx, func(tx *store.Tx, caller tool.Caller) error {
		return store.Each(ctx, tx, queries.Get("waiting"), fields, func(n namespaces) error {
			if core.Visible(n.toolset, caller) && core.Visible(n.version, caller) {
				count++
			}
			return nil
		}, caller.Tenant)
	})
	return count, err
}

// Source returns a version and its files.
func (r *Registry) Source(ctx context.Context, name string, number int) (v Version, files upload.Files, err error) {
	err = r.read(ctx, func(tx *store.Tx, caller tool.Caller) (err error) {
		if _, v, err = findVersion(ctx, tx, caller, name, number); err == nil {
			files, err = readFiles(ctx, tx, v.id)
		}
		return err
	})
	return v, files, err
}

func findToolsets(ctx context.Context, tx *store.Tx, caller tool.Caller) ([]Toolset, error) {
	all, err := store.All(ctx, tx, queries.Get("toolsets", "by_name"), toolsetFields, caller.Tenant)
	return slices.DeleteFunc(all, func(t Toolset) bool { return !core.Visible(t.Namespaces, caller) }), err
}

func findToolset(ctx context.Context, tx *store.Tx, caller tool.Caller, name string) (Toolset, error) {
	t, found, err := store.One(ctx, tx, queries.Get("toolsets", "toolset_named"), toolsetFields, caller.Tenant, name)
	if err == nil && (!found || !core.Visible(t.Namespaces, caller)) {
		return Toolset{}, missing("toolset", name)
	}
	return t, err
}

// findVersions leaves out the versions in other namespaces. Whether the toolset is hidden is for its caller to check.
func findVersions(ctx context.Context, tx *store.Tx, caller tool.Caller, query store.Query, args ...any) ([]Version, error) {
	all, err := store.All(ctx, tx, query, versionFields, append([]any{caller.Tenant}, args...)...)
	return slices.DeleteFunc(all, func(v Version) bool { return !core.Visible(v.Namespaces, caller) }), err
}

func findVersion(ctx context.Context, tx *store.Tx, caller tool.Caller, name string, number int) (Toolset, Version, error) {
	t, err := findToolset(ctx, tx, caller, name)
	if err != nil {
		return t, Version{}, err
	}
	found, err := findVersions(ctx, tx, caller, queries.Get("versions", "of_toolset", "numbered"), name, number)
	if err != nil {
		return t, Version{}, err
	}
	if len(found) == 0 {
		return t, Version{}, tool.Errorf(tool.NotFound, "the toolset %s has no version %d", name, number)
	}
	return t, found[0], nil
}

func readSummary(ctx context.Context, tx *store.Tx, id string) (upload.Summary, error) {
	summary, _, err := store.One(ctx, tx, queries.Get("summary"), func(s *upload.Summary) []any { return []any{store.JSON(s)} }, id)
	return summary, err
}

func readFiles(ctx context.Context, tx *store.Tx, id string) (upload.Files, error) {
	type file struct {
		path    string
		content []byte
	}
	files := upload.Files{}
	err := store.Each(ctx, tx, queries.Get("files"), func(f *file) []any { return []any{&f.path, &f.content} }, func(f file) error {
		files[f.path] = f.content
		return nil
	}, id)
	return files, err
}
