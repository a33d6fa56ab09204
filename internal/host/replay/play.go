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
	// played has one for each recorded call that has been made again, and extra for each call that is not recorded.
	played, extra []*callPlayer
	latest        *callPlayer
	// next is the only call that may come next, or -1.
	next     int
	workers  map[any]Worker
	finished bool
}

// A Worker is where a player runs the calls of one toolset.
type Worker interface {
	// Close lets what the calls left running show itself, and ends the worker.
	Close()
}

// Play returns a context whose calls run in workers of their own, with no network and no effects. Each takes the
// answers of the first recorded call of the same tool and input that has not been replayed, or else has none.
// The workers last until [Player.Finish]. A rack that is opened with the context loads its tools without effects too.
func Play(ctx context.Context, recording *Recording) (context.Context, *Player) {
	p := &Player{recording: recording, played: make([]*callPlayer, len(recording.Calls)), next: -1, workers: map[any]Worker{}}
	return context.WithValue(ctx, modeKey{}, Mode{Player: p}), p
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
		p.played[i] = nil
		return
	}
	if p.played[i] == nil {
		p.played[i] = newCallPlayer(&p.recording.Calls[i], Environment{})
	}
	t := p.played[i]
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && (t.outcome == nil || t.outcome.Code == "") {
		failure := tool.AsError(err)
		t.outcome = &Outcome{Code: failure.Code, Error: failure.Message}
	}
}

// Worker returns the player's worker for a toolset, or nil after [Player.Finish]. open makes it at first use. It is
// given the names of the recorded secrets, and the tap for requests that belong to no call.
func (p *Player) Worker(toolset any, open func(secrets []string, tap hostapi.Tap) Worker) Worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workers[toolset] == nil && !p.finished {
		p.workers[toolset] = open(p.recording.Secrets(), backgroundTap{p})
	}
	return p.workers[toolset]
}

// backgroundTap takes the requests that belong to no call. A file that is loading may read the project, as it reads its imports.
type backgroundTap struct{ player *Player }

// Pass implements [hostapi.Tap].
func (b backgroundTap) Pass(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	b.player.mu.Lock()
	t := b.player.latest
	b.player.mu.Unlock()
	if t == nil || request.Harmless() {
		// The worker's session is sealed.
		serveNow(request, serve, deliver)
		return
	}
	t.Pass(request, serve, deliver)
}

// Begin starts on a call.
func (p *Player) Begin(call tool.Call, env Environment) ActiveCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	var t *callPlayer
	standIns := env.Guard.NewStandIns(call.Input)
	if p.latest != nil {
		p.latest.mu.Lock()
		standIns.Inherit(p.latest.standIns)
		p.latest.mu.Unlock()
	}
	input := env.name(standIns.Apply(call.Input), false)
	i := p.find(call.Tool, pretty(input), pretty(env.name(call.Input, false)))
	if i >= 0 {
		t = newCallPlayer(&p.recording.Calls[i], env)
		p.played[i] = t
	} else {
		t = newCallPlayer(&Call{
			ID: call.ID, Tool: call.Tool, Time: time.Now(), Input: input, Seed: strings.Repeat("0", 2*seedSize),
		}, env)
		p.extra = append(p.extra, t)
	}
	p.latest, t.standIns = t, standIns
	fixed := &Fixed{Now: t.call.Time.UnixMilli(), Seed: t.call.Seed, Replay: cmp.Or(t.call.Clock, &Clock{})}
	return ActiveCall{ID: t.call.ID, Fixed: fixed, Tap: t, End: func(result tool.Result, failure *tool.Error) {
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
		if p.played[i] == nil && recorded.Tool == name && slices.Contains(inputs, pretty(recorded.Input)) {
			return i
		}
	}
	return -1
}

// rewind forgets a call that stopped to ask for approval, as recording does.
func (p *Player) rewind(i int, t *callPlayer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i >= 0 {
		p.played[i] = nil
	}
	p.extra = slices.DeleteFunc(p.extra, func(other *callPlayer) bool { return other == t })
}

// Finish ends the workers. It returns a verdict on each recorded call, in order, and then on each that was not recorded.
func (p *Player) Finish() []Verdict {
	p.mu.Lock()
	workers := p.workers
	p.workers, p.finished = nil, true
	p.mu.Unlock()
	for _, worker := range workers {
		worker.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var verdicts []Verdict
	for i, t := range p.played {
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
	p := ModeOf(ctx).Player
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.played[p.next] != nil
}
