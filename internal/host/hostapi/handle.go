package hostapi

import (
	"fmt"
	"io"
	"time"
)

const (
	// maxHandles bounds what one worker has open.
	maxHandles = 2048
	// idleGrace is how long an untilIdle resource waits to be used, once its call has ended.
	idleGrace = 30 * time.Second
)

// A lifetime says what becomes of a resource when the call that opened it ends normally.
type lifetime int

const (
	// untilCallEnds closes it with the call.
	untilCallEnds lifetime = iota
	// untilIdle keeps it while it is being used and there is room, as for a response that is still to be read.
	untilIdle
	// untilClosed keeps it for later calls, as for a connection to a database.
	untilClosed
)

// A handle is a number that the worker has for something open in the host. Any call of the worker may use it.
type handle struct {
	id       int
	resource io.Closer
	owner    *Scope
	lifetime lifetime
	users    int
	expiry   *time.Timer
}

type handleArgs struct{ Handle int }

func closeHandle(s *Scope, args handleArgs) error {
	s.release(args.Handle)
	return nil
}

// hold gives resource a handle, or closes it and fails. Its Close must not block, and must end whatever waits on it.
func (s *Scope) hold(resource io.Closer, life lifetime) (int, error) {
	session := s.session
	var unwanted []io.Closer
	defer func() { closeAll(unwanted) }()
	session.mu.Lock()
	defer session.mu.Unlock()
	if session.closed || s.ctx.Err() != nil || s.ended && life == untilCallEnds || life != untilIdle && s.refusal() != nil {
		unwanted = append(unwanted, resource)
		return 0, errAborted
	}
	// What ended calls left behind makes room: first what nobody reads, then what is still being waited on.
	for _, inUse := range []bool{false, true} {
		if len(session.handles) >= maxHandles {
			unwanted = session.take(session.handles, func(h *handle) bool { return h.leftBehind() && (inUse || h.users == 0) })
		}
	}
	if len(session.handles) >= maxHandles {
		unwanted = append(unwanted, resource)
		return 0, &Error{Code: "EMFILE", Message: fmt.Sprintf(
			"the toolset has %d responses, files and connections open, which is the limit. Read or close some before opening more", maxHandles)}
	}
	session.lastHandle++
	h := &handle{id: session.lastHandle, resource: resource, owner: s, lifetime: life}
	if file, ok := resource.(*openFile); ok && s.guard.InPackage(file.path) {
		h.id += packageHandles
	}
	if s.handles == nil {
		s.handles = map[int]*handle{}
	}
	session.handles[h.id], s.handles[h.id] = h, h
	h.expireIfIdle()
	return h.id, nil
}

// use returns the resource behind a handle, and a function to call when done with it.
func use[T io.Closer](s *Scope, id int) (resource T, done func(), err error) {
	session := s.session
	session.mu.Lock()
	defer session.mu.Unlock()
	h, ok := session.handles[id]
	if ok {
		resource, ok = h.resource.(T)
	}
	if !ok {
		return resource, nil, &Error{Code: "EBADF", Message: "it has been closed, by the tool or because the call that opened it is over"}
	}
	h.users++
	return resource, func() {
		session.mu.Lock()
		defer session.mu.Unlock()
		h.users--
		h.expireIfIdle()
	}, nil
}

// release closes a handle, if it is open.
func (s *Scope) release(id int) { s.session.releaseIf(id, func(*handle) bool { return true }) }

func (session *Session) releaseIf(id int, due func(*handle) bool) {
	session.mu.Lock()
	h, ok := session.handles[id]
	if ok = ok && due(h); ok {
		session.forget(h)
	}
	session.mu.Unlock()
	if ok {
		_ = h.resource.Close()
	}
}

// take forgets the chosen handles and returns their resources, to be closed once the lock is let go.
func (session *Session) take(handles map[int]*handle, chosen func(*handle) bool) (resources []io.Closer) {
	for _, h := range handles {
		if chosen(h) {
			session.forget(h)
			resources = append(resources, h.resource)
		}
	}
	return resources
}

func (session *Session) forget(h *handle) {
	delete(session.handles, h.id)
	delete(h.owner.handles, h.id)
	if h.expiry != nil {
		h.expiry.Stop()
	}
}

func closeAll(resources []io.Closer) {
	for _, resource := range resources {
		_ = resource.Close()
	}
}

func (h *handle) leftBehind() bool { return h.lifetime == untilIdle && h.owner.ended }

func (h *handle) expireIfIdle() {
	session := h.owner.session
	switch {
	case !h.leftBehind() || h.users > 0 || session.handles[h.id] != h:
	case h.expiry != nil:
		h.expiry.Reset(idleGrace)
	default:
		h.expiry = time.AfterFunc(idleGrace, func() {
			session.releaseIf(h.id, func(h *handle) bool { return h.users == 0 })
		})
	}
}
