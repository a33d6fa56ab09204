package mcp

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// A pausable is a script's call under the revision in which a question ends the request. The client then sends
// the request again with the answer, and is joined to the script that waits, since no script may run twice.
type pausable struct {
	caller    tool.Caller
	questions chan pause
	done      chan answer
	cancel    context.CancelFunc

	// open is the question that the client has, and expiry ends the script if no answer comes.
	open   pause
	expiry *time.Timer
}

type pause struct {
	approval *tool.Approval
	agreed   chan bool
}

// pausedCalls maps the token of each open question to its *pausable. The bound on scripts is theirs too.
type pausedCalls struct{ sync.Map }

// callPausing starts a call that may ask as it goes, or goes on with one, until it ends or asks.
func (s *Server) callPausing(ctx context.Context, request *mcp.CallToolRequest, entry *core.Entry, call core.Request) mcp.Result {
	var p *pausable
	if state := request.Params.RequestState; state == "" {
		p = s.startPausable(ctx, entry, call)
	} else {
		if p = s.paused.take(ctx, state); p == nil {
			gone := tool.Errorf(tool.Unavailable, "the script no longer waits at this server, and was not run again. "+
				"The call that it asked about has not run because of this answer, but its earlier calls have. Check their effects")
			return answer{Handout: s.core.ForModel(ctx, entry, tool.Result{}, gone)}.forSDK(request.ProtocolVersion())
		}
		reply, answered := request.Params.InputResponses[approvalKey].(*mcp.ElicitResult)
		if !answered {
			return s.paused.keep(p)
		}
		p.open.agreed <- reply.Action == "accept"
	}
	defer context.AfterFunc(ctx, p.cancel)()
	select {
	case p.open = <-p.questions:
		return s.paused.keep(p)
	case a := <-p.done:
		return a.forSDK(request.ProtocolVersion())
	}
}

func (s *Server) startPausable(ctx context.Context, entry *core.Entry, call core.Request) *pausable {
	p := &pausable{caller: tool.CallerFrom(ctx), questions: make(chan pause), done: make(chan answer, 1)}
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	// The request that listens for these may end before the call does.
	call.Progress, call.Log = nil, nil
	go func() {
		defer p.cancel()
		p.done <- s.call(core.WithAsker(ctx, p.ask), entry, call)
	}()
	return p
}

func (p *pausable) ask(ctx context.Context, approval *tool.Approval) (bool, error) {
	question := pause{approval, make(chan bool, 1)}
	for questions := p.questions; ; questions = nil {
		select {
		case questions <- question:
		case agreed := <-question.agreed:
			return agreed, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// keep holds p for the answer to its open question, and returns the result that asks it.
func (all *pausedCalls) keep(p *pausable) mcp.Result {
	approval := p.open.approval
	p.expiry = time.AfterFunc(core.ApprovalLifetime, func() {
		if all.CompareAndDelete(approval.Token, p) {
			p.cancel()
		}
	})
	all.Store(approval.Token, p)
	return inputRequired(approval)
}

// take gives nil unless a call of the context's caller waits under that token.
func (all *pausedCalls) take(ctx context.Context, token string) *pausable {
	value, _ := all.Load(token)
	p, found := value.(*pausable)
	if !found || !reflect.DeepEqual(p.caller, tool.CallerFrom(ctx)) || !all.CompareAndDelete(token, p) {
		return nil
	}
	p.expiry.Stop()
	return p
}
