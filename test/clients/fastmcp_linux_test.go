package clients

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// TestFastMCP mounts one server twice: as a confined program, and as a remote.
func TestFastMCP(t *testing.T) {
	testenv.Namespaces(t)
	python, service := venv(t, "fastmcp"), startService(t)
	source, err := os.ReadFile("fastmcp_server.py")
	if err != nil {
		t.Fatal(err)
	}
	remote := exec.CommandContext(t.Context(), python, "fastmcp_server.py", "http")
	remote.Stderr = t.Output()
	output, err := remote.StdoutPipe()
	if err == nil {
		err = remote.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = remote.Wait() })
	var port int
	if _, err := fmt.Fscanln(output, &port); err != nil {
		t.Fatal(err)
	}

	rack, err := toolrack.Open(t.Context(), toolrack.Options{Log: slog.New(slog.DiscardHandler), Dir: testenv.Project(t, map[string]string{
		"server.py": string(source), "notes/a.txt": "granted words",
		// FastMCP looks for its own settings there.
		".env": "KEY=private",
		"toolrack.toml": fmt.Sprintf(`
			[servers.program]
			command = [%q, "server.py"]
			allow = { read = ["."], net = [%q] }
			[servers.remote]
			url = "http://127.0.0.1:%d/mcp"`, python, service.Listener.Addr(), port),
	})})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()
	if problems := rack.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	health := fmt.Sprintf(`{"url": "%s/health"}`, service.URL)
	for _, call := range []struct{ name, input, want string }{
		{"remote_get", health, "healthy"},
		{"program_get", health, "healthy"},
		{"program_get", fmt.Sprintf(`{"url": "http://127.0.0.1:%d"}`, port), "denied: program_get may not reach"},
		{"program_read", `{"path": "notes/a.txt"}`, "granted words"},
		{"program_read", `{"path": ".env"}`, "denied: program_read may not read .env"},
	} {
		result, err := rack.Call(t.Context(), call.name, []byte(call.input))
		if got := fmt.Sprint(result.Text(), err); !strings.Contains(got, call.want) {
			t.Errorf("%s(%s) gave %q, want %q", call.name, call.input, got, call.want)
		}
	}
}
