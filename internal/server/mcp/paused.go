package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// formPrefix starts the request state of a mounted server's question. That of an approval is its token.
const formPrefix = "form."

func isForm(state string) bool { return strings.HasPrefix(state, formPrefix) }

var errNoLongerWaits = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "no call waits under that requestState at this server. " +
	"The call was not run again, and may have had effects before it asked"}

// A pausable is a call that may ask as it goes: a script's, or a mounted server's. Under the newest revision a question
// ends the request. The client then sends it again with the answer, and is joined to the call that waits, since none may run twice.
type pausable struct {
	server *Server
	caller tool.Caller
	// listener is the latest request, whose Progress and Log are the ones in use.
	listener  atomic.Pointer[core.Request]
	questions chan *pause
	done      chan answer
	cancel    context.CancelFunc
}

// A pause is one round of questions.
type pause struct {
	call  *pausable
	state string
	forms mcp.InputRequestMap
	// replies takes nil if the client could not ask.
	replies chan mcp.InputResponseMap
}

// callPausing starts run, and returns its outcome or its first question.
func (s *Server) callPausing(ctx context.Context, call core.Request, run func(context.Context, *pausable, core.Request) answer) answer {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p := &pausable{server: s, caller: tool.CallerFrom(ctx), questions: make(chan *pause), done: make(chan answer, 1), cancel: cancel}
	p.listener.Store(new(call))
	if call.Progress != nil {
		call.Progress = func(update tool.Progress) {
			if report := p.listener.Load().Progress; report != nil {
				report(update)
			}
		}
	}
	if call.Log != nil {
		call.Log = func(entry tool.Log) {
			if log := p.listener.Load().Log; log != nil {
				log(entry)
			}
		}
	}
	go func() {
		defer cancel()
		p.done <- run(running, p, call)
	}()
	return p.next(ctx)
}

// next waits for the call's outcome or its next question. The call is cancelled if ctx ends first.
func (p *pausable) next(ctx context.Context) answer {
	defer context.AfterFunc(ctx, p.cancel)()
	select {
	case open := <-p.questions:
		return answer{pause: open}
	case a := <-p.done:
		return a
	}
}

// ask waits for the replies to forms. A call whose person never answers is cancelled.
func (p *pausable) ask(ctx context.Context, state string, forms mcp.InputRequestMap) (mcp.InputResponseMap, error) {
	waiting, stop := p.server.awaitingPerson(ctx)
	defer stop()
	open := &pause{p, state, forms, make(chan mcp.InputResponseMap, 1)}
	p.server.paused.Store(state, open)
	defer p.server.paused.Delete(state)
	for questions := p.questions; ; questions = nil {
		select {
		case questions <- open:
		case replies := <-open.replies:
			if replies == nil {
				return nil, errors.New("the client could not ask its person, or the answer did not fit the form")
			}
			return replies, nil
		case <-waiting.Done():
			// The client may still be there for the outcome when the server stops, or its input has ended.
			if ctx.Err() == nil && errors.Is(waiting.Err(), context.DeadlineExceeded) {
				p.cancel()
			}
			return nil, waiting.Err()
		}
	}
}

// approve is the [core.Asker] of a script.
func (p *pausable) approve(ctx context.Context, approval *tool.Approval) (bool, error) {
	replies, err := p.ask(ctx, approval.Token, mcp.InputRequestMap{approvalKey: form(approval)})
	return err == nil && replies[approvalKey].(*mcp.ElicitResult).Action == "accept", err
}

// elicit is the [core.Elicitor] of a mounted server.
func (p *pausable) elicit(ctx context.Context, questions core.Forms) (core.Forms, error) {
	forms := mcp.InputRequestMap{}
	for key, question := range questions {
		params := new(mcp.ElicitParams)
		if err := json.Unmarshal(question, params); err != nil {
			return nil, err
		}
		forms[key] = params
	}
	replies, err := p.ask(ctx, formPrefix+rand.Text(), forms)
	answers := core.Forms{}
	for key, reply := range replies {
		answers[key], _ = json.Marshal(reply) // it came as JSON
	}
	return answers, err
}

// rejoin gives the question that a call of the context's caller has open under state, or nil.
func (s *Server) rejoin(ctx context.Context, state string, call core.Request) *pause {
	value, _ := s.paused.Load(state)
	open, found := value.(*pause)
	if !found || !reflect.DeepEqual(open.call.caller, tool.CallerFrom(ctx)) || open.call.listener.Load().Tool != call.Tool {
		return nil
	}
	open.call.listener.Store(&call)
	return open
}

// converse takes a call past the questions that given answers, or that elicit, if it is set, can put to the client.
// It returns the outcome, or the question that is left.
func (s *Server) converse(ctx context.Context, a answer, given mcp.InputResponseMap, elicit elicitor) (answer, error) {
	for ; a.pause != nil; given = nil {
		open, replies := a.pause, mcp.InputResponseMap{}
		for key, form := range open.forms {
			if reply, ok := given[key].(*mcp.ElicitResult); ok {
				replies[key] = reply
			} else if elicit == nil {
				return a, nil
			} else if replies[key], ok = s.elicit(ctx, elicit, form.(*mcp.ElicitParams)); !ok {
				replies = nil
				break
			}
		}
		if s.paused.CompareAndDelete(open.state, open) {
			open.replies <- replies
		} else if elicit == nil {
			return a, errNoLongerWaits // Another request has answered, and gets the outcome.
		}
		a = open.call.next(ctx)
	}
	return a, nil
}
