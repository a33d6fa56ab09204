package bundle

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

// valueImport matches an import that is not of types alone.
var valueImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:(?:import|export) (?:[^t']|t[^y'])[^']*?from |import )'([^']+)'`)
})

// endsWord is false for the characters of a name and of a module's specifier.
func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-/:@", r)
}

// unitsFor returns the units that code may come to link and that need packages. It goes by the words in the code,
// and so errs towards too many.
func unitsFor(code []byte) []string {
	index := jslib.Contents()
	byWord := map[string]string{"console": index.Modules["node:util"]}
	maps.Copy(byWord, index.Modules)
	// Packages mention it in their manifests and in import.meta.vitest. Only a test needs it.
	delete(byWord, "vitest")
	for name, unit := range index.Globals {
		byWord[name[strings.LastIndexByte(name, '.')+1:]] = unit
	}
	var needy []string
	seen := map[string]bool{"": true, jslib.Runtime: true}
	var visit func(unit, file string)
	mention := func(text []byte) {
		for word := range strings.FieldsFuncSeq(string(text), endsWord) {
			if unit, ok := byWord[word]; ok {
				visit(unit, unit+".ts")
			} else if strings.Contains(word, "/") && !strings.HasPrefix(word, "describe/") && jslib.IsUnit(word) {
				visit(word, word+".ts")
			}
		}
	}
	visit = func(unit, file string) {
		if seen[strings.TrimSuffix(file, ".ts")] {
			return
		}
		seen[strings.TrimSuffix(file, ".ts")] = true
		source, _ := fs.ReadFile(jslib.Files, file) // the index and libraryFile name only files that exist
		mention(source)
		for _, match := range valueImport().FindAllSubmatch(source, -1) {
			specifier := string(match[1])
			if part, ok := libraryFile(file, specifier); ok && jslib.IsUnit(strings.TrimSuffix(part, ".ts")) {
				visit(strings.TrimSuffix(part, ".ts"), part)
			} else if ok {
				visit(unit, part)
			} else if _, builtin := index.Builtin(specifier); !builtin {
				needy = append(needy, unit)
			}
		}
	}
	mention(code)
	slices.Sort(needy)
	return slices.Compact(needy)
}

// Prefetch prepares the units that a bundle may link and that need packages, so that its calls need no registry.
// One that fails is tried again when it is linked, and is an error only then.
func (c *Compiler) Prefetch(ctx context.Context, b *Bundle) {
	var group errgroup.Group
	for _, unit := range b.Units {
		group.Go(func() error {
			_, err := c.Unit(ctx, unit, b.Engine)
			return err
		})
	}
	_ = group.Wait()
}

// FetchLibrary gets every package that the library is made from, so that any unit can be linked with no registry.
func (c *Compiler) FetchLibrary(ctx context.Context) error {
	packages, err := npm.OpenPinned(c.packageOptions(), jslib.PackageLock)
	if err != nil {
		return err
	}
	return errors.Join(packages.FetchAll(ctx), packages.Close())
}
