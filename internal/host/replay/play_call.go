package replay

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// orderGrace is how much longer than it took an answer waits for those that came before it.
	orderGrace = 50 * time.Millisecond
	// silenceGrace is the same for a request that got no answer, which then fails.
	silenceGrace = time.Second
	// firstHandle is above every handle that a recording has.
	firstHandle = 1 << 30
	// maxUnrecorded bounds the unrecorded requests that are kept of one call.
	maxUnrecorded = 20
)

// A callPlayer answers the requests of one replayed call. It never serves one that does I/O.
type callPlayer struct {
	call *Call
	env  Environment

	mu sync.Mutex
	// standIns is for the real credentials that a replay has too: from a test's input, a variable or the tool's own code.
	standIns *guard.StandIns
	// expected has one for each exchange. unasked holds them by their text, and queue those with an order, in that order.
	expected []*expectation
	unasked  map[string][]*expectation
	queue    []*expectation
	handles  map[int]int
	opened   int
	// unrecorded are the texts of the requests that had no expectation.
	unrecorded []string
	outcome    *Outcome
}

// An expectation is an exchange on its way through a replay.
type expectation struct {
	*Exchange
	text  string
	asked bool
	// denial is why the request would now be refused. It is answered all the same, to show what else differs.
	denial string
	// deliver is set while the answer is held back.
	deliver func(hostapi.Answer)
	timer   *time.Timer
}

func newCallPlayer(call *Call, env Environment) *callPlayer {
	t := &callPlayer{call: call, env: env, unasked: map[string][]*expectation{}, handles: map[int]int{}}
	for i := range call.Exchanges {
		c := &expectation{Exchange: &call.Exchanges[i], text: call.Exchanges[i].describe(nil)}
		t.expected, t.unasked[c.text] = append(t.expected, c), append(t.unasked[c.text], c)
		if c.Order > 0 {
			t.queue = append(t.queue, c)
		}
	}
	slices.SortStableFunc(t.queue, func(a, b *expectation) int { return cmp.Compare(a.Order, b.Order) })
	return t
}

// Pass implements [hostapi.Tap].
func (t *callPlayer) Pass(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	op := hostapi.Lookup(request.Op)
	if op.Is(hostapi.NoIO) {
		serveNow(request, serve, deliver)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if op.Is(hostapi.OnlyHandle) && !request.Notice {
		t.opened++
		deliver(hostapi.Answer{Value: []byte(strconv.Itoa(firstHandle + t.opened))})
		return
	}
	asked := Exchange{Op: request.Op, Args: request.Args, Body: request.Body}
	text := t.describe(asked)
	if len(t.unasked[text]) == 0 {
		text = t.describe(withStandIns([]Exchange{asked}, t.standIns)[0])
	}
	matches := t.unasked[text]
	if len(matches) == 0 {
		if !request.Notice {
			t.refuse(text, deliver)
		}
		return
	}
	c := matches[0]
	t.unasked[text], c.asked, c.deliver = matches[1:], true, deliver
	if t.env.CheckGrants && (c.Error == nil || c.Error.Code != hostapi.CodeDenied) {
		if denial := request.WouldDeny(t.env.Guard); denial != nil {
			c.denial = string(t.env.name([]byte(denial.Error()), false))
		}
	}
	if handle := asked.stream()[0]; handle != 0 && op.Is(hostapi.HTTPHead) {
		t.handles[handle] = c.stream()[0]
	}
	if request.Blocking {
		// The worker can ask for nothing else meanwhile, so there is nothing to wait for.
		t.answer(c)
	}
	if t.advance(); c.deliver != nil {
		t.holdBack(c)
	}
}

func (t *callPlayer) describe(asked Exchange) string {
	named := convert(asked, t.env.name)
	return named.describe(t.handles)
}

func (t *callPlayer) refuse(text string, deliver func(hostapi.Answer)) {
	if len(t.unrecorded) < maxUnrecorded {
		t.unrecorded = append(t.unrecorded, truncate.Bytes(text, longestText, "…\n"))
	}
	deliver(hostapi.Answer{Failure: hostapi.NotRecorded()})
}

// advance gives the answers that are due, in the order they first came.
func (t *callPlayer) advance() {
	for len(t.queue) > 0 && t.queue[0].asked {
		t.answer(t.queue[0])
		t.queue = t.queue[1:]
	}
}

// holdBack bounds the wait for earlier requests, which a changed tool may make later or never.
func (t *callPlayer) holdBack(c *expectation) {
	grace := orderGrace
	if c.Order == 0 {
		grace = silenceGrace
	}
	c.timer = time.AfterFunc(time.Duration(c.Took)*time.Millisecond+grace, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if c.Order == 0 && t.outcome != nil {
			return
		}
		for len(t.queue) > 0 && t.queue[0].Order <= c.Order {
			t.answer(t.queue[0])
			t.queue = t.queue[1:]
		}
		t.answer(c)
		t.advance()
	})
}

// answer does nothing for an expectation that is not being waited for.
func (t *callPlayer) answer(c *expectation) {
	deliver := c.deliver
	if c.deliver = nil; deliver == nil {
		return
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.Order == 0 {
		deliver(hostapi.Answer{Failure: &hostapi.Error{Code: hostapi.CodeNotRecorded, Message: "the recorded call ended before this request was answered"}})
		return
	}
	x := convert(*c.Exchange, t.env.restore)
	deliver(hostapi.Answer{Value: x.Answer, Body: x.AnswerBody, Failure: x.Error})
}

func (t *callPlayer) end(result tool.Result, failure *tool.Error) {
	outcome := t.env.outcome(result, failure)
	t.mu.Lock()
	defer t.mu.Unlock()
	if outcome.describe() != t.call.Outcome.describe() {
		outcome = t.env.outcomeWithStandIns(result, failure, t.standIns)
	}
	t.outcome = &outcome
}
