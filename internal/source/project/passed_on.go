package project

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// ownTools returns a toolset's tools, less those that it only passes on from another toolset, as an index file does.
// Each is then listed once, and runs with the grants of the toolset that has its file.
func ownTools(dir string, t *toolset.Toolset, all []*toolset.Toolset) []tool.Tool {
	imports := func(importer *toolset.Toolset, of tool.Tool) bool {
		_, ok := importer.Bundle.Inputs.Sources[filepath.Join(dir, of.Origin.File)]
		return ok
	}
	elsewhere := map[string]tool.Tool{}
	owners := map[string]*toolset.Toolset{}
	for _, other := range all {
		if other == nil || other == t {
			continue
		}
		for _, theirs := range other.Tools {
			if imports(t, theirs) {
				elsewhere[theirs.Name], owners[theirs.Name] = theirs, other
			}
		}
	}
	if len(elsewhere) == 0 {
		return t.Tools
	}
	return slices.DeleteFunc(slices.Clone(t.Tools), func(ours tool.Tool) bool {
		theirs, ok := elsewhere[ours.Name]
		// Where each toolset imports the other's file, neither is known to be the owner.
		return ok && !imports(owners[ours.Name], ours) && ours.Description == theirs.Description && bytes.Equal(ours.InputSchema, theirs.InputSchema)
	})
}
