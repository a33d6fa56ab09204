package cli_test

import (
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestAStrangersRequestForATokenIsNotLogged(t *testing.T) {
	t.Parallel()
	dir := testenv.Project(t, map[string]string{"tools/ping.js": "function execute() { console.log('pinged'); }"})
	s := startOnTerminal(t, dir, nil, "serve", "--addr", "127.0.0.1:0", "--no-auth")
	s.see("Serving 1 tool at ")
	address := strings.TrimSpace(s.see("\n"))
	response, err := http.PostForm(address+"/oauth/token", url.Values{"grant_type": {"own-words"}})
	check(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusBadRequest {
		t.Errorf("got the status %d", response.StatusCode)
	}
	response, err = http.Post(address+"/v1/tools/ping", "application/json", nil)
	check(t, err)
	response.Body.Close()
	if logged := s.see("pinged"); strings.Contains(logged, "own-words") || strings.Contains(logged, "/oauth/") {
		t.Errorf("the log has %s", logged)
	}
	check(t, s.command.Process.Signal(syscall.SIGTERM))
	s.exits(0)
}
