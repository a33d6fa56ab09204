package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/rawio"
	"github.com/toolrack/toolrack/internal/sandbox/embedded"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
	"github.com/toolrack/toolrack/tool"
)

// Options set up a worker.
type Options struct {
	// V8, if set, has the worker run on that engine and not on the embedded one.
	V8 *V8
	// Memory is the engine's limit in bytes. CPU bounds the work that belongs to no call.
	Memory int64
	CPU    time.Duration
	// Link returns a unit of the library, compiled for the worker's engine.
	Link func(unit string) ([]byte, error)
	// Session does the worker's I/O, and is closed with it.
	Session *hostapi.Session
	// Log takes what is printed outside any call in flight.
	Log func(tool.Log)
	// Tap, if set, is given the requests that no job's tap is. Each of those then outlasts its job.
	Tap hostapi.Tap
	// Throttle, if set, has the worker's priority lowered when it burns processor time, and its logs paced.
	Throttle *Throttle
	// PassedLimit, if set, is told of a cpu or memory limit before any job goes to another worker because of it.
	PassedLimit func(limit string)
}

// A Worker is the host's end of one worker process.
type Worker struct {
	// Unloaded says why each of some files did not load in this worker. Whoever boots it sets this, before a pool has it.
	Unloaded map[string]diag.Problem

	options Options
	process *launch.Process
	// ended is closed when the process has gone and every job has its outcome.
	ended chan struct{}
	// retired is set when the worker takes no further job.
	retired atomic.Bool
	// waiting counts the requests that hold up the whole worker, and requests all those that are being served.
	waiting, requests atomic.Int32
	askedForIO        atomic.Bool
	// These count the asynchronous requests on files.
	fileStepsBegun, fileStepsEnded atomic.Int64
	// overfed is set when the worker was ended for asking for more than its memory holds.
	overfed atomic.Bool
	// tapped is set once a job has had a tap.
	tapped atomic.Bool

	mu     sync.Mutex
	jobs   map[uint32]*pending
	taps   map[uint32]hostapi.Tap
	lastID uint32
	// jobsEnded counts those that have left jobs.
	jobsEnded uint64
	// linkTime is how long the worker has waited for units, apart from the one that it has waited for since linkingSince.
	linkTime     time.Duration
	linkingSince time.Time
	// outbox holds the frames that the writer has yet to take, and wake tells it of them.
	outbox []byte
	wake   chan struct{}
	// sealed holds earlier outboxes, each too large to be copied again by growing.
	sealed [][]byte
	// unread is how much of the outbox is replies.
	unread int64
	burn   burn
	// meter is nil unless the host keeps the worker's limits, as it does for V8.
	meter *meter
	// reaped is set before the process's id can pass to another.
	reaped bool
}

// Start starts a worker with nothing loaded.
func Start(options Options) (*Worker, error) {
	if options.V8 != nil {
		return startV8(options)
	}
	process, err := launch.Worker()
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	w := attach(process, options)
	w.send(embedded.Limits{Memory: options.Memory, CPU: options.CPU}.Frame())
	return w, nil
}

func attach(process *launch.Process, options Options) *Worker {
	w := &Worker{options: options, process: process, ended: make(chan struct{}), jobs: map[uint32]*pending{}, wake: make(chan struct{}, 1)}
	if options.V8 != nil {
		w.startMeter()
	}
	running.Add(1)
	w.setFirstPriority()
	go w.write()
	go w.read()
	return w
}

// Load hands over a toolset's bundle and the settings that the runtime describes. None of its files runs until a job imports it.
func (w *Worker) Load(bundle, settings []byte) error {
	runtime, err := w.options.Link(embedded.RuntimeUnit)
	if err != nil {
		return err
	}
	w.send(wire.Frame{Kind: wire.Unit, Head: []byte(embedded.RuntimeUnit), Body: runtime})
	w.send(wire.Frame{Kind: wire.Unit, Head: []byte(embedded.BundleUnit), Body: bundle})
	w.send(wire.Frame{Kind: wire.Start, Head: settings})
	return nil
}

// Usable says whether the worker takes jobs.
func (w *Worker) Usable() bool { return !w.retired.Load() }

// AskedForIO says whether anything in the worker has made a request.
func (w *Worker) AskedForIO() bool { return w.askedForIO.Load() }

// Session does the worker's I/O.
func (w *Worker) Session() *hostapi.Session { return w.options.Session }

// Ended is closed when the process has gone.
func (w *Worker) Ended() <-chan struct{} { return w.ended }

// Retire ends the worker once the jobs that it has are done.
func (w *Worker) Retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.retired.Store(true)
	w.endIfDone()
}

func (w *Worker) endIfDone() {
	if w.retired.Load() && len(w.jobs) == 0 {
		w.process.Kill()
	}
}

// Close ends the worker now.
func (w *Worker) Close() {
	w.retired.Store(true)
	w.process.Kill()
	<-w.ended
}

func (w *Worker) send(frame wire.Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue(frame)
}

func (w *Worker) queue(frame wire.Frame) {
	if len(w.outbox) > keptBuffer {
		w.sealed, w.outbox = append(w.sealed, w.outbox), nil
	}
	w.outbox = frame.AppendTo(w.outbox)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// keptBuffer is the largest buffer that is worth keeping between writes.
const keptBuffer = 256 << 10

// write sends all the frames that have gathered in one system call, and keeps a stuck worker from holding up its callers.
func (w *Worker) write() {
	var batch []byte
	pipe := rawio.Stream(w.process.In)
	for {
		select {
		case <-w.wake:
		case <-w.ended:
			return
		}
		w.mu.Lock()
		sealed := w.sealed
		batch, w.outbox, w.sealed, w.unread = w.outbox, batch[:0], nil, 0
		w.mu.Unlock()
		for i := range sealed {
			if _, err := pipe.Write(sealed[i]); err != nil {
				w.process.Kill()
				return
			}
			sealed[i] = nil
		}
		if len(batch) == 0 {
			continue
		}
		if _, err := pipe.Write(batch); err != nil {
			w.process.Kill()
			return
		}
		if cap(batch) > keptBuffer {
			batch = nil
		}
	}
}

const (
	compileMemory = 1 << 30
	compileTime   = time.Minute
)

// ErrTooLarge is the error for a script that does not fit in a frame.
var ErrTooLarge = errors.New("the code and its packages are larger than 64 MB")

// A SyntaxError is a script that the engine refuses. Stack gives its place.
type SyntaxError struct {
	Message, Stack string
}

func (e *SyntaxError) Error() string { return e.Message }

// Compile turns a script into bytecode. It has a worker of its own: the engine's parser is not memory safe,
// and bytecode from a worker that has run a tool could not be trusted.
func Compile(ctx context.Context, name string, source []byte) ([]byte, error) {
	return compile(ctx, Options{}, name, source)
}

// CompileForV8 has V8 parse a script in a worker of its own, as [Compile] does. It returns the script, after its code
// cache if it is large enough to have one. link is [Options.Link].
func CompileForV8(ctx context.Context, deno string, link func(unit string) ([]byte, error), name string, source []byte) ([]byte, error) {
	cache, err := compile(ctx, Options{V8: &V8{Deno: deno}, Link: link}, name, source)
	if frame := (wire.Frame{Head: []byte(name), Body: source}); len(cache) == 0 || frame.Size()+len(cache) > wire.MaxSize {
		return source, err
	}
	return slices.Concat(cache, source), err
}

func compile(ctx context.Context, options Options, name string, source []byte) ([]byte, error) {
	frame := wire.Frame{Kind: wire.Compile, Head: []byte(name), Body: source}
	if frame.Size() > wire.MaxSize {
		return nil, ErrTooLarge
	}
	options.Memory, options.CPU = compileMemory, compileTime
	w, err := Start(options)
	if err != nil {
		return nil, err
	}
	defer w.Retire()
	outcome, err := w.do(ctx, frame, Job{Subject: "compiling", Timeout: compileTime, CPU: compileTime})
	switch {
	case err != nil:
		return nil, err
	case outcome.Failure == nil:
		return outcome.Body, nil
	case outcome.Failure.Code == tool.ToolError:
		return nil, &SyntaxError{outcome.Failure.Message, outcome.Failure.Stack}
	}
	return nil, errors.New(outcome.Failure.Message)
}
