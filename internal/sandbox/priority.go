package sandbox

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/wire"
	"github.com/toolrack/toolrack/tool"
)

const (
	// burnCheck is how often a worker with calls in flight is looked at.
	burnCheck = 5 * time.Millisecond
	// mostStrikes is how many calls in a row may pass the cpu or memory limit before their toolset's workers start low.
	mostStrikes = 3

	// chatterRate is how many bytes of logs and progress are read in a second, once chatterBurst is spent.
	chatterRate, chatterBurst = 256 << 10, 1 << 20
	// A frame counts as at least and at most this much. The most keeps one pause short, and the log cuts a long line anyway.
	leastChatter, mostChatter = 64, 16 << 10
)

// Throttle is the record of a toolset whose workers must give way to other tenants' when they burn processor time or flood.
// It outlasts each worker, since passing a limit ends one.
type Throttle struct {
	strikes atomic.Int32

	mu sync.Mutex
	// heard is when all of the toolset's chatter so far would have been read at chatterRate.
	heard time.Time
}

// pace holds up the reader of a worker that floods. The worker then waits at its pipe, and costs the host nothing.
func (c *Throttle) pace(f wire.Frame) {
	if c == nil || f.Kind != wire.Log && f.Kind != wire.Progress {
		return
	}
	cost := time.Duration(min(max(f.Size(), leastChatter), mostChatter)) * time.Second / chatterRate
	c.mu.Lock()
	c.heard = time.Now().Add(max(time.Until(c.heard), 0) + cost)
	owed := time.Until(c.heard) - chatterBurst/chatterRate*time.Second
	c.mu.Unlock()
	if owed > 0 {
		// Fewer and longer pauses wake the host less often.
		time.Sleep(max(owed, 10*time.Millisecond))
	}
}

// A priority is a worker's claim on the processors.
type priority int

const (
	usual priority = iota
	// aside keeps off some cores. A share alone would not do: the kernel hands even a small one out in
	// slices of milliseconds, and whoever needs that core meanwhile waits.
	aside
	// low also has only a tenth of the usual share. Without privileges, that cannot be undone.
	low
)

// allowances is how much processor time a worker may use without ending a call, before it loses each priority.
var allowances = [...]time.Duration{usual: 10 * time.Millisecond, aside: 500 * time.Millisecond}

// A burn is what the host knows of a worker's use of the processors. The worker's lock guards it.
type burn struct {
	priority priority
	watching bool
	// since is the worker's processor time at the first check after a call ended, and zero until then.
	since time.Duration
}

// setPriority needs the lock.
func (w *Worker) setPriority(to priority) {
	if w.burn.priority != to && !w.reaped {
		w.burn.priority = to
		prioritize(w.process.Cmd.Process.Pid, to)
	}
}

// setFirstPriority sets a new worker's priority. Passing a limit ends a worker, so a toolset may spend most of its time starting them.
func (w *Worker) setFirstPriority() {
	switch throttle := w.options.Throttle; {
	case throttle == nil:
	case throttle.strikes.Load() >= mostStrikes:
		w.setPriority(low)
	case throttle.strikes.Load() > 0:
		w.setPriority(aside)
	}
}

// watchBurn is called, with the lock held, when a call begins. Loading a file is no call.
func (w *Worker) watchBurn(job Job) {
	if w.options.Throttle != nil && job.CallID != "" && !w.burn.watching {
		w.burn.watching = true
		time.AfterFunc(burnCheck, w.checkBurn)
	}
}

func (w *Worker) checkBurn() {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := &w.burn
	if b.watching = len(w.jobs) > 0 && !w.reaped && b.priority < low; !b.watching {
		return
	}
	used := timeUsed(w.process.Cmd.Process.Pid)
	if b.since == 0 {
		b.since = used
	}
	left := allowances[b.priority] - (used - b.since)
	if left <= 0 {
		w.setPriority(b.priority + 1)
	}
	time.AfterFunc(min(max(left, burnCheck), allowances[usual]), w.checkBurn)
}

// noteOutcome notes how a call has ended.
func (w *Worker) noteOutcome(p *pending, outcome Outcome) {
	throttle := w.options.Throttle
	if throttle == nil || p.CallID == "" || outcome.declined {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.burn.since = 0
	if f := outcome.Failure; f != nil && (f.Code == tool.Timeout || f.Code == tool.MemoryLimit) {
		throttle.strikes.Add(1)
		return
	}
	switch offended := throttle.strikes.Swap(0) >= mostStrikes; {
	case w.burn.priority == aside:
		w.setPriority(usual)
	case w.burn.priority == low && offended:
		// Only a new worker can have the usual priority again.
		w.retired.Store(true)
		w.endIfDone()
	}
}
