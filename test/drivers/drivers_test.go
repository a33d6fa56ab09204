//go:build unix

// Package drivers tests sockets, and unchanged database drivers on them, against real servers.
package drivers

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const settings = `include = ["tools/%s.mjs"]
[allow]
net = [%q]
env = ["CA"]
[secrets]
DATABASE_URL = { reveal = true }
HIDDEN = [%[2]q]
[limits]
timeout = "20s"
`

type object = map[string]any

func open(t *testing.T, file, address string) *toolrack.Rack {
	t.Helper()
	dir := testenv.Project(t, map[string]string{"toolrack.toml": fmt.Sprintf(settings, file, address)})
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rack.Close() })
	if problems := rack.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	return rack
}

func call(t *testing.T, rack *toolrack.Rack, name string, input object) tool.Result {
	t.Helper()
	encoded, _ := json.Marshal(input)
	result, err := rack.Call(t.Context(), name, encoded)
	if err != nil {
		t.Fatalf("%v\n%s", err, tool.AsError(err).Stack)
	}
	return result
}

func TestDrivers(t *testing.T) {
	for _, c := range []struct {
		name, tool string
		start      func(testing.TB) *testenv.Server
		tls        bool
	}{
		{"pg", "postgres", testenv.Postgres, false},
		{"pg with TLS", "postgres", testenv.Postgres, true},
		{"ioredis", "cache", testenv.Redis, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := c.start(t)
			t.Setenv("DATABASE_URL", server.URL)
			t.Setenv("CA", map[bool]string{true: server.Certificate}[c.tls])
			rack := open(t, "databases", server.Addr)
			query := func(text string) int {
				t.Helper()
				var got struct {
					Connection int
					Text       string
					SSL        bool
				}
				err := json.Unmarshal(call(t, rack, c.tool, object{"text": text}).Value, &got)
				if err != nil || got.Text != text || got.SSL != c.tls {
					t.Fatalf("got %.100v, %v", got, err)
				}
				return got.Connection
			}
			cancelOne := func() {
				t.Helper()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				input := json.RawMessage(`{"hang":true,"text":"x"}`)
				_, err := rack.Do(ctx, toolrack.Request{Tool: c.tool, Input: input, Progress: func(tool.Progress) { cancel() }})
				if err == nil || ctx.Err() != context.Canceled {
					t.Fatalf("the call did not get as far as being cancelled: %v", err)
				}
			}

			first := query("Växjö")
			if second := query(strings.Repeat("large ", 300_000)); second != first {
				t.Errorf("the second call had connection %d, and the first %d", second, first)
			}
			// The first is cancelled on a connection that it borrowed, the second on one that it may have opened.
			cancelOne()
			cancelOne()
			if query("after cancelling") == first {
				t.Error("the connection of a cancelled call was kept")
			}
			server.Restart()
			if query("after a restart") != query("and again") {
				t.Error("the new connection was not kept")
			}
		})
	}
}

func TestTLSAndGrants(t *testing.T) {
	const secret = "value-of-the-secret"
	t.Setenv("HIDDEN", secret)
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello "+secret+" end") })
	server, ungranted := httptest.NewTLSServer(handler), httptest.NewServer(handler)
	defer server.Close()
	defer ungranted.Close()
	portOf := func(s *httptest.Server) int { return s.Listener.Addr().(*net.TCPAddr).Port }
	port, ca := portOf(server), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	rack := open(t, "sockets", server.Listener.Addr().String())
	expect := func(way string, options object, want string) {
		t.Helper()
		if got := call(t, rack, "reach", object{"way": way, "options": options}).Text(); !strings.Contains(got, want) {
			t.Errorf("%s with %.40v: got %q, want %q", way, options, got, want)
		}
	}
	for _, way := range []string{"tls", "https", "agent"} {
		expect(way, object{"port": port, "ca": ca}, "hello")
		expect(way, object{"port": port, "rejectUnauthorized": false}, "hello")
		expect(way, object{"port": port}, "DEPTH_ZERO_SELF_SIGNED_CERT")
		expect(way, object{"port": port, "ca": ca, "servername": "other.test"}, "ERR_TLS_CERT_ALTNAME_INVALID")
		expect(way, object{"port": portOf(ungranted)}, "toolrack allow net "+ungranted.Listener.Addr().String())
	}
	expect("tls", object{"port": port, "ca": ca}, "hello redactedredactedred end")
	expect("placeholder", object{"port": port, "ca": ca}, "reveal = true")
	expect("net", object{"path": t.TempDir() + "/socket"}, "ERR_NOT_SUPPORTED")
	expect("lookup", object{"name": "localhost"}, "toolrack allow net localhost")
	rack = open(t, "sockets", fmt.Sprint("localhost:", port))
	expect("lookup", object{"name": "localhost"}, `"address"`)
}
