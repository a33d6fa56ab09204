package replay

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

const (
	// DefaultLimit is how many bytes one call may record, unless its [Recorder] says otherwise.
	DefaultLimit = 64 << 20
	// exchangeSize is what an exchange counts for, besides its texts.
	exchangeSize = 128
	seedSize     = 24
)

// A Recorder gathers the calls that are made with one context. It is safe for concurrent use.
type Recorder struct {
	// Limit bounds the bytes of each call. It may be changed before the first.
	Limit int

	mu    sync.Mutex
	calls []*callRecorder
}

// Record returns a context whose calls of sandboxed tools run as usual, and are recorded.
func Record(ctx context.Context) (context.Context, *Recorder) {
	r := &Recorder{Limit: DefaultLimit}
	return context.WithValue(ctx, modeKey{}, Mode{Recorder: r}), r
}

// Begin starts on a call. Little is done until [Recorder.Recording], so that the call is not held up.
func (r *Recorder) Begin(ctx context.Context, call tool.Call, env Environment) ActiveCall {
	seed := make([]byte, seedSize)
	rand.Read(seed)
	l := &callRecorder{env: env, room: r.Limit - len(call.Input), call: Call{
		ID: call.ID, Tool: call.Tool, Time: time.Now().UTC().Truncate(time.Millisecond), Caller: tool.CallerFrom(ctx),
		Approved: call.Approved, Input: bytes.Clone(call.Input), Seed: hex.EncodeToString(seed),
	}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, l)
	return ActiveCall{ID: call.ID, Fixed: &Fixed{Now: l.call.Time.UnixMilli(), Seed: l.call.Seed}, Tap: l, End: l.end}
}

// Recording returns the calls that have ended, but for those that stopped to ask for approval.
// It fails if one of them passed the limit.
func (r *Recorder) Recording() (*Recording, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	recording := &Recording{Format: Format, Calls: []Call{}}
	earlier := &guard.StandIns{}
	for _, l := range r.calls {
		l.mu.Lock()
		ended := l.ended
		l.mu.Unlock()
		if !ended || l.failure != nil && l.failure.Code == tool.ApprovalRequired {
			continue
		}
		if l.room < 0 {
			return nil, fmt.Errorf("the call of %s is too large to record: it took in and gave out more than %d KB", l.call.Tool, r.Limit>>10)
		}
		standIns := l.env.Guard.NewStandIns(l.call.Input)
		standIns.Inherit(earlier)
		recording.Calls, earlier = append(recording.Calls, l.named(standIns)), standIns
	}
	return recording, nil
}

// Size is about how many bytes the recorder holds.
func (r *Recorder) Size() (size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.calls {
		l.mu.Lock()
		size += r.Limit - max(l.room, 0)
		l.mu.Unlock()
	}
	return size
}

// A callRecorder is a call that is being recorded. It still has secrets in it, and does not change once it has ended.
type callRecorder struct {
	env Environment

	mu      sync.Mutex
	call    Call
	asked   []time.Time
	order   int
	room    int
	ended   bool
	result  tool.Result
	failure *tool.Error
}

// fits takes room, and says whether the call is still being recorded.
func (l *callRecorder) fits(size int) bool {
	if l.ended {
		return false
	}
	if l.room -= size; l.room < 0 {
		l.call.Exchanges, l.asked = nil, nil
	}
	return l.room >= 0
}

// Pass implements [hostapi.Tap].
func (l *callRecorder) Pass(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if request.Op == "clock" && request.Notice {
		var clock Clock
		if l.fits(len(request.Args)) && json.Unmarshal(request.Args, &clock) == nil && stepsPattern().MatchString(clock.Steps) {
			l.call.Clock = &clock
		}
		return
	}
	if hostapi.Lookup(request.Op).Is(hostapi.NoIO|hostapi.OnlyHandle) || !l.fits(exchangeSize+len(request.Args)+len(request.Body)) {
		serveNow(request, serve, deliver)
		return
	}
	index := len(l.asked)
	l.asked = append(l.asked, time.Now())
	l.call.Exchanges = append(l.call.Exchanges, Exchange{Op: request.Op, Args: request.Args, Body: request.Body, Notice: request.Notice})
	if request.Notice {
		l.order++
		l.call.Exchanges[index].Order = l.order
	}
	serveNow(request, serve, func(a hostapi.Answer) {
		// The lock makes the order that is noted the one in which the worker gets them.
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.fits(len(a.Value) + len(a.Body)) {
			l.order++
			x := &l.call.Exchanges[index]
			x.Order, x.Took, x.Answer, x.AnswerBody, x.Error = l.order, time.Since(l.asked[index]).Milliseconds(), a.Value, a.Body, a.Failure
		}
		deliver(a)
	})
}

func (l *callRecorder) end(result tool.Result, failure *tool.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := len(result.Value) + len(result.Data) + len(result.ForModel)
	for _, file := range result.Attachments {
		size += len(file.Data)
	}
	if failure != nil {
		size += len(failure.Message)
		l.failure = &tool.Error{Code: failure.Code, Message: failure.Message}
	}
	if l.fits(size) {
		l.result = result
	}
	for i, asked := range l.asked {
		if x := &l.call.Exchanges[i]; x.Order == 0 {
			x.Took = time.Since(asked).Milliseconds()
		}
	}
	l.ended = true
}

// named returns the call without its secrets and credentials.
func (l *callRecorder) named(standIns *guard.StandIns) Call {
	c, s := l.call, l.env
	c.Exchanges = withStandIns(c.Exchanges, standIns)
	c.Input, c.Secrets = s.name(standIns.Apply(c.Input), false), s.Guard.SecretNames()
	c.Outcome = s.outcomeWithStandIns(l.result, l.failure, standIns)
	for i, x := range c.Exchanges {
		x.Answer, x.AnswerBody = s.Guard.NameValues(x.Answer), s.Guard.NameValues(x.AnswerBody)
		c.Exchanges[i] = convert(x, s.name)
		c.Exchanges[i].Args = asJSON(c.Exchanges[i].Args)
	}
	if len(c.Secrets) > 0 {
		s.dropSplitSecrets(c.Exchanges)
	}
	return c
}

// dropSplitSecrets blanks a stream in which a secret is left, because it lies across two pieces.
func (s Environment) dropSplitSecrets(exchanges []Exchange) {
	for _, pieces := range streams(exchanges) {
		if len(pieces) == 1 {
			continue
		}
		if whole := join(pieces); !bytes.Equal(s.Guard.NameSecrets(whole), whole) {
			for _, piece := range pieces {
				*piece = Bytes("[redacted]")
			}
		}
	}
}
