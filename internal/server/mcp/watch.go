package mcp

import (
	"context"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// mostWatches bounds the resources that one client subscribes to.
const mostWatches = 100

// watches are the resources that one listening client has subscribed to.
type watches struct {
	core *core.Core
	// ctx lasts as long as the client listens.
	ctx context.Context
	// updated must not block.
	updated func(uri string)

	// following orders the calls of [oldWatches.follow].
	following sync.Mutex

	mu    sync.Mutex
	stops map[string]context.CancelFunc
}

func (w *watches) add(uri string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A kept result never changes.
	if w.stops[uri] != nil || strings.HasPrefix(uri, core.ResultURI) {
		return nil
	}
	if len(w.stops) >= mostWatches {
		return tool.Errorf(tool.InvalidInput, "a client may subscribe to %d resources at a time", mostWatches)
	}
	ctx, stop := context.WithCancel(w.ctx)
	if err := w.core.Watch(ctx, uri, func() { w.updated(uri) }); err != nil {
		stop()
		return err
	}
	if w.stops == nil {
		w.stops = map[string]context.CancelFunc{}
	}
	w.stops[uri] = stop
	return nil
}

func (w *watches) remove(uri string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if stop := w.stops[uri]; stop != nil {
		stop()
		delete(w.stops, uri)
	}
}

// oldWatches holds the subscriptions of HTTP clients of the older revisions. Such a client subscribes in one request and
// listens in another, which may come later and to another replica.
type oldWatches struct {
	mu      sync.Mutex
	wanted  map[sessionKey]map[string]bool
	streams map[*watches]sessionKey
}

// mostWatchers bounds the sessions whose subscriptions are remembered.
const mostWatchers = 1000

// set notes that a session wants a resource or no longer does, and has the streams that it has open here follow.
func (o *oldWatches) set(session sessionKey, uri string, wanted bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !wanted {
		delete(o.wanted[session], uri)
	} else if session.id != "" && len(session.id) <= 64 && len(uri) <= mostNoteBytes && len(o.wanted[session]) < mostWatches {
		if o.wanted[session] == nil {
			makeRoom(o.wanted, mostWatchers)
			o.wanted[session] = map[string]bool{}
		}
		o.wanted[session][uri] = true
	}
	for stream, of := range o.streams {
		if of == session && session.id != "" {
			go o.follow(session, stream, uri)
		}
	}
}

// follow subscribes a stream to a resource or unsubscribes it, as its session now wants.
func (o *oldWatches) follow(session sessionKey, stream *watches, uri string) {
	stream.following.Lock()
	defer stream.following.Unlock()
	o.mu.Lock()
	wanted := o.wanted[session][uri]
	o.mu.Unlock()
	if wanted {
		_ = stream.add(uri) // The client's request has been answered, perhaps by another replica.
	} else {
		stream.remove(uri)
	}
}

func (o *oldWatches) forget(session sessionKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.wanted, session)
}

// attach subscribes a stream to what its session wants, until its context ends.
func (o *oldWatches) attach(session sessionKey, stream *watches) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.streams[stream] = session
	context.AfterFunc(stream.ctx, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.streams, stream)
	})
	for uri := range o.wanted[session] {
		go o.follow(session, stream, uri)
	}
}
