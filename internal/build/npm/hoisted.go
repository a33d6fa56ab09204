package npm

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
)

const (
	// hoistedMark starts the range that the lock has for a hoisted package. The declared package that leads to it follows.
	hoistedMark = "via "
	// maxSearched bounds the packages whose dependencies are searched for one name.
	maxSearched = 2000
)

// A branch is a dependency somewhere below a package that the project declares.
type branch struct {
	key       choiceKey
	text, via string
}

// hoisted finds name among the dependencies of the project's dependencies, which npm puts where the project can import
// them. The one nearest to the project wins. The search downloads lists of versions, and no package.
func (s *selection) hoisted(ctx context.Context, from, name string) (release, bool) {
	var level []branch
	for _, dir := range append(s.project.upwards(from), s.project.upwards(s.project.dir)...) {
		m, err := s.project.manifest(dir)
		if err != nil {
			continue
		}
		label := s.project.label(dir)
		if locked, ok := s.lock.Project[label][name]; ok && s.project.stillWants(label, name, locked.Range) {
			return s.hoist(ctx, choiceKey{folder: label, name: name}, locked.Range, s.lock.release(locked.Package))
		}
		for _, section := range []map[string]string{m.Dependencies, m.Dev} {
			for _, declared := range slices.Sorted(maps.Keys(section)) {
				if s.project.members()[declared] == "" {
					level = append(level, branch{choiceKey{folder: label, name: declared}, section[declared], hoistedMark + declared + "@" + section[declared]})
				}
			}
		}
	}
	folders := map[string]string{}
	for _, root := range slices.Backward(level) {
		folders[root.via] = root.key.folder
	}
	if b, rel, ok := s.nearest(ctx, level, name); ok {
		return s.hoist(ctx, choiceKey{folder: folders[b.via], name: name}, b.via, rel)
	}
	return release{}, false
}

// hoistedInProgram finds what a package imports without declaring it among the dependencies of the program
// that is being built. npx puts them all side by side, and published programs come to rely on that.
func (s *selection) hoistedInProgram(ctx context.Context, key choiceKey) (release, bool) {
	program := s.program.Load()
	if program == nil || key.parent == "" {
		return release{}, false
	}
	rel, ok := s.lock.find(key, "")
	if !ok {
		_, rel, ok = s.nearest(ctx, []branch{{key: choiceKey{name: program.Name}, text: program.Version}}, key.name)
	}
	if ok {
		s.made = append(s.made, choice{key, "", rel})
	}
	return rel, ok
}

// nearest searches below the branches of level for name, breadth first.
func (s *selection) nearest(ctx context.Context, level []branch, name string) (branch, release, bool) {
	for seen := map[string]bool{}; len(level) > 0 && len(seen) < maxSearched; {
		var next []branch
		for _, b := range s.dependenciesOf(ctx, level) {
			if b.key.name == name {
				if rel, err := s.peek(ctx, b); err == nil {
					return b, rel, true
				}
			}
			if id := b.key.name + "@" + b.text; !seen[id] {
				seen[id], next = true, append(next, b)
			}
		}
		level = next
	}
	return branch{}, release{}, false
}

// hoist records the choice of rel, unless npm's own lock has put another version there.
func (s *selection) hoist(ctx context.Context, key choiceKey, via string, rel release) (release, bool) {
	if npmLock, err := s.npmLock(); err == nil {
		if theirs, ok := npmLock.preferred(s.project.dir, key); ok {
			if rel = s.lock.vouch(theirs); rel.Integrity == "" {
				if rel, err = s.registry.complete(ctx, rel); err != nil {
					return release{}, false
				}
			}
		}
	}
	s.made = append(s.made, choice{key, via, rel})
	return rel, true
}

// peek chooses a version that does not enter the lock.
func (s *selection) peek(ctx context.Context, b branch) (release, error) {
	want, err := parseSpec(b.key.name, b.text)
	if err != nil {
		return release{}, err
	}
	return (&selection{Resolver: s.Resolver}).choose(ctx, b.key, b.text, want)
}

// dependenciesOf keeps the order of level. A package that cannot be looked up has none: its fault is reported where it is imported.
func (s *selection) dependenciesOf(ctx context.Context, level []branch) []branch {
	found := make([][]branch, len(level))
	var group errgroup.Group
	group.SetLimit(16)
	for i, b := range level {
		group.Go(func() error {
			rel, err := s.peek(ctx, b)
			if err != nil {
				return err
			}
			idx, err := s.registry.index(ctx, rel.Name, false)
			if err != nil {
				return err
			}
			var ranges map[string]string
			err = json.Unmarshal(idx.Versions[rel.Version].Dependencies, &ranges)
			for _, name := range slices.Sorted(maps.Keys(ranges)) {
				found[i] = append(found[i], branch{choiceKey{parent: rel.id(), name: name}, ranges[name], b.via})
			}
			return err
		})
	}
	_ = group.Wait()
	return slices.Concat(found...)
}

// leadsTo reports whether text is the lock's range for a package that is hoisted from one which m still declares.
func (m *manifest) leadsTo(text string) bool {
	via, hoisted := strings.CutPrefix(text, hoistedMark)
	name, was := splitName(via)
	current, declared := m.declares(name)
	return hoisted && declared && current == was
}
