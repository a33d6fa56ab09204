package cli_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/testenv"
)

// A session is toolrack running on a terminal of its own.
type session struct {
	t        *testing.T
	command  *exec.Cmd
	terminal *os.File
	screen   *bufio.Reader
}

func startOnTerminal(t *testing.T, dir string, env []string, args ...string) *session {
	t.Helper()
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	check(t, err)
	t.Cleanup(func() { terminal.Close() })
	check(t, unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPTN)
	check(t, err)
	line, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	defer line.Close()
	check(t, terminal.SetReadDeadline(time.Now().Add(time.Minute)))

	command := exec.CommandContext(t.Context(), "toolrack", args...)
	command.Dir, command.Env = dir, append(append(os.Environ(), "TOOLRACK_TOKEN="), env...)
	command.Stdin, command.Stdout, command.Stderr = line, line, line
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(t, command.Start())
	return &session{t, command, terminal, bufio.NewReader(terminal)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// see reads until text appears, and gives all that it read.
func (s *session) see(text string) string {
	s.t.Helper()
	var seen []byte
	for !strings.HasSuffix(string(seen), text) {
		next, err := s.screen.ReadByte()
		if err != nil {
			s.t.Fatalf("want %q, got %v after:\n%s", text, err, seen)
		}
		seen = append(seen, next)
	}
	return string(seen)
}

func (s *session) press(keys string) {
	s.t.Helper()
	_, err := io.WriteString(s.terminal, keys)
	check(s.t, err)
}

func (s *session) exits(status int) {
	s.t.Helper()
	if err := s.command.Wait(); s.command.ProcessState.ExitCode() != status {
		s.t.Fatalf("want exit status %d, got %v", status, err)
	}
}

func TestCallOnATerminal(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	defer service.Close()
	dir := testenv.Project(t, map[string]string{"tools/all.ts": `import { defineTool } from 'toolrack';
export const get = defineTool({ description: 'a', execute: async ({ url }) => (await fetch(url)).text() });
export const wipe = defineTool({ description: 'b', needsApproval: true, execute: () => 'wiped' });
export const hang = defineTool({ description: 'c', execute: () => { console.log('begun'); return new Promise((end) => setTimeout(end, 1e5)); } });`})

	for _, test := range []struct {
		args               []string
		prompt, keys, want string
		status             int
	}{
		{[]string{"wipe", "disk=2"}, `Run wipe with {"disk":2}? [y/N] `, "\n", "approval_required", 1},
		{[]string{"wipe"}, "[y/N] ", "\x03", "interrupted", 1},
		{[]string{"wipe"}, "[y/N] ", "y\n", "wiped", 0},
		{[]string{"get", "url=" + service.URL}, "again from its start? [y/N] ", "n\n", "toolrack allow net", 1},
		{[]string{"get", "url=" + service.URL}, "[y/N] ", "y\n", "reached", 0},
		{[]string{"get", "url=" + service.URL}, "", "", "reached", 0},
		{[]string{"hang"}, "begun", "\x03", "interrupted", 1},
	} {
		s := startOnTerminal(t, dir, nil, append([]string{"call"}, test.args...)...)
		s.see(test.prompt)
		s.press(test.keys)
		s.see(test.want)
		s.exits(test.status)
	}
}

func TestServeToken(t *testing.T) {
	t.Parallel()
	dir := testenv.Project(t, map[string]string{"tools/ping.js": "function execute() { return 'pong'; }"})
	// serve tries a token on a new server, and gives the one that the server printed. An empty token stands for that one.
	serve := func(env []string, token string, want int) (printed string) {
		t.Helper()
		s := startOnTerminal(t, dir, env, "serve", "--addr", "127.0.0.1:0")
		printed = regexp.MustCompile(`trk_\w+`).FindString(s.see("Serving 1 tool at "))
		request, err := http.NewRequest(http.MethodPost, strings.TrimSpace(s.see("\n"))+"/v1/tools/ping", nil)
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+cmp.Or(token, printed))
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("with %v and the token %q: got %d, want %d", env, token, response.StatusCode, want)
		}
		check(t, s.command.Process.Signal(syscall.SIGTERM))
		s.exits(0)
		return printed
	}

	own := []string{"TOOLRACK_TOKEN=my-own"}
	if serve(own, "my-own", 200) != "" {
		t.Error("a token was made although one was given")
	}
	made := serve(nil, "", 200)
	if serve(nil, made, 200) != "" {
		t.Error("a second start printed a token")
	}
	serve(own, made, 200)
	serve(nil, "my-own", 401)

	stored, err := os.ReadFile(filepath.Join(dir, ".toolrack", "toolrack.db"))
	if err != nil || strings.Contains(string(stored), made) {
		t.Errorf("want the token's hash alone in the database, got %v", err)
	}
	if ignored, err := os.ReadFile(filepath.Join(dir, ".toolrack", ".gitignore")); string(ignored) != "*\n" {
		t.Errorf(".toolrack does not ignore itself: %q, %v", ignored, err)
	}
}
