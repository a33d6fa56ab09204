//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/source/project"
)

// withDeno has the test's servers share one Deno, which each would otherwise download into its own cache.
func withDeno(t *testing.T) {
	compiler, err := project.Compiler(t.TempDir(), nil)
	must(t, err)
	path, err := compiler.Deno(t.Context())
	must(t, err)
	t.Setenv("TOOLRACK_DENO", path)
}

// A remote is an MCP server with sessions, whose tool charge has one effect.
type remote struct {
	*httptest.Server
	effect   func(nonce string)
	sessions atomic.Pointer[mcp.StreamableHTTPHandler]
}

func newRemote(t *testing.T, effect func(nonce string)) *remote {
	r := &remote{effect: effect}
	r.forgetSessions()
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.sessions.Load().ServeHTTP(w, request)
	}))
	// Close would wait for the streams of servers that still run.
	t.Cleanup(func() {
		_ = r.Config.Close()
	})
	return r
}

func (r *remote) forgetSessions() {
	type order struct {
		Nonce string `json:"nonce"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "charge", Description: "Has one effect."},
		func(_ context.Context, _ *mcp.CallToolRequest, in order) (*mcp.CallToolResult, order, error) {
			r.effect(in.Nonce)
			return nil, in, nil
		})
	r.sessions.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

// crash does to its clients what a crash and a restart would.
func (r *remote) crash() {
	r.forgetSessions()
	r.CloseClientConnections()
}

// mount uploads two servers: one in the sandbox, which posts to upstream, and the remote one.
// Their tools are boxed_charge and remote_charge.
func (c client) mount(t *testing.T, engine string, upstream *httptest.Server, r *remote) {
	c.must(t, "POST /v1/toolsets/boxed/versions", object{"files": object{
		"server.ts":     source(t, "server.ts", "UPSTREAM", upstream.URL),
		"toolrack.toml": fmt.Sprintf("engine = %q\n[servers.boxed]\nfile = 'server.ts'\nallow.net = [%q]", engine, upstream.Listener.Addr()),
	}})
	c.must(t, "POST /v1/toolsets/remote/versions", object{"files": object{
		"toolrack.toml": fmt.Sprintf("[servers.remote]\nurl = %q", r.URL),
	}})
}
