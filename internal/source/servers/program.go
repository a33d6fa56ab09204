package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox/program"
	"github.com/toolrack/toolrack/tool"
)

// command runs a program that speaks MCP on its standard input and output.
func command(spec Spec) (*backend, error) {
	if spec.Upload != nil {
		return nil, errors.New("an upload may not run a command")
	}
	// Nothing could swap a placeholder inside the program's own TLS.
	secrets := map[string]config.Secret{}
	for name, secret := range spec.Config.Secrets {
		secret.Reveal = true
		secrets[name] = secret
	}
	spec.Config.Secrets = secrets
	// An interpreter and its packages are at least as large as a worker on V8.
	spec.Config.Limits.Memory = spec.Config.Limits.MemoryOn(config.V8)
	g := spec.newGuard()
	env := g.Env()
	server := spec.Server.Expand(env)
	var hidden []string
	for name := range secrets {
		hidden = append(hidden, env[name])
	}
	if _, set := env["COLUMNS"]; !set && len(hidden) > 0 {
		// FastMCP breaks its log's lines at the width of a terminal, and a secret that is cut in two would not be redacted.
		env["COLUMNS"] = "600"
	}
	maps.Copy(env, server.Env)

	dir, words := guard.Real(spec.Compiler.Dir), slices.Concat(server.Command, server.Args)
	inputs := bundle.Inputs{Sources: map[string]string{}, Folders: map[string]string{}}
	var stamps []string
	for _, script := range guard.Scripts(dir, words) {
		if script = guard.Real(script); guard.Within(dir, script) {
			inputs.Sources[script], inputs.Folders[filepath.Dir(script)] = bundle.ContentStamp(script), ""
			stamps = append(stamps, inputs.Sources[script])
		} else if info, err := os.Stat(script); err == nil {
			stamps = append(stamps, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
		if info, err := os.Stat(script); err == nil && info.Mode().IsRegular() {
			spec.Config.Allow.Read = append(slices.Clip(spec.Config.Allow.Read), script)
		}
	}
	connect := func(ctx context.Context) (mcp.Transport, error) {
		log := newProgramLog(spec.Log.With("server", server.Name), hidden)
		run := &programRun{name: server.Name, limits: g.Limits(), log: log, attempts: attempts{log: log}}
		var err error
		run.process, err = program.Start(ctx, program.Spec{
			Command: words, Env: env, Unconfined: server.Unconfined,
			Grants: guard.Options{Dir: dir, Toolset: spec.Config, Env: spec.Env, Protected: spec.Protected},
			Stderr: log, Denied: run.attempts.denied, Reached: run.attempts.reached,
		})
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = run.Close() })
		return run, nil
	}
	return &backend{guard: g, version: cache.Digest(stamps...), inputs: inputs, connect: connect, around: reportingDenials(g)}, nil
}

// A programRun is one process of a server, and the transport to it.
type programRun struct {
	name     string
	limits   config.Limits
	process  *program.Process
	log      *programLog
	attempts attempts
	spoke    atomic.Bool
}

func (r *programRun) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := (&mcp.IOTransport{Reader: r, Writer: r}).Connect(ctx)
	return programConnection{conn, r}, err
}

// Read ends with the reason why the program did.
func (r *programRun) Read(data []byte) (int, error) {
	size, err := r.process.Out.Read(data)
	if size > 0 {
		r.spoke.Store(true)
	}
	if !errors.Is(err, io.EOF) {
		return size, err
	}
	cause := "its program exited"
	err = r.process.Wait()
	lastWords := r.log.finish()
	switch {
	case errors.Is(err, program.ErrMemory):
		return 0, r.stoppedAt(tool.MemoryLimit, "memory")
	case errors.Is(err, program.ErrCPU):
		return 0, r.stoppedAt(tool.Timeout, "cpu")
	case err != nil:
		cause = "its program ended with " + err.Error()
	}
	// Later on, what it last wrote may be about another caller's call.
	if !r.spoke.Load() && lastWords != "" {
		cause += ": " + lastWords
		if denial := r.attempts.causeAtStart(lastWords); denial != nil {
			cause += "\n" + denial.Message("It")
		}
	}
	return 0, errors.New(strings.ReplaceAll(cause, "\n", "\n    "))
}

func (r *programRun) stoppedAt(code tool.Code, limit string) error {
	return tool.Errorf(code, "the server %s passed its %s limit and was stopped, so its calls may have had effects. To allow more, set limits.%[2]s under [servers.%[1]s]", r.name, limit)
}

// Write lets [programRun.Read] tell why a program that has ended does not listen.
func (r *programRun) Write(data []byte) (int, error) {
	if size, err := r.process.In.Write(data); !errors.Is(err, syscall.EPIPE) {
		return size, err
	}
	return len(data), nil
}

func (r *programRun) Close() error {
	// The session and the connection both close it.
	_, _ = r.process.In.Close(), r.process.Out.Close()
	return nil
}

// limitsKey holds a call's limits in its context.
type limitsKey struct{}

// allowance is the cpu limit of all open calls together, since the kernel cannot tell them apart, or else the server's own.
func (r *programRun) allowance() (cpu time.Duration) {
	for _, call := range r.attempts.inFlight() {
		limits, _ := call.Value(limitsKey{}).(config.Limits)
		cpu += limits.Over(r.limits).CPU
	}
	return cmp.Or(cpu, r.limits.CPU)
}

// A programConnection notes which calls the program is working on.
type programConnection struct {
	mcp.Connection
	run *programRun
}

func (c programConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	c.run.attempts.begin(ctx)
	if c.run.spoke.Load() {
		c.run.process.Allow(c.run.allowance())
	}
	return c.Connection.Write(ctx, message)
}
