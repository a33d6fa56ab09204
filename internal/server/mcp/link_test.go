package mcp

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

func TestLinks(t *testing.T) {
	const page = "https://rack.example/connect"
	links := &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}
	for _, test := range []struct {
		name, action, want string
		has                *mcp.ElicitationCapabilities
		shown              int32
	}{
		{"opened", "accept", "ran", links, 1},
		{"declined", "decline", "declined to open", links, 1},
		{"forms only", "accept", "connection_required: open " + page, &mcp.ElicitationCapabilities{}, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, transport := range []string{"stdio", "http"} {
				for _, revision := range []string{"2025-11-25", statelessRevision} {
					var shown atomic.Int32
					var finished atomic.Bool
					f := newFixture(t)
					f.core.Replace(core.NewSource(core.KindGo, tool.Audience{}, []tool.Tool{{Name: "own", Run: func(context.Context, tool.Call) (tool.Result, error) {
						if finished.Load() {
							return tool.Result{Value: []byte(`"ran"`)}, nil
						}
						// The page is finished only after the call has begun to wait for it.
						settled := func(context.Context) bool { return finished.Swap(true) }
						return tool.Result{}, &tool.Error{Code: tool.ConnectionRequired, Message: "open " + page, URL: page, Settled: settled}
					}}}))
					session := f.connect(t, transport, revision, &mcp.ClientOptions{
						Capabilities: &mcp.ClientCapabilities{Elicitation: test.has},
						ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
							if shown.Add(1); r.Params.Mode != "url" || r.Params.URL != page {
								t.Errorf("asked %+v", r.Params)
							}
							return &mcp.ElicitResult{Action: test.action}, nil
						},
					})
					result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "own"})
					if err != nil {
						t.Fatal(transport, revision, err)
					}
					if text := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, test.want) || shown.Load() != test.shown {
						t.Errorf("%s %s: %q after %d links, want %q after %d", transport, revision, text, shown.Load(), test.want, test.shown)
					}
				}
			}
		})
	}
}
