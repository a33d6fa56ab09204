//go:build !linux

package v8

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// watcherFlag makes this program end a worker once its own input ends, which it does when the host has gone.
// A worker in an endless loop would not notice that by itself.
const watcherFlag = "--toolrack-v8-watcher"

func start(options Options, args, env []string) (*launch.Process, error) {
	if len(options.Addons) > 0 {
		return nil, errors.New("native addons run only on Linux, where the kernel confines them")
	}
	worker, err := launch.Program(options.Deno, args, env)
	if err != nil {
		return nil, err
	}
	if worker.Companion, err = launch.Self([]string{watcherFlag, strconv.Itoa(worker.Cmd.Process.Pid)}, nil); err != nil {
		worker.Reap()
		return nil, err
	}
	return worker, nil
}

func init() {
	if len(os.Args) != 3 || os.Args[1] != watcherFlag {
		return
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	pid, _ := strconv.Atoi(os.Args[2]) // start wrote it
	if worker, err := os.FindProcess(pid); err == nil {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = worker.Kill()
	}
	os.Exit(0)
}
