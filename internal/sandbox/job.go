package sandbox

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
	"github.com/toolrack/toolrack/tool"
)

const (
	// maxJobs is how many jobs one worker may have in flight.
	maxJobs = 4096
	// maxLinkTime is the most that a worker's jobs are credited for units.
	maxLinkTime = 2 * time.Minute
)

// ErrNotStarted says that a worker takes no more jobs and has not begun this one, so that another may have it.
var ErrNotStarted = errors.New("the worker has been retired")

// A Job is one call into a worker.
type Job struct {
	// Subject names the job in errors: a tool, or the loading of a file.
	Subject string
	// CallID is what the caller knows the call by. It has no space in it.
	CallID string
	// Head is the runtime's CallHead as JSON.
	Head, Input  []byte
	Timeout, CPU time.Duration
	// Progress and Log may be nil. They are called in order, before the job returns, and must not block.
	Progress func(tool.Progress)
	Log      func(tool.Log)
	// Tap, if set, is given the job's requests.
	Tap hostapi.Tap
}

// An Outcome is how a job ended. Head and Body come from the worker unchecked.
type Outcome struct {
	Head, Body []byte
	// Failure is nil if the job succeeded.
	Failure *tool.Error
	Denials []*guard.Denial
	// Worker is the one that a pool gave the job to, if any.
	Worker *Worker

	declined bool
}

type pending struct {
	Job
	ctx     context.Context
	outcome chan Outcome
	// scope is made at the job's first request. It and the rest are guarded by the worker's lock.
	scope     *hostapi.Scope
	cancelled bool
	credited  time.Duration
	usage     usage
}

// Do runs a job, until it ends, passes a limit or ctx is done. The only error is [ErrNotStarted].
func (w *Worker) Do(ctx context.Context, job Job) (Outcome, error) {
	budget := uint32(min(max(job.CPU.Milliseconds(), 1), math.MaxUint32))
	frame := wire.Frame{Kind: wire.Call, Arg: budget, Head: slices.Concat([]byte(job.CallID), []byte(" "), job.Head), Body: job.Input}
	if frame.Size() > wire.MaxSize {
		return Outcome{Failure: tool.Errorf(tool.InvalidInput, "the input of %s is larger than 64 MB", job.Subject)}, nil
	}
	return w.do(ctx, frame, job)
}

func (w *Worker) do(ctx context.Context, frame wire.Frame, job Job) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Outcome{Failure: Interrupted(err, job.Subject, false)}, nil
	}
	p := &pending{Job: job, ctx: ctx, outcome: make(chan Outcome, 1)}
	if session := w.options.Session; session != nil {
		session.CallBegan()
		defer session.CallEnded()
		defer session.Lend(ctx)()
	}
	w.mu.Lock()
	if w.retired.Load() {
		w.mu.Unlock()
		return Outcome{}, ErrNotStarted
	}
	if len(w.jobs) >= maxJobs {
		w.mu.Unlock()
		return Outcome{Failure: tool.Errorf(tool.Unavailable, "%s has not started: its toolset has %d calls in flight already", job.Subject, maxJobs)}, nil
	}
	// The runtime keeps the id in a signed 32-bit cell, and 0 is no call.
	w.lastID = w.lastID%math.MaxInt32 + 1
	frame.ID, p.credited = w.lastID, w.linkTime
	w.jobs[frame.ID] = p
	if job.Tap != nil {
		w.keepTap(frame.ID, job.Tap)
	}
	w.watchBurn(job)
	w.queue(frame)
	w.mu.Unlock()

	deadline := time.NewTimer(job.Timeout)
	defer deadline.Stop()
	for {
		select {
		case outcome := <-p.outcome:
			if outcome.declined {
				return Outcome{}, ErrNotStarted
			}
			return outcome, nil
		case <-deadline.C:
			if owed := w.takeLinkTime(p); owed > 0 {
				deadline.Reset(owed)
				continue
			}
			return w.cancel(frame.ID, p, tool.Errorf(tool.Timeout,
				"%s did not finish within %s. To give it longer, %s", job.Subject, duration.Text(job.Timeout), w.howToRaise("timeout")))
		case <-ctx.Done():
			return w.cancel(frame.ID, p, Interrupted(ctx.Err(), job.Subject, true))
		}
	}
}

// takeLinkTime returns how long the worker has waited for units that p has not been credited with.
// The first use of a unit may download and compile it, which is no fault of the tool's.
func (w *Worker) takeLinkTime(p *pending) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	total := w.linkTime
	if !w.linkingSince.IsZero() {
		total += time.Since(w.linkingSince)
	}
	total = min(total, maxLinkTime)
	owed := total - p.credited
	p.credited = total
	return owed
}

// Interrupted is the failure of a call whose context ended with cause.
func Interrupted(cause error, subject string, started bool) *tool.Error {
	when := "before it started"
	if started {
		when = "after it had started"
	}
	failure := tool.Errorf(tool.Unavailable, "%s was cancelled %s", subject, when)
	if errors.Is(cause, context.DeadlineExceeded) {
		failure = tool.Errorf(tool.Timeout, "%s passed its caller's deadline %s", subject, when)
	}
	failure.Cause = cause
	return failure
}

// finish gives a job its outcome, unless it has one. abort releases all that the job opened.
func (w *Worker) finish(id uint32, abort bool, outcomeOf func(*pending) Outcome) {
	w.mu.Lock()
	p := w.jobs[id]
	if p != nil {
		delete(w.jobs, id)
		w.jobsEnded++
	}
	w.endIfDone()
	w.mu.Unlock()
	if p == nil || p.cancelled {
		return
	}
	outcome := outcomeOf(p)
	w.noteOutcome(p, outcome)
	if p.scope != nil {
		outcome.Denials = p.scope.End(abort)
	}
	p.outcome <- outcome
}
