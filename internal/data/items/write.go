package items

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// maxChanged bounds one write, which is one transaction and so holds up the others.
	maxChanged = 10_000
	maxIDBytes = 250
)

// A draft is an item that is ready to be stored.
type draft struct {
	body string
	id   value
	// line is where it came from, for errors.
	line int
}

var (
	idCounter atomic.Uint64
	idProcess = sync.OnceValue(func() (random [5]byte) {
		rand.Read(random[:])
		return random
	})
)

// newItemID has the shape of MongoDB's. Ids that ascend are cheap to index.
func newItemID() value {
	id := fmt.Sprintf("%08x%x%06x", time.Now().Unix(), idProcess(), idCounter.Add(1)&0xffffff)
	return gjson.Parse(`"` + id + `"`)
}

// newDraft checks an item, and gives it the fallback as its _id if it has none. Without a fallback it gets a new one.
func newDraft(text []byte, fallback value) (draft, error) {
	item, err := parseObject(text)
	if err != nil {
		return draft{}, err
	}
	d := draft{body: item.Raw, id: field(item, idField)}
	if !d.id.Exists() {
		if d.id = fallback; !fallback.Exists() {
			d.id = newItemID()
		}
		d.body = strings.TrimSuffix(`{"_id":`+d.id.Raw+","+item.Raw[1:len(item.Raw)-1], ",") + "}"
	}
	switch {
	case len(d.body) > MaxItemBytes:
		return d, errTooLarge()
	case d.id.Type != gjson.String && d.id.Type != gjson.Number || len(d.id.Raw) > maxIDBytes:
		return d, invalid("_id: expected a number, or text of up to %d bytes, not %.40s", maxIDBytes-2, d.id.Raw)
	}
	return d, nil
}

// A duplicate is an item whose _id is taken.
type duplicate struct{ draft }

func (d duplicate) Error() string { return "there is already an item with the _id " + d.id.Raw }

// insert adds items and their keys, and returns their size. It leaves the collection's totals to the caller.
func insert(ctx context.Context, tx *store.Tx, collection, importID int64, drafts []draft) (size int64, err error) {
	last, _, err := store.One(ctx, tx, queries.Get("take_seqs"), store.Column[int64], collection, len(drafts))
	if err != nil {
		return 0, err
	}
	after := last - int64(len(drafts))
	rows, values := make([]row, len(drafts)), make([]any, 0, 5*len(drafts))
	for i, d := range drafts {
		rows[i] = row{after + int64(i) + 1, d.body}
		values = append(values, collection, rows[i].seq, importID, keyOf(d.id), d.body)
		size += int64(len(d.body))
	}
	if err := tx.Insert(ctx, queries.Get("insert_items"), 5, values); err != nil {
		return 0, err
	}
	stored, err := store.All(ctx, tx, queries.Get("seqs_between"), store.Column[int64], collection, after, last)
	if err != nil {
		return 0, err
	}
	if len(stored) < len(rows) {
		return 0, duplicate{drafts[slices.IndexFunc(rows, func(r row) bool { return !slices.Contains(stored, r.seq) })]}
	}
	indexes, err := indexesOf(ctx, tx, collection)
	if err != nil {
		return 0, err
	}
	return size, addKeys(ctx, tx, indexes, rows...)
}

// A Change is one write. It has either Insert, or a Filter with one of Update, Replace and Delete.
type Change struct {
	Insert  []json.RawMessage `json:"insert,omitempty" doc:"Items to add. One without an _id is given one."`
	Filter  json.RawMessage   `json:"filter,omitempty" doc:"Which items to update, replace or delete. {} is all of them."`
	Update  json.RawMessage   `json:"update,omitempty" doc:"$set, $unset, $inc, $push and $addToSet, as in MongoDB."`
	Replace json.RawMessage   `json:"replace,omitempty" doc:"An item to put in place of the first match, which keeps its _id."`
	Delete  bool              `json:"delete,omitempty"`
	One     bool              `json:"one,omitempty" doc:"Whether to change only the first match."`
	Upsert  bool              `json:"upsert,omitempty" doc:"Whether to add an item when none matches."`
}

// An Outcome says what changes did.
type Outcome struct {
	// IDs are those of the items that were added.
	IDs      []json.RawMessage `json:"ids"`
	Matched  int               `json:"matched"`
	Modified int               `json:"modified"`
}

// A writer applies changes to a collection within one transaction.
type writer struct {
	*Store
	tx         *store.Tx
	target     Target
	collection Collection
	outcome    Outcome
	// items and bytes are what the collection has grown by.
	items, bytes int64
}

// Write makes all of the changes or none. The first item to be added makes the collection, if it is missing.
func (s *Store) Write(ctx context.Context, target Target, changes ...Change) (Outcome, error) {
	if target.Permit == nil {
		target.Permit = func(string) error { return tool.CallerFrom(ctx).Require(tool.RoleManager, "change items") }
	}
	outcome, err := s.tryWrite(ctx, target, changes)
	if err == nil || !slices.Contains([]tool.Code{tool.Conflict, tool.Denied}, tool.AsError(err).Code) {
		return outcome, err
	}
	// An import that died may still hold the _id, or the room.
	_, dead, _ := store.One(ctx, s.db, queries.Get("dead_import"), store.Column[int64], tool.CallerFrom(ctx).Tenant, time.Now())
	if dead && s.sweep(ctx, 0) == nil {
		return s.tryWrite(ctx, target, changes)
	}
	return outcome, err
}

func (s *Store) tryWrite(ctx context.Context, target Target, changes []Change) (Outcome, error) {
	w := &writer{Store: s, target: target, outcome: Outcome{IDs: []json.RawMessage{}}}
	err := s.write(ctx, func(tx *store.Tx) (err error) {
		if w.collection, err = target.find(ctx, tx); err != nil {
			return err
		} else if w.collection.Name == "" {
			return target.missing()
		}
		if err := target.Permit(w.collection.Name); err != nil {
			return err
		}
		w.tx = tx
		for _, change := range changes {
			if err := w.apply(ctx, change); err != nil {
				return conflict(err)
			}
		}
		if _, err := tx.Exec(ctx, queries.Get("grow_collection"), w.collection.ID, w.items, w.bytes); err != nil || w.bytes <= 0 {
			return err
		}
		return checkStorage(ctx, tx, 0)
	})
	return w.outcome, err
}

func (w *writer) apply(ctx context.Context, change Change) error {
	kinds := slices.DeleteFunc([]bool{change.Insert != nil, change.Update != nil, change.Replace != nil, change.Delete}, func(set bool) bool { return !set })
	switch {
	case len(kinds) != 1:
		return invalid("a change needs exactly one of insert, update, replace and delete")
	case change.Insert != nil:
		return w.insert(ctx, change.Insert...)
	case !gjson.ParseBytes(change.Filter).IsObject():
		return invalid("filter: expected an object. To change every item, give {}")
	}
	filter, err := parseFilter(change.Filter)
	if err != nil {
		return err
	}
	rewrite, err := change.rewriter()
	if err != nil {
		return err
	}
	seqs, err := w.match(ctx, filter, change.One || change.Replace != nil)
	if err != nil {
		return err
	}
	if len(seqs) == 0 && change.Upsert && !change.Delete {
		seed, err := applyEdits(gjson.Parse("{}"), equalities(filter))
		if err != nil {
			return within("filter", err)
		}
		text, err := rewrite(seed)
		if err != nil {
			return err
		}
		d, err := newDraft(text, field(seed, idField))
		if err != nil {
			return err
		}
		return w.insert(ctx, json.RawMessage(d.body))
	}
	indexes, err := indexesOf(ctx, w.tx, w.collection.ID)
	for i := 0; i < len(seqs) && err == nil; i++ {
		err = w.rewrite(ctx, seqs[i], indexes, rewrite)
	}
	return err
}

// rewriter gives what becomes of an item, which is nil if it is deleted.
func (c Change) rewriter() (func(item value) ([]byte, error), error) {
	if c.Update == nil {
		return func(value) ([]byte, error) { return c.Replace, nil }, nil
	}
	edits, err := parseUpdate(c.Update)
	return func(item value) ([]byte, error) {
		item, err := applyEdits(item, edits)
		return []byte(item.Raw), within("update", err)
	}, within("update", err)
}

// equalities gives the fields that a filter fixes, with which an upsert starts.
func equalities(c *condition) (edits []edit) {
	switch {
	case c.op == opAnd, c.op == opOr && len(c.operands) == 1:
		for _, operand := range c.operands {
			edits = append(edits, equalities(operand)...)
		}
	case c.op == opField && len(c.operands[0].values) == 1:
		for _, v := range c.operands[0].values {
			edits = append(edits, edit{c.path, func(value) (string, error) { return v.Raw, nil }})
		}
	}
	return edits
}

func (w *writer) checkSize(more int) error {
	if w.outcome.Matched+len(w.outcome.IDs)+more > maxChanged {
		return invalid("one write may change %d items. Do it in parts, or use an import", maxChanged)
	}
	return nil
}

func (w *writer) insert(ctx context.Context, texts ...json.RawMessage) (err error) {
	if err := w.checkSize(len(texts)); err != nil || len(texts) == 0 {
		return err
	}
	drafts := make([]draft, len(texts))
	for i, text := range texts {
		if drafts[i], err = newDraft(text, value{}); err != nil {
			return within(fmt.Sprint("item ", i+1), err)
		}
		w.outcome.IDs = append(w.outcome.IDs, json.RawMessage(drafts[i].id.Raw))
	}
	if w.collection.ID == 0 {
		namespaces, err := w.target.home(tool.CallerFrom(ctx))
		if err != nil {
			return err
		}
		if w.collection.ID, err = create(ctx, w.tx, w.collection.Name, namespaces, w.target.byTool); err != nil {
			return err
		}
	}
	size, err := insert(ctx, w.tx, w.collection.ID, 0, drafts)
	w.items, w.bytes = w.items+int64(len(drafts)), w.bytes+size
	return err
}

func (w *writer) match(ctx context.Context, filter *condition, one bool) (seqs []int64, err error) {
	q, err := w.newScan(ctx, w.tx, w.collection.ID, filter)
	if err != nil {
		return nil, err
	}
	defer q.release()
	limit := maxChanged + 1
	if one {
		limit = 1
	}
	err = q.each(ctx, 0, limit, func(r row) error {
		seqs = append(seqs, r.seq)
		w.outcome.Matched++
		return w.checkSize(0)
	})
	return seqs, err
}

func (w *writer) rewrite(ctx context.Context, seq int64, indexes []index, rewrite func(value) ([]byte, error)) error {
	old, _, err := store.One(ctx, w.tx, queries.Get("item"), (*row).fields, w.collection.ID, seq)
	if err != nil {
		return err
	}
	text, err := rewrite(old.item())
	if err != nil {
		return err
	}
	var next draft
	if id := field(old.item(), idField); text != nil {
		if next, err = newDraft(text, id); err != nil || next.body == old.body {
			return err
		} else if !equal(next.id, id) {
			return invalid("an item's _id cannot change, as %s would to %s", id.Raw, next.id.Raw)
		}
	}
	w.outcome.Modified++
	w.bytes += int64(len(next.body) - len(old.body))
	if err := removeKeys(ctx, w.tx, indexes, old); err != nil {
		return err
	}
	if text == nil {
		w.items--
		_, err := w.tx.Exec(ctx, queries.Get("delete_items"), w.collection.ID, seq-1, 0, seq)
		return err
	}
	if _, err := w.tx.Exec(ctx, queries.Get("update_item"), w.collection.ID, seq, next.body); err != nil {
		return err
	}
	return addKeys(ctx, w.tx, indexes, row{seq, next.body})
}

// conflict makes an error for callers of a [duplicate], and leaves others as they are.
func conflict(err error) error {
	d, ok := errors.AsType[duplicate](err)
	switch {
	case !ok:
		return err
	case d.line > 0:
		return tool.Errorf(tool.Conflict, "%s: %v. Make the ids differ, or have the import replace the collection", lineName(d.line), d)
	}
	return tool.Errorf(tool.Conflict, "%v", d)
}
