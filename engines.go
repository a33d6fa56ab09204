package toolrack

import "github.com/toolrack/toolrack/internal/source/toolset"

// An EngineChoice says whether a toolset runs on the engine "embedded" or "v8", and why.
type EngineChoice = toolset.Choice

// Engines says what the next worker of each of the project's toolsets starts on.
func (r *Rack) Engines() []EngineChoice {
	if r.project == nil {
		return nil
	}
	return r.project.Engines()
}
