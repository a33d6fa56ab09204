package cli_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

// The signal goes to the workers too, as it does from a service manager.
func TestSIGTERMLetsACallFinishAndTheLogIsJSON(t *testing.T) {
	const secret, token = "s3cret-value-0123", "an-operator-token-for-tests"
	server := exec.CommandContext(t.Context(), testenv.Binary(t), "serve", "--addr", "127.0.0.1:0", "--log-format", "json", "--log-calls")
	server.Env, server.SysProcAttr = append(os.Environ(), "TOOLRACK_TOKEN="+token, "KEY="+secret), &syscall.SysProcAttr{Setpgid: true}
	server.Dir = testenv.Project(t, map[string]string{
		"toolrack.toml": "[secrets]\nKEY = { reveal = true }",
		"tools/slow.js": `async function execute() {
			console.debug('detail'); console.warn('begun', process.env.KEY);
			await new Promise((resolve) => setTimeout(resolve, 1000));
			return 'finished';
		}`,
	})
	stderr, err := server.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	answer, outcome := make(chan string, 1), ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var entry struct{ Level, Msg, URL, Tool, Code string }
		if err := json.Unmarshal(lines.Bytes(), &entry); err != nil || entry.Level == "DEBUG" || entry.Level == "ERROR" ||
			strings.Contains(lines.Text(), secret) || strings.Contains(lines.Text(), token) {
			t.Fatalf("the log has %s", lines.Text())
		}
		switch entry.Msg {
		case "serving":
			go func() {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, entry.URL+"/v1/tools/slow", nil)
				request.Header.Set("Authorization", "Bearer "+token)
				defer close(answer)
				if response, err := http.DefaultClient.Do(request); err == nil {
					defer response.Body.Close()
					body, _ := io.ReadAll(response.Body)
					answer <- string(body)
				}
			}()
		case "begun [redacted]":
			if err := syscall.Kill(-server.Process.Pid, syscall.SIGTERM); err != nil {
				t.Fatal(err)
			}
		case "call":
			outcome = entry.Tool + " " + entry.Code
		}
	}
	if err := server.Wait(); err != nil || outcome != "slow ok" {
		t.Fatalf("the server ended with %v, having logged %q", err, outcome)
	}
	if body := <-answer; !strings.Contains(body, "finished") {
		t.Errorf("the call gave %q", body)
	}
}
