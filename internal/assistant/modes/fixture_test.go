package modes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const (
	operatorToken = "a-token-for-the-tests"
	oldRevision   = "2025-06-18"
	newRevision   = "2026-07-28"
)

type fixture struct {
	t    *testing.T
	rack *toolrack.Rack
	url  string
	// caller, if set, is whom stdio serves.
	caller *tool.Caller
	// refunds counts the runs of refund_order, hanging those of hang that have not returned, and questions the approvals asked for.
	refunds, hanging, questions atomic.Int32
}

type pair struct {
	A int `json:"a" jsonschema:"The first term."`
	B int `json:"b,omitempty"`
}

type order struct {
	ID int `json:"id"`
}

// setUp serves a project, with the agents search and code.
func setUp(t *testing.T, settings string, files ...map[string]string) *fixture {
	f := &fixture{t: t}
	refund := tool.New("refund_order", "Pays a customer back.", func(_ context.Context, in order) (string, error) {
		f.refunds.Add(1)
		return fmt.Sprint("refunded ", in.ID), nil
	})
	refund.NeedsApproval = true
	gives := func(name, description string, result tool.Result) tool.Tool {
		return tool.Tool{Name: name, Description: description, Run: func(context.Context, tool.Call) (tool.Result, error) { return result, nil }}
	}
	project := map[string]string{"toolrack.toml": settings}
	for _, more := range files {
		maps.Copy(project, more)
	}
	var err error
	f.rack, err = toolrack.Open(t.Context(), toolrack.Options{Token: operatorToken, Dir: testenv.Project(t, project), Tools: []tool.Tool{
		refund,
		tool.New("add", "Sums two numbers.", func(_ context.Context, in pair) (int, error) { return in.A + in.B, nil }),
		tool.New("who-am-i", "Names the caller.", func(ctx context.Context, _ struct{}) (string, error) { return tool.CallerFrom(ctx).Agent, nil }),
		tool.New("hang", "Never ends.", func(ctx context.Context, _ struct{}) (string, error) {
			f.hanging.Add(1)
			defer f.hanging.Add(-1)
			<-ctx.Done()
			return "", ctx.Err()
		}),
		gives("chart", "Draws sales.", tool.Result{
			Value: []byte(`{"rows":2}`), Data: []byte(`"for the application"`), Attachments: []tool.Attachment{{MediaType: "image/png", Data: []byte("png")}},
		}),
		gives("brief", "", tool.Result{Value: []byte(`{"rows":"for the application"}`), ForModel: []byte(`"3 rows"`)}),
	}})
	storetest.Must(t, err)
	t.Cleanup(func() { f.rack.Close() })
	server := httptest.NewServer(f.rack.TrustedHandler())
	t.Cleanup(server.Close)
	f.url = server.URL
	for _, mode := range []string{"search", "code"} {
		has(t, f.send("PUT /v1/agents/"+mode, `{"tools":["*"],"mode":"`+mode+`"}`), `"mode":"`+mode+`"`)
	}
	return f
}

func (f *fixture) send(route, body string, headers ...string) string {
	f.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(f.t.Context(), method, f.url+path, strings.NewReader(body))
	storetest.Must(f.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	storetest.Must(f.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	storetest.Must(f.t, err)
	return string(text)
}

// A client is the SDK's.
type client struct {
	*mcp.ClientSession
	t *testing.T
}

// connect reaches an agent over HTTP, or the mode of that name over stdio. reply is its person's to every question, and empty if it has none.
func (f *fixture) connect(transport, revision, agent, reply string) client {
	f.t.Helper()
	var link mcp.Transport = &mcp.StreamableClientTransport{Endpoint: f.url + "/agents/" + agent + "/mcp"}
	if transport == "stdio" {
		in, requests := io.Pipe()
		answers, out := io.Pipe()
		ctx := toolrack.WithMode(f.t.Context(), toolrack.Mode(agent))
		if f.caller != nil {
			ctx = tool.WithCaller(ctx, *f.caller)
		}
		go func() { out.CloseWithError(f.rack.ServeStdio(ctx, in, out)) }()
		link = &mcp.IOTransport{Reader: answers, Writer: requests}
	}
	options := &mcp.ClientOptions{}
	if reply != "" {
		options.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			f.questions.Add(1)
			has(f.t, request.Params.Message, `Run refund_order with {"id":`)
			return &mcp.ElicitResult{Action: reply}, nil
		}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).
		Connect(f.t.Context(), link, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	storetest.Must(f.t, err)
	f.t.Cleanup(func() { session.Close() })
	return client{session, f.t}
}

func eachClient(t *testing.T, test func(t *testing.T, transport, revision string)) {
	for _, transport := range []string{"stdio", "http"} {
		for _, revision := range []string{oldRevision, newRevision} {
			t.Run(transport+" "+revision, func(t *testing.T) { test(t, transport, revision) })
		}
	}
}

// call gives the answer's blocks, one to a line, and then what is for the application.
func (c client) call(name, input string) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(input)})
	storetest.Must(c.t, err)
	var lines []string
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			lines = append(lines, text.Text)
		} else {
			lines = append(lines, fmt.Sprintf("%T", block))
		}
	}
	if data := result.Meta["toolrack/data"]; data != nil {
		lines = append(lines, fmt.Sprint("data: ", data))
	}
	return strings.Join(lines, "\n")
}

func scriptInput(source string) string {
	input, _ := json.Marshal(map[string]string{"script": source})
	return string(input)
}

func (c client) run(source string) string {
	c.t.Helper()
	return c.call("run_script", scriptInput(source))
}

func (c client) list() string {
	c.t.Helper()
	listing, err := c.ListTools(c.t.Context(), nil)
	storetest.Must(c.t, err)
	var text string
	for _, listed := range listing.Tools {
		text += listed.Name + ": " + listed.Description + "\n"
	}
	return text
}

// has checks that text has each part, and lacks each that starts with "!".
func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == lacks {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}

func (f *fixture) counted(refunds, questions int32) {
	f.t.Helper()
	if ran, asked := f.refunds.Swap(0), f.questions.Swap(0); ran != refunds || asked != questions {
		f.t.Errorf("%d refunds after %d questions, want %d after %d", ran, asked, refunds, questions)
	}
}
