package hostapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolrack/toolrack/internal/host/guard"
)

const (
	// maxScript is Linux's limit on one argument, which a real shell's string is.
	maxScript = 128 << 10
	// maxSubstituted bounds what one shell string takes into the host's memory, through $(...).
	maxSubstituted = 16 << 20
	// maxBuiltins bounds a shell string's own work, which no limit on the worker sees.
	maxBuiltins = 200_000
)

// A guardedShell runs a shell string inside the host, and asks the guard about each command and file.
type guardedShell struct {
	job                *programJob
	guard              *guard.Guard
	commands, absorbed atomic.Int64
}

func (j *programJob) prepareShell(args programArgs, dir string) (jobStart, error) {
	g := j.scope.guard
	if len(args.Script) > maxScript {
		return nil, syscall.E2BIG
	}
	if err := g.CheckUnswapped([]byte(args.Script+" "+strings.Join(args.Values, " ")), "to a program"); err != nil {
		return nil, err
	}
	script, syntaxErr := syntax.NewParser().Parse(strings.NewReader(args.Script), "")
	if syntaxErr == nil {
		insertValues(script, args.Values)
		if err := previewScript(g, script, dir); err != nil {
			return nil, err
		}
	}
	var variables []string
	for _, env := range []map[string]string{guard.BaseEnv(), args.Env} {
		for name, value := range env {
			variables = append(variables, name+"="+value)
		}
	}
	// The interpreter makes the pipes of <(...) there, so it is not the tool's to choose.
	if _, chosen := args.Env["TMPDIR"]; chosen {
		variables = append(variables, "TMPDIR="+os.TempDir())
	}
	globstar := "-u"
	if args.Values != nil {
		globstar = "-s"
	}
	sh := &guardedShell{job: j, guard: g}
	return func(stdio [3]*os.File) error {
		runner, err := interp.New(interp.BashOpts(globstar, "globstar"), interp.Dir(dir), interp.Env(expand.ListEnviron(variables...)), interp.StdIO(stdio[0], stdio[1], stdio[2]),
			interp.CallHandler(sh.call), interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return sh.exec }),
			interp.OpenHandler(sh.open), interp.ReadDirHandler2(sh.readDir), interp.StatHandler(sh.stat), interp.AccessHandler(sh.access))
		if err != nil {
			return err
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.group == nil {
			return errAborted
		}
		j.pid = j.group.id()
		go func() {
			defer close(j.done)
			defer closeFiles(stdio)
			sh.finish(sh.run(runner, script, syntaxErr), stdio[2])
		}()
		return nil
	}, nil
}

func (sh *guardedShell) run(runner *interp.Runner, script *syntax.File, syntaxErr error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = sh.stop(fmt.Errorf("toolrack cannot run this shell string: %v", fault))
		}
	}()
	if syntaxErr != nil {
		return syntaxErr
	}
	err = runner.Run(sh.job.ctx, script)
	runner.WaitBackground()
	return err
}

func (sh *guardedShell) finish(err error, stderr io.Writer) {
	j := sh.job
	cause := context.Cause(j.ctx)
	if signal, ok := errors.AsType[haltSignal](cause); ok {
		j.exit.Signal = string(signal)
	} else if j.failure = cause; cause == nil {
		status, exited := errors.AsType[interp.ExitStatus](err)
		if err != nil && !exited {
			fmt.Fprintf(stderr, "sh: %v\n", err)
			status = 2
		}
		j.exit.Code = new(int(status))
	}
}

// stop ends the whole string with a failure, which neither "||" nor a subshell can swallow.
func (sh *guardedShell) stop(err error) error {
	sh.job.halt(err)
	sh.job.kill()
	return err
}

// outcome stops the string at a denial. The shell deals with any other error as one of the path's.
func (sh *guardedShell) outcome(err error, path string) error {
	if isDenial(err) {
		return sh.stop(err)
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return &fs.PathError{Op: "cannot open", Path: path, Err: errno}
	}
	return err
}

func (sh *guardedShell) call(ctx context.Context, words []string) ([]string, error) {
	if sh.commands.Add(1) > maxBuiltins {
		return nil, sh.stop(fmt.Errorf("the shell string ran more than %d commands. Write the loop in JavaScript", maxBuiltins))
	}
	// These builtins look along PATH by themselves, so with another they would tell what is in any folder.
	switch hc := interp.HandlerCtx(ctx); words[0] {
	case "type", "command", "builtin":
		if words[0] == "command" && len(words) > 1 && !strings.HasPrefix(words[1], "-") && !interp.IsBuiltin(words[1]) {
			break
		}
		for _, word := range words[1:] {
			if filepath.Base(word) != word || hc.Env.Get("PATH").String() != guard.BaseEnv()["PATH"] {
				return nil, sh.stop(&guard.Denial{Action: "look for " + words[len(words)-1] + " outside the host's PATH"})
			}
		}
	}
	return words, nil
}

func (sh *guardedShell) exec(ctx context.Context, words []string) error {
	hc := interp.HandlerCtx(ctx)
	env := map[string]string{}
	for name := range hc.Env.Each {
		if variable := hc.Env.Get(name); variable.IsSet() && variable.Exported && variable.Kind == expand.String {
			env[name] = variable.String()
		}
	}
	dir, err := sh.guard.CheckFolder(hc.Dir)
	if err != nil {
		return sh.stop(err)
	}
	command, err := sh.job.command(words, dir, env)
	var wait func() error
	if err == nil {
		command.Stdin, command.Stdout = hc.Stdin, sh.bounded(hc.Stdout)
		if command.Stderr = command.Stdout; hc.Stderr != hc.Stdout {
			command.Stderr = sh.bounded(hc.Stderr)
		}
		wait, err = sh.job.launch(command)
	}
	if failure := systemError(err); failure != nil && failure.Code == "ENOENT" {
		fmt.Fprintf(hc.Stderr, "sh: %s: not found\n", words[0])
		return interp.ExitStatus(127)
	} else if failure != nil {
		fmt.Fprintf(hc.Stderr, "sh: %s: %s\n", words[0], failure.Message)
		return interp.ExitStatus(126)
	} else if err != nil {
		return sh.stop(err)
	}
	// The shell's own kill ends a background job through its context.
	defer context.AfterFunc(ctx, func() {
		if sh.job.ctx.Err() == nil {
			sendSignal(command.Process, "SIGTERM")
		}
	})()
	if err := wait(); err != nil {
		return err
	}
	status := command.ProcessState.ExitCode()
	if _, number := fatalSignal(command.ProcessState); number != 0 {
		status = 128 + number
	}
	if status != 0 {
		return interp.ExitStatus(min(status, 255))
	}
	return nil
}

func (sh *guardedShell) absorb(size int64) error {
	if sh.absorbed.Add(size) > maxSubstituted {
		return sh.stop(&Error{Code: "ENOBUFS", Message: fmt.Sprintf("the shell string takes in more than %d MB through $(...). Use a pipe", maxSubstituted>>20)})
	}
	return nil
}

type absorbingWriter struct {
	sh *guardedShell
	to io.Writer
}

func (w absorbingWriter) Write(piece []byte) (int, error) {
	if err := w.sh.absorb(int64(len(piece))); err != nil {
		return 0, err
	}
	return w.to.Write(piece)
}

// bounded limits a writer that is not a file or pipe, and so is the host's memory.
func (sh *guardedShell) bounded(to io.Writer) io.Writer {
	if _, isFile := to.(*os.File); isFile || to == io.Discard {
		return to
	}
	return absorbingWriter{sh, to}
}

type borrowedStream struct {
	io.Reader
	io.Writer
}

func (borrowedStream) Close() error { return nil }

func (sh *guardedShell) open(ctx context.Context, path string, flags int, mode fs.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	if stream := map[string]io.Writer{"/dev/stdout": hc.Stdout, "/dev/stderr": hc.Stderr}[path]; stream != nil {
		return borrowedStream{strings.NewReader(""), stream}, nil
	}
	file, _, err := openGuarded(sh.guard, shellPath(hc.Dir, path), flags, mode)
	if err != nil {
		return nil, sh.outcome(err, path)
	}
	return file, nil
}

func shellPath(dir, path string) string {
	if path == "/dev/null" {
		return path
	}
	return guard.Join(dir, path)
}

// readDir serves patterns. The interpreter also lists each plain name in one, only to learn whether it is a folder,
// so a denial here is reported and the pattern goes without that folder's names.
func (sh *guardedShell) readDir(_ context.Context, path string) ([]fs.DirEntry, error) {
	entries, _, err := readFolder(sh.guard, path)
	if denial, denied := errors.AsType[*guard.Denial](err); denied {
		if info, err := inspectPath(sh.guard, path, guard.Peek, true); err == nil && info.IsDir() {
			sh.job.scope.record(denial)
			return nil, nil
		}
		if denial.Grant != nil {
			_ = sh.stop(denial)
		}
		return nil, fs.ErrNotExist
	}
	return entries, err
}

func (sh *guardedShell) stat(_ context.Context, path string, follow bool) (fs.FileInfo, error) {
	info, err := inspectPath(sh.guard, path, guard.Peek, follow)
	return info, sh.outcome(err, path)
}

func (sh *guardedShell) access(_ context.Context, path string, mode interp.AccessMode) error {
	_, err := accessPath(sh.job.scope, fileArgs{Path: path, Mode: fs.FileMode(mode)})
	return sh.outcome(err, path)
}
