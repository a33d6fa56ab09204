// Package sandbox starts workers and runs calls in them. It trusts nothing that a worker sends.
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/cache"
	"github.com/toolrack/toolrack/internal/sandbox/worker"
)

// workerFlag, as a program's first argument, makes it a worker. Its limits follow.
const workerFlag = "--toolrack-worker"

// A worker is this same binary. Taking it over here means that a program which imports toolrack needs no set-up.
func init() {
	if len(os.Args) != 4 || os.Args[1] != workerFlag {
		return
	}
	memory, memoryErr := strconv.ParseInt(os.Args[2], 10, 64)
	cpu, cpuErr := time.ParseDuration(os.Args[3])
	if err := errors.Join(memoryErr, cpuErr); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	// This goroutine is tied to the main thread until init returns, which would slow every switch to and from it.
	go worker.Main(worker.Limits{Memory: memory, CPU: cpu})
	select {}
}

// Confinement says which walls stand around a worker on this machine.
func Confinement() string { return worker.Confinement() }

var running atomic.Int64

// Running counts the workers that this process has started and not yet reaped.
func Running() int64 { return running.Load() }

type process struct {
	cmd      *exec.Cmd
	in, out  *os.File
	lastWord lastWord
}

func startProcess(memory int64, cpu time.Duration) (*process, error) {
	self, err := cache.Executable()
	if err != nil {
		return nil, err
	}
	workerIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer workerIn.Close()
	out, workerOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer workerOut.Close()
	p := &process{in: in, out: out}
	p.cmd = &exec.Cmd{
		Path: self,
		Args: []string{"toolrack", workerFlag, strconv.FormatInt(memory, 10), cpu.String()},
		// One goroutine does nearly all the work, and a second thread would only be woken and put back to sleep.
		Env:   []string{"GOMAXPROCS=1"},
		Stdin: workerIn, Stdout: workerOut, Stderr: &p.lastWord,
	}
	if zone, ok := os.LookupEnv("TZ"); ok {
		p.cmd.Env = append(p.cmd.Env, "TZ="+zone)
	}
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	running.Add(1)
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
}

// reap ends the process, and says why it ended.
func (p *process) reap() string {
	p.kill()
	err := p.cmd.Wait()
	running.Add(-1)
	p.in.Close()
	p.out.Close()
	if reason := p.lastWord.String(); reason != "" || err == nil {
		return reason
	}
	return err.Error()
}

// lastWord keeps the first line that a worker writes to standard error, which it does only as it dies.
type lastWord struct {
	mu   sync.Mutex
	text []byte
}

const longestLastWord = 400

func (l *lastWord) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, data[:min(len(data), longestLastWord-len(l.text))]...)
	return len(data), nil
}

func (l *lastWord) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	line, _, _ := bytes.Cut(l.text, []byte("\n"))
	return string(line)
}
