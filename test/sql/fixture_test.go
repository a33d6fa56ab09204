//go:build unix

// Package sql tests the sql of 'toolrack' against real databases.
package sql

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// The pools have one connection each, so that whatever is left on one would be met by the next query.
const settings = `
[allow]
sql = ["reader", "writer", "admin", "powerful", "wrong", "undeclared"]
[limits]
timeout = "30s"
[sql]
reader = { url = "${READER_URL}", rows = 5, size = "64KB", connections = 1 }
writer = { url = "${READER_URL}", write = true, rows = 2, connections = 1 }
admin = { url = "${ADMIN_URL}", write = true, superuser = true }
powerful = { url = "${ADMIN_URL}" }
wrong = { url = "${WRONG_URL}" }
ungranted = { url = "${READER_URL}" }
`

const password = "pw-of-the-tools"

type fixture struct {
	*testing.T
	rack   *toolrack.Rack
	dir    string
	server *testenv.Server
}

func open(t *testing.T, files map[string]string) fixture {
	t.Helper()
	dir := testenv.Project(t, files)
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rack.Close() })
	for _, problem := range rack.Problems() {
		// The file tries a query as it loads.
		if !strings.Contains(problem.Message, "outside a call") {
			t.Fatal(problem)
		}
	}
	return fixture{T: t, rack: rack, dir: dir}
}

// openServer connects as the server's administrator, and as a user named tools, which the test must create.
func openServer(t *testing.T, server *testenv.Server) fixture {
	t.Helper()
	as := func(user string) string { return strings.Replace(server.URL, "tester:"+server.Password, user, 1) }
	f := open(t, map[string]string{"toolrack.toml": settings,
		".env": "ADMIN_URL=" + server.URL + "\nREADER_URL=" + as("tools:"+password) + "\nWRONG_URL=" + as("tools:wrong")})
	f.server = server
	return f
}

func (f fixture) run(name string, test func(fixture)) {
	f.Run(name, func(t *testing.T) { test(fixture{t, f.rack, f.dir, f.server}) })
}

func (f fixture) callWith(ctx context.Context, name, db string, text ...string) string {
	input, _ := json.Marshal(map[string]any{"db": db, "text": text})
	result, err := f.rack.Call(ctx, name, input)
	if err != nil {
		return string(tool.AsError(err).Code) + ": " + err.Error()
	}
	return result.Text()
}

func (f fixture) call(name, db string, text ...string) string {
	return f.callWith(f.Context(), name, db, text...)
}

// must runs statements that are to succeed.
func (f fixture) must(db string, text ...string) {
	f.Helper()
	for _, statement := range text {
		if got := f.call("uncaught", db, statement); !strings.HasPrefix(got, "[") {
			f.Fatalf("%s: %s", statement, got)
		}
	}
}

// expect checks that text has each part, and lacks each that starts with "!".
func (f fixture) expect(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			f.Errorf("expected %q of: %.1000s", part, text)
		}
	}
}

// unchanged checks that the table t has its three rows and no more.
func (f fixture) unchanged() {
	f.Helper()
	f.expect(f.call("uncaught", "writer", "select count(*) as n, max(id) as last from t"), `[{"n":3,"last":3}]`)
}

func (f fixture) eventually(db, statement, want string) {
	f.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for poll := time.Tick(20 * time.Millisecond); ; <-poll {
		if got := f.call("uncaught", db, statement); got == want {
			return
		} else if time.Now().After(deadline) {
			f.Fatalf("%s still gives %s, want %s", statement, got, want)
		}
	}
}
