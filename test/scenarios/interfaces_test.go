// Package scenarios checks that a call has the same outcome through Go, the command line, REST and MCP.
package scenarios

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const (
	token       = "a-token-for-tests"
	signingKey  = "a-key-for-tests"
	resultLimit = 2048
	oldRevision = "2025-11-25"
	newRevision = "2026-07-28"
)

// An outcome is what every interface can tell of a call.
type outcome struct {
	code tool.Code
	text string
	// files has the media type and the bytes of each attachment.
	files string
}

// A caller makes a call through one interface. With agree, a person says yes if asked.
type caller func(name, input string, agree bool) outcome

type fixture struct {
	*testing.T
	rack     *toolrack.Rack
	dir, url string
}

func project(t *testing.T) string {
	dir := testenv.Project(t, map[string]string{".env": "SIGNING_KEY=" + signingKey})
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func open(t *testing.T, dir string) *fixture {
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir, Token: token, Watch: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(rack.Handler())
	t.Cleanup(server.Close)
	t.Cleanup(func() { rack.Close() })
	if problems := rack.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	return &fixture{t, rack, dir, server.URL}
}

// eachInterface runs test with a rack of its own for each interface.
func eachInterface(t *testing.T, test func(t *testing.T, name string, call caller)) {
	dir := project(t)
	for _, name := range []string{"go", "cli", "rest"} {
		t.Run(name, func(t *testing.T) {
			f := open(t, dir)
			test(t, name, map[string]caller{"go": f.callGo, "cli": f.callCLI, "rest": f.callREST}[name])
		})
	}
	eachLink(t, dir, func(f *fixture, connect connector) {
		mute, agreeing := connect(nil), connect(answering("accept", nil))
		test(f.T, "mcp", func(name, input string, agree bool) outcome {
			if agree {
				return f.callMCP(agreeing, name, input)
			}
			return f.callMCP(mute, name, input)
		})
	})
}

func outcomeOf(result tool.Result) outcome {
	o := outcome{text: result.Text()}
	for _, file := range result.Attachments {
		o.add(file.MediaType, file.Data)
	}
	return o
}

func (o *outcome) add(mediaType string, data []byte) {
	o.files += fmt.Sprintf("%s %q;", mediaType, data)
}

func (f *fixture) callGo(name, input string, agree bool) outcome {
	request := toolrack.Request{Tool: name, Input: []byte(input)}
	result, err := f.rack.Do(f.Context(), request)
	if err != nil && agree && tool.AsError(err).Approval != nil {
		request.Approval = tool.AsError(err).Approval.Token
		result, err = f.rack.Do(f.Context(), request)
	}
	if err != nil {
		return outcome{code: tool.AsError(err).Code, text: tool.AsError(err).Message}
	}
	return outcomeOf(result)
}

// A reply is the JSON of REST and of call --json.
type reply struct {
	tool.Result
	Code             tool.Code
	Detail, Approval string
}

func (f *fixture) read(body []byte) (r reply) {
	var compact bytes.Buffer
	if err := cmp.Or(json.Compact(&compact, body), json.Unmarshal(compact.Bytes(), &r)); err != nil {
		f.Fatalf("%v: %s", err, body)
	}
	return r
}

func (r reply) outcome() outcome {
	if r.Code != "" {
		return outcome{code: r.Code, text: r.Detail}
	}
	if string(r.Value) == "null" {
		r.Value = nil
	}
	return outcomeOf(r.Result)
}

func (f *fixture) command(args ...string) *exec.Cmd {
	return exec.CommandContext(f.Context(), testenv.Binary(f.T), append([]string{"-C", f.dir}, args...)...)
}

func (f *fixture) callCLI(name, input string, agree bool) outcome {
	command := f.command("call", name, "--json", "--input", cmp.Or(input, "{}"), fmt.Sprint("--yes=", agree))
	output, err := command.Output()
	r := f.read(output)
	if (err != nil) != (r.Code != "") || r.Approval != "" {
		f.Errorf("%s ended with %v and printed %s", name, err, output)
	}
	return r.outcome()
}

func (f *fixture) send(method, path, body, approval string) (status int, header http.Header, answer []byte) {
	request, err := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	if err != nil {
		f.Fatal(err)
	}
	request.Header.Set("Toolrack-Approval", approval)
	response, err := (&http.Client{Transport: bearer{}}).Do(request)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(response.Body); err != nil {
		f.Fatal(err)
	}
	return response.StatusCode, response.Header, answer
}

func (f *fixture) post(name, input, approval string) reply {
	_, _, body := f.send(http.MethodPost, "/v1/tools/"+name, input, approval)
	return f.read(body)
}

func (f *fixture) callREST(name, input string, agree bool) outcome {
	r := f.post(name, input, "")
	if agree && r.Approval != "" {
		r = f.post(name, input, r.Approval)
	}
	return r.outcome()
}

type bearer struct{}

func (bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return http.DefaultTransport.RoundTrip(r)
}

type connector func(*mcp.ClientOptions) *mcp.ClientSession

// eachLink runs test with a rack of its own for each MCP transport and kind of revision.
func eachLink(t *testing.T, dir string, test func(*fixture, connector)) {
	for _, transport := range []string{"stdio", "http"} {
		for _, revision := range []string{oldRevision, newRevision} {
			t.Run(transport+" "+revision, func(t *testing.T) {
				f := open(t, dir)
				test(f, func(options *mcp.ClientOptions) *mcp.ClientSession { return f.connect(transport, revision, options) })
			})
		}
	}
}

func (f *fixture) connect(transport, revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	var link mcp.Transport = &mcp.StreamableClientTransport{Endpoint: f.url + "/mcp", HTTPClient: &http.Client{Transport: bearer{}}}
	if transport == "stdio" {
		serverIn, clientOut := io.Pipe()
		clientIn, serverOut := io.Pipe()
		go func() { serverOut.CloseWithError(f.rack.ServeStdio(f.Context(), serverIn, serverOut)) }()
		link = &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(f.Context(), link, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { session.Close() })
	return session
}

// answering is a client whose person always gives one answer. The questions go to asked, unless that is nil.
func answering(action string, asked chan<- string) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		if asked != nil {
			asked <- request.Params.Message
		}
		return &mcp.ElicitResult{Action: action}, nil
	}}
}

func (f *fixture) callMCP(session *mcp.ClientSession, name, input string) outcome {
	result, err := session.CallTool(f.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(cmp.Or(input, "{}"))})
	if err != nil {
		if _, text, ok := strings.Cut(err.Error(), "not_found: "); ok {
			return outcome{code: tool.NotFound, text: text}
		}
		f.Fatalf("%s(%s): %v", name, input, err)
	}
	o := outcome{text: result.Content[0].(*mcp.TextContent).Text}
	if result.IsError {
		code, text, _ := strings.Cut(o.text, ": ")
		return outcome{code: tool.Code(code), text: text}
	}
	for _, block := range result.Content[1:] {
		switch block := block.(type) {
		case *mcp.ImageContent:
			o.add(block.MIMEType, block.Data)
		case *mcp.AudioContent:
			o.add(block.MIMEType, block.Data)
		case *mcp.EmbeddedResource:
			o.add(block.Resource.MIMEType, append(block.Resource.Blob, block.Resource.Text...))
		}
	}
	return o
}
