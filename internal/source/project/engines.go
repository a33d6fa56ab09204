package project

import (
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/source/toolset"
)

// Engines says what each toolset's next worker starts on, in the order of their names, and then the same of each server.
func (p *Project) Engines() []toolset.Choice {
	var choices []toolset.Choice
	toolsets := p.current.Load().toolsets
	for _, name := range slices.Sorted(maps.Keys(toolsets)) {
		choices = append(choices, toolsets[name].Engine(p.life))
	}
	mounted := p.current.Load().servers
	for _, name := range slices.Sorted(maps.Keys(mounted)) {
		if choice, ok := mounted[name].Engine(); ok {
			choices = append(choices, choice)
		}
	}
	return choices
}
