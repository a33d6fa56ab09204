// Package conformance holds the server to the official MCP conformance suite, and its OpenAPI document to a validator.
package conformance

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const token = "a-token-for-tests"

// serve gives the address of a server for testdata.
func serve(t *testing.T) string {
	t.Helper()
	dir := testenv.Project(t, nil)
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	rack := open(t, dir)
	// The suite calls this to see whether listening clients are told.
	change := tool.Tool{Name: "test_trigger_tool_change", Description: "Changes the list."}
	change.Run = func(_ context.Context, call tool.Call) (tool.Result, error) {
		return tool.Result{}, rack.Add(tool.Tool{Name: "added_" + call.ID, Description: "New.", Run: change.Run})
	}
	if err := rack.Add(change); err != nil {
		t.Fatal(err)
	}
	return listen(t, rack)
}

func open(t *testing.T, dir string) *toolrack.Rack {
	t.Helper()
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir, Token: token, Watch: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	if rack.Tools(t.Context()); len(rack.Problems()) > 0 {
		t.Fatal(rack.Problems())
	}
	return rack
}

// listen gives the rack's address. The suite sends no token, so one is added on the way in.
func listen(t *testing.T, rack *toolrack.Rack) string {
	handler := rack.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(func() { rack.Close() })
	return server.URL
}

// node runs a script of this folder's packages, and fails the test if it does.
func node(t *testing.T, args ...string) {
	t.Helper()
	program := testenv.Node(t)
	if _, err := os.Stat("node_modules"); err != nil {
		install := exec.CommandContext(t.Context(), testenv.Program(t, "npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund")
		if output, err := install.CombinedOutput(); err != nil {
			t.Fatalf("npm ci: %v\n%s", err, output)
		}
	}
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}

// The suite fails for a scenario that is listed as not applying and yet passes, so the lists cannot go stale.
func suite(t *testing.T, address, revision, notApplicable string) {
	t.Helper()
	node(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server", "--url", address+"/mcp",
		"--requirements", revision, "--expected-failures", notApplicable)
}

var revisions = []string{"2025-11-25", "2026-07-28"}

func TestMCP(t *testing.T) {
	for _, revision := range revisions {
		t.Run(revision, func(t *testing.T) { suite(t, serve(t), revision, "not-applicable-"+revision+".yaml") })
	}
}

func TestOpenAPI(t *testing.T) {
	response, err := http.Get(serve(t) + "/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	document, err := io.ReadAll(response.Body)
	if err != nil || !json.Valid(document) || !strings.Contains(string(document), `"openapi":"3.1.`) {
		t.Fatalf("%v\n%s", err, document)
	}
	node(t, "openapi.mjs", filepath.Join(testenv.Project(t, map[string]string{"openapi.json": string(document)}), "openapi.json"))
}
