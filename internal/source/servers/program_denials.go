package servers

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox/program"
	"github.com/toolrack/toolrack/tool"
)

// maxRefusals is how many of its latest refusals are kept for a call.
const maxRefusals = 32

// A refusal is of what a program tried during a call. If it had other calls then, it is not certain which one that was for.
type refusal struct {
	program.Refusal
	certain bool
}

// isMentionedIn says whether a program's words seem to be about the refusal.
func (r refusal) isMentionedIn(text string) bool {
	const unlikelyByChance = 3
	module := strings.TrimSuffix(filepath.Base(r.Sign), ".py")
	return len(r.Sign) >= unlikelyByChance && strings.Contains(text, r.Sign) || strings.Contains(text, "'"+module+"'")
}

// refusals are those of one call, whose context holds them.
type refusals struct {
	mu   sync.Mutex
	list []refusal
}

type refusalsKey struct{}

func (r *refusals) add(added refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = slices.DeleteFunc(r.list, func(old refusal) bool { return old.Action == added.Action })
	if len(r.list) == maxRefusals {
		// A search for modules must not push out what matters.
		oldest := max(slices.IndexFunc(r.list, func(old refusal) bool { return old.Probe }), 0)
		r.list = slices.Delete(r.list, oldest, oldest+1)
	}
	r.list = append(r.list, added)
}

// sort returns the latest denial that text mentions, if any, and the others that are worth a notice.
func (r *refusals) sort(text string) (mentioned *guard.Denial, others []*guard.Denial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, refused := range slices.Backward(r.list) {
		if mentioned == nil && refused.isMentionedIn(text) {
			mentioned = refused.Denial
		} else if refused.certain && !refused.Probe {
			others = append(others, refused.Denial)
		}
	}
	return mentioned, others
}

// attempts passes what a program tries on to the calls that it is working on. The kernel cannot tell them apart.
type attempts struct {
	log *programLog
	// idle are the refusals outside of any call.
	idle refusals

	mu    sync.Mutex
	calls []context.Context
}

// begin notes a call, which lasts as long as its context.
func (a *attempts) begin(call context.Context) {
	own := call.Value(refusalsKey{})
	if own == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(slices.DeleteFunc(a.calls, func(c context.Context) bool { return c.Err() != nil || c.Value(refusalsKey{}) == own }), call)
}

func (a *attempts) inFlight() []context.Context {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = slices.DeleteFunc(a.calls, func(c context.Context) bool { return c.Err() != nil })
	return slices.Clone(a.calls)
}

func (a *attempts) reached(host guard.Endpoint) {
	for _, call := range a.inFlight() {
		guard.Reached(call, host)
	}
}

func (a *attempts) denied(refused program.Refusal) {
	calls := a.inFlight()
	for _, call := range calls {
		call.Value(refusalsKey{}).(*refusals).add(refusal{refused, len(calls) == 1})
	}
	if len(calls) == 0 {
		a.idle.add(refusal{Refusal: refused})
	}
	if len(calls) != 1 && !refused.Probe {
		a.log.denied(refused.Denial)
	}
}

func (a *attempts) causeAtStart(lastWords string) *guard.Denial {
	cause, _ := a.idle.sort(lastWords)
	return cause
}

// reportingDenials makes a failure that a denial caused say so, and adds a notice of each denial that the program got over.
func reportingDenials(g *guard.Guard) func(tool.Func) tool.Func {
	return func(run tool.Func) tool.Func {
		return func(ctx context.Context, call tool.Call) (tool.Result, error) {
			refused := &refusals{}
			ctx, end := context.WithCancel(context.WithValue(ctx, refusalsKey{}, refused))
			result, err := run(ctx, call)
			end()
			message := func(denial *guard.Denial) string { return string(g.Redact([]byte(denial.Message(call.Tool)))) }
			text, notices := string(result.Value), &result.Notices
			failure, failed := errors.AsType[*tool.Error](err)
			if failed {
				text, notices = failure.Message, &failure.Notices
			}
			mentioned, others := refused.sort(text)
			if mentioned != nil && failed && failure.Code == tool.ToolError {
				failure.Code, failure.Message, failure.Grant = tool.Denied, message(mentioned), mentioned.Grant
			} else if mentioned != nil {
				others = append(others, mentioned)
			}
			for _, denial := range slices.Backward(others) {
				*notices = append(*notices, string(tool.Denied)+": "+message(denial))
			}
			return result, err
		}
	}
}
