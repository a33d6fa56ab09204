package items

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/textfile"
	"github.com/toolrack/toolrack/tool"
)

// A step of long work takes at most about this many items, or bytes of them.
const stepItems, stepBytes = 1000, 1 << 20

// leaseTime is how long an import that gives no sign of life is waited for.
const leaseTime = 30 * time.Second

// A Format is a kind of file.
type Format string

// The formats. An import takes JSON and JSON Lines under either name.
const (
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

func (f Format) check() error {
	if f != JSON && f != JSONLines && f != CSV {
		return invalid("format: expected json, jsonl or csv, not %.40q", f)
	}
	return nil
}

// ImportOptions say how to read a file, and what becomes of the items that are there.
type ImportOptions struct {
	Format Format
	// Replace puts the file's items in place of the collection's, rather than adding them.
	Replace bool
	CSVOptions
}

// A Report says what an import did.
type Report struct {
	Imported int64    `json:"imported"`
	Notes    []string `json:"notes" doc:"What was inferred about the file."`
}

// encodingNote is for the first line that is not UTF-8, since a file in another alphabet would be misread.
func encodingNote(line int) string {
	return lineName(line) + " is not UTF-8, so it and any like it were read as Windows-1252. If letters came out wrong, save the file as UTF-8 and import with the option replace"
}

// An importer writes its items in steps, hidden, and then shows them all with one small transaction.
type importer struct {
	job
	id     int64
	target Target
	// old is the collection as it was, and has no ID if there was none. Into is the one that takes the items.
	old, into Collection
	waiting   []draft
	// waitingBytes is the size of waiting. Items and bytes count what is written.
	waitingBytes int
	items, bytes int64
}

// Import adds all of a file's items or none, and makes the collection if it is missing. It is for managers.
func (s *Store) Import(ctx context.Context, target Target, file io.Reader, options ImportOptions) (report Report, err error) {
	if err := tool.CallerFrom(ctx).Require(tool.RoleManager, "import items"); err != nil {
		return report, err
	}
	if err := options.Format.check(); err != nil {
		return report, err
	}
	if err := s.sweep(ctx, 0); err != nil {
		return report, err
	}
	im := &importer{job: job{db: s.db}, id: newID(), target: target}
	if err := s.write(ctx, func(tx *store.Tx) error { return im.begin(ctx, tx, options.Replace) }); err != nil {
		return report, err
	}
	defer s.sweep(context.WithoutCancel(ctx), im.id) //nolint:errcheck // What is left stays hidden until the next sweep.
	defer im.keepAlive(ctx)()

	file = textfile.NewReader(file)
	add := func(line int, text []byte) error { return im.add(ctx, line, text) }
	if options.Format == CSV {
		report.Notes, err = readCSV(file, options.CSVOptions, add)
	} else {
		report.Notes, err = readJSON(file, add)
	}
	if err == nil {
		err = im.flush(ctx)
	}
	if err == nil {
		err = s.write(ctx, func(tx *store.Tx) error { return im.publish(ctx, tx) })
	}
	if err != nil {
		return Report{}, conflict(err)
	}
	if report.Imported = im.items; im.into.MadeByTool {
		report.Notes = append(report.Notes, fmt.Sprintf("a tool made %s, so it serves only calls whose namespaces are exactly %v. "+
			"To share the items more widely, delete the collection and import them again", im.into.Name, im.into.Namespaces))
	}
	return report, nil
}

func (im *importer) begin(ctx context.Context, tx *store.Tx, replace bool) (err error) {
	if im.old, err = im.target.find(ctx, tx); err != nil {
		return err
	}
	if im.into = im.old; im.old.ID == 0 {
		if im.into.Namespaces, err = im.target.home(tool.CallerFrom(ctx)); err != nil {
			return err
		}
	}
	if im.old.ID == 0 || replace {
		if im.into.ID, err = create(ctx, tx, nil, im.into.Namespaces, im.into.MadeByTool); err != nil {
			return err
		}
		indexes, err := indexesOf(ctx, tx, im.old.ID)
		for i := 0; i < len(indexes) && err == nil; i++ {
			_, err = tx.Exec(ctx, queries.Get("create_index"), newID(), im.into.ID, indexes[i].field, true)
		}
		if err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, queries.Get("begin_import"), im.id, im.into.ID, im.into.Name, time.Now().Add(leaseTime))
	return err
}

// keepAlive renews the lease while the file is slow to come.
func (im *importer) keepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for tick := time.Tick(leaseTime / 4); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				im.db.WriteUnsynced(ctx, func(tx *store.Tx) error { return im.renew(ctx, tx, 0, 0) }) //nolint:errcheck // The next step reports a lost lease.
			}
		}
	})
	return func() {
		cancel()
		renewer.Wait()
	}
}

func (im *importer) renew(ctx context.Context, tx *store.Tx, items, bytes int) error {
	renewed, err := tx.Exec(ctx, queries.Get("renew_import"), im.id, time.Now().Add(leaseTime), items, bytes)
	if err == nil && renewed == 0 {
		return tool.Errorf(tool.Conflict, "the import was given up, because it stalled or %s was deleted or replaced. Try again", im.into.Name)
	}
	return err
}

func (im *importer) add(ctx context.Context, line int, text []byte) error {
	d, err := newDraft(text, value{})
	if err != nil {
		return within(lineName(line), err)
	}
	d.line = line
	im.waiting, im.waitingBytes = append(im.waiting, d), im.waitingBytes+len(d.body)
	if len(im.waiting) < stepItems && im.waitingBytes < stepBytes {
		return nil
	}
	return im.flush(ctx)
}

func (im *importer) flush(ctx context.Context) error {
	return im.step(ctx, func(tx *store.Tx) error {
		if err := im.renew(ctx, tx, len(im.waiting), im.waitingBytes); err != nil {
			return err
		}
		size, err := insert(ctx, tx, im.into.ID, im.id, im.waiting)
		if err != nil {
			return err
		}
		im.items, im.bytes = im.items+int64(len(im.waiting)), im.bytes+size
		im.waiting, im.waitingBytes = im.waiting[:0], 0
		if im.into.ID != im.old.ID {
			return checkStorage(ctx, tx, im.old.Bytes)
		}
		return checkStorage(ctx, tx, 0)
	})
}

func (im *importer) publish(ctx context.Context, tx *store.Tx) error {
	if err := im.renew(ctx, tx, 0, 0); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, queries.Get("end_import"), im.id); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, queries.Get("grow_collection"), im.into.ID, im.items, im.bytes); err != nil {
		return err
	}
	if im.into.ID != im.old.ID {
		if err := abandon(ctx, tx, im.old.ID); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, queries.Get("name_collection"), im.into.ID, im.into.Name); store.IsUnique(err) {
			return tool.Errorf(tool.Conflict, "someone else made or replaced %s during the import. Try again", im.into.Name)
		} else if err != nil {
			return err
		}
	}
	if im.items > stepItems {
		if _, err := tx.Exec(ctx, queries.Get("analyze")); err != nil {
			return err
		}
	}
	return record(ctx, tx, "items.import", im.into, map[string]any{"items": im.items, "replaced": im.old.ID != 0 && im.into.ID != im.old.ID})
}

// An Import is one that is under way.
type Import struct {
	Collection string `json:"collection"`
	Items      int64  `json:"items" doc:"How many it has written so far."`

	id, into, afterSeq int64
}

func (i *Import) fields() []any { return []any{&i.id, &i.into, &i.afterSeq, &i.Collection, &i.Items} }

// Imports tells a manager how far the tenant's imports have come.
func (s *Store) Imports(ctx context.Context) ([]Import, error) {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "list imports"); err != nil {
		return nil, err
	}
	return store.All(ctx, s.db, queries.Get("imports"), (*Import).fields, caller.Tenant, true)
}

// abandon hides a collection and ends its imports. A sweep clears it away.
func abandon(ctx context.Context, tx *store.Tx, collection int64) error {
	if _, err := tx.Exec(ctx, queries.Get("name_collection"), collection, nil); err != nil {
		return err
	}
	return failImports(ctx, tx, collection)
}

// failImports ends the imports whose lease has run out, and any that has this id or writes to the collection that has.
func failImports(ctx context.Context, tx *store.Tx, id int64) error {
	_, err := tx.Exec(ctx, queries.Get("fail_imports"), tool.CallerFrom(ctx).Tenant, time.Now(), id)
	return err
}

// sweep clears away the tenant's abandoned collections and what its failed imports wrote, counting ended as one.
func (s *Store) sweep(ctx context.Context, ended int64) error {
	j, tenant := &job{db: s.db}, tool.CallerFrom(ctx).Tenant
	if err := j.step(ctx, func(tx *store.Tx) error { return failImports(ctx, tx, ended) }); err != nil {
		return err
	}
	abandoned, err := store.All(ctx, s.db, queries.Get("abandoned_collections"), store.Column[int64], tenant)
	for i := 0; i < len(abandoned) && err == nil; i++ {
		err = j.clear(ctx, Import{into: abandoned[i]}, "delete_collection", abandoned[i])
	}
	failed, listErr := store.All(ctx, s.db, queries.Get("imports"), (*Import).fields, tenant, false)
	for i := 0; i < len(failed) && err == nil; i++ {
		err = j.clear(ctx, failed[i], "end_import", failed[i].id)
	}
	return errors.Join(err, listErr)
}

// clear deletes an import's items, or all of the collection's for one with no id, and then runs the query.
func (j *job) clear(ctx context.Context, of Import, query string, id int64) error {
	return j.repeat(ctx, func(tx *store.Tx) (bool, error) {
		rows, err := nextRows(ctx, tx, of.into, of.afterSeq, of.id)
		if err != nil {
			return false, err
		}
		if len(rows) == 0 {
			_, err := tx.Exec(ctx, queries.Get(query), id)
			return false, err
		}
		indexes, err := indexesOf(ctx, tx, of.into)
		if err != nil {
			return false, err
		}
		last := rows[len(rows)-1].seq
		if _, err := tx.Exec(ctx, queries.Get("delete_items"), of.into, of.afterSeq, of.id, last); err != nil {
			return false, err
		}
		of.afterSeq = last
		return true, removeKeys(ctx, tx, indexes, rows...)
	})
}
