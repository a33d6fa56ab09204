package toolset

import (
	"context"
	"log/slog"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/tool"
)

func (r *runner) run(ctx context.Context, call tool.Call) (tool.Result, error) {
	return r.replayable(ctx, call, r.head.CheckOnly, func(ctx context.Context, in *instance, active *replay.ActiveCall) (tool.Result, error) {
		if in == r.instance {
			return r.send(ctx, call, active)
		}
		copied := *r
		copied.instance = in
		if len(r.context) > 0 {
			copied.head.Context = expand(r.context, in.guard.Env())
		}
		return copied.send(ctx, call, active)
	})
}

// A sender makes a call in an instance, which in a replay is a copy. active is nil unless the call is recorded or replayed.
type sender func(ctx context.Context, in *instance, active *replay.ActiveCall) (tool.Result, error)

// replayable makes a call, which its context may want recorded or replayed.
func (in *instance) replayable(ctx context.Context, call tool.Call, checkOnly bool, send sender) (tool.Result, error) {
	mode := replay.ModeOf(ctx)
	switch {
	case mode.Player != nil:
		// Calls share a worker in the replay as they did when they were recorded.
		copied, open := mode.Player.Worker([2]any{in, workers.KeyOf(tool.CallerFrom(ctx))}, in.openReplayWorker).(replayWorker)
		if !open {
			return tool.Result{}, tool.Errorf(tool.Unavailable, "%s has not started: the replay is over", call.Tool)
		}
		if checkOnly {
			return send(ctx, copied.instance, nil)
		}
		return send(ctx, copied.instance, new(mode.Player.Begin(call, copied.environment(ctx))))
	case mode.Recorder == nil || checkOnly:
		return send(ctx, in, nil)
	}
	// A call that a service makes for this one is part of that service's answer.
	return send(replay.Without(ctx), in, new(mode.Recorder.Begin(ctx, call, in.environment(ctx))))
}

// A replayWorker is a copy of an instance, whose workers can do no I/O and serve no real call.
type replayWorker struct{ *instance }

func (in *instance) openReplayWorker(secrets []string, tap hostapi.Tap) replay.Worker {
	copied := &instance{id: in.id, spec: in.spec, bundle: in.latestBundle(), guard: in.guard.WithStandIns(secrets), manifest: in.manifest, tap: tap}
	// What a replay prints did not happen.
	copied.spec.Log = slog.New(slog.DiscardHandler)
	copied.pool = sandbox.NewPool(context.Background(), 1, copied.boot)
	return replayWorker{copied}
}

// Close implements [replay.Worker].
func (s replayWorker) Close() {
	s.pool.Settle()
	s.pool.Close()
}

func (in *instance) environment(ctx context.Context) replay.Environment {
	if in.spec.Upload != nil {
		return replay.Environment{Guard: in.guard.For(ctx), CheckGrants: true}
	}
	return replay.Environment{Guard: in.guard.For(ctx), Dir: in.spec.dir()}
}

// endActive hands over a failure before denials are worked into it, since a replay has only the errors that they caused.
func (r *runner) endActive(active *replay.ActiveCall, outcome sandbox.Outcome) (tool.Result, error) {
	if failure := outcome.Failure; failure != nil {
		active.End(tool.Result{}, &tool.Error{Code: failure.Code, Message: r.redact(failure.Message)})
		return tool.Result{}, r.failure(outcome)
	}
	result, err := r.result(outcome)
	if err != nil {
		active.End(result, tool.AsError(err))
	} else {
		active.End(result, nil)
	}
	return result, err
}
