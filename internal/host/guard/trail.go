package guard

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// These bound what is noted for one call. Of logs and requests the latest stay, since they lead up to a failure.
const (
	maxHosts    = 64
	maxRequests = 50
	maxLogs     = 100
	maxLogBytes = 16 << 10

	// LongestLog and LongestPath are the limits to give [Redactor.Excerpt]. A trail keeps one byte more,
	// which shows the redactor that the text is cut.
	LongestLog  = 2 << 10
	LongestPath = 256
)

// A Trail is the context of one call, and notes what the call did. A nil one notes nothing.
type Trail struct {
	context.Context //nolint:containedctx // It is one.

	mu sync.Mutex
	// notes is nil until there is one, so that a call which does nothing pays nothing.
	notes *notes
	ended bool
}

// Notes are what a call did, in order. They are free of its own toolset's secrets, but not of any other.
type Notes struct {
	// Hosts are those that it turned to and was allowed.
	Hosts    []string
	Logs     []tool.Log
	Requests []Request
	// EarlierLogs and EarlierRequests count those that made room for later ones.
	EarlierLogs, EarlierRequests int
	// Own knows the caller's own values, which no toolset or tenant does.
	Own Redactor
}

type notes struct {
	Notes
	logBytes int
	// Most calls that make a request make one.
	firstHost    [1]string
	firstRequest [1]Request
}

// A Request is one HTTP request that a call sent. Each step of a redirect is one.
type Request struct {
	Method string `json:"method"`
	Host   string `json:"host"`
	// Path has no query.
	Path string `json:"path"`
	// Status is zero when there was no answer. Error then says why, unless the call ended first.
	Status int    `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	// Duration is the time until the answer began, or the request or its call ended.
	Duration time.Duration `json:"nanoseconds"`

	sent time.Time
}

type trailKey struct{}

// Value makes the trail known to the contexts that come from it.
func (t *Trail) Value(key any) any {
	if key == (trailKey{}) {
		return t
	}
	return t.Context.Value(key)
}

// TrailOf returns the trail of a call, if there is a call and it has one.
func TrailOf(call context.Context) *Trail {
	if call == nil {
		return nil
	}
	t, _ := call.Value(trailKey{}).(*Trail)
	return t
}

func (t *Trail) note(change func(*notes)) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	if t.notes == nil {
		t.notes = new(notes)
		t.notes.Hosts, t.notes.Requests = t.notes.firstHost[:0], t.notes.firstRequest[:0]
	}
	change(t.notes)
}

// End hands over the notes. Nothing that the call has left running adds to them.
func (t *Trail) End() Notes {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.notes
	if t.notes, t.ended = nil, true; n == nil {
		return Notes{}
	}
	for i := range n.Requests {
		if r := &n.Requests[i]; r.Duration == 0 {
			r.Duration = time.Since(r.sent)
		}
	}
	return n.Notes
}

// Conceal notes values that must stay out of the record of the call.
func (t *Trail) Conceal(own Redactor) { t.note(func(n *notes) { n.Own = n.Own.With(own) }) }

// Reached adds an endpoint to the [Trail] of a call.
func Reached(call context.Context, e Endpoint) {
	TrailOf(call).note(func(n *notes) { n.reached(e.String()) })
}

func (n *notes) reached(host string) {
	if len(n.Hosts) < maxHosts && !slices.Contains(n.Hosts, host) {
		n.Hosts = append(n.Hosts, host)
	}
}

// Sent notes a request that is about to leave, and returns its number for [Trail.Answered].
func (t *Trail) Sent(method string, to Endpoint, path string) (number int) {
	t.note(func(n *notes) {
		host := to.String()
		n.reached(host)
		number = n.EarlierRequests + len(n.Requests)
		if len(n.Requests) == maxRequests {
			n.Requests, n.EarlierRequests = n.Requests[1:], n.EarlierRequests+1
		}
		n.Requests = append(n.Requests, Request{Method: startOf(method, LongestPath), Host: host, Path: startOf(path, LongestPath), sent: time.Now()})
	})
	return number
}

// Answered notes how a request ended: with a status, or with the code of an error.
func (t *Trail) Answered(number, status int, code string) {
	t.note(func(n *notes) {
		if i := number - n.EarlierRequests; i >= 0 {
			r := &n.Requests[i]
			r.Status, r.Error, r.Duration = status, code, max(time.Since(r.sent), 1)
		}
	})
}

// Logged notes something that the tool printed.
func (t *Trail) Logged(entry tool.Log) {
	t.note(func(n *notes) {
		entry.Text = startOf(entry.Text, LongestLog)
		n.Logs, n.logBytes = append(n.Logs, entry), n.logBytes+len(entry.Text)
		for len(n.Logs) > maxLogs || n.logBytes > maxLogBytes {
			n.logBytes -= len(n.Logs[0].Text)
			n.Logs, n.EarlierLogs = n.Logs[1:], n.EarlierLogs+1
		}
	})
}

// startOf keeps one byte more than limit, and lets the memory of the rest go.
func startOf(text string, limit int) string {
	if len(text) > limit {
		return strings.Clone(text[:limit+1])
	}
	return text
}
