// Package launch starts this program again as a worker. It imports little, so that it can be used before most packages
// have been initialised.
package launch

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// WorkerFlag makes a program a worker, when it is its only argument.
const WorkerFlag = "--toolrack-worker"

// Executable is the path of the running program. On Linux it holds even after the file has been replaced.
func Executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// A Process is a worker that has been told nothing yet.
type Process struct {
	Cmd      *exec.Cmd
	In, Out  *os.File
	lastWord lastWord
}

// spareLife is how long a spare waits to be needed.
const spareLife = time.Second

// spares holds what waits for a process that is being started.
var spares = make(chan func() (*Process, error), 1)

// Spare starts a worker in the background, for the next [Worker] to take.
func Spare() {
	started := sync.OnceValues(func() (*Process, error) {
		p, err := start()
		if err == nil {
			widen(p.In)
		}
		return p, err
	})
	select {
	case spares <- started:
	default:
		return
	}
	go func() {
		_, _ = started()
		time.Sleep(spareLife)
		select {
		case unused := <-spares:
			if p, err := unused(); err == nil {
				p.Reap()
			}
		default:
		}
	}()
}

// Worker returns a process of its own to each caller.
func Worker() (*Process, error) {
	select {
	case started := <-spares:
		return started()
	default:
		return start()
	}
}

func start() (*Process, error) {
	self, err := Executable()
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
	p := &Process{In: in, Out: out}
	p.Cmd = &exec.Cmd{
		Path: self,
		Args: []string{"toolrack", WorkerFlag},
		// One goroutine does nearly all the work, and a second thread would only be woken and put back to sleep.
		Env:   []string{"GOMAXPROCS=1"},
		Stdin: workerIn, Stdout: workerOut, Stderr: &p.lastWord,
	}
	if zone, ok := os.LookupEnv("TZ"); ok {
		p.Cmd.Env = append(p.Cmd.Env, "TZ="+zone)
	}
	if err := p.Cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	return p, nil
}

// Kill does not wait.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended already
}

// Reap ends the process, and says why it ended.
func (p *Process) Reap() string {
	p.Kill()
	err := p.Cmd.Wait()
	p.In.Close()
	p.Out.Close()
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
