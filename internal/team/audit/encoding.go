package audit

import (
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// A stored call has three parts, each of numbers as varints and of texts after their lengths:
//
//	key:  tenant, user, agent, tool, code
//	head: id, microseconds, version, toolset, message, hosts
//	body: input, result
//
// The journal has them end to end. A run has its key in columns, and its heads and bodies in one column each.
// Some calls have a fourth part, which the journal has in a column of its own, in the same order:
//
//	extra: id, details, more of the key (namespaces, approved by, denied by)
//
// A run has those details after the last of its bodies, each behind its call's id, so they are counted and dropped with them.
// These bytes outlive a release, so a change to their form needs columns of its own.
const keyTexts, bodyTexts, extraKeyTexts = 5, 2, 3

// A journalRow is the calls of one group.
type journalRow struct{ calls, extras []byte }

func (row *journalRow) add(c Call) {
	row.calls = appendCall(row.calls, c)
	if c.empty() && c.namespaces == "" && c.ApprovedBy == "" && c.DeniedBy == "" {
		return
	}
	var room [512]byte
	row.extras = appendBytes(appendTexts(row.extras, maxName, c.ID), appendDetails(room[:0], c.Details))
	row.extras = appendTexts(appendTexts(row.extras, math.MaxInt, c.namespaces), maxName, c.ApprovedBy, c.DeniedBy)
}

// appendDetails writes each list after its length, and nothing where there are no details.
func appendDetails(to []byte, d Details) []byte {
	if d.empty() {
		return to
	}
	to = appendNumbers(appendTexts(to, MaxText, d.Stack), d.EarlierLogs, d.EarlierRequests, len(d.Notices))
	to = appendNumbers(appendTexts(to, MaxText, d.Notices...), len(d.Logs))
	for _, entry := range d.Logs {
		to = appendTexts(to, MaxText, entry.Level, entry.Text)
	}
	to = appendNumbers(to, len(d.Requests))
	for _, r := range d.Requests {
		to = binary.AppendVarint(appendNumbers(appendTexts(to, MaxText, r.Method, r.Host, r.Path, r.Error), r.Status), int64(r.Duration))
	}
	return to
}

func appendNumbers(to []byte, numbers ...int) []byte {
	for _, number := range numbers {
		to = binary.AppendVarint(to, int64(number))
	}
	return to
}

func appendBytes(to, text []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

func appendCall(to []byte, c Call) []byte {
	to = appendTexts(to, maxName, c.Tenant, c.User, c.Agent, c.Tool, string(c.Code))
	to = appendHead(to, c.ID, c.Duration.Microseconds(), c.Version, c.Toolset, c.Message, strings.Join(c.Hosts, " "))
	return appendTexts(to, MaxText, c.Input, c.Result)
}

func appendHead(to []byte, id string, micros, version int64, toolset, message, hosts string) []byte {
	to = binary.AppendVarint(binary.AppendVarint(appendTexts(to, maxName, id), micros), version)
	return appendTexts(to, MaxText, toolset, message, hosts)
}

func appendTexts(to []byte, limit int, texts ...string) []byte {
	for _, text := range texts {
		text = truncate.Bytes(text, limit, "…")
		to = append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	return to
}

// A decoder takes parts from the start of rest. At damage it sets err, and gives nothing more.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) fail() {
	d.rest, d.err = nil, tool.Errorf(tool.Unavailable, "the audit log is damaged. Restore the database from a backup")
}

func (d *decoder) number() int64 {
	number, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return number
}

func (d *decoder) bytes() (text []byte) {
	length, size := binary.Uvarint(d.rest)
	if size <= 0 || length > uint64(len(d.rest)-size) {
		d.fail()
		return nil
	}
	text, d.rest = d.rest[size:][:length], d.rest[size:][length:]
	return text
}

func (d *decoder) text() string { return store.CleanText(string(d.bytes())) }

// since gives what has been taken since rest was start.
func (d *decoder) since(start []byte) []byte { return start[:len(start)-len(d.rest)] }

// skip takes so many texts, and gives them as they are stored.
func (d *decoder) skip(texts int) []byte {
	start := d.rest
	for range texts {
		d.bytes()
	}
	return d.since(start)
}

// extra takes the next one if it is this call's. Its details come with the id, as a run has them.
func (d *decoder) extra(id []byte) (key, details []byte) {
	if next := *d; !d.more() || string(next.bytes()) != string(id) {
		return nil, nil
	}
	start := d.rest
	if d.bytes(); len(d.bytes()) > 0 {
		details = d.since(start)
	}
	return d.skip(extraKeyTexts), details
}

// detailsOf finds a call's among those that follow a run's bodies.
func (d *decoder) detailsOf(id string) (details Details) {
	for d.more() {
		if of, encoded := d.bytes(), d.bytes(); string(of) == id {
			d.rest = encoded
			return d.details()
		}
	}
	return details
}

func (d *decoder) details() Details {
	return Details{
		Stack: d.text(), EarlierLogs: int(d.number()), EarlierRequests: int(d.number()),
		Notices: decodeList(d, d.text),
		Logs:    decodeList(d, func() tool.Log { return tool.Log{Level: d.text(), Text: d.text()} }),
		Requests: decodeList(d, func() guard.Request {
			return guard.Request{Method: d.text(), Host: d.text(), Path: d.text(), Error: d.text(), Status: int(d.number()), Duration: time.Duration(d.number())}
		}),
	}
}

func decodeList[T any](d *decoder, next func() T) (list []T) {
	for left := d.number(); left > 0 && d.err == nil; left-- {
		list = append(list, next())
	}
	return list
}

// A head is that part of a call, still as bytes.
type head struct {
	id, toolset, message, hosts []byte
	micros, version             int64
}

func (d *decoder) head() head {
	return head{id: d.bytes(), micros: d.number(), version: d.number(), toolset: d.bytes(), message: d.bytes(), hosts: d.bytes()}
}

// call completes a run's key.
func (h head) call(c Call) Call {
	c.ID, c.Time, c.Duration, c.Version = string(h.id), timeOf(string(h.id)), time.Duration(h.micros)*time.Microsecond, h.version
	c.Toolset, c.Message, c.Hosts = string(h.toolset), store.CleanText(string(h.message)), strings.Fields(store.CleanText(string(h.hosts)))
	return c
}
