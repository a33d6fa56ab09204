package hostapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
)

const (
	// maxPrograms bounds the programs that one worker has running.
	maxPrograms = 256
	// killGrace is how long a job that has passed a limit may take to end by itself.
	killGrace = 2 * time.Second
)

// programArgs say what to run: Command, or else the shell's Script.
type programArgs struct {
	Command []string
	Script  string
	// Values are those of a template of Bun's. See [insertValues].
	Values []string
	Cwd    string
	Env    map[string]string
	// Inherited is set if Env is process.env, and not of the tool's choosing.
	Inherited bool
}

// A programExit has a Code or a Signal.
type programExit struct {
	Code   *int   `json:"code"`
	Signal string `json:"signal,omitempty"`
}

// A programJob is a program or a shell string, with all that it starts. Closing it kills them.
type programJob struct {
	scope *Scope
	pid   int
	// pipes are the host's ends of standard input, output and error.
	pipes   [3]*os.File
	outputs [3]programOutput
	// halt stops a shell from running further commands. Its cause is a denial or a [haltSignal].
	ctx  context.Context
	halt context.CancelCauseFunc

	mu      sync.Mutex
	group   *processGroup // nil once closed
	running map[*os.Process]struct{}

	// exit and failure are set before done is closed.
	done    chan struct{}
	exit    programExit
	failure error
}

type programOutput struct {
	mu        sync.Mutex
	concealer *guard.Concealer
	buffer    []byte
	ended     bool
}

type haltSignal string

func (s haltSignal) Error() string { return string(s) }

type programCount struct{ atomic.Int32 }

func (*programCount) Close() error { return nil }

// startJob checks and starts what args say, and returns its handle.
func startJob(s *Scope, args programArgs) (*programJob, int, error) {
	if s == s.session.background {
		return nil, 0, &Error{Code: "ERR_INVALID_STATE", Message: "a program lives only as long as a call, and the call that asked for this one is over"}
	}
	dir, err := s.guard.CheckFolder(args.Cwd)
	if err != nil {
		return nil, 0, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, 0, syscall.ENOENT
	}
	j := &programJob{scope: s, running: map[*os.Process]struct{}{}, done: make(chan struct{})}
	j.ctx, j.halt = context.WithCancelCause(context.Background())
	prepare := j.prepareShell
	if len(args.Command) > 0 {
		prepare = j.prepareProgram
	}
	begin, err := prepare(args, dir)
	if err == nil && !args.Inherited {
		err = s.guard.CheckGivenEnv(args.Env, s.record)
	}
	if err == nil {
		j.group, err = newProcessGroup()
	}
	if err != nil {
		return nil, 0, err
	}
	theirs, err := j.makePipes()
	id := 0
	if err == nil {
		id, err = s.hold(j, untilCallEnds)
	}
	if err == nil {
		err = begin(theirs)
	}
	if err != nil {
		closeFiles(theirs)
		close(j.done)
		s.release(id)
		_ = j.Close()
	}
	return j, id, err
}

// makePipes returns the ends that the job's programs get.
func (j *programJob) makePipes() (theirs [3]*os.File, err error) {
	if theirs[0], j.pipes[0], err = os.Pipe(); err != nil {
		return theirs, err
	}
	for fd := 1; fd <= 2 && err == nil; fd++ {
		j.outputs[fd].concealer = j.scope.guard.NewConcealer()
		j.pipes[fd], theirs[fd], err = os.Pipe()
	}
	return theirs, err
}

func closeFiles(files [3]*os.File) {
	for _, file := range files {
		_ = file.Close() // nil and closed files only give an error
	}
}

// A jobStart sets a job going on its pipes, which it closes in time unless it fails.
type jobStart func(stdio [3]*os.File) error

func (j *programJob) prepareProgram(args programArgs, dir string) (jobStart, error) {
	command, err := j.command(args.Command, dir, args.Env)
	return func(stdio [3]*os.File) error {
		command.Stdin, command.Stdout, command.Stderr = stdio[0], stdio[1], stdio[2]
		wait, err := j.launch(command)
		if err != nil {
			return err
		}
		closeFiles(stdio)
		j.pid = command.Process.Pid
		go func() {
			defer close(j.done)
			if j.failure = wait(); j.failure == nil {
				if j.exit.Signal, _ = fatalSignal(command.ProcessState); j.exit.Signal == "" {
					j.exit.Code = new(command.ProcessState.ExitCode())
				}
			}
		}()
		return nil
	}, err
}

// command returns a command that the guard has allowed.
func (j *programJob) command(words []string, dir string, env map[string]string) (*exec.Cmd, error) {
	g := j.scope.guard
	path, err := g.CheckCommand(words, dir)
	if err != nil {
		return nil, err
	}
	command := &exec.Cmd{Path: path, Args: words, Dir: dir}
	command.Env, err = g.ProgramEnv(path, env, j.scope.record)
	return command, err
}

// launch starts a command in the job. Its wait gives no error for an exit status.
func (j *programJob) launch(command *exec.Cmd) (wait func() error, err error) {
	count := shared(j.scope, func(*guard.Guard) *programCount { return &programCount{} })
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case count.Add(1) > maxPrograms:
		err = &Error{Code: "EAGAIN", Message: fmt.Sprintf("the toolset has %d programs running, which is the limit. Await some before starting more", maxPrograms)}
	case j.ctx.Err() != nil || j.group == nil:
		err = errAborted
	default:
		err = j.group.start(command)
	}
	if err != nil {
		count.Add(-1)
		return nil, err
	}
	j.running[command.Process] = struct{}{}
	return func() error {
		err := command.Wait()
		count.Add(-1)
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.running, command.Process)
		if _, exited := errors.AsType[*exec.ExitError](err); exited {
			return nil
		}
		return err
	}, nil
}

// signal sends a signal to the job's programs. A shell ends at those that end any process by default.
func (j *programJob) signal(name string) {
	if name != "SIGSTOP" && name != "SIGCONT" && name != "SIGWINCH" && name != "SIGCHLD" {
		j.halt(haltSignal(name))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for process := range j.running {
		sendSignal(process, name)
	}
}

// kill ends every process of the job, and leaves their output to be read.
func (j *programJob) kill() {
	j.signal("SIGKILL")
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.group != nil {
		j.group.close()
		j.group = nil
	}
}

func (j *programJob) Close() error {
	j.kill()
	closeFiles(j.pipes)
	return nil
}

// read returns the next piece of standard output or error, and nothing at its end. Until it is called, the program waits.
func (j *programJob) read(fd int) ([]byte, error) {
	out := &j.outputs[fd]
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.buffer == nil {
		out.buffer = make([]byte, 64<<10)
	}
	for !out.ended {
		size, err := j.pipes[fd].Read(out.buffer)
		out.ended = err != nil
		// Output that was cut off may end in the start of a secret, which stays back.
		piece := out.concealer.Next(out.buffer[:size], errors.Is(err, io.EOF))
		if err := out.concealer.Check("a program's output"); err != nil {
			// The program would wait for a reader for ever.
			j.kill()
			out.ended = true
			return nil, err
		}
		if len(piece) > 0 {
			return append([]byte(nil), piece...), nil
		}
	}
	return nil, nil
}
