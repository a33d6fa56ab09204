package upload

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/source/openapi"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// A ServerSummary is one of an upload's [servers].
type ServerSummary struct {
	// Tools name those of [Summary.Tools] that it serves.
	Tools []string `json:"tools"`
	// Pinned are the definitions that were reviewed, and the only ones that are served. An OpenAPI file is its own.
	Pinned *servers.Listing `json:"pinned,omitempty"`
	// Credentials are those that each of its callers gives.
	Credentials []tool.Credential `json:"credentials,omitempty"`
}

// A Drift is what a remote server says now, where that is not what a version has pinned.
type Drift struct {
	Server string
	now    *servers.Server
}

// In says whether a summary has pinned the same definitions.
func (d Drift) In(s Summary) bool { return d.now.Pin().Equal(s.Servers[d.Server].Pinned) }

// Onto returns a summary with the server's new definitions in the place of its old ones.
func (d Drift) Onto(s Summary) Summary {
	s.setServer(d.Server, d.now)
	s.Drifted = union(s.Drifted, []string{d.Server})
	s.Warnings = describe(slices.Concat(d.now.Problems, clashes(s.Tools)))
	return s
}

// setServer puts in a server's tools, and changes nothing that s shares with a copy.
func (s *Summary) setServer(name string, mounted *servers.Server) {
	s.Tools = slices.DeleteFunc(slices.Clone(s.Tools), func(t ToolSummary) bool { return slices.Contains(s.Servers[name].Tools, t.Name) })
	server := ServerSummary{Pinned: mounted.Pin(), Credentials: mounted.Credentials}
	for _, t := range mounted.Tools {
		s.Tools, server.Tools = append(s.Tools, summarizeTool(t)), append(server.Tools, t.Name)
	}
	all := map[string]ServerSummary{}
	maps.Copy(all, s.Servers)
	all[name], s.Servers = server, all
}

// serverSpec is [Host.spec] for one of an upload's servers.
func (h *Host) serverSpec(c *config.Config, server config.Server, stored map[string]Secret, log *slog.Logger) (servers.Spec, error) {
	spec, err := h.spec(&config.Config{Project: server.Toolset, Tools: c.Tools}, stored, log)
	spec.MaxMemory, spec.Fresh, server.Toolset = h.options.Limits.Memory, true, spec.Config
	return servers.Spec{Spec: spec, Server: server}, err
}

// standIns are values for the secrets of a toolset that has not been reviewed.
func standIns(t config.Toolset) map[string]Secret {
	values := map[string]Secret{}
	for name := range t.Secrets {
		values[name] = Secret{Value: rand.Text()}
	}
	return values
}

// listServers builds the servers that run here, and lists them with no I/O. Remote ones are left to [Host.AskRemotes].
func (j *job) listServers(ctx context.Context, compiler *bundle.Compiler, settings *config.Config, summary *Summary, p *program) error {
	for _, server := range settings.Servers {
		summary.addGrants(server.Toolset)
		if server.Kind == config.ServerRemote {
			continue
		}
		spec, err := j.serverSpec(settings, server, standIns(server.Toolset), slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		if spec.Built, err = j.buildServer(ctx, compiler, server, summary); err != nil || !j.note() {
			return err
		}
		spec.Compiler, spec.Upload.Offline, p.Servers[server.Name] = compiler, true, spec.Built
		mounted := servers.Load(ctx, spec, nil)
		mounted.Close()
		j.note(mounted.Problems...)
		summary.setServer(server.Name, mounted)
	}
	return cmp.Or(j.listExported(ctx, compiler, settings, summary, p), ctx.Err())
}

func (j *job) buildServer(ctx context.Context, compiler *bundle.Compiler, server config.Server, summary *Summary) (*servers.Built, error) {
	if server.Kind == config.ServerOpenAPI {
		api, err := openapi.Read(ctx, openapi.Options{Dir: j.dir, Server: server, IsUpload: true})
		if err != nil {
			j.note(diag.Problem{File: config.FileName, Line: server.Line, Message: fmt.Sprintf("the server %s cannot be served: %v", server.Name, err)})
		}
		return &servers.Built{API: api}, ctx.Err()
	}
	sealed, err := j.compile(ctx, compiler, server.Toolset, []string{toolset.ProgramFile(server)})
	if err != nil || !j.note(servers.BuildProblems(server, sealed.Bundle)...) {
		return nil, err
	}
	compiler.Prefetch(ctx, sealed.Bundle)
	summary.Packages = slices.Compact(slices.Sorted(slices.Values(slices.Concat(summary.Packages, sealed.Packages))))
	return &servers.Built{Bundle: sealed.Bundle}, nil
}

// AskRemotes completes an upload with the tools of its remote servers. They are sent those of the tenant's secrets
// that are in stored, and a stand-in for any other. A refusal is as from [Host.Check].
func (h *Host) AskRemotes(ctx context.Context, checked *Checked, stored map[string]Secret) error {
	remotes := remotesOf(checked.settings)
	if len(remotes) == 0 {
		return nil
	}
	mounted, failures := make([]*servers.Server, len(remotes)), make([]error, len(remotes))
	var group sync.WaitGroup
	for i, server := range remotes {
		values := standIns(server.Toolset)
		maps.Copy(values, stored)
		group.Go(func() {
			var spec servers.Spec
			if spec, failures[i] = h.serverSpec(checked.settings, server, values, slog.New(slog.DiscardHandler)); failures[i] == nil {
				mounted[i] = servers.Load(ctx, spec, nil)
				mounted[i].Close()
			}
		})
	}
	group.Wait()
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	var problems []diag.Problem
	for i, server := range remotes {
		problems = append(problems, mounted[i].Problems...)
		checked.Summary.setServer(server.Name, mounted[i])
		for _, name := range slices.Sorted(maps.Keys(server.Secrets)) {
			if _, sent := stored[name]; !sent && !server.Secrets[name].PerUser && mounted[i].Pin() == nil {
				problems = append(problems, diag.Problem{Message: fmt.Sprintf("the server %s was sent a stand-in for %s. Before a review, "+
					"a secret goes only to hosts that it is stored with. A manager can run: toolrack secrets set %[2]s --host HOST", server.Name, name)})
			}
		}
	}
	if !slices.ContainsFunc(problems, isError) {
		problems = append(problems, checkNames(checked.Summary.Tools, checked.settings)...)
	}
	if slices.ContainsFunc(problems, isError) {
		return refuse(problems...)
	}
	checked.Summary.Warnings = append(checked.Summary.Warnings, describe(problems)...)
	return nil
}

func isError(p diag.Problem) bool { return !p.Warning }

func remotesOf(c *config.Config) []config.Server {
	return slices.DeleteFunc(slices.Clone(c.Servers), func(s config.Server) bool { return s.Kind != config.ServerRemote })
}

// loadServer mounts one of a live version's servers, as it was pinned.
func (l *Live) loadServer(ctx context.Context, name string) (*loaded, error) {
	h, v := l.host, l.version
	p, settings, secrets, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	table := slices.IndexFunc(settings.Servers, func(s config.Server) bool { return s.Name == name })
	if table < 0 {
		return l.loadExported(ctx, name, settings)
	}
	server := settings.Servers[table]
	spec, err := h.serverSpec(settings, server, secrets, l.log())
	if err != nil {
		return nil, err
	}
	spec.Built, spec.Pinned = p.Servers[name], v.Summary.Servers[name].Pinned
	spec.BuildForV8 = func(ctx context.Context) (*bundle.Bundle, error) {
		onV8, err := l.program(ctx, config.V8)
		if err != nil {
			return nil, err
		}
		return onV8.Servers[name].Bundle, nil
	}
	if v.Drifted != nil {
		spec.Drifted = func(now *servers.Server) error { return v.Drifted(Drift{name, now}) }
	}
	mounted := servers.Load(ctx, spec, nil)
	if i := slices.IndexFunc(mounted.Problems, isError); i >= 0 && len(mounted.Tools) == 0 {
		return nil, tool.Errorf(tool.Unavailable, "%s", mounted.Problems[i].Message)
	}
	return newLoaded(mounted, mounted.Tools, mounted.Extras...), nil
}
