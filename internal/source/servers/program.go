package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox/program"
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
		run := &programRun{log: log, attempts: attempts{log: log}}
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
	process  *program.Process
	log      *programLog
	attempts attempts
	spoke    bool
}

func (r *programRun) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := (&mcp.IOTransport{Reader: r, Writer: r}).Connect(ctx)
	return programConnection{conn, &r.attempts}, err
}

// Read ends with the reason why the program did.
func (r *programRun) Read(data []byte) (int, error) {
	size, err := r.process.Out.Read(data)
	r.spoke = r.spoke || size > 0
	if err != io.EOF {
		return size, err
	}
	cause := "its program exited"
	if err := r.process.Wait(); err != nil {
		cause = "its program ended with " + err.Error()
	}
	// Later on, what it last wrote may be about another caller's call.
	if lastWords := r.log.finish(); !r.spoke && lastWords != "" {
		cause += ": " + lastWords
		if denial := r.attempts.causeAtStart(lastWords); denial != nil {
			cause += "\n" + denial.Message("It")
		}
	}
	return 0, errors.New(strings.ReplaceAll(cause, "\n", "\n    "))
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

// A programConnection notes which calls the program is working on.
type programConnection struct {
	mcp.Connection
	attempts *attempts
}

func (c programConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	c.attempts.begin(ctx)
	return c.Connection.Write(ctx, message)
}
