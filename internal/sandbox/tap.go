package sandbox

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

// longestSettle bounds the wait for what calls have left running. The runtime's own wait is shorter.
const longestSettle = 3 * time.Second

// tapOf returns what stands before the requests of a call, or nil.
func (w *Worker) tapOf(call uint32) hostapi.Tap {
	if !w.tapped.Load() {
		return w.options.Tap
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.jobs[call]; p != nil && p.Tap != nil {
		return p.Tap
	}
	if tap := w.taps[call]; tap != nil {
		return tap
	}
	return w.options.Tap
}

// keepTap is called with the lock, for a job that has a tap.
func (w *Worker) keepTap(id uint32, tap hostapi.Tap) {
	w.tapped.Store(true)
	if w.options.Tap == nil {
		return
	}
	if w.taps == nil {
		w.taps = map[uint32]hostapi.Tap{}
	}
	w.taps[id] = tap
}

func (w *Worker) pass(tap hostapi.Tap, scope *hostapi.Scope, f wire.Frame, op string, args []byte) {
	request := hostapi.Request{Op: op, Args: args, Body: f.Body, Blocking: f.Kind == wire.Wait, Notice: f.Kind == wire.Notify}
	serve := func() (a hostapi.Answer) {
		a.Value, a.Body, a.Failure = scope.Serve(op, args, f.Body)
		return a
	}
	switch untapped := w.options.Session.ReadsPackage(request); {
	case untapped && request.Notice:
		serve()
	case untapped:
		go w.serve(scope, f, op, args)
	case request.Notice:
		tap.Pass(request, serve, nil)
	default:
		tap.Pass(request, serve, func(a hostapi.Answer) { w.answer(f, a.Value, a.Body, a.Failure) })
	}
}

// Settle gives the timers that calls have left behind a moment to fire. It starts no worker.
func (p *Pool) Settle() {
	p.mu.Lock()
	b := p.slots[0].current
	p.mu.Unlock()
	if b == nil {
		return
	}
	if <-b.ready; b.err == nil {
		job := Job{Subject: "settling", Head: []byte(`{"op":"settle"}`), Timeout: longestSettle, CPU: longestSettle}
		_, _ = b.worker.Do(context.Background(), job) // A retired worker has nothing left to run.
	}
}
