package tools

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/testenv"
)

// denoUnder returns the id of the one worker on V8 that a process has.
func denoUnder(t *testing.T, host int) (pid int) {
	t.Helper()
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		status, _ := os.ReadFile(path)
		if text := string(status); strings.HasPrefix(text, "Name:\tdeno") && strings.Contains(text, fmt.Sprintf("\nPPid:\t%d\n", host)) {
			if _, err := fmt.Sscanf(path, "/proc/%d", &pid); err == nil {
				return pid
			}
		}
	}
	t.Fatalf("process %d has no Deno", host)
	return 0
}

func TestNoWorkerOnV8OutlivesAKilledHost(t *testing.T) {
	for name, work := range map[string]string{"waiting": `await sleep(1e9)`, "in a loop": `for (;;);`} {
		t.Run(name, func(t *testing.T) {
			host := exec.CommandContext(t.Context(), testenv.Binary(t), "call", "t")
			host.Dir = testenv.Project(t, files{
				"toolrack.toml": onV8 + "[limits]\ncpu = \"1h\"\ntimeout = \"1h\"",
				"tools/t.js":    oneTool(`async () => { console.error('at work'); ` + work + ` }`),
			})
			log, err := host.StderrPipe()
			if err == nil {
				err = host.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "at work"); {
				if !lines.Scan() {
					t.Fatal("the tool never ran")
				}
			}
			worker, err := unix.PidfdOpen(denoUnder(t, host.Process.Pid), 0)
			if err != nil {
				t.Fatal(err)
			}
			defer unix.Close(worker)
			_ = host.Process.Kill()
			_ = host.Wait()
			ended, err := 0, error(unix.EINTR)
			for errors.Is(err, unix.EINTR) {
				ended, err = unix.Poll([]unix.PollFd{{Fd: int32(worker), Events: unix.POLLIN}}, 60_000)
			}
			if ended != 1 {
				_ = unix.PidfdSendSignal(worker, unix.SIGKILL, nil, 0)
				t.Errorf("the worker lives on (%v)", err)
			}
		})
	}
}

// Started as Deno is, this program stands in for it. It has no wall of its own, and its last word says what it could do.
func init() {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		_, listing := os.ReadDir(filepath.Dir(os.Args[0]))
		_, socket := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		fmt.Fprintf(os.Stderr, "folder: %v, socket: %v", errors.Unwrap(listing), socket)
		os.Exit(1)
	}
}

func TestTheKernelsWallStandsAroundV8(t *testing.T) {
	if walls := sandbox.Confinement(); strings.Contains(walls, "has no Landlock") || strings.Contains(walls, "has no seccomp") {
		t.Skip(walls)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOOLRACK_DENO", self)
	f := open(t, files{"toolrack.toml": onV8, "tools/t.js": oneTool(`() => 'ran'`)})
	f.contains(f.outcome(t.Context(), "t", "")+f.problems(), "folder: permission denied, socket: operation not permitted")
}
