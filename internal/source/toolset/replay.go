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
	deck := replay.DeckOf(ctx)
	switch {
	case deck.Player != nil:
		return r.play(ctx, deck.Player, call)
	case deck.Recorder == nil || r.head.CheckOnly:
		return r.send(ctx, call, nil)
	}
	take := deck.Recorder.Begin(ctx, call, r.setting())
	// A call that a service makes for this one is part of that service's answer.
	return r.send(replay.Without(ctx), call, &take)
}

func (r *runner) play(ctx context.Context, player *replay.Player, call tool.Call) (tool.Result, error) {
	// Calls share a worker in the replay as they did when they were recorded.
	s, open := player.Stage([2]any{r.instance, workers.KeyOf(tool.CallerFrom(ctx))}, r.openStage).(stage)
	if !open {
		return tool.Result{}, tool.Errorf(tool.Unavailable, "%s has not started: the replay is over", r.name)
	}
	double := *r
	double.instance = s.instance
	if len(r.context) > 0 {
		double.head.Context = expand(r.context, s.guard.Env())
	}
	if r.head.CheckOnly {
		return double.send(ctx, call, nil)
	}
	take := player.Begin(call, double.setting())
	return double.send(ctx, call, &take)
}

// A stage is a copy of an instance, whose workers can do no I/O and serve no real call.
type stage struct{ *instance }

func (in *instance) openStage(secrets []string, tap hostapi.Tap) replay.Stage {
	double := &instance{id: in.id, spec: in.spec, bundle: in.bundle, guard: in.guard.WithStandIns(secrets), manifest: in.manifest, tap: tap}
	// What a replay prints did not happen.
	double.spec.Log = slog.New(slog.DiscardHandler)
	double.pool = sandbox.NewPool(context.Background(), 1, double.boot)
	return stage{double}
}

// Close implements [replay.Stage].
func (s stage) Close() {
	s.pool.Settle()
	s.pool.Close()
}

func (in *instance) setting() replay.Setting {
	if in.spec.Upload != nil {
		return replay.Setting{Guard: in.guard, CheckGrants: true}
	}
	return replay.Setting{Guard: in.guard, Dir: in.spec.dir()}
}

// endTake hands over a failure before denials are worked into it, since a replay has only the errors that they caused.
func (r *runner) endTake(take *replay.Take, outcome sandbox.Outcome) (tool.Result, error) {
	if failure := outcome.Failure; failure != nil {
		take.End(tool.Result{}, &tool.Error{Code: failure.Code, Message: r.redact(failure.Message)})
		return tool.Result{}, r.failure(outcome)
	}
	result, err := r.result(outcome)
	if err != nil {
		take.End(result, tool.AsError(err))
	} else {
		take.End(result, nil)
	}
	return result, err
}
