package project

import (
	"context"
	"strings"

	"github.com/toolrack/toolrack/internal/source/toolset"
)

func isModelFile(file string) bool { return strings.HasPrefix(file, "eventcatalog.chat.") }

// Model returns what the project's eventcatalog.chat file exports, and the file's name, which is empty if there is none.
func (p *Project) Model(ctx context.Context) (model toolset.Model, file string, err error) {
	s := p.current.Load()
	for name, t := range s.toolsets {
		for _, file := range s.layout.files[name] {
			if isModelFile(file) {
				model, err = t.Model(ctx, file)
				return model, file, err
			}
		}
	}
	return model, "", nil
}
