package packages

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const grants = `[allow]
read = ["uses"]
write = ["out"]
run = ["tr", "echo", "false"]
net = [%q]
`

const toolFile = `import { defineTool } from 'toolrack';
import use from '../uses/%s.js';
export default defineTool({ description: 'Uses a package.', execute: async () => JSON.stringify(await use(%q)) });
`

func echo(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/missing" {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"method": r.Method, "target": r.RequestURI, "body": string(body)})
}

func project(t *testing.T, files map[string]string) string {
	dir := testenv.Project(t, files)
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func output(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &stderr)
	}
	return printed
}

// TestPackages has a row for each file in testdata/uses. npm installs the packages for Node, and toolrack fetches its own.
func TestPackages(t *testing.T) {
	node, npm := testenv.Node(t), testenv.Program(t, "npm")
	server := httptest.NewServer(http.HandlerFunc(echo))
	defer server.Close()

	reference := project(t, nil)
	output(t, reference, npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	var expected map[string]string
	if err := json.Unmarshal(output(t, reference, node, "under-node.js", server.URL), &expected); err != nil || len(expected) == 0 {
		t.Fatalf("Node gave no results: %v", err)
	}

	files := map[string]string{"toolrack.toml": fmt.Sprintf(grants, server.Listener.Addr())}
	for name := range expected {
		files["tools/"+name+".js"] = fmt.Sprintf(toolFile, name, server.URL)
	}
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: project(t, files)})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()
	for _, problem := range rack.Problems() {
		if !problem.Warning {
			t.Error(problem)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		t.Run(name, func(t *testing.T) {
			result, err := rack.Call(t.Context(), name, json.RawMessage("{}"))
			if err != nil {
				t.Fatalf("%v\n%s", err, tool.AsError(err).Stack)
			}
			if result.Text() != expected[name] {
				t.Errorf("got  %s\nNode %s", result.Text(), expected[name])
			}
		})
	}
}
