package project

import (
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/source/toolset"
)

// Engines says what each toolset's next worker starts on, in the order of their names.
func (p *Project) Engines() []toolset.Choice {
	var choices []toolset.Choice
	toolsets := p.current.Load().toolsets
	for _, name := range slices.Sorted(maps.Keys(toolsets)) {
		choices = append(choices, toolsets[name].Engine(p.life))
	}
	return choices
}
