package sandbox

import (
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

const (
	// A worker is measured this often while it works, and while it rests.
	busySample, restSample = 10 * time.Millisecond, 500 * time.Millisecond
	// denoMemory is what Deno takes before any tool has loaded. It does not count towards the limit.
	denoMemory = 24 << 20
)

// A meter keeps the limits of a worker on V8, which cannot be interrupted. The worker says which call is running. The
// host samples the process, charges that call, and kills the worker at a limit. The worker's lock guards it.
type meter struct {
	timer   *time.Timer
	resting bool
	// running is the call that the worker last named. hasRun is set once it has named one.
	running uint32
	hasRun  bool
	// used is the process's time at the last sample. stray is what work of no call in flight has spent since a turn last ended.
	used, stray time.Duration
	// passed is the limit for which the worker was killed.
	passed string
}

// A usage is what a meter knows of one job.
type usage struct {
	started               time.Time
	spent, sinceCancelled time.Duration
}

func (w *Worker) startMeter() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.meter = &meter{timer: time.AfterFunc(busySample, w.sample)}
}

func (w *Worker) noteRunning(call uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.meter
	if m == nil {
		return
	}
	if p := w.jobs[call]; p != nil && p.usage.started.IsZero() {
		p.usage.started, m.hasRun = time.Now(), true
	}
	// What a dying worker had still written tells which calls it began, and no longer who was to blame.
	if m.passed != "" {
		return
	}
	// A turn has ended. The call stays the one to charge, since what it took may show only in the next sample.
	if call == 0 {
		m.stray = 0
		return
	}
	if m.running = call; m.resting {
		m.resting = false
		m.timer.Reset(busySample)
	}
}

func (w *Worker) sample() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reaped {
		return
	}
	m, pid := w.meter, w.process.Cmd.Process.Pid
	used := max(timeUsed(pid), m.used)
	spent := used - m.used
	m.used = used
	switch {
	case spent == 0:
	case memoryUsed(pid) > w.options.Memory+denoMemory:
		m.passed = wire.LimitMemory
	case w.charge(spent):
		m.passed = wire.LimitCPU
	}
	if m.passed != "" {
		w.retired.Store(true)
		w.process.Kill()
		return
	}
	if m.resting = spent == 0 && w.jobs[m.running] == nil; m.resting {
		m.timer.Reset(restSample)
	} else {
		m.timer.Reset(busySample)
	}
}

// charge adds time to the running call, and says whether that is now over its limit.
func (w *Worker) charge(spent time.Duration) bool {
	m := w.meter
	p := w.jobs[m.running]
	if p == nil {
		// Until the first call, the time is that of Deno's own start, which the call's timeout bounds.
		if m.hasRun {
			m.stray += spent
		}
		return m.stray > max(w.options.CPU, time.Second)
	}
	// A late sample covers the calls before this one too.
	spent = min(spent, time.Since(p.usage.started))
	if p.usage.spent += spent; p.cancelled {
		p.usage.sinceCancelled += spent
	}
	return p.usage.spent > p.CPU || p.usage.sinceCancelled > w.cancelGrace()
}

func (w *Worker) cancelGrace() time.Duration {
	for _, p := range w.jobs {
		if !p.cancelled && !p.usage.started.IsZero() {
			return wire.GraceAmongOthers
		}
	}
	return wire.GraceAlone
}
