package core

import (
	"context"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/tool"
)

type inboxFunc func(Question) (string, error)

func (f inboxFunc) Ask(_ context.Context, q Question) (string, error) { return f(q) }

func TestARuleHoldsForACallThatWasQueuedBeforeIt(t *testing.T) {
	c := New(Options{Inbox: inboxFunc(func(Question) (string, error) {
		t.Error("a request was filed for a stored caller")
		return "", nil
	})})
	c.Replace(NewSource(KindGo, tool.Audience{}, []tool.Tool{{Name: "pay", NeedsApproval: true, Run: func(context.Context, tool.Call) (tool.Result, error) {
		return tool.NewResult("paid", nil)
	}}}))
	admission, err := c.Admit(t.Context(), "id", Request{Tool: "pay", Approved: true})
	if err != nil {
		t.Fatal(err)
	}
	c.SetRules(config.Tools{"p*": {Approval: true, ByManager: true}})
	if _, err := c.Execute(t.Context(), admission, nil, nil, nil); err == nil || !strings.Contains(err.Error(), "changed while the call was queued") {
		t.Errorf("got %v", err)
	}
	if result, err := c.Call(Rehearsing(t.Context()), Request{Tool: "pay", Approved: true}); result.Text() != "paid" {
		t.Errorf("a project's test could not stand in for the manager: %v", err)
	}
}

func TestAPersonIsShownEveryCharacter(t *testing.T) {
	c := holding(tool.Tool{NeedsApproval: true})
	_, err := c.Call(t.Context(), Request{Tool: c.List(t.Context())[0].Name, Input: []byte("{\n\n\"to\": \"é\u202eb\"}")})
	if question := tool.AsError(err).Approval.Question; !strings.HasSuffix(question, `{"to":"é\u202eb"}?`) {
		t.Errorf("the question is %q", question)
	}
}

func TestNoCallRunsWhileTheRulesCannotBeRead(t *testing.T) {
	c, failure := holding(tool.Tool{}), context.DeadlineExceeded
	c.ReadRulesWith(func(context.Context, string) (config.Tools, error) { return nil, failure })
	request := Request{Tool: c.List(t.Context())[0].Name}
	if _, err := c.Call(t.Context(), request); err == nil || tool.AsError(err).Code != tool.Unavailable {
		t.Errorf("got %v", err)
	}
	failure = nil
	if _, err := c.Call(t.Context(), request); err != nil {
		t.Errorf("the failure was remembered: %v", err)
	}
}
