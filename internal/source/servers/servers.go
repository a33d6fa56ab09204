// Package servers mounts MCP servers and OpenAPI files as toolsets.
//
// One MCP client serves every kind of server, and a kind supplies little more than a transport: see kinds.go.
// What a server lists is cached, so it is started only by its first call.
package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// A Spec says which server to mount, and in what surroundings. Of the toolset's spec, Config is taken from Server.
type Spec struct {
	toolset.Spec
	Server config.Server
	// Changed is called, from any goroutine, when another [Load] would give something else. It must not block.
	Changed func()
	// Patience is how long [Load] waits for a server that has no cached listing. Zero waits until it has listed or failed.
	Patience time.Duration
	Uploaded
}

// newGuard returns the guard of a server that does not run in a worker.
func (s Spec) newGuard() *guard.Guard {
	dir := s.Compiler.Dir
	if s.Upload != nil {
		dir = bundle.SealedDir
	}
	return guard.New(guard.Options{Dir: dir, Toolset: s.Config, Env: s.Env, Protected: s.Protected, Upload: s.Upload})
}

// problem is about the server as a whole, and names it.
func (s Spec) problem(format string, args ...any) diag.Problem {
	return diag.Problem{File: config.FileName, Line: s.Server.Line, Message: "the server " + s.Server.Name + " " + fmt.Sprintf(format, args...)}
}

func (s Spec) warning(format string, args ...any) diag.Problem {
	problem := s.problem(format, args...)
	problem.Warning = true
	return problem
}

// A Server is what one [Spec] gave at one load. It does not change.
type Server struct {
	Tools []tool.Tool
	// Extras are its prompts and resources.
	Extras   []core.Extra
	Problems []diag.Problem
	// Credentials are those that each caller gives.
	Credentials []tool.Credential
	// Inputs are the files that it was made from.
	Inputs bundle.Inputs
	// Starting is set if its first listing is still to come.
	Starting bool

	declared config.Server
	listing  *Listing // nil unless an MCP server has listed
	mount    *mount   // nil when the server could not be prepared
}

// Load mounts a server, which ends with ctx. What goes wrong is among its Problems. previous is what it replaces, or nil;
// pass the result to previous's [Server.Yield] once callers have the new tools.
func Load(ctx context.Context, spec Spec, previous *Server) *Server {
	spec.Config = spec.Server.Toolset
	bundled := spec.Bundled
	spec.Bundled = nil
	s := &Server{declared: spec.Server}
	b, err := newBackend(ctx, spec)
	if err == nil {
		s.Inputs, s.Problems = b.inputs, append(slices.Clone(b.problems), unsetReferences(spec, b.guard)...)
	}
	if bundled != nil {
		bundled(&bundle.Bundle{Inputs: s.Inputs})
	}
	if err != nil {
		problem := spec.problem("cannot be served: %v", err)
		cause, _ := errors.AsType[diag.Problem](err)
		problem.Transient = cause.Transient
		s.Problems = append(s.Problems, problem)
		return s
	}
	if b.connect == nil && b.tools == nil {
		return s
	}

	settings, _ := json.Marshal(spec.Server) // it has only text and numbers
	version := cache.Digest(b.version, string(settings), b.guard.Fingerprint())
	if previous != nil && previous.mount != nil && previous.mount.version == version {
		if s.mount = previous.mount; spec.Retry {
			s.mount.retry()
		}
	} else {
		s.mount = newMount(ctx, spec, b, version)
		s.mount.firstListing()
	}
	if s.describe(spec); s.listing != nil {
		s.Extras = s.mount.extras(spec, s.listing)
	}
	return s
}

// unsetReferences warns of each ${NAME} that stands for nothing. The server would only answer that it has no key.
func unsetReferences(spec Spec, g *guard.Guard) (problems []diag.Problem) {
	if g == nil {
		return nil
	}
	variables := g.Env()
	for _, name := range spec.Server.References() {
		_, isSecret := spec.Config.Secrets[name]
		switch _, set := variables[name]; {
		case set:
		case isSecret:
			problems = append(problems, spec.warning("uses ${%s}, which is not set. Put its value in %s", name, config.EnvFileName))
		default:
			problems = append(problems, spec.warning("uses ${%s}, which is empty until it is set, and is among the server's secrets or its env grants", name))
		}
	}
	return problems
}

// Continues says whether two servers share their session and their listing. other may be nil.
func (s *Server) Continues(other *Server) bool {
	return other != nil && other.mount == s.mount && other.listing == s.listing
}

// Yield ends the server when its calls have finished, unless next, which may be nil, has taken it over.
// It says whether the server is ending.
func (s *Server) Yield(next *Server) bool {
	if s.mount == nil || next != nil && next.mount == s.mount {
		return false
	}
	s.mount.drain()
	return true
}

// Idle says whether the server has no call in flight.
func (s *Server) Idle() bool { return s.mount == nil || s.mount.client.idle() }

// Close ends the server now.
func (s *Server) Close() {
	if s.mount != nil {
		s.mount.drain()
		s.mount.client.Close()
	}
}
