package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
)

var defaultPlaces = []string{"tools/**", ".aikit/tools/**", ".opencode/tool/**", ".opencode/tools/**", "eventcatalog.chat.*"}

// A layout is where a project's tool files are. Paths are relative to the project, with forward slashes.
type layout struct {
	// files are sorted, by the name of their toolset.
	files    map[string][]string
	patterns []string
	// folders are those in which a new file could be a tool.
	folders  []string
	problems []diag.Problem
}

// findLayout gives each tool file to the one named toolset that includes it, or else to the project's own.
func findLayout(dir string, settings *config.Config) layout {
	p := layout{files: map[string][]string{}}
	owners := map[string]string{}
	contested := map[string]bool{}
	for _, t := range append(slices.Clone(settings.Toolsets), settings.Project) {
		patterns := t.Include
		if patterns == nil {
			patterns = defaultPlaces
		}
		for _, pattern := range patterns {
			found := p.search(dir, pattern)
			if len(found) == 0 && t.Include != nil {
				p.problems = append(p.problems, diag.Problem{Warning: true, File: config.FileName, Message: fmt.Sprintf("the include pattern %q matches no tool file", pattern)})
			}
			for _, file := range found {
				switch owner, claimed := owners[file]; {
				case !claimed:
					owners[file] = t.Name
				case owner != t.Name && t.Name != "" && !contested[file]:
					contested[file] = true
					p.problems = append(p.problems, diag.Problem{File: file, Message: fmt.Sprintf("the toolsets %s and %s both include this file, so neither has it", owner, t.Name)})
				}
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(owners)) {
		if !contested[file] {
			p.files[owners[file]] = append(p.files[owners[file]], file)
		}
	}
	return p
}

// ToolFiles returns the tool files of a folder that has no named toolsets, and what is wrong with the search.
func ToolFiles(dir string, settings *config.Config) ([]string, []diag.Problem) {
	found := findLayout(dir, settings)
	return found.files[""], found.problems
}

// skipped says whether a file or folder is passed over. Editors and archivers leave their litter under names with a dot.
func skipped(name string) bool {
	return name == "node_modules" || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
}

func isToolFile(name string) bool {
	stem := strings.TrimSuffix(name, path.Ext(name))
	return bundle.IsSource(name) && !slices.Contains([]string{".test", ".spec", ".d"}, path.Ext(stem)) &&
		!strings.Contains(stem, ".test.") && !strings.Contains(stem, ".spec.")
}

// search returns the tool files that match a pattern. A pattern that names a folder means all that is in it.
func (p *layout) search(dir, pattern string) []string {
	if info, err := os.Stat(filepath.Join(dir, pattern)); err == nil && info.IsDir() {
		pattern = path.Join(pattern, "**")
	}
	p.patterns = append(p.patterns, pattern)
	base, rest := doublestar.SplitPattern(pattern)
	for folder := base; folder != "." && folder != path.Dir(folder); folder = path.Dir(folder) {
		p.folders = append(p.folders, folder)
	}
	depth := strings.Count(rest, "/")
	if strings.Contains(rest, "**") {
		depth = maxDepth
	}
	var found []string
	p.walk(dir, base, depth, func(file string) {
		if doublestar.MatchUnvalidated(pattern, file) {
			found = append(found, file)
		}
	})
	return found
}

// maxDepth bounds how far below its start a search goes.
const maxDepth = 32

func (p *layout) walk(dir, folder string, depth int, visit func(file string)) {
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		p.problems = append(p.problems, diag.Problem{File: folder, Message: err.Error()})
	}
	p.folders = append(p.folders, folder)
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case skipped(entry.Name()):
		case entry.IsDir() || entry.Type() == fs.ModeSymlink && leadsElsewhere(dir, name):
			if depth > 0 {
				p.walk(dir, name, depth-1, visit)
			}
		case isToolFile(entry.Name()) && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink):
			visit(name)
		}
	}
}

// leadsElsewhere says whether a link is to a folder, and one that the search has not come through.
func leadsElsewhere(dir, link string) bool {
	target, err := os.Stat(filepath.Join(dir, link))
	if err != nil || !target.IsDir() {
		return false
	}
	for folder := range bundle.Ancestors(filepath.Join(dir, path.Dir(link))) {
		if info, err := os.Stat(folder); err == nil && os.SameFile(info, target) {
			return false
		}
	}
	return true
}
