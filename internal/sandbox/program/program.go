// Package program runs a program that is not a worker, such as a Python server, with no more than a toolset's grants.
//
// The kernel leaves the program only its interpreter and a scratch folder. All else it gets from the host, which asks the
// guard: files through the system calls that the kernel hands over, and hosts through a proxy.
package program

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
)

// A Spec says what to run, and with what.
type Spec struct {
	// Command is the program and its arguments.
	Command []string
	// Env is added to the few variables that any program needs.
	Env map[string]string
	// Grants make its guard. Their Dir is its working folder.
	Grants guard.Options
	// Unconfined leaves it all the rights of the user.
	Unconfined bool
	Stderr     io.Writer
	// Denied and Reached are told what it tries, from any goroutine.
	Denied  func(Refusal)
	Reached func(guard.Endpoint)
}

// A Refusal is a denial that a program met. The program itself gets only an error number or an HTTP status.
type Refusal struct {
	*guard.Denial
	// Sign is what the program's own message about it is likely to contain.
	Sign string
}

// A Process is a program that has started.
type Process struct {
	// In and Out are its standard input and output, for the caller to close.
	In, Out *os.File
	ended   chan struct{}
	err     error
	meter   meter
}

// Start starts a program. It is killed, with all that it has started, when ctx ends or the host dies.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	spec.Grants.Dir = guard.Real(spec.Grants.Dir)
	path, err := locate(spec.Grants.Dir, spec.Command[0])
	if err != nil {
		return nil, err
	}
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()

	command := &exec.Cmd{
		Path: path, Args: append([]string{path}, spec.Command[1:]...), Dir: spec.Grants.Dir,
		Stdin: stdin, Stdout: stdout, Stderr: spec.Stderr,
		// The children of an unconfined program may hold its standard error open.
		WaitDelay: time.Second,
	}
	ctx, end := context.WithCancel(ctx)
	p := &Process{In: in, Out: out, ended: make(chan struct{}), meter: meter{stop: end}}
	if spec.Unconfined {
		command.Env = environment(guard.BaseEnv(), spec.Env)
		err = hostapi.StartInGroup(ctx, command)
	} else {
		err = startConfined(ctx, command, spec, &p.meter)
	}
	if err != nil {
		end()
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	go func() {
		err := command.Wait()
		p.err = cmp.Or(p.meter.verdict(), err)
		end()
		close(p.ended)
	}()
	return p, nil
}

// Wait returns once the program has ended and its standard error has been written. Its error is that of
// [exec.Cmd.Wait], unless it has passed a limit.
func (p *Process) Wait() error {
	<-p.ended
	return p.err
}

// environment joins tables of variables, of which the later ones win.
func environment(tables ...map[string]string) (list []string) {
	all := map[string]string{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	for name, value := range all {
		list = append(list, name+"="+value)
	}
	return list
}

// locate finds a name on the host's PATH, and a path from dir.
func locate(dir, name string) (string, error) {
	if filepath.Base(name) != name {
		name = filepath.Clean(guard.Join(dir, name))
	}
	return exec.LookPath(name)
}

// cannotConfine is the error for a machine, or a layout of files, on which the walls would not hold.
func cannotConfine(cause string) error {
	return errors.New("it cannot be confined: " + cause + ". To run it with all of your own rights, set confine = false in its table")
}
