package project

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// A protection knows the files through which a tool could change what toolrack runs. It is the project's [guard.Sources].
type protection struct {
	dir, cache string
	data       guard.DataFiles
	// serving is of the last load that succeeded, and latest of the last that began.
	serving, latest atomic.Pointer[sourceScan]
}

// A sourceScan is what one load finds. Files run while the project loads, so a question waits until every toolset is bundled.
type sourceScan struct {
	bundling sync.WaitGroup
	mu       sync.Mutex
	inputs   []bundle.Inputs
	index    func() *sourceIndex
}

// begin starts a scan. Its add must be called once for each toolset that has files, and for each server.
func (p *protection) begin(found layout, servers int) *sourceScan {
	s := &sourceScan{}
	s.bundling.Add(len(found.files) + servers)
	s.index = sync.OnceValue(func() *sourceIndex {
		s.bundling.Wait()
		return newSourceIndex(p.dir, found, s.inputs)
	})
	p.latest.Store(s)
	return s
}

// add takes a toolset's bundle, or nil if it has none.
func (s *sourceScan) add(b *bundle.Bundle) {
	defer s.bundling.Done()
	if b != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inputs = append(s.inputs, b.Inputs)
	}
}

func (p *protection) finds(test func(*sourceIndex) bool) bool {
	serving, latest := p.serving.Load(), p.latest.Load()
	return test(latest.index()) || serving != nil && serving != latest && test(serving.index())
}

func (p *protection) Covers(file string, folder bool) bool {
	file = key(file)
	return below(key(p.cache), file) || p.finds(func(x *sourceIndex) bool { return x.covers(file, folder) })
}

func (p *protection) Holds(folder string) bool {
	folder = key(folder)
	return below(folder, key(p.cache)) || p.finds(func(x *sourceIndex) bool { return x.holds(folder) })
}

func (p *protection) Files() []string { return p.latest.Load().index().existing }

func (p *protection) Data() guard.DataFiles { return p.data }

// key spells a path so that all names which some file system takes for the same are equal.
func key(file string) string { return guard.Fold(norm.NFC.String(file)) }

func below(folder, file string) bool {
	return strings.HasPrefix(file+"/", strings.TrimSuffix(folder, "/")+"/")
}

// stem returns a path without the endings that an import may leave out.
func stem(file string) string {
	for bundle.IsSource(file) || path.Ext(file) == ".json" {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	return file
}

// A sourceIndex holds paths by their [key].
type sourceIndex struct {
	dir      string
	patterns []string
	existing []string
	// exact are protected as they are. A source file at one of the stems would be imported in place of another.
	exact, stems map[string]bool
	// above are the folders that lead to those.
	above map[string]bool
	// aliases maps each real folder of tools that is reached through a link to the path that the patterns know.
	aliases map[string]string
	// globbed are the starts of paths that are imported by a pattern, as in import(`./plugins/${name}.js`).
	globbed []string
	// bare holds the last names of imports that are not relative, if a tsconfig.json looks for those in the project.
	bare map[string]bool
}

func newSourceIndex(dir string, found layout, inputs []bundle.Inputs) *sourceIndex {
	x := &sourceIndex{
		dir: key(dir), exact: map[string]bool{}, stems: map[string]bool{}, above: map[string]bool{},
		aliases: map[string]string{}, bare: map[string]bool{},
	}
	for _, pattern := range found.patterns {
		x.patterns = append(x.patterns, key(pattern))
	}
	for _, folder := range found.folders {
		if spelled := filepath.Join(dir, folder); guard.Real(spelled) != spelled {
			x.aliases[key(guard.Real(spelled))] = key(spelled)
		}
	}
	for _, file := range slices.Concat(slices.Collect(maps.Values(found.files))...) {
		descriptor := strings.TrimSuffix(file, path.Ext(file)) + ".json"
		x.add(x.exact, guard.Real(filepath.Join(dir, file)))
		x.add(x.exact, guard.Real(filepath.Join(dir, descriptor)))
	}
	remapped := false
	for _, in := range inputs {
		for file, stamp := range in.Sources {
			if x.exact[key(file)] = true; stamp != "" {
				remapped = x.addSource(file) || remapped
			}
		}
	}
	if !remapped {
		x.bare = nil
	}
	for _, in := range inputs {
		for folder := range in.Folders {
			x.addLinks(folder)
		}
	}
	return x
}

func (x *sourceIndex) add(set map[string]bool, file string) {
	set[key(file)] = true
	for folder := range bundle.Ancestors(filepath.Dir(file)) {
		x.above[key(folder)] = true
	}
}

// importPattern finds the specifier of an import, and the sign that more is put after it when the code runs.
var importPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\\b(?:from|import|require)\\s*\\(?\\s*['\"`]([^'\"`$\\n]+)(\\$|['\"]\\s*\\+)?")
})

// addSource protects a file and whatever its imports could come to mean, also those that find nothing today.
// It says whether the file sends imports that are not relative into the project.
func (x *sourceIndex) addSource(file string) (remaps bool) {
	x.existing = append(x.existing, file)
	x.add(x.exact, file)
	content, _ := os.ReadFile(file) // what has gone imports nothing
	if !bundle.IsSource(file) {
		return strings.Contains(string(content), `"baseUrl"`) || strings.Contains(string(content), `"paths"`)
	}
	x.add(x.stems, stem(file))
	if filepath.Base(stem(file)) == "index" {
		x.add(x.stems, filepath.Dir(file))
		x.add(x.exact, filepath.Dir(file)+".json")
	}
	for _, match := range importPattern().FindAllStringSubmatch(string(content), -1) {
		specifier := match[1]
		switch target := filepath.Join(filepath.Dir(file), specifier); {
		case !strings.HasPrefix(specifier, "."):
			x.bare[key(stem(path.Base(specifier)))] = true
		case match[2] != "":
			x.globbed = append(x.globbed, strings.TrimSuffix(key(guard.Real(filepath.Join(filepath.Dir(file), specifier+"*"))), "*"))
		default:
			for _, meant := range []string{target, guard.Real(target)} {
				x.add(x.stems, stem(meant))
				x.stems[key(meant)+"/index"] = true
			}
		}
	}
	return false
}

// addLinks protects the links in a folder through which sources are reached.
func (x *sourceIndex) addLinks(folder string) {
	entries, _ := os.ReadDir(folder) // what cannot be listed has no links
	for _, entry := range entries {
		if link := filepath.Join(folder, entry.Name()); entry.Type()&os.ModeSymlink != 0 {
			if target := key(guard.Real(link)); x.exact[target] || x.above[target] {
				x.exact[key(link)] = true
			}
		}
	}
}

func (x *sourceIndex) covers(file string, folder bool) bool {
	isCode := !folder && (bundle.IsSource(file) || path.Ext(file) == "")
	switch name := stem(file); {
	case x.exact[file], isCode && x.stems[name]:
		return true
	case bundle.IsSource(file) && (x.bare[path.Base(name)] || path.Base(name) == "index" && x.bare[path.Base(path.Dir(name))]):
		return true
	case bundle.IsSource(file) && slices.ContainsFunc(x.globbed, func(start string) bool { return strings.HasPrefix(file, start) }):
		return true
	}
	return x.inPlaces(file, func(pattern, relative string) bool {
		// A pattern for the whole project would otherwise leave nothing to write.
		return doublestar.MatchUnvalidated(pattern, relative) && (!strings.HasPrefix(pattern, "**") || bundle.IsSource(file))
	})
}

func (x *sourceIndex) holds(folder string) bool {
	overlaps := func(start string) bool { return strings.HasPrefix(folder, start) || below(folder, start) }
	if x.above[folder] || x.stems[folder] || x.bare[path.Base(folder)] || slices.ContainsFunc(x.globbed, overlaps) {
		return true
	}
	return x.inPlaces(folder, func(pattern, relative string) bool {
		base, rest := doublestar.SplitPattern(pattern)
		return below(relative, base) || (base == "." || below(base, relative)) && (strings.Contains(rest, "/") || strings.Contains(rest, "**"))
	})
}

// inPlaces tries each pattern with each name that a file has in the project.
func (x *sourceIndex) inPlaces(file string, matches func(pattern, relative string) bool) bool {
	names := []string{file}
	for actual, spelled := range x.aliases {
		if below(actual, file) {
			names = append(names, spelled+file[len(actual):])
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		relative, inside := strings.CutPrefix(name, strings.TrimSuffix(x.dir, "/")+"/")
		return inside && slices.ContainsFunc(x.patterns, func(pattern string) bool { return matches(pattern, relative) })
	})
}
