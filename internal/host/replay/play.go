package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

// A Player replays a recording. It is safe for concurrent use.
type Player struct {
	recording *Recording

	mu sync.Mutex
	// tapes has one for each recorded call that has been made again, and extra for each call that is not recorded.
	tapes, extra []*tape
	latest       *tape
	// next is the only call that may come next, or -1.
	next     int
	stages   map[any]Stage
	finished bool
}

// A Stage is the worker in which a player runs the calls of one toolset.
type Stage interface {
	// Close lets what the calls left running show itself, and ends the worker.
	Close()
}

// Play returns a context whose calls run in workers of their own, with no network and no effects. Each takes the
// answers of the first recorded call of the same tool and input that has not been replayed, or else has none.
// The workers last until [Player.Finish]. A rack that is opened with the context loads its tools without effects too.
func Play(ctx context.Context, recording *Recording) (context.Context, *Player) {
	p := &Player{recording: recording, tapes: make([]*tape, len(recording.Calls)), next: -1, stages: map[any]Stage{}}
	return context.WithValue(ctx, deckKey{}, Deck{Player: p}), p
}

// Run replays each call in turn, as its recorded caller, through do. If ctx ends, the rest are [Skipped].
func Run(ctx context.Context, recording *Recording, do func(context.Context, *Call) error) []Verdict {
	ctx, p := Play(ctx, recording)
	for i := 0; i < len(recording.Calls) && ctx.Err() == nil; i++ {
		call := &recording.Calls[i]
		caller := call.Caller
		// It was let in when it was recorded.
		caller.Role, caller.Local = tool.RoleManager, true
		p.mu.Lock()
		p.next = i
		p.mu.Unlock()
		err := do(tool.WithCaller(ctx, caller), call)
		p.conclude(i, err, ctx.Err() != nil)
	}
	return p.Finish()
}

// conclude notes a failure that did not come from the worker, as when the tool is gone or its schema refuses the input.
func (p *Player) conclude(i int, err error, interrupted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if interrupted {
		p.tapes[i] = nil
		return
	}
	if p.tapes[i] == nil {
		p.tapes[i] = newTape(&p.recording.Calls[i], Setting{})
	}
	t := p.tapes[i]
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && (t.outcome == nil || t.outcome.Code == "") {
		failure := tool.AsError(err)
		t.outcome = &Outcome{Code: failure.Code, Error: failure.Message}
	}
}

// Stage returns the player's stage for a toolset, or nil after [Player.Finish]. open makes it at first use. It is
// given the names of the recorded secrets, and the tap for requests that belong to no call.
func (p *Player) Stage(toolset any, open func(secrets []string, tap hostapi.Tap) Stage) Stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stages[toolset] == nil && !p.finished {
		p.stages[toolset] = open(p.recording.Secrets(), wings{p})
	}
	return p.stages[toolset]
}

// wings takes the requests that belong to no call. A file that is loading may read the project, as it reads its imports.
type wings struct{ player *Player }

// Pass implements [hostapi.Tap].
func (w wings) Pass(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	w.player.mu.Lock()
	t := w.player.latest
	w.player.mu.Unlock()
	if t == nil || request.Harmless() {
		// The stage's session is sealed.
		serveNow(request, serve, deliver)
		return
	}
	t.Pass(request, serve, deliver)
}

// Begin starts on a call.
func (p *Player) Begin(call tool.Call, setting Setting) Take {
	p.mu.Lock()
	defer p.mu.Unlock()
	var t *tape
	standIns := setting.Guard.NewStandIns(call.Input)
	if p.latest != nil {
		p.latest.mu.Lock()
		standIns.Inherit(p.latest.standIns)
		p.latest.mu.Unlock()
	}
	input := setting.name(standIns.Apply(call.Input), false)
	i := p.find(call.Tool, pretty(input), pretty(setting.name(call.Input, false)))
	if i >= 0 {
		t = newTape(&p.recording.Calls[i], setting)
		p.tapes[i] = t
	} else {
		t = newTape(&Call{
			ID: call.ID, Tool: call.Tool, Time: time.Now(), Input: input, Seed: strings.Repeat("0", 2*seedSize),
		}, setting)
		p.extra = append(p.extra, t)
	}
	p.latest, t.standIns = t, standIns
	fixed := &Fixed{Now: t.call.Time.UnixMilli(), Seed: t.call.Seed, Replay: cmp.Or(t.call.Clock, &Clock{})}
	return Take{ID: t.call.ID, Fixed: fixed, Tap: t, End: func(result tool.Result, failure *tool.Error) {
		t.end(result, failure)
		if failure != nil && failure.Code == tool.ApprovalRequired {
			p.rewind(i, t)
		}
	}}
}

// find takes the input in each form that a recording may have it in.
func (p *Player) find(name string, inputs ...string) int {
	if p.next >= 0 {
		return p.next
	}
	for i, recorded := range p.recording.Calls {
		if p.tapes[i] == nil && recorded.Tool == name && slices.Contains(inputs, pretty(recorded.Input)) {
			return i
		}
	}
	return -1
}

// rewind forgets a call that stopped to ask for approval, as recording does.
func (p *Player) rewind(i int, t *tape) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i >= 0 {
		p.tapes[i] = nil
	}
	p.extra = slices.DeleteFunc(p.extra, func(other *tape) bool { return other == t })
}

// Finish ends the workers. It returns a verdict on each recorded call, in order, and then on each that was not recorded.
func (p *Player) Finish() []Verdict {
	p.mu.Lock()
	stages := p.stages
	p.stages, p.finished = nil, true
	p.mu.Unlock()
	for _, stage := range stages {
		stage.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var verdicts []Verdict
	for i, t := range p.tapes {
		if t == nil {
			verdicts = append(verdicts, verdictOn(&p.recording.Calls[i], Skipped))
		} else {
			verdicts = append(verdicts, t.verdict())
		}
	}
	for _, t := range p.extra {
		v := t.verdict()
		v.Status, v.Result = Unrecorded, ""
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// Began says whether the call that [Run] gave ctx for has come as far as its toolset.
func Began(ctx context.Context) bool {
	p := DeckOf(ctx).Player
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tapes[p.next] != nil
}
