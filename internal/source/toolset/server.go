package toolset

import (
	"context"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A Server is an MCP server that runs in workers. It is either a program, which has workers of its own for each
// connection, or an export of a tool file, which shares those of its toolset.
type Server struct {
	// Origin is where an exported server is written.
	Origin tool.Origin
	// Choice is the engine that a program was built for.
	Choice Choice

	instance *instance
	// target is the program's file in the bundle, or the key of the export.
	target string
	// program is nil for an export.
	program *config.Server
}

// ProgramFile is what has to be built for a server with a file or a package.
func ProgramFile(server config.Server) string {
	if server.Kind == config.ServerPackage {
		return bundle.PackageProgram(server.Package)
	}
	return bundle.FileProgram(server.File)
}

// NewProgram returns the server whose [ProgramFile] was built into b. It starts nothing.
func NewProgram(spec Spec, b *bundle.Bundle, server config.Server) *Server {
	spec.program = true
	// No file is loaded when a worker boots: the first request runs the program.
	in := &instance{id: b.ID, version: b.ID, spec: spec, bundle: b, guard: spec.guard(b), manifest: &manifest{}}
	return &Server{instance: in, target: ProgramFile(server), program: &server}
}

// servers are those that the instance's files export.
func (in *instance) servers() (servers []*Server) {
	for _, l := range in.manifest.Servers {
		origin := tool.Origin{Toolset: in.spec.Config.Name, Style: l.Style, File: l.File, Line: l.Line}
		servers = append(servers, &Server{Origin: origin, instance: in, target: l.Key})
	}
	return servers
}

// Key tells a server from the others of its toolset.
func (s *Server) Key() string { return s.target }

// Version changes with the server's code.
func (s *Server) Version() string { return s.instance.version + " " + s.target }

// Guard holds the server's grants.
func (s *Server) Guard() *guard.Guard { return s.instance.guard }

// open returns the instance that serves a connection, which ends with ctx.
func (s *Server) open(ctx context.Context) *instance {
	if c := callIn(ctx); c != nil && c.tap != nil {
		return c.instance
	}
	model := s.instance
	if s.program == nil {
		return model
	}
	in := &instance{id: model.id, version: model.version, spec: model.spec, bundle: model.bundle, guard: model.guard, manifest: model.manifest}
	if in.spec.Upload != nil {
		in.allowPromotion(ctx, in.bundle.ID, in.spec.BuildForV8)
	} else {
		in.allowPromotion(ctx, in.spec.Compiler.Dir+"\x00"+in.spec.Config.Name, in.rebuildForV8)
	}
	in.pool = sandbox.NewPool(ctx, in.spec.Config.Limits.Workers, in.boot)
	return in
}

// A program is the runtime's Program.
type program struct {
	Args []string          `json:"args"`
	Env  map[string]string `json:"env"`
}

// programFor gives the arguments and variables the placeholders of the guard that the worker has.
func (s *Server) programFor(g *guard.Guard) *program {
	if s.program == nil {
		return nil
	}
	expanded := s.program.Expand(g.Env())
	p := &program{Args: append([]string{}, expanded.Args...), Env: map[string]string{}}
	maps.Copy(p.Env, expanded.Env)
	return p
}

// A serverCall is one call of a server's tool. It travels in the context, through the MCP client, to the connection.
type serverCall struct {
	runner
	call tool.Call
	// active is nil unless the call is recorded or replayed.
	active *replay.ActiveCall
	// outcome is that of its latest job, with the denials of all.
	outcome sandbox.Outcome
}

type serverCallKey struct{}

func callIn(ctx context.Context) *serverCall {
	c, _ := ctx.Value(serverCallKey{}).(*serverCall)
	return c
}

// Call makes a call of one of the server's tools like that of any other tool in a worker: it has its cpu limit, its denials
// are explained, and it is recorded or replayed. send does the tools/call, in a connection of [Server.Transport].
// In a replay that must be one which was made with the context that send is given.
func (s *Server) Call(ctx context.Context, call tool.Call, limits config.Limits, send tool.Func) (tool.Result, error) {
	return s.instance.replayable(ctx, call, false, func(ctx context.Context, in *instance, active *replay.ActiveCall) (tool.Result, error) {
		c := &serverCall{runner: runner{instance: in, name: call.Tool, file: s.Origin.File, limits: limits}, call: call, active: active}
		result, err := send(context.WithValue(ctx, serverCallKey{}, c), call)
		if err != nil {
			c.outcome.Failure = new(*tool.AsError(err))
			if active != nil {
				return c.endActive(active, c.outcome)
			}
			return tool.Result{}, c.failure(c.outcome)
		}
		if active != nil {
			active.End(result, nil)
		}
		result.Notices = c.notices(slices.DeleteFunc(c.outcome.Denials, c.isPackageProbe))
		return result, nil
	})
}
