package project

import (
	"github.com/toolrack/toolrack/internal/source/servers"
)

// addExported mounts the servers that tool files export.
func (p *Project) addExported(s, previous *state, loadings []*loading) {
	for _, l := range loadings {
		t := s.toolsets[l.spec.Config.Name]
		if t == nil {
			continue
		}
		for _, exported := range t.Servers {
			// No table has such a name.
			name := l.spec.Config.Name + " " + exported.Key()
			// The toolset has been waited for, and to list what it has loaded takes moments.
			spec := servers.Spec{Spec: l.spec, Changed: func() { signal(p.arrived) }, Patience: editPatience}
			if !p.options.Watched && p.current.Load() == nil {
				spec.Patience = 0
			}
			var earlier *servers.Server
			if t.Continues(previous.toolsets[l.spec.Config.Name]) {
				earlier = previous.servers[name]
			}
			s.addServer(name, servers.LoadExported(p.life, spec, exported, earlier), previous)
		}
	}
}
