package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/rawio"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
	"github.com/toolrack/toolrack/tool"
)

const (
	// maxRequests is how many of a worker's requests may be served at once.
	maxRequests = 10_000
	// longestPreamble is how much a program's init functions may print before the worker greets.
	longestPreamble = 1 << 20
)

// read handles the worker's frames until it ends or breaks the protocol, and then ends every job that is left.
func (w *Worker) read() {
	reader := bufio.NewReaderSize(rawio.Stream(w.process.Out), 64<<10)
	err := skipPreamble(reader)
	for err == nil {
		var frame wire.Frame
		if frame, err = wire.Read(reader); err == nil {
			w.options.Throttle.pace(frame)
			err = w.receive(frame)
		}
	}
	w.mu.Lock()
	w.retired.Store(true)
	w.reaped = true
	left := slices.Collect(maps.Keys(w.jobs))
	w.mu.Unlock()
	reason := w.process.Reap()
	running.Add(-1)
	heardAll := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if !heardAll {
		reason = "it broke the protocol: " + err.Error()
	}
	for _, id := range left {
		w.finish(id, true, func(p *pending) Outcome { return w.lostWith(reason, heardAll, id, p) })
	}
	if w.options.Session != nil {
		w.options.Session.Close()
	}
	close(w.ended)
}

// lostWith is the outcome of a job whose worker has ended for reason.
// Only if all that the worker wrote has been heard is it known that a job has not begun.
func (w *Worker) lostWith(reason string, heardAll bool, id uint32, p *pending) Outcome {
	limit := ""
	if w.overfed.Load() || reason == launch.OutOfMemory || strings.Contains(reason, "cannot allocate memory") {
		limit = wire.LimitMemory
	}
	if m := w.meter; m != nil {
		switch limit = cmp.Or(m.passed, limit); {
		case heardAll && p.usage.started.IsZero() && m.hasRun:
			return Outcome{declined: true}
		case limit != "" && m.hasRun && id != m.running:
			limit, reason = "", "other work passed the "+limit+" limit"
		}
	}
	if limit != "" {
		w.tellOfLimit(limit)
		return Outcome{Failure: w.overLimit(p, limit)}
	}
	return Outcome{Failure: tool.Errorf(tool.Unavailable, "the worker ended while %s was in flight, and it may have started (%s)", p.Subject, reason)}
}

func skipPreamble(reader *bufio.Reader) error {
	for range longestPreamble {
		next, err := reader.Peek(len(wire.Greeting))
		if err != nil {
			return err
		}
		if string(next) == wire.Greeting {
			_, err := reader.Discard(len(next))
			return err
		}
		if _, err := reader.Discard(1); err != nil {
			return err
		}
	}
	return errors.New("no greeting")
}

func (w *Worker) receive(f wire.Frame) error {
	switch f.Kind {
	case wire.Result:
		w.finish(f.ID, false, func(*pending) Outcome { return Outcome{Head: f.Head, Body: f.Body} })
	case wire.Failure:
		w.finish(f.ID, false, func(*pending) Outcome { return Outcome{Failure: failureOf(f.Head)} })
	case wire.Limit:
		w.tellOfLimit(string(f.Head))
		w.retired.Store(true)
		w.finish(f.ID, true, func(p *pending) Outcome { return Outcome{Failure: w.overLimit(p, string(f.Head))} })
	case wire.Declined:
		w.finish(f.ID, true, func(*pending) Outcome { return Outcome{declined: true} })
	case wire.Running:
		w.noteRunning(f.ID)
	case wire.Compute:
		w.compute(f)
	case wire.Log:
		w.log(f)
	case wire.Progress:
		var progress tool.Progress
		// A tool can pass anything as its progress, and what is not a number or text is dropped.
		if p := w.job(f.Arg); p != nil && p.Progress != nil && json.Unmarshal(f.Head, &progress) == nil {
			p.Progress(progress)
		}
	case wire.Link, wire.Request, wire.Wait, wire.Notify:
		if w.options.Session == nil {
			return errors.New("a request while compiling")
		}
		if f.Kind == wire.Link {
			return w.beginLink(f.Head)
		}
		w.dispatch(f)
	default:
		return fmt.Errorf("a frame of kind %d", f.Kind)
	}
	return nil
}

func failureOf(head []byte) *tool.Error {
	var failure struct {
		Code           tool.Code
		Message, Stack string
	}
	if err := json.Unmarshal(head, &failure); err != nil {
		failure.Message = "the tool failed in a way that cannot be shown"
	}
	if !slices.Contains([]tool.Code{tool.InvalidInput, tool.ApprovalRequired, tool.Denied, tool.Unavailable}, failure.Code) {
		failure.Code = tool.ToolError
	}
	return &tool.Error{Code: failure.Code, Message: failure.Message, Stack: failure.Stack}
}

func (w *Worker) overLimit(p *pending, limit string) *tool.Error {
	if limit == wire.LimitMemory {
		return tool.Errorf(tool.MemoryLimit, "%s needed more than its toolset's %d MB of memory. To allow more, %s", p.Subject, w.options.Memory>>20, w.howToRaise(limit))
	}
	return tool.Errorf(tool.Timeout, "%s ran JavaScript for more than %s. To allow more, %s", p.Subject, duration.Text(p.CPU), w.howToRaise(wire.LimitCPU))
}

func (w *Worker) howToRaise(limit string) string {
	advice := "raise " + limit + " under [limits] in toolrack.toml"
	// Only an upload is throttled.
	if w.options.Throttle != nil {
		advice += ", as far as the server's --upload-" + limit + " allows"
	}
	return advice
}

// job returns a job whose caller still waits for it.
func (w *Worker) job(id uint32) *pending {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.jobs[id]; p != nil && !p.cancelled {
		return p
	}
	return nil
}

func (w *Worker) log(f wire.Frame) {
	entry := tool.Log{Level: string(f.Head), Text: string(f.Body)}
	if !slices.Contains([]string{"debug", "warning", "error"}, entry.Level) {
		entry.Level = "info"
	}
	if p := w.job(f.Arg); p != nil && p.Log != nil {
		p.Log(entry)
	} else if w.options.Log != nil {
		w.options.Log(entry)
	}
}

// scope returns what serves a call's requests, or nil if the call has been cancelled.
func (w *Worker) scope(call uint32) *hostapi.Scope {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.jobs[call]
	switch {
	case p == nil:
		return w.options.Session.Background()
	case p.cancelled:
		return nil
	case p.scope == nil:
		p.scope = w.options.Session.NewScope(p.Subject).For(p.callContext())
	}
	return p.scope
}

// callContext is the job's context, with the call that it serves. A job that loads a file has no id.
func (p *pending) callContext() context.Context {
	if tool.CallFrom(p.ctx).ID == p.CallID {
		return p.ctx
	}
	return tool.WithCall(p.ctx, tool.Call{ID: p.CallID})
}

func (w *Worker) dispatch(f wire.Frame) {
	op, args, _ := bytes.Cut(f.Head, []byte(" "))
	scope, tap := w.scope(f.Arg), w.tapOf(f.Arg)
	if scope == nil && hostapi.Lookup(string(op)).Is(hostapi.AfterCancel) {
		scope = w.options.Session.Background()
	}
	if f.Kind == wire.Notify {
		switch {
		case string(op) == "exit":
			// The tool's code was cut off, so the module state that it leaves is not to be relied on.
			w.Retire()
		case scope == nil:
		case tap != nil:
			w.pass(tap, scope, f, string(op), args)
		default:
			_, _, _ = scope.Serve(string(op), args, f.Body) // nobody waits for the reply
		}
		return
	}
	if !w.askedForIO.Load() && !w.options.Session.ReadsPackage(hostapi.Request{Op: string(op), Args: args}) {
		w.askedForIO.Store(true)
	}
	switch {
	case scope == nil:
		w.refuse(f.ID, &hostapi.Error{Name: "AbortError", Code: "ABORT_ERR", Message: "The call was cancelled"})
	case w.requests.Load() >= maxRequests:
		w.refuse(f.ID, &hostapi.Error{Code: "ERR_TOO_MANY_REQUESTS", Message: fmt.Sprintf(
			"the toolset may have %d operations in progress. Await some before starting more", maxRequests)})
	default:
		w.requests.Add(1)
		if isFileStep(f) {
			w.fileStepsBegun.Add(1)
		}
		if f.Kind == wire.Wait {
			w.waiting.Add(1)
		}
		if tap != nil {
			w.pass(tap, scope, f, string(op), args)
		} else {
			go w.serve(scope, f, string(op), args)
		}
	}
}

func (w *Worker) serve(scope *hostapi.Scope, f wire.Frame, op string, args []byte) {
	value, body, failure := scope.Serve(op, args, f.Body)
	w.answer(f, value, body, failure)
}

// answer ends a request that dispatch has counted.
func (w *Worker) answer(f wire.Frame, value, body []byte, failure *hostapi.Error) {
	defer w.requests.Add(-1)
	if isFileStep(f) {
		defer w.fileStepsEnded.Add(1)
	}
	if f.Kind == wire.Wait {
		defer w.waiting.Add(-1)
	}
	reply := wire.Frame{Kind: wire.Reply, ID: f.ID, Arg: f.Arg, Head: value, Body: body}
	if reply.Size() > wire.MaxSize {
		failure = &hostapi.Error{Code: "ERR_OUT_OF_RANGE", Message: "more than 64 MB cannot enter the sandbox in one piece"}
	}
	if failure != nil {
		w.refuse(f.ID, failure)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queueReply(reply)
}

// queueReply needs the lock.
func (w *Worker) queueReply(reply wire.Frame) {
	// A tool can ask for far more than it could ever hold, and the host must not hold it instead.
	if w.unread += int64(reply.Size()); w.unread > w.options.Memory+wire.MaxSize {
		w.overfed.Store(true)
		w.process.Kill()
		return
	}
	w.queue(reply)
}

func (w *Worker) refuse(id uint32, failure *hostapi.Error) {
	head, _ := json.Marshal(failure) // it has only text and numbers
	w.send(wire.Frame{Kind: wire.Refusal, ID: id, Head: head})
}

func (w *Worker) beginLink(name []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.linkingSince.IsZero() {
		return errors.New("two links at once")
	}
	w.linkingSince = time.Now()
	w.waiting.Add(1)
	go w.link(name)
	return nil
}

func (w *Worker) link(name []byte) {
	defer w.waiting.Add(-1)
	unit := wire.Frame{Kind: wire.Unit, Head: name}
	var err error
	if unit.Body, err = w.options.Link(string(name)); err != nil {
		unit.Arg, unit.Body = 1, []byte(err.Error())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.linkTime += time.Since(w.linkingSince)
	w.linkingSince = time.Time{}
	w.queue(unit)
}
