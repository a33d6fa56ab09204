package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

const examples = "../../examples/clients"

// TestExamples has each framework's own client list the tools and call one.
func TestExamples(t *testing.T) {
	desk, err := os.ReadFile("testdata/tools/desk.ts")
	if err != nil {
		t.Fatal(err)
	}
	dir := testenv.Project(t, map[string]string{"tools/desk.ts": string(desk)})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	env := append(os.Environ(), "TOOLRACK_URL="+serve(ctx, t, testenv.Binary(t), dir), "TOOLRACK_TOKEN="+token,
		"MODEL_URL="+startModel(t), "MODEL=scripted", "MODEL_KEY=none", "LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false")
	node := func(t *testing.T) string { return nodeWithPackages(t, examples) }
	const input, want = `{"numbers":[1,2,3]}`, "health sum wait\n{\"sum\":6}\n"
	for _, example := range []struct {
		program func(*testing.T) string
		args    []string
	}{
		{node, []string{"ai-sdk.mjs", input}},
		{node, []string{"langchain.mjs", "sum", input}},
		{python, []string{"client.py", "sum", input}},
	} {
		t.Run(example.args[0], func(t *testing.T) {
			var stderr strings.Builder
			command := exec.CommandContext(ctx, example.program(t), example.args...)
			command.Dir, command.Env, command.Stderr = examples, env, &stderr
			if output, err := command.Output(); err != nil || string(output) != want {
				t.Errorf("%v\ngot:\n%s\nwant:\n%s\n%s", err, output, want, &stderr)
			}
		})
	}
}

func python(t *testing.T) string { return venv(t, "example") }

func venv(t *testing.T, packages string) string {
	testenv.Program(t, "python3")
	var stderr strings.Builder
	install := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "venv.sh", packages)
	install.Stderr = &stderr
	path, err := install.Output()
	if err != nil {
		t.Fatalf("venv.sh: %v\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(path))
}

// startModel starts a model that passes its question to the tool sum, and then tells what it was offered and what it got.
func startModel(t *testing.T) string {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct{ Role, Content string }
			Tools    []struct{ Function struct{ Name string } }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) == 0 {
			http.Error(w, fmt.Sprint("no messages: ", err), http.StatusBadRequest)
			return
		}
		last := request.Messages[len(request.Messages)-1]
		w.Header().Set("Content-Type", "application/json")
		if last.Role != "tool" {
			fmt.Fprintf(w, `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant",
				"tool_calls":[{"id":"1","type":"function","function":{"name":"sum","arguments":%q}}]}}]}`, last.Content)
			return
		}
		var offered []string
		for _, tool := range request.Tools {
			offered = append(offered, tool.Function.Name)
		}
		var parts []struct{ Text string }
		if err := json.Unmarshal([]byte(last.Content), &parts); err != nil || len(parts) != 1 {
			http.Error(w, "not one block of content: "+last.Content, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%q}}]}`,
			strings.Join(offered, " ")+"\n"+parts[0].Text)
	}))
	t.Cleanup(model.Close)
	return model.URL
}
