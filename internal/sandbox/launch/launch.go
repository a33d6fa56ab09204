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
	Cmd     *exec.Cmd
	In, Out *os.File
	// Companion, if there is one, is reaped with the process.
	Companion *Process
	lastWord  lastWord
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
	// One goroutine does nearly all the work, and a second thread would only be woken and put back to sleep.
	env := []string{"GOMAXPROCS=1"}
	if zone, ok := os.LookupEnv("TZ"); ok {
		env = append(env, "TZ="+zone)
	}
	return Self([]string{WorkerFlag}, env)
}

// Self starts this program again.
func Self(args, env []string) (*Process, error) {
	self, err := Executable()
	if err != nil {
		return nil, err
	}
	return Program(self, args, env)
}

// Program starts a program with pipes to it, and with no variable but those in env.
func Program(path string, args, env []string) (*Process, error) {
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
		Path: path, Args: append([]string{"toolrack"}, args...), Env: append([]string{}, env...),
		Stdin: workerIn, Stdout: workerOut, Stderr: &p.lastWord,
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

// OutOfMemory is the reason that [Process.Reap] gives for that, in the words of both Go and V8.
const OutOfMemory = "out of memory"

// Reap ends the process, and says why it ended.
func (p *Process) Reap() string {
	p.Kill()
	if p.Companion != nil {
		p.Companion.Reap()
	}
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

const longestLastWord, keptWords = 400, 8 << 10

func (l *lastWord) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, data[:min(len(data), keptWords-len(l.text))]...)
	return len(data), nil
}

func (l *lastWord) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	// V8 tells of its last collections before it gives the cause.
	if bytes.Contains(l.text, []byte(OutOfMemory)) {
		return OutOfMemory
	}
	line, _, _ := bytes.Cut(bytes.TrimSpace(l.text), []byte("\n"))
	return string(line[:min(len(line), longestLastWord)])
}
