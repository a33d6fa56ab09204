package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// maxParallel bounds the calls of one step that run at once.
const maxParallel = 32

// An outcome is what became of one call of the newest message.
type outcome struct {
	index       int
	state       State
	result      *tool.Result
	failure     *tool.Error
	handout     core.Handout
	approval    approval
	duration    time.Duration
	interrupted Interruption
}

func refused(index int, state State, failure *tool.Error) outcome {
	return outcome{index: index, state: state, failure: failure, handout: core.Handout{Text: failure.Error(), Failed: true}}
}

// cutOff is the outcome of a call whose turn ended first. The format says how, and takes the tool's name.
func cutOff(index int, call Call, how Interruption, format string) outcome {
	o := refused(index, Failed, tool.Errorf(tool.Unavailable, format, call.Tool))
	o.interrupted = how
	return o
}

// abandoned is the outcome of a call whose process died.
func abandoned(index int, call Call) outcome {
	return cutOff(index, call, Midway, "the server stopped while %s was running, so it may or may not have taken effect")
}

// inputOf gives a call's arguments as JSON, whatever the model wrote.
func inputOf(call llm.Call) json.RawMessage {
	input := json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if !json.Valid(input) {
		input, _ = json.Marshal(call.Arguments) // a string always encodes
	}
	return input
}

// shown gives a model's call as a person sees it: one that is redirected is a call of the real tool.
func (t *turn) shown(ctx context.Context, call llm.Call) Call {
	request := core.Request{Tool: call.Name, Input: inputOf(call)}
	entry, err := t.core.Resolve(ctx, &request) // A tool that is missing fails when it is called.
	return Call{
		ID: "call_" + rand.Text(), Tool: request.Tool, Input: inputOf(llm.Call{Arguments: string(request.Input)}), State: Running,
		ReadOnly: err == nil && entry.Annotations.ReadOnly,
	}
}

// decide takes a person's answers to the calls that wait, and runs those that they approve.
func (t *turn) decide(ctx context.Context, decisions map[string]bool) error {
	approved := map[string]approval{}
	for i, call := range t.last.Calls {
		switch yes, decided := decisions[call.ID]; {
		case yes:
			approved[call.ID], t.last.Calls[i].State = t.last.Approvals[call.ID], Running
		case decided:
			t.record(refused(i, Denied, t.core.Decline(ctx, call.Tool, t.last.Approvals[call.ID].Token)))
			t.emit(Event{Kind: Settled, Call: new(t.last.Calls[i])})
		}
	}
	return t.runCalls(ctx, approved)
}

// runCalls runs the newest message's calls side by side, and waits for them all.
// They are on disk as running before they start, so none is started again after a crash.
func (t *turn) runCalls(ctx context.Context, approved map[string]approval) error {
	unsaved := t.save(ctx, time.Now().Add(lease))
	outcomes, slots, started := make(chan outcome, len(t.last.Calls)), make(chan struct{}, maxParallel), 0
	for i, call := range t.last.Calls {
		if call.State != Running {
			continue
		}
		started++
		t.emit(Event{Kind: Called, Call: &call})
		asked := t.sent[len(t.sent)-1].Calls[i]
		go func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			if unsaved != nil || ctx.Err() != nil {
				outcomes <- cutOff(i, call, Unstarted, "the turn ended before %s started, so it has not run")
				return
			}
			o := t.call(ctx, i, asked, approved[call.ID])
			if ctx.Err() != nil && o.state == Failed && (o.failure.Code == tool.Unavailable || errors.Is(o.failure, ctx.Err())) {
				o = cutOff(i, call, Midway, "%s was stopped while it was running, so it may or may not have taken effect")
			}
			outcomes <- o
		}()
	}
	for range started {
		o := <-outcomes
		t.record(o)
		t.emit(Event{Kind: Settled, Call: new(t.last.Calls[o.index])})
	}
	return cmp.Or(unsaved, t.save(ctx, time.Now().Add(lease)))
}

func (t *turn) call(ctx context.Context, index int, asked llm.Call, agreed approval) outcome {
	request := core.Request{Tool: asked.Name, Input: json.RawMessage(strings.TrimSpace(asked.Arguments)), Approval: agreed.Token}
	entry, err := t.core.Resolve(ctx, &request)
	if err != nil {
		return refused(index, Failed, tool.AsError(err))
	}
	version := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", entry.Version, entry.Description, entry.FullSchema)))
	started := time.Now()
	result, err := t.core.Call(ctx, request)
	// A token expires, but a question in a conversation stays open for as long as the tool is the same.
	if err != nil && tool.AsError(err).Approval != nil && agreed.Version == version {
		request.Approval = tool.AsError(err).Approval.Token
		result, err = t.core.Call(ctx, request)
	}
	o := outcome{index: index, state: Done, result: &result, duration: time.Since(started)}
	if err != nil {
		o.state, o.result, o.failure = Failed, nil, tool.AsError(err)
		if o.failure.Approval != nil {
			o.state, o.approval = Waiting, approval{o.failure.Approval.Token, version}
		}
	}
	o.handout = t.core.ForModel(ctx, entry, result, err)
	return o
}

// record writes an outcome into the newest message, for the person and for the model.
func (t *turn) record(o outcome) {
	shown, sent := &t.last.Calls[o.index], &t.sent[len(t.sent)-1].Calls[o.index]
	shown.State, shown.Result, shown.Duration, shown.Question = o.state, o.result, o.duration, ""
	delete(t.last.Approvals, shown.ID)
	if o.state == Waiting {
		if t.last.Approvals == nil {
			t.last.Approvals = map[string]approval{}
		}
		shown.Question, t.last.Approvals[shown.ID] = o.failure.Approval.Question, o.approval
		return
	}
	if o.failure != nil {
		shown.Error, shown.URL, shown.Interrupted = o.failure.Error(), o.failure.URL, o.interrupted
	}
	parts := append([]string{cmp.Or(strings.TrimSpace(o.handout.Text), "(no result)")}, o.handout.Notices...)
	for _, file := range o.handout.Attachments {
		switch name := cmp.Or(file.Name, file.MediaType); {
		case core.IsText(file):
			parts = append(parts, fmt.Sprintf("[File: %s]\n%s", name, file.Data))
		case core.IsMedia(file) && strings.HasPrefix(file.MediaType, "image/"):
			sent.Images = append(sent.Images, file)
		default:
			parts = append(parts, fmt.Sprintf("[The person was given a file that you cannot read: %s]", name))
		}
	}
	sent.Result, sent.Failed = strings.Join(parts, "\n"), o.handout.Failed
}
