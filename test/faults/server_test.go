//go:build linux

// Package faults_test breaks things under the built binary, and checks what docs/operating/reliability.md promises.
package faults_test

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

var (
	long    = flag.Bool("long", false, "run the long form")
	seed    = flag.Uint64("seed", 1, "chooses the faults, their victims and the kinds of call")
	rounds  = flag.Int("rounds", 10, "how often the long form causes each fault")
	calls   = flag.Int("calls", 5_000_000, "calls in the soak")
	reloads = flag.Int("reloads", 1000, "reloads in the soak")
)

// patience bounds every wait. It is far more than any should take, so that only a hang reaches it.
const patience = 2 * time.Minute

const operatorToken = "the-operator-of-the-fault-suite"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for poll := time.Tick(10 * time.Millisecond); !holds(); <-poll {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// source reads a file of testdata, and makes the replacements.
func source(t testing.TB, name string, oldNew ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return strings.NewReplacer(oldNew...).Replace(string(text))
}

// freeAddress is on a loopback address of this process's own, so that nobody takes the port while its server is down.
func freeAddress(t testing.TB) string {
	t.Helper()
	pid := os.Getpid()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+pid>>16, pid>>8&255, pid&255))
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// A server is a program that can be ended and started again at one address.
type server struct {
	t          testing.TB
	addr, log  string
	words, env []string
	process    *os.Process
	exited     chan struct{}
}

func newServer(t testing.TB) *server {
	s := &server{t: t, addr: freeAddress(t), log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		if s.process != nil {
			s.end(syscall.SIGKILL)
		}
		log, _ := os.ReadFile(s.log)
		if bytes.Contains(log, []byte("panic")) || bytes.Contains(log, []byte("fatal error")) {
			t.Errorf("%s crashed", s.addr)
		}
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", s.addr, log[max(0, len(log)-2000):])
		}
	})
	return s
}

// newRack prepares `toolrack serve` for a project.
func newRack(t testing.TB, dir, cache string, flags ...string) *server {
	s := newServer(t)
	s.words = append([]string{testenv.Binary(t), "-C", dir, "serve", "--addr", s.addr}, flags...)
	s.env = []string{"TOOLRACK_TOKEN=" + operatorToken, "TOOLRACK_KEY=" + strings.Repeat("5a", 32), "TOOLRACK_CACHE=" + cache, "TOOLRACK_DB="}
	return s
}

func (s *server) operator() client { return client{base: "http://" + s.addr, token: operatorToken} }

func (s *server) launch() {
	s.t.Helper()
	log, err := os.OpenFile(s.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(s.t, err)
	defer log.Close()
	command := exec.Command(s.words[0], s.words[1:]...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), s.env...), log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(s.t, command.Start())
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
}

func (s *server) awaitReady() {
	s.t.Helper()
	await(s.t, s.addr+" to be ready", func() bool {
		select {
		case <-s.exited:
			s.t.Fatalf("%s ended by itself", s.addr)
		default:
		}
		return s.operator().do("GET /readyz", nil).status == 200
	})
}

func (s *server) start() *server {
	s.t.Helper()
	s.launch()
	s.awaitReady()
	return s
}

func (s *server) end(signal os.Signal) {
	s.t.Helper()
	_ = s.process.Signal(signal)
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Fatalf("%s did not end on the signal %q", s.addr, signal)
	}
}

// status reads a number from /proc/PID/status, or gives 0 for a process that has gone.
func status(pid int, field string) (value int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// children lists the server's own processes, those that it has yet to reap included.
func (s *server) children() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && status(pid, "PPid") == s.process.Pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killWorkers returns how many there were, once they have gone.
func (s *server) killWorkers() int {
	s.t.Helper()
	victims := s.children()
	for _, pid := range victims {
		// The parent is read again once there is a handle, since an id can pass to another process.
		if process, err := os.FindProcess(pid); err == nil && status(pid, "PPid") == s.process.Pid {
			_ = process.Kill()
		}
	}
	await(s.t, "killed workers to be reaped", func() bool {
		return !slices.ContainsFunc(victims, func(pid int) bool { return status(pid, "PPid") == s.process.Pid })
	})
	return len(victims)
}

// balance starts nginx in front of the replicas.
func balance(t testing.TB, replicas []*server) *server {
	program := testenv.Nginx(t)
	s := newServer(t)
	var servers string
	for _, replica := range replicas {
		servers += "server " + replica.addr + " max_fails=0; "
	}
	dir := testenv.Project(t, map[string]string{"nginx.conf": source(t, "nginx.conf", "SERVERS", servers, "LISTEN", s.addr)})
	s.words = []string{program, "-p", dir, "-c", "nginx.conf", "-e", "stderr"}
	return s.start()
}
