package servers

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// sandboxed builds a server's entry file or package, to run in workers.
func sandboxed(ctx context.Context, spec Spec) (*backend, error) {
	if spec.Built != nil {
		return inWorkers(toolset.NewProgram(spec.Spec, spec.Built.Bundle, spec.Server)), nil
	}
	spec.Files = []string{toolset.ProgramFile(spec.Server)}
	built, choice, err := toolset.Build(ctx, spec.Spec, spec.Builder(ctx))
	if err != nil {
		return nil, err
	}
	b := &backend{}
	if len(built.Files) > 0 {
		b = inWorkers(toolset.NewProgram(spec.Spec, built, spec.Server))
		b.workers.Choice = choice
		if built.Rebuilt {
			spec.Compiler.Prefetch(ctx, built)
		}
	}
	b.inputs, b.problems = built.Inputs, BuildProblems(spec.Server, built)
	return b, nil
}

// BuildProblems are those of a server's bundle, under the server's name.
func BuildProblems(server config.Server, built *bundle.Bundle) (problems []diag.Problem) {
	for _, problem := range built.Problems {
		// The one file that is left out is a made-up one.
		detail, _, _ := strings.Cut(problem.Detail, "This leaves out ")
		if problem.Detail = strings.TrimSpace(detail); problem.File == "" {
			problem.File, problem.Line = config.FileName, server.Line
		}
		if !problem.Warning {
			problem.Message = "the server " + server.Name + " cannot be built: " + problem.Message
		}
		problems = append(problems, problem)
	}
	return problems
}

// Engine says what a server's entry file or package starts on. Other kinds have no engine of their own.
func (s *Server) Engine() (_ toolset.Choice, ok bool) {
	if s.mount == nil || s.mount.workers == nil {
		return toolset.Choice{}, false
	}
	return s.mount.workers.Choice, s.mount.workers.Choice.Engine != config.Auto
}

// LoadExported is [Load] for a server that one of a toolset's files exports. Its tools keep their names.
// spec holds the toolset's own, and previous must be in the same workers.
func LoadExported(ctx context.Context, spec Spec, server *toolset.Server, previous *Server) *Server {
	spec.Server = config.Server{Toolset: spec.Config}
	spec.Server.Name = "in " + server.Origin.File
	// The toolset parts the callers, and has told what it was built from.
	spec.Exported, spec.Workers, spec.Bundled = server, nil, nil
	s := Load(ctx, spec, previous)
	for i := range s.Problems {
		s.Problems[i].File, s.Problems[i].Line = server.Origin.File, server.Origin.Line
	}
	return s
}

func inWorkers(server *toolset.Server) *backend {
	return &backend{guard: server.Guard(), version: server.Version(), workers: server, replays: true, connect: func(ctx context.Context) (mcp.Transport, error) {
		return server.Transport(ctx), nil
	}}
}

// throughWorkers has a tool's calls limited, recorded and replayed as those of any tool in a worker are.
func (m *mount) throughWorkers(t tool.Tool, limits config.Limits) tool.Tool {
	if m.spec.Exported != nil {
		t.Origin = m.workers.Origin
	}
	send := t.Run
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		return m.workers.Call(ctx, call, limits.In(ctx), send)
	}
	return t
}

// callInReplay gives a replayed call a session of its own. The mount's would start the real server.
func (m *mount) callInReplay(ctx context.Context, name string, call tool.Call) (tool.Result, error) {
	apart := &mount{backend: m.backend, spec: m.spec, client: &client{mount: m, life: ctx}}
	defer apart.client.Close()
	return apart.call(ctx, name, call)
}
