package servers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const (
	oldRevision, newRevision = "2025-11-25", "2026-07-28"
	richContent              = `[{"type":"image","mimeType":"image/png","data":"AQI="},{"type":"text","text":"one","annotations":{"priority":1}},` +
		`{"type":"resource_link","uri":"desk://notes/7","name":"note"},{"type":"text","text":"two"}]`
)

// A desk is a remote server that has all of MCP.
type desk struct {
	*mcp.Server
	url string
	// booked counts the calls of "book" that got as far as their effect.
	booked atomic.Int32
}

//nolint:staticcheck // Servers still log and sample.
func startDesk(t *testing.T, revision string) *desk {
	d := new(desk)
	d.Server = mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1"}, &mcp.ServerOptions{
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Ref.Name + r.Params.Ref.URI}}}, nil
		},
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	anything := json.RawMessage(`{"type":"object"}`)
	d.AddTool(&mcp.Tool{
		Name: "show", Title: "Show", InputSchema: anything, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		Icons: []mcp.Icon{{Source: "data:,"}}, Meta: mcp.Meta{"ui": map[string]any{"resourceUri": "ui://card"}},
	}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := new(mcp.CallToolResult)
		return result, json.Unmarshal([]byte(`{"_meta":{"rows":3,"toolrack/call":"x"},"content":`+richContent+`}`), result)
	})
	d.AddTool(&mcp.Tool{Name: "work", InputSchema: anything}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: said("done")}, errors.Join(
			r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "critical", Data: "using " + remoteKey}),
			r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: remoteKey}))
	})
	d.AddTool(&mcp.Tool{Name: "book", InputSchema: anything}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if reply, ok := r.Params.InputResponses["approval"].(*mcp.ElicitResult); ok {
			d.booked.Add(1)
			return &mcp.CallToolResult{Content: said(fmt.Sprint(r.Params.RequestState, " ", reply.Content["seat"]))}, nil
		}
		form := &mcp.ElicitParams{Message: "Seat?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"seat":{"type":"string"}}}`)}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"approval": form}, RequestState: "booked"}, nil
	})
	d.AddTool(&mcp.Tool{Name: "think", InputSchema: anything}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"model": &mcp.CreateMessageParams{MaxTokens: 1}}}, nil
	})
	d.addPrompt("greet")
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		if strings.HasSuffix(r.Params.URI, "missing") {
			return nil, mcp.ResourceNotFoundError(r.Params.URI)
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: r.Params.URI + " " + remoteKey}, {Blob: []byte(remoteKey)}}}, nil
	}
	d.AddResource(&mcp.Resource{Name: "card", URI: "ui://card"}, read)
	d.AddResource(&mcp.Resource{Name: "rules", URI: "desk://rules"}, read)
	d.AddResourceTemplate(&mcp.ResourceTemplate{Name: "note", URITemplate: "desk://notes/{id}"}, read)
	web := httptest.NewServer(revisions[revision](func(*http.Request) *mcp.Server { return d.Server }))
	t.Cleanup(web.Close)
	d.url = web.URL
	return d
}

func (d *desk) addPrompt(name string) {
	d.AddPrompt(&mcp.Prompt{Name: name}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: said(r.Params.Arguments["who"] + " " + remoteKey)[0]}}}, nil
	})
}

// project mounts the server as desk. more continues its table.
func (d *desk) project(t *testing.T, more string) string {
	return testenv.Project(t, map[string]string{".env": "KEY=" + remoteKey, "toolrack.toml": fmt.Sprintf(
		"[servers.desk]\nurl = %q\nsecrets.KEY = [%q]\n%s", d.url, strings.TrimPrefix(d.url, "http://"), more)})
}

// A visitor is an MCP client of a rack.
type visitor struct {
	*mcp.ClientSession
	t *testing.T
	// heard has its notifications and questions.
	heard chan string
}

func visit(t *testing.T, rack *toolrack.Rack, transport, revision string, beforeAnswer func()) *visitor {
	v := &visitor{t: t, heard: make(chan string, 64)}
	var link mcp.Transport
	if transport == "http" {
		handler := rack.TrustedHandler()
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(w, r.WithContext(tool.WithCaller(r.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "alpha"})))
		}))
		t.Cleanup(web.Close)
		link = &mcp.StreamableClientTransport{Endpoint: web.URL + "/mcp"}
	} else {
		serverIn, clientOut := io.Pipe()
		clientIn, serverOut := io.Pipe()
		go func() { serverOut.CloseWithError(rack.ServeStdio(t.Context(), serverIn, serverOut)) }()
		link = &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "visitor", Version: "1"}, &mcp.ClientOptions{
		PromptListChangedHandler: func(context.Context, *mcp.PromptListChangedRequest) { v.heard <- "prompts changed" },
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) {
			v.heard <- "updated " + r.Params.URI
		},
		LoggingMessageHandler: func(_ context.Context, r *mcp.LoggingMessageRequest) {
			v.heard <- fmt.Sprint(r.Params.Level, ": ", r.Params.Data)
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			v.heard <- fmt.Sprint(r.Params.ProgressToken, ": ", r.Params.Message)
		},
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			if v.heard <- r.Params.Message; beforeAnswer != nil {
				beforeAnswer()
			}
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"seat": "4A"}}, nil
		},
	})
	var err error
	if v.ClientSession, err = client.Connect(t.Context(), link, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { v.Close() })
	return v
}

// answer is a result as JSON, or else an error's text.
type answer struct {
	t    *testing.T
	text string
}

func (v *visitor) got(result any, err error) answer {
	if err != nil {
		return answer{v.t, err.Error()}
	}
	text, _ := json.Marshal(result)
	return answer{v.t, string(text)}
}

func (v *visitor) call(name string) answer {
	return v.got(v.CallTool(v.t.Context(), &mcp.CallToolParams{Name: name}))
}

func (v *visitor) read(uri string) answer {
	return v.got(v.ReadResource(v.t.Context(), &mcp.ReadResourceParams{URI: uri}))
}

// has checks for parts, and for the absence of those that start with "!".
func (a answer) has(parts ...string) {
	a.t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(a.text, text) == absent {
			a.t.Errorf("want %s in %s", part, a.text)
		}
	}
}

// hears repeats cause, if there is one, until the notification has come.
func (v *visitor) hears(want string, cause func()) {
	v.t.Helper()
	for again, late := time.Tick(50*time.Millisecond), time.After(20*time.Second); ; {
		select {
		case got := <-v.heard:
			if got == want {
				return
			}
		case <-again:
			if cause != nil {
				cause()
			}
		case <-late:
			v.t.Fatalf("the client never heard %q", want)
		}
	}
}

//nolint:staticcheck // Clients still ask for logs.
func TestAllOfMCPPassesThrough(t *testing.T) {
	for upstream := range revisions {
		for _, transport := range []string{"stdio", "http"} {
			for _, revision := range []string{oldRevision, newRevision} {
				t.Run(upstream+" to "+transport+" "+revision, func(t *testing.T) {
					t.Parallel()
					ctx, d := t.Context(), startDesk(t, upstream)
					v := visit(t, openWith(t, toolrack.Options{Dir: d.project(t, ""), Watch: true}), transport, revision, nil)
					v.got(v.ListTools(ctx, nil)).has(`"title":"Show"`, `"readOnlyHint":true`, `"icons":[{"src":"data:,"}]`, `"resourceUri":"ui://card"`)
					v.call("desk_show").has(richContent, `"rows":3`, "!toolrack/")
					v.call("desk_book").has("booked 4A")
					v.call("desk_think").has(`"isError":true`, "does not support sampling")

					v.got(v.ListPrompts(ctx, nil)).has(`"name":"desk_greet"`)
					v.got(v.GetPrompt(ctx, &mcp.GetPromptParams{Name: "desk_greet", Arguments: map[string]string{"who": "Alpha"}})).has("Alpha [redacted]")
					v.got(v.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet"})).has(`there is no prompt "greet"`)
					v.got(v.ListResources(ctx, nil)).has("desk://rules", "ui://card")
					v.got(v.ListResourceTemplates(ctx, nil)).has("desk://notes/{id}")
					v.read("desk://notes/7").has("desk://notes/7 [redacted]", `"blob":"W3JlZGFjdGVkXQ=="`)
					v.read("desk://notes/missing").has("Resource not found")
					for want, ref := range map[string]*mcp.CompleteReference{
						`["greet"]`: {Type: "ref/prompt", Name: "desk_greet"}, `["desk://notes/{id}"]`: {Type: "ref/resource", URI: "desk://notes/{id}"},
					} {
						v.got(v.Complete(ctx, &mcp.CompleteParams{Ref: ref, Argument: mcp.CompleteParamsArgument{Name: "id"}})).has(want)
					}

					meta := mcp.Meta{"progressToken": "mine", mcp.MetaKeyLogLevel: "info"}
					if revision == oldRevision {
						v.got(nil, v.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "info"})).has("null")
					}
					v.got(v.CallTool(ctx, &mcp.CallToolParams{Name: "desk_work", Meta: meta})).has("done")
					v.hears("error: using [redacted]", nil)
					v.hears("mine: [redacted]", nil)
					// With a log level, a call takes the SDK's path.
					v.got(v.CallTool(ctx, &mcp.CallToolParams{Name: "desk_show", Meta: meta})).has(richContent, `"rows":3`)
					v.got(v.CallTool(ctx, &mcp.CallToolParams{Name: "desk_book", Meta: meta})).has("booked 4A")
					if got := d.booked.Load(); got != 2 {
						t.Errorf("two calls booked %d times", got)
					}

					v.got(nil, v.Subscribe(ctx, &mcp.SubscribeParams{URI: "desk://rules"})).has("null")
					v.hears("updated desk://rules", func() { _ = d.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "desk://rules"}) })
					d.addPrompt("part")
					v.hears("prompts changed", nil)
					v.got(v.ListPrompts(ctx, nil)).has("desk_part")
				})
			}
		}
	}
}

func TestChoosingToolsChoosesPromptsAndResources(t *testing.T) {
	for _, chosen := range []string{"['show', 'no*']", "['[^cgr]*']"} {
		v := visit(t, openWith(t, toolrack.Options{Dir: startDesk(t, "stateless").project(t, "tools = "+chosen)}), "stdio", newRevision, nil)
		v.got(v.ListPrompts(t.Context(), nil)).has(`"prompts":[]`)
		v.got(v.ListResources(t.Context(), nil)).has("ui://card", "!desk://rules")
		v.read("ui://card").has("ui://card [redacted]")
		v.read("desk://notes/7").has("desk://notes/7 [redacted]")
		v.read("desk://rules").has("Resource not found")
	}
}

func TestAnApprovalDoesNotAnswerTheServersQuestion(t *testing.T) {
	rack := openWith(t, toolrack.Options{Dir: startDesk(t, "stateless").project(t, "[tools.desk_book]\napproval = true")})
	for _, revision := range []string{oldRevision, newRevision} {
		v := visit(t, rack, "http", revision, nil)
		v.call("desk_book").has("booked 4A")
		v.hears("Run desk_book with {}?", nil)
		v.hears("Seat?", nil)
	}
}

func TestAPersonMayTakeLongerThanTheTimeout(t *testing.T) {
	t.Parallel()
	rack := openWith(t, toolrack.Options{Dir: startDesk(t, "sessions").project(t, "[tools.desk_book]\nlimits.timeout = '1s'")})
	visit(t, rack, "stdio", newRevision, func() { <-time.After(1200 * time.Millisecond) }).call("desk_book").has("booked 4A")
}

// Under the transport of 2024 a question does not say which call it belongs to.
func TestAQuestionNeverGoesToAnotherPerson(t *testing.T) {
	rack := openWith(t, toolrack.Options{Dir: startDesk(t, "sse").project(t, "")})
	other := visit(t, rack, "stdio", oldRevision, nil)
	visit(t, rack, "http", oldRevision, func() { other.call("desk_book").has("cannot tell whom this question is for") }).call("desk_book").has("booked 4A")
	gives(t, rack, "desk_book", "{}", "tool_error")
}

func TestMiddlewareDecidesWhatAClientSees(t *testing.T) {
	withhold := func(next tool.Func) tool.Func {
		return func(ctx context.Context, call tool.Call) (tool.Result, error) {
			result, err := next(ctx, call)
			result.Value = []byte(`"withheld"`)
			return result, err
		}
	}
	rack := openWith(t, toolrack.Options{Dir: startDesk(t, "stateless").project(t, ""), Middleware: []tool.Middleware{withhold}})
	visit(t, rack, "stdio", newRevision, nil).call("desk_show").has("withheld", "!desk://notes/7")
}

func TestReadsAreInTheAuditLog(t *testing.T) {
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: startDesk(t, "stateless").project(t, ""), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { rack.Close() })
	visit(t, rack, "http", newRevision, nil).read("desk://rules").has("desk://rules [redacted]")
	get := func(path string) answer {
		w := httptest.NewRecorder()
		manager := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "boss", Role: tool.RoleManager})
		rack.TrustedHandler().ServeHTTP(w, httptest.NewRequestWithContext(manager, http.MethodGet, path, nil))
		return answer{t, w.Body.String()}
	}
	var log struct{ Calls []struct{ ID string } }
	if err := json.Unmarshal([]byte(get("/v1/calls").text), &log); err != nil || len(log.Calls) != 1 {
		t.Fatalf("the log has %v: %v", log, err)
	}
	get("/v1/calls/"+log.Calls[0].ID).has(`"resources/read:desk"`, `"alpha"`, "desk://rules", "!"+remoteKey)
}

func TestASandboxedServerPassesThrough(t *testing.T) {
	testenv.Long(t)
	rack := openWith(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
		"package.json": `{"type":"module","dependencies":{"@modelcontextprotocol/sdk":"^1"}}`,
		"tools/desk.js": sdk1 + `
export const server = new McpServer({ name: 'desk', version: '1' });
server.registerPrompt('greet', {}, () => ({ messages: [{ role: 'user', content: { type: 'text', text: 'Hello' } }] }));
server.registerResource('rules', 'desk://rules', {}, (uri) => ({ contents: [{ uri: uri.href, text: 'Be kind' }] }));
server.registerTool('book', { title: 'Book' }, async () => {
  const { content } = await server.server.elicitInput({ message: 'Seat?', requestedSchema: { type: 'object', properties: { seat: { type: 'string' } } } });
  return { content: [{ type: 'text', text: 'booked ' + content.seat }] };
});`,
	})})
	// The worker knows each question's call, so two people can be asked at once.
	other := visit(t, rack, "stdio", oldRevision, nil)
	v := visit(t, rack, "http", newRevision, func() { other.call("book").has("booked 4A") })
	v.got(v.ListTools(t.Context(), nil)).has(`"title":"Book"`)
	v.got(v.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "greet"})).has("Hello")
	v.read("desk://rules").has("Be kind")
	v.call("book").has("booked 4A")
}
