package sandbox

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
	"github.com/toolrack/toolrack/tool"
)

const (
	// killGrace is how long, beyond a job's cpu limit, a worker has to answer a cancellation.
	killGrace = 3 * time.Second
	// revocationCheck is how long a cancelled job's requests can outlast its token.
	revocationCheck = 500 * time.Millisecond
)

type revocationKey struct{}

// WithRevocation returns a context whose jobs, once cancelled, get no [hostapi.Grace] if revoked says that their token has ended.
func WithRevocation(ctx context.Context, revoked func(context.Context) bool) context.Context {
	return context.WithValue(ctx, revocationKey{}, revoked)
}

// cancel gives up on a job. It stays in the table until the worker has heard, so that what it asks meanwhile is refused.
func (w *Worker) cancel(id uint32, p *pending, failure *tool.Error) (Outcome, error) {
	w.mu.Lock()
	if w.jobs[id] != p {
		w.mu.Unlock()
		// The outcome came at the last moment, and is better than none.
		if outcome := <-p.outcome; !outcome.declined {
			return outcome, nil
		}
		return Outcome{Failure: failure}, nil
	}
	p.cancelled = true
	scope := p.scope
	w.queue(wire.Frame{Kind: wire.Cancel, ID: id})
	w.mu.Unlock()
	w.killUnlessAnswered(id, p, max(p.CPU, w.options.CPU)+killGrace)
	outcome := Outcome{Failure: failure}
	if scope != nil {
		outcome.Denials = scope.Cancel()
	}
	if revoked, ok := p.ctx.Value(revocationKey{}).(func(context.Context) bool); ok {
		go w.endIfRevoked(id, scope, revoked)
	}
	return outcome, nil
}

// endIfRevoked watches a cancelled job's token for as long as the job has requests in progress. scope may be nil.
func (w *Worker) endIfRevoked(id uint32, scope *hostapi.Scope, revoked func(context.Context) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), hostapi.Grace)
	defer cancel()
	for !revoked(ctx) {
		if scope == nil {
			return
		}
		select {
		case <-scope.Aborted():
			return
		case <-time.After(revocationCheck):
		}
	}
	w.send(wire.Frame{Kind: wire.Revoke, ID: id})
	if scope != nil {
		scope.End(true)
	}
}

// killUnlessAnswered is the host's own deadline, for a worker that no longer keeps its limits. Time that the worker
// spends waiting for a core or for the host, or on calls that were ahead in line, does not count.
func (w *Worker) killUnlessAnswered(id uint32, p *pending, patience time.Duration) {
	progress := func() (unanswered bool, ended uint64, used time.Duration) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.jobs[id] != p || w.reaped {
			return false, 0, 0
		}
		return true, w.jobsEnded, timeUsed(w.process.Cmd.Process.Pid)
	}
	_, endedBefore, usedBefore := progress()
	time.AfterFunc(max(patience, killGrace), func() {
		unanswered, ended, used := progress()
		switch used -= usedBefore; {
		case !unanswered:
		case w.waiting.Load() > 0 || ended != endedBefore:
			w.killUnlessAnswered(id, p, max(p.CPU, w.options.CPU)+killGrace)
		case used > 0 && used < patience:
			w.killUnlessAnswered(id, p, patience-used)
		default:
			w.process.Kill()
		}
	})
}
