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

// run makes a call, which its context may want recorded or replayed.
func (r *runner) run(ctx context.Context, call tool.Call) (tool.Result, error) {
	mode := replay.ModeOf(ctx)
	switch {
	case mode.Player != nil:
		return r.play(ctx, mode.Player, call)
	case mode.Recorder == nil || r.head.CheckOnly:
		return r.send(ctx, call, nil)
	}
	active := mode.Recorder.Begin(ctx, call, r.environment())
	// A call that a service makes for this one is part of that service's answer.
	return r.send(replay.Without(ctx), call, &active)
}

func (r *runner) play(ctx context.Context, player *replay.Player, call tool.Call) (tool.Result, error) {
	// Calls share a worker in the replay as they did when they were recorded.
	s, open := player.Worker([2]any{r.instance, workers.KeyOf(tool.CallerFrom(ctx))}, r.openReplayWorker).(replayWorker)
	if !open {
		return tool.Result{}, tool.Errorf(tool.Unavailable, "%s has not started: the replay is over", r.name)
	}
	copied := *r
	copied.instance = s.instance
	if len(r.context) > 0 {
		copied.head.Context = expand(r.context, s.guard.Env())
	}
	if r.head.CheckOnly {
		return copied.send(ctx, call, nil)
	}
	active := player.Begin(call, copied.environment())
	return copied.send(ctx, call, &active)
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

func (in *instance) environment() replay.Environment {
	if in.spec.Upload != nil {
		return replay.Environment{Guard: in.guard, CheckGrants: true}
	}
	return replay.Environment{Guard: in.guard, Dir: in.spec.dir()}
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
