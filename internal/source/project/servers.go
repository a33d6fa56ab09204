package project

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/toolset"
)

// editPatience is how long the tools of a server that has been edited stay listed while its new version starts.
const editPatience = 5 * time.Second

type calledKey struct{}

// ForCall returns a context in which [Open] waits long only for the servers that may have the named tool.
func ForCall(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, calledKey{}, name)
}

// loadServers mounts the servers side by side, in the order of the settings. Where the project is watched, it does not
// wait long for a first listing, which then arrives as a late toolset does.
func (p *Project) loadServers(settings *config.Config, previous *state, shared toolset.Spec) []*servers.Server {
	mounted := make([]*servers.Server, len(settings.Servers))
	var group sync.WaitGroup
	for i, server := range settings.Servers {
		spec := servers.Spec{Spec: shared, Server: server, Changed: func() { signal(p.arrived) }}
		called, one := p.life.Value(calledKey{}).(string)
		if p.options.Watched || p.current.Load() != nil || one && !strings.Contains(called, server.Prefix) {
			spec.Patience = patience
		}
		if earlier := previous.servers[server.Name]; earlier != nil && len(earlier.Tools) > 0 {
			spec.Patience = editPatience
		}
		group.Go(func() {
			mounted[i] = servers.Load(p.life, spec, previous.servers[server.Name])
			// With no watcher it would never arrive, so nothing may wait for it.
			mounted[i].Starting = mounted[i].Starting && p.options.Watched
		})
	}
	group.Wait()
	return mounted
}

func (s *state) addServers(mounted []*servers.Server, previous *state) {
	s.servers = map[string]*servers.Server{}
	for i, server := range mounted {
		s.addServer(s.config.Servers[i].Name, server, previous)
	}
}

func (s *state) addServer(name string, server *servers.Server, previous *state) {
	s.servers[name] = server
	s.tools, s.problems = append(s.tools, server.Tools...), appendNew(s.problems, server.Problems)
	s.starting = s.starting || server.Starting && previous.starting
}

// Extras returns the prompts and resources of the latest load's servers.
func (p *Project) Extras() (all []core.Extra) {
	mounted := p.current.Load().servers
	for _, name := range slices.Sorted(maps.Keys(mounted)) {
		all = append(all, mounted[name].Extras...)
	}
	return all
}

// inputs are the files that the toolsets and servers were made from.
func (s *state) inputs() []bundle.Inputs {
	var all []bundle.Inputs
	for _, t := range s.toolsets {
		all = append(all, t.Bundle.Inputs)
	}
	for _, server := range s.servers {
		all = append(all, server.Inputs)
	}
	return all
}
