package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

const operatorToken = "the-operators-own"

func startServer(t *testing.T) (s *session, dir, url string) {
	t.Helper()
	dir = testenv.Project(t, map[string]string{"tools/ping.js": "function execute() { return 'pong'; }"})
	s = startOnTerminal(t, dir, []string{"TOOLRACK_TOKEN=" + operatorToken, "TOOLRACK_ADDR=127.0.0.1:0"}, "serve")
	s.see("Serving 1 tool at ")
	return s, dir, strings.TrimSpace(s.see("\n"))
}

func TestAnsweredCallsSurviveAKill(t *testing.T) {
	t.Parallel()
	s, dir, url := startServer(t)
	var callers sync.WaitGroup
	var mu sync.Mutex
	var answered []string
	for range 8 {
		callers.Go(func() {
			for {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/tools/ping", nil)
				request.Header.Set("Authorization", "Bearer "+operatorToken)
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					return
				}
				var answer struct{ ID string }
				err = json.NewDecoder(response.Body).Decode(&answer)
				response.Body.Close()
				if err != nil {
					return
				}
				mu.Lock()
				if answered = append(answered, answer.ID); len(answered) == 300 {
					_ = s.command.Process.Kill()
				}
				mu.Unlock()
			}
		})
	}
	callers.Wait()
	s.exits(-1)
	log, err := run(t, dir, "toolrack", "calls", "list", "--limit", "1000")
	check(t, err)
	for _, id := range answered {
		if id == "" || !strings.Contains(log, id) {
			t.Fatalf("the call %q was answered, and is not in the log", id)
		}
	}
}

func TestCommandsBesideAndThroughAServer(t *testing.T) {
	t.Parallel()
	s, dir, url := startServer(t)
	expect := func(token, line, pattern string) string {
		t.Helper()
		output, _ := run(t, dir, "env", append([]string{"TOOLRACK_TOKEN=" + token, "toolrack"}, strings.Fields(line)...)...)
		found := regexp.MustCompile(pattern).FindString(output)
		if found == "" {
			t.Fatalf("%s: no %s in:\n%s", line, pattern, output)
		}
		return found
	}
	server := " --server " + url
	alpha := expect("", "tokens create alpha --role manager --expires 1d", `trk_\w+`)
	expect("", "call ping", "pong")
	expect(alpha, "calls list --since 1h"+server, `local +ping +ok`)
	expect(alpha, "tenants create acme"+server, "denied: alpha needs the role operator")
	expect("", "tenants list"+server, "Set TOOLRACK_TOKEN")
	expect(operatorToken, "tenants create acme"+server, "Created acme")
	expect(operatorToken, "tenants set acme --storage 10MB --second-approver"+server, `acme .* 10MB +true`)
	_, err := run(t, dir, "env", "TOOLRACK_TOKEN="+operatorToken, "TOOLRACK_SERVER="+url, "toolrack", "backup", "all.backup")
	check(t, err)
	expect("", "backup all.backup", "is in the way")
	expect("", "restore all.backup", "empty")
	expect("", "serve --no-auth --addr 0.0.0.0:0", "loopback only")
	check(t, s.command.Process.Kill())
	s.exits(-1)
	_, err = run(t, dir, "toolrack", "restore", "all.backup", "--db", "copy.db")
	check(t, err)
	expect("", "acts --db copy.db", "operator +database.backup")
	expect("", "tenants list --db copy.db", `acme .* 10MB +true`)
}

func TestATenantWorksFromAnotherFolder(t *testing.T) {
	t.Parallel()
	_, _, url := startServer(t)
	dir := testenv.Project(t, map[string]string{
		"tools/ping.js": "function execute() { return 'pong'; }", "pumps.csv": "id;floor\r\n007;1\r\n", "guide.md": "# Pumps\nPrime them first.",
	})
	tokens := map[string]string{"operator": operatorToken}
	for _, step := range []struct{ as, line, pattern, keep string }{
		{as: "operator", line: "tenants create acme", pattern: "Created acme"},
		{as: "operator", line: "tokens create alpha --tenant acme --role manager", pattern: `trk_\w+`, keep: "alpha"},
		{as: "alpha", line: "tokens create dev --role developer", pattern: `trk_\w+`, keep: "dev"},
		{as: "dev", line: "push kit", pattern: "Version 1 of kit .*(pending|waits)"},
		{as: "dev", line: "toolsets approve kit 1", pattern: "denied: dev needs the role manager"},
		{as: "operator", line: "toolsets show kit", pattern: "not_found"},
		{as: "alpha", line: "toolsets changes kit 1", pattern: "new tool ping"},
		{as: "alpha", line: "toolsets approve kit 1", pattern: "Version 1 of kit is live"},
		{as: "alpha", line: "agents set desk --tool ping", pattern: "/agents/desk/mcp"},
		{as: "alpha", line: "items import pumps pumps.csv", pattern: "Imported 1 item"},
		{as: "dev", line: "items export pumps", pattern: `"id":"007","floor":1`},
		{as: "alpha", line: "docs add guide.md", pattern: "Added guide.md"},
		{as: "dev", line: "docs search prime", pattern: "Prime them first"},
		{as: "alpha", line: "toolsets delete kit", pattern: "Deleted"},
		{as: "alpha", line: "acts", pattern: "dev +version.submit +kit"},
	} {
		args := append([]string{"TOOLRACK_TOKEN=" + tokens[step.as], "toolrack"}, strings.Fields(step.line+" --server "+url)...)
		output, _ := run(t, dir, "env", args...)
		if tokens[step.keep] = regexp.MustCompile(step.pattern).FindString(output); tokens[step.keep] == "" {
			t.Fatalf("%s: no %s in:\n%s", step.line, step.pattern, output)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, ".toolrack")); err == nil {
		t.Error("a command with --server made a local database")
	}
}
