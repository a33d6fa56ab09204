// Package embedded is the confined process that runs one toolset's JavaScript on the embedded engine.
package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/toolrack/toolrack/internal/sandbox/native"
	"github.com/toolrack/toolrack/internal/sandbox/quickjs"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

// Limits bound a worker as a whole.
type Limits struct {
	Memory int64
	// CPU is how long work that belongs to no call in flight may run without a pause.
	CPU time.Duration
}

// Frame is how the host tells them.
func (l Limits) Frame() wire.Frame {
	return wire.Frame{Kind: wire.Confine, Head: fmt.Append(nil, l.Memory, int64(l.CPU))}
}

// The names of the units that a Start frame runs.
const (
	RuntimeUnit = "runtime/index"
	BundleUnit  = "bundle"
)

// maxInterrupts is how often one turn may be interrupted before the worker is past saving.
const maxInterrupts = 100

type worker struct {
	limits  Limits
	vm      *quickjs.VM
	pipe    *pipe
	meter   *meter
	started time.Time
	timer   *time.Timer
	// timerDue saves a trip through the scheduler for a timer that is due at once.
	timerDue bool

	// running and needsIdle are cells that JavaScript writes.
	running   *atomic.Uint32
	needsIdle *uint32
	js        struct{ call, cancel, revoke, stop, reply, timer, idle quickjs.Value }

	natives native.State
	// passed is set from when a limit is passed until the engine has unwound.
	passed  *overrun
	retired bool
}

// Main serves the host on standard input and output, and ends the process when the host has gone.
func Main() {
	// These are for the host, which lets running calls finish.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// A worker may have been started ahead of need, so what can be done without its limits comes first.
	w := &worker{pipe: openPipe(), vm: quickjs.New(math.MaxInt64), started: time.Now(), timer: time.NewTimer(time.Hour)}
	w.timer.Stop()
	limits := &w.limits
	if _, err := fmt.Sscan(string(w.pipe.receive().Head), &limits.Memory, &limits.CPU); err != nil {
		fail(fmt.Errorf("cannot read the worker's limits: %w", err))
	}
	w.vm.SetMemoryLimit(limits.Memory)
	if err := confineSelf(w.vm, limits.Memory); err != nil {
		fail(fmt.Errorf("cannot confine the worker: %w", err))
	}
	cells, shared, err := w.vm.SharedBuffer(8)
	if err != nil {
		fail(err)
	}
	w.running, w.needsIdle = (*atomic.Uint32)(unsafe.Pointer(&shared[0])), (*uint32)(unsafe.Pointer(&shared[4]))
	w.meter = newMeter(limits.CPU, w.running, w.abandon)
	w.vm.Poll = w.poll
	if err := w.offerEngine(cells); err != nil {
		fail(err)
	}
	go w.pipe.read(w.meter.cancel)
	w.loop()
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// loop alternates between frames and timers, so that neither can starve the other.
func (w *worker) loop() {
	for {
		frame, ok := w.pipe.next()
		if ok {
			w.handle(frame)
			w.pipe.flushIfLate()
		} else if w.pipe.flush(); !w.timerDue {
			select {
			case <-w.pipe.arrived:
			case <-w.timer.C:
				w.timerDue = true
			}
		}
		if ok && w.timerHasFired() || w.timerDue {
			w.timerDue = false
			w.turn(w.js.timer)
		}
	}
}

func (w *worker) timerHasFired() bool {
	select {
	case <-w.timer.C:
		return true
	default:
		return false
	}
}

func (w *worker) handle(f wire.Frame) {
	switch f.Kind {
	case wire.Start:
		if err := w.start(f.Head); err != nil {
			fail(fmt.Errorf("cannot start the toolset: %w", w.explain(err)))
		}
	case wire.Call:
		if w.retired || !w.meter.open(f.ID, time.Duration(f.Arg)*time.Millisecond) {
			w.pipe.send(wire.Frame{Kind: wire.Declined, ID: f.ID})
			return
		}
		// The input may be what exhausts the memory, before the runtime can say whose it is.
		w.running.Store(f.ID)
		callID, head, _ := bytes.Cut(f.Head, []byte(" "))
		w.turn(w.js.call, f.ID, quickjs.Text(callID), quickjs.Text(head), quickjs.Text(f.Body))
	case wire.Cancel:
		w.meter.forget(f.ID)
		w.turn(w.js.cancel, f.ID)
	case wire.Revoke:
		w.turn(w.js.revoke, f.ID)
	case wire.Reply, wire.Refusal:
		w.running.Store(f.Arg)
		w.turn(w.js.reply, f.ID, f.Kind == wire.Reply, quickjs.Text(f.Head), f.Body)
	case wire.Compile:
		w.compile(f)
	default:
		fail(fmt.Errorf("the host sent a frame of kind %d", f.Kind))
	}
}

func (w *worker) explain(err error) error {
	if w.vm.Exhausted() {
		return quickjs.ErrOutOfMemory
	}
	return err
}

func (w *worker) start(settings []byte) error {
	runtime, err := w.link(RuntimeUnit)
	if err != nil {
		return err
	}
	module, err := w.vm.New(struct{}{})
	if err != nil {
		return err
	}
	if err := w.vm.Call(runtime, w.vm.Share(module)); err != nil {
		return err
	}
	exports := w.vm.Get(module, "exports")
	entries := w.vm.Get(exports, "worker")
	entry := func(name string) quickjs.Value { return w.vm.Get(entries, name) }
	js := &w.js
	js.call, js.cancel, js.stop, js.reply, js.timer, js.idle = entry("call"), entry("cancel"), entry("stop"), entry("reply"), entry("timer"), entry("idle")
	js.revoke = entry("revoke")
	w.vm.TrackRejections(entry("rejected"))
	bundle, err := w.link(BundleUnit)
	if err != nil {
		return err
	}
	return w.vm.Call(entry("start"), exports, quickjs.Text(settings), bundle)
}

func (w *worker) compile(f wire.Frame) {
	bytecode, err := w.vm.Compile(string(f.Head), string(f.Body))
	if err == nil && len(bytecode) >= wire.MaxSize {
		err = errors.New("the compiled code is larger than 64 MB")
	}
	if err == nil {
		w.pipe.send(wire.Frame{Kind: wire.Result, ID: f.ID, Body: bytecode})
		return
	}
	failure := map[string]string{"code": "tool_error", "message": w.explain(err).Error()}
	if exception, ok := errors.AsType[*quickjs.Exception](err); ok {
		failure["stack"] = exception.Stack
	}
	head, _ := json.Marshal(failure) // strings always encode
	w.pipe.send(wire.Frame{Kind: wire.Failure, ID: f.ID, Head: head})
}

// turn runs one task and every microtask that follows from it.
func (w *worker) turn(entry quickjs.Value, args ...any) {
	w.meter.resume()
	defer w.meter.rest()
	w.call(entry, args...)
	for interrupts := 0; ; {
		if w.poll(); w.passed != nil {
			if interrupts++; interrupts > maxInterrupts {
				w.abandon(*w.passed)
			}
			w.stop()
		}
		switch {
		case w.runJobs():
		case *w.needsIdle != 0:
			*w.needsIdle = 0
			w.call(w.js.idle)
		default:
			return
		}
	}
}

// runJobs runs microtasks until none is left or a limit is passed, and says whether it ran any.
func (w *worker) runJobs() (ran bool) {
	for w.passed == nil && !w.vm.Exhausted() && w.vm.RunJob() {
		ran = true
	}
	return ran
}

// call enters the runtime, which catches what tools throw. Short of an interrupt, only a tool that has broken
// the language's own objects makes it fail, and no later call could be trusted.
func (w *worker) call(entry quickjs.Value, args ...any) {
	if err := w.vm.Call(entry, args...); err != nil && !w.poll() {
		w.pipe.decline()
		fail(fmt.Errorf("the runtime failed: %w", err))
	}
}

// poll says whether the running code must be interrupted.
func (w *worker) poll() bool {
	if w.passed != nil {
		return true
	}
	if w.vm.Exhausted() {
		w.passed = &overrun{w.running.Load(), wire.LimitMemory}
		return true
	}
	var slow bool
	if w.passed, slow = w.meter.charge(); slow {
		// Results that wait for a full batch must not wait for a long computation.
		w.pipe.flush()
	}
	return w.passed != nil
}

// stop reports a limit, once the engine has unwound. The other calls in flight may still finish.
func (w *worker) stop() {
	passed := *w.passed
	w.pipe.send(wire.Frame{Kind: wire.Limit, ID: passed.call, Head: []byte(passed.limit)})
	w.pipe.flush()
	// What the stopped call hoarded may still be held, and the others need room to finish.
	w.vm.SetMemoryLimit(w.limits.Memory + w.limits.Memory/4)
	w.passed, w.retired = nil, true
	w.running.Store(0)
	w.meter.forgive(passed.call)
	w.call(w.js.stop, passed.call)
}

// abandon ends a worker that cannot be interrupted. It may be called from any goroutine.
func (w *worker) abandon(passed overrun) {
	w.pipe.send(wire.Frame{Kind: wire.Limit, ID: passed.call, Head: []byte(passed.limit)})
	w.pipe.decline()
	fail(errors.New("another call passed a limit and could not be interrupted"))
}
