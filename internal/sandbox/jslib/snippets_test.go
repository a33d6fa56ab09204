package jslib_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const snippetTool = `import { defineTool } from 'toolrack';
import * as snippet from '../.snippet/snippet.mjs';

export const run = defineTool({ execute: async ({ name }) => JSON.stringify((await snippet[name]()) ?? null) });
`

const snippetGrants = `include = [".tools/run.ts"]
# The race detector slows the engine many times over.
[limits]
cpu = "2m"
[allow]
write = ["."]
run = ["sh", "echo", "cat", "printenv", "sleep", "git", "tr", "false"]
env = ["SERVER"]
net = [%q]
`

// unlikeNodeOnV8 are the snippets, and single exports, in which the engine's own code answers otherwise than Node.
var unlikeNodeOnV8 = map[string][]string{
	"it has other versions of V8 and of the locale data": {"intl", "builtins/sortComparesTheSamePairs", "node-util/inspecting"},
	"its errors have other words or codes": {
		"crypto-node/cipherFaults", "crypto-node/derivation", "crypto-node/hashStates", "crypto-node/knownKeys",
		"fetch/aborts", "fetch/stopsReading", "node-buffer/misuse", "node-events/waiting", "web-encoding/base64",
		"web-encoding/options", "web-events/aborting", "web-events/misuse",
	},
	"it takes only counters of 32, 64 or 128 bits":                     {"crypto-web/ciphers"},
	"it exports other names of algorithms, and guesses no salt length": {"crypto-web/signatures"},
	"it keeps the bar in file:///C|/":                                  {"web-url/parsing"},
}

func skipIfUnlikeNode(t *testing.T) {
	for reason, names := range unlikeNodeOnV8 {
		if testenv.OnV8() && slices.Contains(names, strings.TrimPrefix(t.Name(), "TestSnippets/")) {
			t.Skip("on V8, ", reason)
		}
	}
}

// TestSnippets runs every export of every snippet in the sandbox and under Node, and compares what they return.
// A snippet starts in a folder whose only entries are the project's own, so it should work in a subfolder that it makes.
func TestSnippets(t *testing.T) {
	node := testenv.Node(t)
	server := httptest.NewServer(snippetServer())
	t.Cleanup(server.Close)
	t.Setenv("SERVER", server.URL)
	snippets, err := filepath.Glob("testdata/snippets/*.mjs")
	if err != nil || len(snippets) == 0 {
		t.Fatalf("no snippets: %v", err)
	}
	for _, snippet := range snippets {
		t.Run(strings.TrimSuffix(filepath.Base(snippet), ".mjs"), func(t *testing.T) {
			skipIfUnlikeNode(t)
			expected := runUnderNode(t, node, snippet)
			source, err := os.ReadFile(snippet)
			if err != nil {
				t.Fatal(err)
			}
			dir := testenv.Project(t, map[string]string{
				".tools/run.ts":        snippetTool,
				".snippet/snippet.mjs": string(source),
				"toolrack.toml":        fmt.Sprintf(snippetGrants, server.Listener.Addr()),
			})
			rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir})
			if err != nil {
				t.Fatal(err)
			}
			defer rack.Close()
			if problems := rack.Problems(); len(problems) > 0 {
				t.Fatal(problems)
			}
			for _, name := range slices.Sorted(maps.Keys(expected)) {
				t.Run(name, func(t *testing.T) {
					skipIfUnlikeNode(t)
					defer removeNewEntries(t, dir)()
					result, err := rack.Call(t.Context(), "run", fmt.Appendf(nil, `{"name":%q}`, name))
					if err != nil {
						t.Fatalf("%v\n%s", err, tool.AsError(err).Stack)
					}
					if changes := diff.Diff("node", indent(t, expected[name]), "sandbox", indent(t, result.Text())); changes != nil {
						t.Errorf("\n%s", changes)
					}
				})
			}
		})
	}
}

func runUnderNode(t *testing.T, node, snippet string) (results map[string]string) {
	t.Helper()
	scratch := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), node, "testdata/run-snippet.mjs", snippet, scratch).CombinedOutput(); err != nil {
		t.Fatalf("under Node: %v\n%s", err, output)
	}
	written, err := os.ReadFile(filepath.Join(scratch, "results.json"))
	if err == nil {
		err = json.Unmarshal(written, &results)
	}
	if err != nil || len(results) == 0 {
		t.Fatalf("Node gave no results: %v", err)
	}
	return results
}

// removeNewEntries returns a function that removes what has been added to dir since.
func removeNewEntries(t *testing.T, dir string) func() {
	before, _ := filepath.Glob(filepath.Join(dir, "*"))
	return func() {
		after, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, path := range after {
			if !slices.Contains(before, path) {
				if err := os.RemoveAll(path); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

// indent sorts keys and gives each value a line, so that a difference is easy to find.
func indent(t *testing.T, text string) []byte {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return []byte(out.String())
}

// snippetServer answers /echo with the request as JSON, /redirect?to=URL&status=N with a redirect, and /slow?ms=N late.
// /reply?status=N&header=Name:value sends the request's body back, or else the parameter body.
func snippetServer() http.Handler {
	number := func(r *http.Request, name string, otherwise int) int {
		if n, err := strconv.Atoi(r.URL.Query().Get(name)); err == nil {
			return n
		}
		return otherwise
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		headers := map[string]string{}
		for name, values := range r.Header {
			headers[strings.ToLower(name)] = strings.Join(values, ", ")
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"method": r.Method, "path": r.RequestURI, "headers": headers, "body": string(body)})
	})
	mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(number(r, "status", http.StatusFound))
	})
	mux.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(time.Duration(number(r, "ms", 0)) * time.Millisecond):
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("/reply", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, header := range r.URL.Query()["header"] {
			name, value, _ := strings.Cut(header, ":")
			w.Header().Add(name, value)
		}
		w.WriteHeader(number(r, "status", http.StatusOK))
		_, _ = w.Write(append(body, r.URL.Query().Get("body")...))
	})
	return mux
}
