package toolrack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/approvals"
	"github.com/toolrack/toolrack/tool"
)

// A desk has a tool that needs a manager, and the people who use it.
type desk struct {
	*team
	paid            *atomic.Int64
	caller, manager string
}

func payTool(paid *atomic.Int64) tool.Tool {
	return tool.Tool{Name: "pay", NeedsManager: true, Run: func(context.Context, tool.Call) (tool.Result, error) {
		return tool.NewResult(fmt.Sprint("payment ", paid.Add(1)), nil)
	}}
}

func newDesk(t *testing.T, options toolrack.Options) desk {
	d := desk{paid: new(atomic.Int64)}
	options.Tools = append(options.Tools, payTool(d.paid))
	d.team = newTeam(t, options)
	d.caller, _ = d.token("default", "first", tool.RoleCaller)
	d.manager, _ = d.token("default", "manager", tool.RoleManager)
	return d
}

// ask makes a call that must wait, and gives the id of its request.
func (m *team) ask(token, name, input string) string {
	m.t.Helper()
	return path.Base(member(m.t, m.expect(token, "POST /v1/tools/"+name, input, 428, "a manager's approval"), "url"))
}

func (d desk) wantPaid(times int64) {
	d.t.Helper()
	if got := d.paid.Load(); got != times {
		d.t.Errorf("the tool ran %d times, want %d", got, times)
	}
}

func TestAnApprovedCallRunsOnceOnAnyReplica(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, location string) {
		a := newDesk(t, toolrack.Options{DB: location})
		b := newTeam(t, toolrack.Options{DB: location, Tools: []tool.Tool{payTool(a.paid)}})
		const input = `{"to":"x","cents":12345678901234567890}`
		crowd := func() (results []string) {
			var all sync.WaitGroup
			var mu sync.Mutex
			for i := range 8 {
				all.Go(func() {
					status, text := []*team{a.team, b}[i%2].send(a.caller, "POST /v1/tools/pay", input)
					mu.Lock()
					defer mu.Unlock()
					if status == 200 {
						results = append(results, text)
					} else if status != 428 {
						t.Errorf("got %d: %s", status, text)
					}
				})
			}
			all.Wait()
			return results
		}
		crowd()
		id := b.ask(a.caller, "pay", `{ "cents": 12345678901234567890, "to": "x" }`)
		if list := b.expect(a.manager, "GET /v1/approvals", "", 200, id, input); strings.Count(list, `"id"`) != 1 {
			t.Errorf("repeats did not join the request: %s", list)
		}
		b.expect(a.manager, "POST /v1/approvals/"+id+"/approve", "", 200, `"state":"approved"`)
		a.expect(rackToken, "POST /v1/approvals/"+id+"/approve", "", 409, "manager has already approved")

		// Neither other input nor a token that a manager made in the caller's name has the use of it.
		a.ask(a.caller, "pay", `{"to":"y"}`)
		a.ask(member(t, a.expect(a.manager, "POST /v1/tokens", `{"user":"first","role":"caller"}`, 201), "token"), "pay", input)
		a.wantPaid(0)

		results := crowd()
		if a.wantPaid(1); len(results) != 1 {
			t.Fatalf("these calls ran: %v", results)
		}
		call := member(t, results[0], "id")
		a.await(a.manager, call, `"approvedBy":"manager"`)
		a.expect(a.caller, "GET /v1/approvals/"+id, "", 200, `"state":"used"`, call)
		a.expect(a.manager, "GET /v1/acts", "", 200, "approval.approve")

		// A denial is told once, and the log says whose it was.
		id = a.ask(a.caller, "pay", input)
		b.expect(a.manager, "POST /v1/approvals/"+id+"/deny", `{"reason":"Paid already"}`, 200, `"state":"denied"`)
		a.await(a.manager, member(t, a.expect(a.caller, "POST /v1/tools/pay", input, 403, "Paid already"), "id"), `"deniedBy":"manager"`)

		// An approval can be taken back, and it runs out.
		id = a.ask(a.caller, "pay", input)
		a.expect(a.manager, "POST /v1/approvals/"+id+"/approve", "", 200)
		a.expect(rackToken, "POST /v1/approvals/"+id+"/deny", "", 200)
		a.expect(a.caller, "POST /v1/tools/pay", input, 403, "operator denied")
		approved, waiting := a.ask(a.caller, "pay", input), a.ask(a.caller, "pay", `{"to":"z"}`)
		a.expect(a.manager, "POST /v1/approvals/"+approved+"/approve", "", 200)
		_, err := storetest.Open(t, location).ExecUnsynced(t.Context(), store.SQL("UPDATE approval_requests SET expires = created"))
		storetest.Must(t, err)
		a.expect(a.manager, "POST /v1/approvals/"+waiting+"/approve", "", 409, "has expired")
		a.expect(a.manager, "GET /v1/approvals", "", 200, `"approvals":[]`)
		if a.ask(a.caller, "pay", input) == approved {
			t.Error("a call joined an expired request")
		}
		a.wantPaid(1)

		// A durable call keeps its key while it waits, and its approver until it runs.
		a.check(a.caller, "POST /v1/tools/pay", `{"later":1}`, async(keyed("k")...), 428, "/console/approvals/")
		a.expect(a.manager, "POST /v1/approvals/"+a.ask(a.caller, "pay", `{"later":1}`)+"/approve", "", 200)
		b.await(a.caller, b.submit(a.caller, "pay", `{"later":1}`, keyed("k")...), succeeded, `"approvedBy":"manager"`)
		a.wantPaid(2)

		// The console's lists work on this database too.
		a.expect(a.manager, "GET /console/approvals", "", 200, `class="count">1<`, "expired")
	})
}

func TestWhoMayDecide(t *testing.T) {
	t.Parallel()
	d := newDesk(t, toolrack.Options{})
	madeBy := func(maker, body string) string {
		return member(t, d.expect(maker, "POST /v1/tokens", body, 201), "token")
	}
	colleague, _ := d.token("default", "colleague", tool.RoleDeveloper)
	foreign, _ := d.token("other", "manager", tool.RoleManager)

	id := d.ask(d.caller, "pay", `{"note":"private"}`)
	for _, stranger := range []string{colleague, foreign} {
		d.expect(stranger, "GET /v1/approvals", "", 200, `"approvals":[]`)
		for _, route := range []string{"GET /v1/approvals/" + id, "POST /v1/approvals/" + id + "/approve", "POST /v1/approvals/" + id + "/deny"} {
			d.expect(stranger, route, "", 404)
		}
	}
	d.expect(d.caller, "POST /v1/approvals/"+id+"/approve", "", 403, "a second person")
	d.expect(d.manager, "POST /v1/approvals/"+id+"/deny", `{"reason":"`+strings.Repeat("x", 1001)+`"}`, 422, "reason")
	d.expect(d.caller, "POST /v1/approvals/"+id+"/deny", "", 200, `"state":"withdrawn"`)
	d.expect(d.manager, "POST /v1/approvals/"+id+"/approve", "", 409, "first has already withdrawn")

	// A manager is no second person to themselves, to an approver whom they made, or to a caller whom they made.
	own := d.ask(d.manager, "pay", "{}")
	d.expect(d.manager, "POST /v1/approvals/"+own+"/approve", "", 403)
	d.expect(madeBy(d.manager, `{"user":"made","role":"manager"}`), "POST /v1/approvals/"+own+"/approve", "", 403, "could act both")
	d.expect(d.manager, "POST /v1/approvals/"+d.ask(madeBy(d.manager, `{"user":"made","role":"caller"}`), "pay", "{}")+"/approve", "", 403, "could act both")
	d.expect(rackToken, "POST /v1/approvals/"+own+"/approve", "", 200)
}

func TestRequestsAreBounded(t *testing.T) {
	t.Parallel()
	d := newDesk(t, toolrack.Options{})
	d.expect(d.caller, "POST /v1/tools/pay", `{"a":"`+strings.Repeat("x", approvals.MostInputBytes)+`"}`, 422, "256 KB")
	var id string
	for i := range approvals.MostWaiting {
		id = d.ask(d.caller, "pay", fmt.Sprintf(`{"n":%d}`, i))
	}
	d.expect(d.caller, "POST /v1/tools/pay", "{}", 429, "Withdraw some")
	d.ask(d.caller, "pay", `{"n":0}`)
	d.ask(d.manager, "pay", "{}")
	d.expect(d.caller, "POST /v1/approvals/"+id+"/deny", "", 200)
	d.ask(d.caller, "pay", "{}")
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// callMCP gives the text of a call, made by a client with these options.
func (m *team) callMCP(token, endpoint string, options *mcp.ClientOptions, name, input string) string {
	m.t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: m.url + endpoint, HTTPClient: &http.Client{Transport: withToken(token)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(m.t.Context(), transport, nil)
	storetest.Must(m.t, err)
	defer session.Close()
	result, err := session.CallTool(m.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(input)})
	storetest.Must(m.t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

// requestIn gives the id of the request that a text links to.
func requestIn(t *testing.T, text string) string {
	t.Helper()
	match := regexp.MustCompile(`/console/approvals/(\w+)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no link to a request in %q", text)
	}
	return match[1]
}

func TestNoInterfaceGetsAroundAManager(t *testing.T) {
	t.Parallel()
	d := newDesk(t, toolrack.Options{Tools: []tool.Tool{{Name: "careful", NeedsApproval: true, Run: constant("careful", "ran").Run}}})
	agreeing := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	d.expect(rackToken, "PUT /v1/agents/coder", `{"tools":["*"],"mode":"code"}`, 200)
	for i, call := range []func() string{
		func() string { return d.callMCP(d.caller, "/mcp", agreeing, "pay", "{}") },
		func() string {
			return d.callMCP(d.caller, "/agents/coder/mcp", agreeing, "call_tool", `{"name":"pay","input":{}}`)
		},
		func() string {
			return d.callMCP(d.caller, "/agents/coder/mcp", agreeing, "run_script", `{"script":"return await tools.pay({})"}`)
		},
		func() string {
			result, err := d.rack.Do(t.Context(), toolrack.Request{Tool: "pay", Approved: true})
			return fmt.Sprint(result.Text(), err)
		},
	} {
		id := requestIn(t, call())
		d.wantPaid(int64(i))
		d.expect(d.manager, "POST /v1/approvals/"+id+"/approve", "", 200)
		if text := call(); !strings.Contains(text, fmt.Sprint("payment ", i+1)) {
			t.Errorf("once approved, interface %d gave %q", i, text)
		}
	}

	// The caller's own approval, from before the rule, no longer does.
	token := member(t, d.expect(d.caller, "POST /v1/tools/careful", "{}", 428), "approval")
	d.expect(d.manager, "PUT /v1/rules/careful", `{"approval":"manager"}`, 200)
	if answer := d.check(d.caller, "POST /v1/tools/careful", "{}", []string{"Toolrack-Approval", token}, 428, "a manager's"); strings.Contains(answer, `"approval":`) {
		t.Errorf("the answer offers a token: %s", answer)
	}

	_, err := openRack(t, toolrack.Options{Tools: []tool.Tool{payTool(d.paid)}}).Do(t.Context(), toolrack.Request{Tool: "pay", Approved: true})
	if err == nil || !strings.Contains(err.Error(), "without a database") {
		t.Errorf("a rack with no inbox gave %v", err)
	}
}

func TestChatWaitsForAManager(t *testing.T) {
	model, paid := llmtest.New(t), new(atomic.Int64)
	rack := openAssistant(t, model, model.Files("compatible/small"), payTool(paid))
	turn := func() string {
		model.Script(llmtest.Answer{Calls: []llmtest.Call{{Name: "pay"}}}, llmtest.Answer{Text: "So it stands."})
		storetest.Must(t, rack.Chat(t.Context(), toolrack.ChatInput{Text: "Pay"}, func(toolrack.ChatEvent) {}))
		return model.Last().Body
	}
	request := httptest.NewRequest(http.MethodPost, "/v1/approvals/"+requestIn(t, turn())+"/approve", nil)
	manager := tool.WithCaller(t.Context(), tool.Caller{Tenant: "default", User: "manager", Role: tool.RoleManager})
	if paid.Load() != 0 {
		t.Fatal("the call did not wait")
	}
	rack.TrustedHandler().ServeHTTP(httptest.NewRecorder(), request.WithContext(manager))
	if sent := turn(); !strings.Contains(sent, "payment 1") {
		t.Errorf("the model was sent %s", sent)
	}
}

func TestAClientThatCannotAskGetsALink(t *testing.T) {
	t.Parallel()
	deciding := tool.Tool{Name: "deciding", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
		if !call.Approved {
			return tool.Result{}, &tool.Error{Code: tool.ApprovalRequired}
		}
		return tool.NewResult("ran", nil)
	}}
	d := newDesk(t, toolrack.Options{Tools: []tool.Tool{deciding, {Name: "careful", NeedsApproval: true, Run: deciding.Run}}})
	namesake := member(t, d.expect(d.manager, "POST /v1/tokens", `{"user":"first","role":"manager"}`, 201), "token")
	for _, name := range []string{"careful", "deciding"} {
		call := func() string { return d.callMCP(d.caller, "/mcp", nil, name, "{}") }
		id := requestIn(t, call())
		for _, other := range []string{d.manager, rackToken, namesake} {
			d.expect(other, "POST /v1/approvals/"+id+"/approve", "", 404)
			d.expect(other, "GET /console/approvals/"+id, "", 404)
		}
		d.expect(d.caller, "POST /console/approvals/"+id+"/approve", "", 204)
		if text := call(); text != "ran" {
			t.Errorf("once approved, %s gave %q", name, text)
		}
		d.await(d.caller, member(t, d.expect(d.caller, "GET /v1/approvals/"+id, "", 200), "call"), `"approvedBy":"first"`)
		d.expect(d.caller, "POST /v1/approvals/"+requestIn(t, call())+"/deny", "", 200)
		if text := call(); !strings.Contains(text, "declined") {
			t.Errorf("once denied, %s gave %q", name, text)
		}
	}

	// A client that opens links has its call go on by itself.
	opening := &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
		ElicitationHandler: func(_ context.Context, asked *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			d.send(d.caller, "POST /v1/approvals/"+path.Base(asked.Params.URL)+"/approve", "")
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	}
	if text := d.callMCP(d.caller, "/mcp", opening, "careful", "{}"); text != "ran" {
		t.Errorf("a client that opens links got %q", text)
	}

	// One that shows forms says no in its own way, which is logged too.
	declining := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "decline"}, nil
	}}
	d.callMCP(d.manager, "/mcp", declining, "careful", "{}")
	var log struct{ Calls []struct{ ID string } }
	storetest.Must(t, json.Unmarshal([]byte(d.expect(d.manager, "GET /v1/calls?user=manager", "", 200)), &log))
	d.await(d.manager, log.Calls[0].ID, `"deniedBy":"manager"`)
}

func TestAWebhookAnnouncesRequests(t *testing.T) {
	t.Parallel()
	heard, failures := make(chan string, 8), new(atomic.Int64)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			heard <- r.URL.Path + " " + string(body)
		}
	}))
	defer hook.Close()
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a private host that is not allowed was reached") }))
	defer unlisted.Close()
	d := newDesk(t, toolrack.Options{PublicURL: "https://tools.example.com", Uploads: toolrack.Uploads{PrivateHosts: []string{hook.Listener.Addr().String()}}})
	set := func(address string, status int, has ...string) {
		t.Helper()
		d.expect(d.manager, "PUT /v1/approvals/webhook", fmt.Sprintf(`{"url":%q}`, address), status, has...)
	}
	const test = "POST /v1/approvals/webhook/test"
	d.expect(d.manager, test, "", 404)
	for _, malformed := range []string{"", "hooks.example.com", "file:///x", "https://*/x", "https://user:word@example.com"} {
		set(malformed, 422, "url")
	}
	set(unlisted.URL, 403, "private")
	// A name is checked by where it leads, and so is an address that was stored as a plain secret.
	set(strings.Replace(unlisted.URL, "127.0.0.1", "localhost", 1), 204)
	d.expect(d.manager, test, "", 502, "private")
	d.expect(d.manager, "PUT /v1/secrets/"+approvals.WebhookSecret, fmt.Sprintf(`{"value":%q,"hosts":[]}`, unlisted.URL), 204)
	d.expect(d.manager, test, "", 403, "private")

	set(hook.URL+"/hidden-path", 204)
	failures.Store(2)
	said := d.expect(d.manager, test, "", 502, "503") + d.expect(d.manager, "GET /v1/acts", "", 200) + d.expect(d.manager, "GET /console/settings/rules", "", 200)
	if strings.Contains(said, "hidden-path") {
		t.Errorf("the address was given away: %s", said)
	}
	id := d.ask(d.caller, "pay", `{"note":"confidential"}`)
	d.ask(d.caller, "pay", `{"note":"confidential"}`)
	storetest.Eventually(t, "the second attempt arrives", func() bool { return len(heard) > 0 })
	message := <-heard
	for _, want := range []string{"/hidden-path ", `"tool":"pay"`, `"user":"first"`, `"url":"https://tools.example.com/console/approvals/` + id} {
		if !strings.Contains(message, want) || strings.Contains(message, "confidential") {
			t.Errorf("want %s, and no input, in %s", want, message)
		}
	}
	d.expect(d.manager, "DELETE /v1/approvals/webhook", "", 204)
	d.ask(d.caller, "pay", "{}")
	if storetest.Must(t, d.rack.Close()); len(heard) > 0 {
		t.Errorf("a repeat, or a request without a webhook, was announced: %s", <-heard)
	}
}
