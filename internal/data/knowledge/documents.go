package knowledge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const (
	// MaxBytes is the size of the largest document.
	MaxBytes      = 4 << 20
	maxPathBytes  = 512
	maxNamespaces = 16
)

// A Document is what is known of one file, without its text.
type Document struct {
	File       string   `json:"file"`
	Title      string   `json:"title"`
	Bytes      int      `json:"bytes"`
	Uploaded   bool     `json:"uploaded,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Resource is set for a page of an EventCatalog.
	Resource *Resource `json:"resource,omitempty"`
}

// Contents are a document with its text.
type Contents struct {
	Document
	Text string `json:"text"`
}

type documentRow struct {
	Contents
	scope scope
}

func (r *documentRow) fields() []any {
	return []any{&r.File, &r.Title, &r.Bytes, &r.Uploaded, store.JSON(&r.scope), store.JSON(&r.Resource)}
}

// List returns the caller's documents, sorted by file.
func (l *Library) List(ctx context.Context) ([]Document, error) {
	documents := []Document{}
	v, err := l.view(ctx)
	if len(v.scopes) == 0 || err != nil {
		return documents, err
	}
	err = store.Each(ctx, v.db, queries.Get("documents", "in_scope", "by_path"), (*documentRow).fields, func(row documentRow) error {
		row.Namespaces = row.scope.Namespaces
		documents = append(documents, row.Document)
		return nil
	}, store.JSON(v.scopes))
	return documents, err
}

// Read returns one document. A file of the project comes before an upload of the same name.
func (l *Library) Read(ctx context.Context, file string) (Contents, error) {
	v, err := l.view(ctx)
	if err != nil {
		return Contents{}, err
	}
	if len(v.scopes) > 0 {
		fields := func(r *documentRow) []any { return append(r.fields(), &r.Text) }
		row, found, err := store.One(ctx, v.db, queries.Get("document", "in_scope", "by_path"), fields, store.JSON(v.scopes), file)
		if found || err != nil {
			row.Namespaces = row.scope.Namespaces
			return row.Contents, err
		}
	}
	return Contents{}, tool.Errorf(tool.NotFound, "there is no document %.200q. A search or a listing gives the names", file)
}

// Add stores documents, by their file names, in place of any uploads of those names. It stores all or none.
func (l *Library) Add(ctx context.Context, files map[string]string, namespaces []string) ([]Document, error) {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "add documents"); err != nil {
		return nil, err
	}
	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	if len(namespaces) > maxNamespaces || slices.ContainsFunc(namespaces, func(name string) bool { return name == "" || len(name) > 64 }) {
		return nil, tool.Errorf(tool.InvalidInput, "a document may have up to %d namespaces, each of 1 to 64 bytes", maxNamespaces)
	}
	drafts, err := l.draftUploads(ctx, files)
	if err != nil {
		return nil, err
	}
	added := make([]Document, len(drafts))
	err = change(ctx, l.db, caller.Tenant, func(tx *store.Tx) error {
		before, err := access.ReadStorage(ctx, tx)
		if err != nil {
			return err
		}
		for i, d := range drafts {
			d.Uploaded, d.Namespaces = true, namespaces
			added[i] = d.Document
			if err := d.save(ctx, tx, scope{Tenant: caller.Tenant, Namespaces: namespaces}); err != nil {
				return err
			}
			if err := audit.RecordAct(ctx, tx, audit.Act{Tenant: caller.Tenant, Action: "document.add", Target: d.File}); err != nil {
				return err
			}
		}
		// A tenant that is past its quota may still shorten a document.
		after, err := access.ReadStorage(ctx, tx)
		if err == nil && after.Used > max(before.Used, after.Quota) {
			return tool.Errorf(tool.Denied, "this would take %s past its storage quota of %d bytes. "+
				"Delete some documents, or ask the operator for more", caller.Tenant, after.Quota)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	l.embedAhead(caller.Tenant)
	return added, nil
}

func (l *Library) draftUploads(ctx context.Context, files map[string]string) ([]*draft, error) {
	if len(files) == 0 {
		return nil, tool.Errorf(tool.InvalidInput, "there is no document to add")
	}
	var drafts []*draft
	for file, text := range files {
		if !fs.ValidPath(file) || len(file) > maxPathBytes || strings.ContainsFunc(file, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
			return nil, tool.Errorf(tool.InvalidInput, "%.200q cannot name a document. Give a relative path with forward slashes, such as guides/refunds.md", file)
		}
		if f := l.folderOf(ctx); f != nil && f.holds(file) {
			return nil, tool.Errorf(tool.InvalidInput, "%s is already a document of the project's folder. Edit the file instead", file)
		}
		d, err := parse(file, text)
		if err != nil {
			return nil, tool.Errorf(tool.InvalidInput, "%v. Nothing was added", err)
		}
		drafts = append(drafts, d)
	}
	slices.SortFunc(drafts, func(a, b *draft) int { return strings.Compare(a.File, b.File) })
	return drafts, nil
}

// Delete removes an uploaded document.
func (l *Library) Delete(ctx context.Context, file string) error {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "delete documents"); err != nil {
		return err
	}
	missing := tool.Errorf(tool.NotFound, "there is no uploaded document %.200q", file)
	if f := l.folderOf(ctx); f != nil && f.holds(file) {
		missing = tool.Errorf(tool.InvalidInput, "%s is a file of the project. Remove it there, or from docs in toolrack.toml", file)
	}
	return change(ctx, l.db, caller.Tenant, func(tx *store.Tx) error {
		removed, err := tx.Exec(ctx, queries.Get("remove"), caller.Tenant, true, file)
		if err != nil {
			return err
		} else if removed == 0 {
			return missing
		}
		return audit.RecordAct(ctx, tx, audit.Act{Tenant: caller.Tenant, Action: "document.delete", Target: file})
	})
}

// change runs a write to a tenant's documents, and tells every process of it.
func change(ctx context.Context, db *store.DB, tenant string, write func(tx *store.Tx) error) error {
	return db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, topic+" "+tenant); err != nil {
			return err
		}
		tx.Announce(topic, tenant)
		return write(tx)
	})
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (d *draft) save(ctx context.Context, tx *store.Tx, in scope) error {
	if _, err := tx.Exec(ctx, queries.Get("remove"), in.Tenant, d.Uploaded, d.File); err != nil {
		return err
	}
	scope := in.String()
	id, _, err := store.One(ctx, tx, queries.Get("add"), store.Column[int64],
		in.Tenant, d.Uploaded, d.File, scope, d.stamp, d.digest, d.Title, d.Bytes, store.JSON(d.Resource), d.Text)
	if err != nil {
		return err
	}
	const width = 7
	values := make([]any, 0, width*len(d.passages))
	for _, p := range d.passages {
		values = append(values, id, scope, p.line, p.heading, p.body, indexed(d.label(p)), indexed(p.body))
	}
	return tx.Insert(ctx, queries.Get("add_passages"), width, values)
}
