package modes

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxCalls    = 1000
	maxParallel = 8
	// maxWaitingBytes bounds the inputs of the calls that have not ended.
	maxWaitingBytes = 32 << 20
)

// A run is the host's side of one script.
type run struct {
	core   *core.Core
	source string
	// ctx is that of the script's calls, and abort ends them and the script. live also ends when the script has.
	ctx, live context.Context
	abort     context.CancelCauseFunc
	ended     context.CancelFunc

	// queue has room for every call, and keeps their order. made is used only by Pass.
	queue   chan asked
	made    int
	waiting atomic.Int64
	callers sync.WaitGroup
	// asking has a person asked one question at a time.
	asking sync.Mutex

	clock  clock
	report report
}

// asked is a call that the script waits for.
type asked struct {
	core.Request
	deliver func(hostapi.Answer)
}

func newRun(ctx context.Context, c *core.Core, source string) *run {
	r := &run{core: c, source: source, queue: make(chan asked, maxCalls)}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.live, r.ended = context.WithCancel(r.ctx)
	return r
}

// Pass answers all that the worker asks. It serves nothing of the host's, so a script has what is written here and no more.
func (r *run) Pass(request hostapi.Request, _ func() hostapi.Answer, deliver func(hostapi.Answer)) {
	var name string
	switch {
	case request.Notice:
		if request.Op == "script.line" {
			r.report.blame(request.Args)
		}
	case request.Op == "script.source":
		r.clock.start()
		deliver(hostapi.Answer{Value: []byte(jsonText(r.source))})
	case request.Op == "script.call" && json.Unmarshal(request.Args, &name) == nil:
		r.enqueue(asked{core.Request{Tool: name, Input: request.Body}, deliver})
	default:
		deliver(hostapi.Answer{Failure: &hostapi.Error{
			Code: hostapi.CodeDenied, Message: "a script has no network, files, programs or databases. It can only call `tools`",
		}})
	}
}

func (r *run) enqueue(call asked) {
	// These end the script rather than throw, since one that calls without end may also catch without end.
	if r.made++; r.made > maxCalls {
		r.abort(tool.Errorf(tool.RateLimited, "the script was ended for making more than %d calls. Have it do less, and go on in another", maxCalls))
		return
	}
	if r.waiting.Add(int64(len(call.Input))) > maxWaitingBytes {
		r.abort(tool.Errorf(tool.MemoryLimit, "the script was ended: its calls under way had more than %d MB of input", maxWaitingBytes>>20))
		return
	}
	r.queue <- call
	if r.made <= maxParallel {
		r.callers.Go(r.serve)
	}
}

func (r *run) serve() {
	for call := range r.queue {
		if r.live.Err() == nil {
			call.deliver(r.call(call.Request))
		}
		r.waiting.Add(-int64(len(call.Input)))
	}
}

// finish is called once the worker has gone. It drops the calls that have not started, and waits for the others.
// Those are not cancelled for a script that failed by itself, since that would leave their effects in doubt.
func (r *run) finish() {
	r.ended()
	close(r.queue)
	r.callers.Wait()
}

func (r *run) call(request core.Request) hostapi.Answer {
	entry, err := r.core.Lookup(r.ctx, request.Tool)
	if err != nil {
		if tool.AsError(err).Code == tool.NotFound {
			err = missing(request.Tool)
		}
		return thrown(err)
	}
	result, err := r.core.CallAsking(r.ctx, request, r.wait)
	r.report.called(entry.Name, result, err)
	if err != nil {
		return thrown(err)
	}
	return hostapi.Answer{Value: entry.Disclosed(result)}
}

func thrown(err error) hostapi.Answer {
	failure := tool.AsError(err)
	message := failure.Error()
	if errors.Is(err, core.ErrNotAsked) {
		message += ". Nobody could be asked while the script runs: make this call with " + callName
	}
	return hostapi.Answer{Failure: &hostapi.Error{Code: string(failure.Code), Message: message}}
}

// wait lets a person take their time, which does not count as the script's.
func (r *run) wait(ask func(context.Context)) {
	r.asking.Lock()
	defer r.asking.Unlock()
	if r.live.Err() == nil {
		r.clock.pause()
		defer r.clock.start()
		ask(r.live)
	}
}

// A clock calls a function once it has run for a time.
type clock struct {
	mu    sync.Mutex
	left  time.Duration
	ring  func()
	since time.Time
	timer *time.Timer // nil while it is paused
}

func (c *clock) set(left time.Duration, ring func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left, c.ring = left, ring
}

func (c *clock) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		c.since, c.timer = time.Now(), time.AfterFunc(c.left, c.ring)
	}
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.left, c.timer = c.left-time.Since(c.since), nil
	}
}
