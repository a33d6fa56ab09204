package gotools

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A runner makes the calls of one Go tool. Each runs in a goroutine of its own, so that a tool
// which ignores its context cannot hold up its caller.
type runner struct {
	set     *Set
	run     tool.Func
	timeout time.Duration
}

// A runningCall is one of those calls.
type runningCall struct {
	*runner
	asked tool.Call
	trail *guard.Trail

	done   chan struct{}
	result tool.Result
	err    error

	// mu orders progress and logs. Once the call is answered, its caller hears no more of them.
	mu       sync.Mutex
	answered bool
}

func (r *runner) call(caller context.Context, call tool.Call) (tool.Result, error) {
	if r.set.closed.Load() {
		return tool.Result{}, tool.Errorf(tool.Unavailable, "%s has not started: %v", call.Tool, errClosed)
	}
	if err := caller.Err(); err != nil {
		return tool.Result{}, sandbox.Interrupted(err, call.Tool, false)
	}
	ctx, cancel := context.WithTimeout(caller, r.timeout)
	defer cancel()
	c := &runningCall{runner: r, asked: call, trail: guard.TrailOf(caller), done: make(chan struct{})}
	defer c.answer()
	go c.work(ctx)
	select {
	case <-c.done:
		if c.err == nil || ctx.Err() == nil {
			return c.result, c.err
		}
	case <-ctx.Done():
	}
	if err := caller.Err(); err != nil {
		return tool.Result{}, sandbox.Interrupted(err, call.Tool, true)
	}
	return tool.Result{}, tool.Errorf(tool.Timeout,
		"%s did not finish within %s. To give it longer, raise its timeout in toolrack.toml or in Go", call.Tool, duration.Text(r.timeout))
}

// growStack has a new goroutine's stack enlarged while there is nothing on it to move.
// Left to grow inside the JSON decoder, it costs a third of a small call.
//
//go:noinline
func growStack(i int) byte {
	var room [8 << 10]byte
	return room[i]
}

func (c *runningCall) work(ctx context.Context) {
	growStack(0)
	defer close(c.done)
	returned := false
	defer func() {
		// Without a panic, it was runtime.Goexit.
		if fault := recover(); !returned {
			stack := string(debug.Stack())
			c.err = &tool.Error{Code: tool.ToolError, Message: fmt.Sprintf("%s panicked: %v", c.asked.Tool, fault), Stack: stack}
			c.set.options.Log.Error("a Go tool panicked", "tool", c.asked.Tool, "id", c.asked.ID, "panic", fault, "stack", stack)
		}
	}()
	call := c.asked
	call.Log = c.log
	if call.Progress != nil {
		call.Progress = c.progress
	}
	c.result, c.err = c.run(tool.WithCall(ctx, call), call)
	returned = true
}

func (c *runningCall) answer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered = true
}

func (c *runningCall) progress(progress tool.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered {
		c.asked.Progress(progress)
	}
}

func (c *runningCall) log(entry tool.Log) {
	c.set.options.Log.LogAttrs(context.Background(), entry.Severity(), entry.Text, slog.String("tool", c.asked.Tool), slog.String("id", c.asked.ID))
	c.trail.Logged(entry)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered && c.asked.Log != nil {
		c.asked.Log(entry)
	}
}
