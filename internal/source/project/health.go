package project

import (
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/source/servers"
)

// Servers says how each of the latest load's servers stands.
func (p *Project) Servers() (all []servers.Health) {
	mounted := p.current.Load().servers
	for _, name := range slices.Sorted(maps.Keys(mounted)) {
		all = append(all, mounted[name].Health())
	}
	return all
}
