package console_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

func TestASecretLosesItsHostsOnlyOnRequest(t *testing.T) {
	const page, save = "GET /console/settings/secrets", "POST /console/settings/secrets"
	b := visit(t, serve(t, toolrack.Options{}), operatorToken)
	b.expect(save, "name=KEY&value=made-up-one", 422)
	b.expect(save, "name=KEY&value=made-up-one&hosts=a.example.com", 204)
	b.expect(save, "name=KEY&value=made-up-two&hosts=", 204)
	b.expect(save, "name=KEY&value=made-up-two&hosts=b.example.com&unbound=on", 422)
	for _, body := range []string{`{"value":"made-up-two"}`, `{"value":"made-up-two","hosts":null}`} {
		b.expect("PUT /v1/secrets/KEY", body, 422, "Authorization: Bearer "+operatorToken, "Content-Type: application/json")
	}
	b.shows(page+"?replace=KEY", "", "For a.example.com", `name="hosts" value="a.example.com"`)
	b.expect(save, "name=KEY&value=made-up-two&unbound=on", 204)
	b.shows(page, "", "For the hosts that a toolset names")
}

func TestANewAgentReplacesNone(t *testing.T) {
	const page, save = "GET /console/settings/agents", "POST /console/settings/agents"
	ping := tool.New("ping", "Answers.", func(context.Context, struct{}) (string, error) { return "pong", nil })
	b := visit(t, serve(t, toolrack.Options{Tools: []tool.Tool{ping}}), operatorToken)
	b.expect(save, "name=help&pick.tools=ping&tools=a_*,+later", 204)
	b.expect(save, "name=help&tools=other", 409)
	b.shows(page+"?edit=help", "", `value="ping" checked`, `value="a_*, later"`, b.url+"/agents/help/mcp")
	b.expect(save, "name=help&tools=other&replace=", 204)
	b.shows(page+"?edit=help", "", `value="other"`, `!value="ping" checked`)
}

func TestAFormIsFilledOnlyFromACallThatOneMayRead(t *testing.T) {
	var runs atomic.Int32
	note := tool.New("note", "Takes a note.", func(context.Context, struct {
		Text string `json:"text"`
	}) (string, error) {
		runs.Add(1)
		return "", nil
	})
	address := serve(t, toolrack.Options{Tools: []tool.Tool{note}})
	operator := visit(t, address, operatorToken)
	again := func(text string) string {
		outcome := operator.shows("POST /console/tools/note", "arg.text="+text)
		return "GET /console/tools/note?from=" + regexp.MustCompile(`/console/calls/([^"]+)`).FindStringSubmatch(outcome)[1]
	}
	page := again("private")
	operator.shows(page, "", "private</textarea>")
	visit(t, address, operator.token("caller")).shows(page, "", "!private", "was not filled in")
	operator.shows(again(strings.Repeat("long", 5000)), "", "!longlong", "does not have the whole input")
	if runs.Load() != 2 {
		t.Errorf("the tool ran %d times, for 2 calls", runs.Load())
	}
}

func TestAFailureThatAPageLiftsHasAButton(t *testing.T) {
	mail := tool.NewWithSchema("mail", "Reads mail.", nil, func(context.Context, json.RawMessage) (tool.Result, error) {
		return tool.Result{}, &tool.Error{Code: tool.ConnectionRequired, Message: "connect first", URL: "https://tools.example.com/connect"}
	})
	visit(t, serve(t, toolrack.Options{Tools: []tool.Tool{mail}}), operatorToken).
		shows("POST /console/tools/mail", "", `href="https://tools.example.com/connect"`, "Connect your account", "!badge bad")
}
