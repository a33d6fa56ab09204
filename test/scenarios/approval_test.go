package scenarios

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/tool"
)

func TestAPersonSeesTheInputAndMayDecline(t *testing.T) {
	eachLink(t, project(t), func(f *fixture, connect connector) {
		for _, action := range []string{"decline", "cancel"} {
			asked := make(chan string, 4)
			session := connect(answering(action, asked))
			if got := f.callMCP(session, "archive", `{"year":3000}`); got.code != tool.InvalidInput || len(asked) > 0 {
				f.Errorf("wrong input gave %+v after %d questions", got, len(asked))
			}
			got := f.callMCP(session, "archive", `{"year":2020}`)
			if !strings.Contains(got.text, "declined") || len(asked) != 1 || <-asked != `Run archive with {"year":2020}?` {
				f.Errorf("%s gave %+v", action, got)
			}
		}
		if got := f.callGo("history", "", false); got.text != "0" {
			f.Errorf("%s calls ran", got.text)
		}
	})
}

func TestAQuestionEndsWithTheInput(t *testing.T) {
	f := &fixture{T: t, dir: project(t)}
	command := f.command("mcp")
	command.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"once"}}`)
	if output, err := command.Output(); err != nil || !strings.Contains(string(output), "approval_required: once") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestAnApprovalOverREST(t *testing.T) {
	f := open(t, project(t))
	const input = `{"year":2020}`
	refused := func(name, input, approval, reason string) {
		t.Helper()
		if r := f.post(name, input, approval); r.Code != tool.ApprovalRequired || !strings.Contains(r.Detail, reason) || r.Approval == "" {
			t.Errorf("%s(%s) gave %+v, want %q", name, input, r, reason)
		}
	}
	approval := f.post("archive", input, "").Approval
	refused("archive", `{"year":2021}`, approval, "another")
	refused("archive", input, "true", "not issued")
	if r := f.post("archive", `{ "year": 2020 }`, approval); r.Text() != "archived 2020" {
		t.Errorf("the approved call gave %+v", r)
	}
	refused("archive", input, approval, "has been used")

	approval = f.post("archive", input, "").Approval
	path := filepath.Join(f.dir, "tools", "running.ts")
	source, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, append(source, "export const added = defineTool({ description, execute: () => 1 });"...), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(20*time.Millisecond); ; <-tick {
		if _, _, document := f.send(http.MethodGet, "/openapi.json", "", ""); strings.Contains(string(document), `"/v1/tools/added"`) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the OpenAPI document never had the new tool")
		}
	}
	refused("archive", input, approval, "changed")
}

func TestRetryAfter(t *testing.T) {
	f := open(t, project(t))
	f.post("scarce", "", "")
	f.post("scarce", "", "")
	status, header, body := f.send(http.MethodPost, "/v1/tools/scarce", "", "")
	if wait, _ := strconv.Atoi(header.Get("Retry-After")); status != http.StatusTooManyRequests || wait < 1500 || wait > 1800 {
		t.Errorf("%d %v %s", status, header, body)
	}
}

//nolint:staticcheck // The newest revision deprecates logging, and clients still ask for it.
func TestAnApprovedCallSendsProgressAndTheLogsThatWereAskedFor(t *testing.T) {
	eachLink(t, project(t), func(f *fixture, connect connector) {
		heard := make(chan any, 8)
		options := answering("accept", nil)
		options.LoggingMessageHandler = func(_ context.Context, r *mcp.LoggingMessageRequest) { heard <- r.Params.Data }
		options.ProgressNotificationHandler = func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { heard <- r.Params.Total }
		session := connect(options)
		params := &mcp.CallToolParams{Name: "refund", Arguments: map[string]int{"amount": 500}, Meta: mcp.Meta{"progressToken": "p"}}
		if session.InitializeResult().ProtocolVersion == newRevision {
			params.Meta[mcp.MetaKeyLogLevel] = "warning"
		} else if err := session.SetLoggingLevel(f.Context(), &mcp.SetLoggingLevelParams{Level: "warning"}); err != nil {
			f.Fatal(err)
		}
		if result, err := session.CallTool(f.Context(), params); err != nil || result.IsError {
			f.Fatal(result, err)
		}
		for _, want := range []any{2.0, "paying"} {
			select {
			case got := <-heard:
				if got != want {
					f.Errorf("heard %v, want %v", got, want)
				}
			case <-time.After(20 * time.Second):
				f.Fatalf("never heard %v", want)
			}
		}
	})
}
