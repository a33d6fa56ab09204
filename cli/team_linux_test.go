package cli_test

import (
	"encoding/json"
	"net/http"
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
	ada := expect("", "tokens create ada --role manager --expires 1d", `trk_\w+`)
	expect("", "call ping", "pong")
	expect(ada, "calls list --since 1h"+server, `local +ping +ok`)
	expect(ada, "tenants create acme"+server, "denied: ada needs the role operator")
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
