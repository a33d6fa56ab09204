package hostapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
)

const (
	// maxRequestBytes bounds what a worker's requests carry, since a worker can send one buffer many times over.
	maxRequestBytes = 256 << 20
	// maxDenials bounds the denials that are kept for one call.
	maxDenials = 10
	// maxStacks bounds the places that are kept for one probe, and maxStackSize the text of each.
	maxStacks, maxStackSize = 32, 8 << 10
)

// A Session serves one worker.
type Session struct {
	guard      *guard.Guard
	background *Scope
	services   Services
	client     MCPClient
	sealed     bool
	// alteredStored is set once stored data has reached the worker with a secret taken out.
	alteredStored atomic.Bool

	// mu also guards the changing fields of the session's scopes and handles.
	mu     sync.Mutex
	closed bool
	bytes  int
	// busy holds the scopes that have a request in progress.
	busy       map[*Scope]struct{}
	handles    map[int]*handle
	lastHandle int
	shared     map[any]io.Closer
	// calls counts those that somebody waits for, and graced holds what is to end with the last of them.
	calls  int
	graced map[*time.Timer]func()
}

// NewSession returns a session whose requests g decides on.
func NewSession(g *guard.Guard) *Session {
	session := &Session{guard: g, busy: map[*Scope]struct{}{}, handles: map[int]*handle{}, shared: map[any]io.Closer{}}
	session.background = session.NewScope("the toolset")
	session.background.ended = true
	return session
}

// Close aborts every request and releases everything that is open.
func (session *Session) Close() {
	session.mu.Lock()
	session.closed = true
	for s := range session.busy {
		s.cancel()
	}
	open := slices.AppendSeq(session.take(session.handles, func(*handle) bool { return true }), maps.Values(session.shared))
	session.mu.Unlock()
	closeAll(open)
}

// shared returns the session's one value of type T, such as a pool of connections. It is made at first use,
// by a function that must not block, and is closed with the session.
func shared[T io.Closer](s *Scope, create func(*guard.Guard) T) T {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	key := (*T)(nil)
	value, ok := s.session.shared[key].(T)
	if !ok {
		value = create(s.session.guard)
		s.session.shared[key] = value
	}
	return value
}

// A Scope serves the requests of one call.
type Scope struct {
	session *Session
	guard   *guard.Guard
	subject string
	// ctx ends when a cancelled call's grace does or the session is closed, but not when the call ends normally.
	ctx    context.Context
	cancel context.CancelFunc
	// cancelled is closed as soon as the call is cancelled.
	cancelled chan struct{}
	// call is the context of the job that the scope serves, or nil.
	call context.Context
	// alteredFile names a file that the call has read with a placeholder in place of a value.
	alteredFile atomic.Pointer[string]

	ended    bool
	requests int
	handles  map[int]*handle
	denials  []*guard.Denial
}

// NewScope returns the scope for a call. subject is the tool's name, for denials.
func (session *Session) NewScope(subject string) *Scope {
	// Not derived from a context of the session's, which would remember every call that ended normally.
	ctx, cancel := context.WithCancel(context.Background())
	return &Scope{session: session, guard: session.guard, subject: subject, ctx: ctx, cancel: cancel, cancelled: make(chan struct{})}
}

// Background returns the scope for requests that belong to no call in flight. It is not to be ended.
func (session *Session) Background() *Scope { return session.background }

// Serve does what the worker asks, and returns a JSON value and bytes for it. It may be called concurrently.
func (s *Scope) Serve(op string, args json.RawMessage, body []byte) (value json.RawMessage, out []byte, failure *Error) {
	defer func() {
		if fault := recover(); fault != nil {
			value, out, failure = nil, nil, s.failure(fmt.Errorf("toolrack failed while serving %s: %v", op, fault))
		}
	}()
	result, err := s.serve(Request{Op: op, Args: args, Body: body})
	if err == nil && result.value != nil {
		value, err = json.Marshal(result.value)
	}
	if err != nil {
		return nil, nil, s.failure(err)
	}
	return value, result.body, nil
}

func (s *Scope) serve(r Request) (reply, error) {
	op, known := operations[r.Op]
	if !known {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: fmt.Sprintf("the host has no operation %.64q", r.Op)}
	}
	if s.session.sealed && !r.Harmless() {
		return reply{}, NotRecorded()
	}
	if !op.Is(neverBlocks) {
		if err := s.begin(len(r.Body)); err != nil {
			return reply{}, err
		}
		defer s.finish(len(r.Body))
	}
	return op.serve(s, r)
}

func (s *Scope) begin(size int) error {
	session := s.session
	session.mu.Lock()
	defer session.mu.Unlock()
	if session.closed || s.refusal() != nil {
		return errAborted
	}
	if session.bytes+size > maxRequestBytes {
		return &Error{Code: "ERR_TOO_MANY_REQUESTS", Message: fmt.Sprintf(
			"the toolset's operations in progress may carry %dMB in all. Await some before starting more", maxRequestBytes>>20)}
	}
	session.bytes += size
	s.requests++
	session.busy[s] = struct{}{}
	return nil
}

func (s *Scope) finish(size int) {
	session := s.session
	session.mu.Lock()
	defer session.mu.Unlock()
	session.bytes -= size
	if s.requests--; s.requests == 0 {
		delete(session.busy, s)
	}
}

func (s *Scope) record(denial *guard.Denial) {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	same := func(d *guard.Denial) bool { return d.Action == denial.Action }
	// Probes are counted apart, so that they cannot crowd the others out.
	alike := slices.DeleteFunc(slices.Clone(s.denials), func(d *guard.Denial) bool { return d.Probe != denial.Probe })
	if !s.ended && !denial.Routine && len(alike) < maxDenials && !slices.ContainsFunc(s.denials, same) {
		s.denials = append(s.denials, denial)
	}
}

// traceProbe adds a stack to the denial that has a message, if that may be a probe.
func (s *Scope) traceProbe(message, stack string) {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	stack = stack[:min(len(stack), maxStackSize)]
	for _, d := range s.denials {
		if !s.ended && d.Probe && strings.Contains(message, "may not "+d.Action+". ") && len(d.Stacks) < maxStacks && !slices.Contains(d.Stacks, stack) {
			d.Stacks = append(d.Stacks, stack)
		}
	}
}

// End is told that the call has its outcome, and returns the call's distinct denials.
// With abort, all that it began or opened ends at once. Otherwise its requests may finish,
// and what it opened stays for as long as its lifetime says.
func (s *Scope) End(abort bool) []*guard.Denial {
	s.session.mu.Lock()
	s.ended = true
	if abort {
		s.cancel()
	}
	open := s.session.take(s.handles, func(h *handle) bool { return abort || h.lifetime == untilCallEnds })
	for _, h := range s.handles {
		h.expireIfIdle()
	}
	denials := s.denials
	s.session.mu.Unlock()
	closeAll(open)
	return denials
}
