package embedded

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/native"
	"github.com/toolrack/toolrack/internal/sandbox/quickjs"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

// offerEngine gives the runtime the object that its engine.ts describes.
func (w *worker) offerEngine(cells quickjs.Value) error {
	object, err := w.vm.New(struct{}{})
	if err != nil {
		return err
	}
	linked := map[string]quickjs.Value{}
	for name, member := range map[string]any{
		"cells":         cells,
		"send":          quickjs.Func(w.send),
		"wait":          quickjs.Func(w.wait),
		"wake":          quickjs.Func(w.wake),
		"link":          quickjs.Func(func(args []any) (any, error) { return w.link(native.Args(args).String(0)) }),
		"uptime":        quickjs.Func(func([]any) (any, error) { return float64(time.Since(w.started)) / float64(time.Millisecond), nil }),
		"native":        quickjs.Func(func(args []any) (any, error) { return w.native(linked, native.Args(args).String(0)) }),
		"promiseReader": quickjs.Func(func([]any) (any, error) { return w.vm.PromiseReader() }),
		"frameCarrier":  quickjs.Func(func([]any) (any, error) { return w.vm.FrameCarrier() }),
		"realm": quickjs.Func(func([]any) (any, error) {
			global, run, err := w.vm.NewRealm()
			return []any{global, run}, err
		}),
	} {
		if err := w.vm.Set(object, name, member); err != nil {
			return err
		}
	}
	return w.vm.Set(w.vm.Global(), "__engine", object)
}

// frameOf reads the arguments (id, call, head, body).
func frameOf(kind wire.Kind, args native.Args) (wire.Frame, error) {
	frame := wire.Frame{Kind: kind, ID: uint32(args.Int(0)), Arg: uint32(args.Int(1)), Head: args.Bytes(2), Body: args.Bytes(3)}
	if frame.Size() > wire.MaxSize {
		return frame, &quickjs.Thrown{Class: "RangeError", Message: "more than 64 MB cannot leave the sandbox in one piece"}
	}
	return frame, nil
}

func (w *worker) send(args []any) (any, error) {
	frame, err := frameOf(wire.Kind(native.Args(args).Int(0)), args[1:])
	// An argument that could not be read for lack of memory would go out as an empty one.
	if err != nil || w.vm.Exhausted() {
		return nil, err
	}
	if frame.Kind == wire.Result || frame.Kind == wire.Failure {
		w.meter.close(frame.ID)
	}
	w.pipe.send(frame)
	return nil, nil
}

func (w *worker) wait(args []any) (any, error) {
	frame, err := frameOf(wire.Wait, args)
	if err != nil || w.vm.Exhausted() {
		return nil, err
	}
	w.pipe.send(frame)
	reply := w.block(func() (wire.Frame, bool) {
		return w.pipe.take(func(f wire.Frame) bool { return f.ID == frame.ID && (f.Kind == wire.Reply || f.Kind == wire.Refusal) })
	})
	return []any{reply.Kind == wire.Reply, quickjs.Text(reply.Head), reply.Body}, nil
}

func (w *worker) block(find func() (wire.Frame, bool)) wire.Frame {
	defer w.meter.pause()()
	return w.pipe.await(find)
}

func (w *worker) link(name string) (quickjs.Value, error) {
	unit, ok := w.pipe.takeUnit(name)
	if !ok {
		w.pipe.send(wire.Frame{Kind: wire.Link, Head: []byte(name)})
		unit = w.block(func() (wire.Frame, bool) { return w.pipe.takeUnit(name) })
	}
	if unit.Arg != 0 {
		return quickjs.Value{}, errors.New(string(unit.Body))
	}
	return w.vm.Load(unit.Body)
}

func (w *worker) wake(args []any) (any, error) {
	milliseconds := native.Args(args).Float(0)
	if w.timerDue = milliseconds == 0; milliseconds > 0 {
		w.timer.Reset(time.Duration(milliseconds*float64(time.Millisecond)) + time.Microsecond)
	} else {
		w.timer.Stop()
	}
	return nil, nil
}

func isLarge(arg any) bool {
	data, _ := arg.([]byte)
	return len(data) >= bufferSize
}

func (w *worker) native(linked map[string]quickjs.Value, name string) (any, error) {
	if _, ok := linked[name]; !ok {
		f := native.Lookup(name)
		if f == nil {
			return nil, fmt.Errorf("there is no native function %q", name)
		}
		function, err := w.vm.New(quickjs.Func(func(args []any) (result any, err error) {
			// Go's libraries panic on some arguments that JavaScript can pass, and the engine is not involved in that.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%s: %v", name, cause)
				}
			}()
			// Finalisers run only after a collection, and the engine does not know of the Go memory behind a handle.
			if w.natives.Crowded() {
				w.vm.CollectSoon()
			}
			// The host can fetch the next piece of a stream while this one is worked on.
			if slices.ContainsFunc(args, isLarge) {
				w.pipe.flush()
			}
			result, err = f(&w.natives, args)
			if failure, ok := errors.AsType[*native.Error](err); ok {
				err = &quickjs.Thrown{Class: failure.Name, Code: failure.Code, Message: failure.Message}
			}
			return result, err
		}))
		if err != nil {
			return nil, err
		}
		linked[name] = function
	}
	return w.vm.Share(linked[name]), nil
}
