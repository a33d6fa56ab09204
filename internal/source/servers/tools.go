package servers

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/tool"
)

// describe makes the server's tools of what its mount knows now.
func (s *Server) describe(spec Spec) {
	m := s.mount
	offered := m.tools
	if m.connect != nil {
		var failure error
		if s.listing, failure = m.current(); failure != nil {
			problem := spec.problem("cannot be listed: %s", m.explain(failure))
			problem.Transient, problem.Warning = true, s.listing != nil
			s.Problems = append(s.Problems, problem)
		}
		if s.listing == nil {
			s.Starting = failure == nil
			return
		}
		for _, unread := range s.listing.Unread {
			s.Problems = append(s.Problems, spec.warning("cannot list its %s", unread))
		}
		for _, listed := range s.listing.Tools {
			offered = append(offered, m.tool(listed))
		}
	}
	s.Credentials = credentials(spec.Server, s.listing)
	unlisted := false
	if l := s.listing; l != nil && l.SignIn != nil && l.SignIn.ToList {
		signIn, _ := listable(m.configure(spec, m.signIn(l)), false) // it has no schema
		offered = slices.DeleteFunc(offered, func(t tool.Tool) bool { return t.Name == signInTool })
		if s.Tools, unlisted = append(s.Tools, spec.needs(s.Credentials).Tool(signIn)), len(offered) == 0; unlisted {
			s.Problems = append(s.Problems, spec.warning("shows its tools only to a person who has signed in. To list them, a manager calls %s", signIn.Name))
		}
	}
	for _, pattern := range spec.Server.Tools {
		if !unlisted && !slices.ContainsFunc(offered, func(t tool.Tool) bool { return config.MatchesTool(pattern, t.Name) }) && !s.listing.hasExtra(pattern) {
			s.Problems = append(s.Problems, spec.warning("has no tool that matches %q. Write names as the server does, without the prefix", pattern))
		}
	}
	for _, t := range offered {
		if !spec.Server.Chooses(t.Name) {
			continue
		}
		if t, err := listable(m.configure(spec, t), m.connect != nil); err != nil {
			s.Problems = append(s.Problems, spec.problem("has a tool that is left out: %v", err))
		} else {
			own := s.listing.Narrow(s.Credentials, t.Name)
			if spec.Server.Kind == config.ServerRemote && len(own) == 0 {
				t.Run = m.signingIn(t.Run)
			}
			s.Tools = append(s.Tools, spec.needs(own).Tool(t))
		}
	}
}

// tool is one of an MCP server's tools, under the server's own name for it.
func (m *mount) tool(listed *mcp.Tool) tool.Tool {
	definition, _ := json.Marshal(listed) // it came as JSON
	return presented(listed, tool.Tool{
		Name: listed.Name, Description: listed.Description,
		InputSchema: schemaOf(listed.InputSchema), OutputSchema: schemaOf(listed.OutputSchema),
		Version: cache.Digest(definition), Origin: tool.Origin{Style: m.style()},
		Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			if m.workers != nil && replay.Playing(ctx) {
				return m.callInReplay(ctx, listed.Name, call)
			}
			return m.call(ctx, listed.Name, call)
		},
	})
}

func (m *mount) style() string {
	if m.workers == nil {
		return core.OutsideStyle
	}
	return core.MountedStyle
}

func schemaOf(decoded any) json.RawMessage {
	if decoded == nil {
		return nil
	}
	encoded, _ := json.Marshal(decoded) // it came as JSON
	return encoded
}

// configure gives a tool of any kind of server its prefix, and its settings from toolrack.toml.
func (m *mount) configure(spec Spec, t tool.Tool) tool.Tool {
	server := spec.Server
	t.Version = cache.Digest(m.version, t.Name, t.Version)
	t.Name = server.Prefix + t.Name
	own := spec.Tools.For(t.Name)
	limits := own.Limits.Over(server.Limits)
	t.NeedsApproval, t.NeedsManager, t.Idempotent = own.Approval, own.ByManager, t.Idempotent || own.Idempotent
	t.Annotations.ReadOnly = t.Annotations.ReadOnly || own.ReadOnly
	t.Rate, t.ResultLimit = tool.Rate(own.Rate), int(limits.Result)
	t.Origin = tool.Origin{Toolset: server.Name, Style: t.Origin.Style, File: config.FileName, Line: server.Line}
	if m.workers != nil {
		t = m.throughWorkers(t, limits)
	}
	if t.Run = m.bounded(t.Run, limits); m.around != nil {
		t.Run = m.around(t.Run)
	}
	t.Run = m.pulse.Watch(t.Run)
	return t
}

// listable checks a tool's schemas. An MCP server validates for itself, so a pattern that only it can run is left to it.
func listable(t tool.Tool, validates bool) (tool.Tool, error) {
	if t.Name == "" {
		return t, errors.New("it has no name")
	}
	listed, err := core.Listable(t)
	if err != nil && validates {
		t.ChecksInput = true
		return core.Listable(t)
	}
	return listed, err
}
