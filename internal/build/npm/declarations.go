package npm

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// specifierPattern matches comments too, so that an import in an example is passed over.
var specifierPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s:/\*.*?\*/)|(?:\b(?:from|import|require)\s*\(?|<reference\s+types\s*=)\s*["']([^"'\n]+)["']`)
})

func isDeclaration(file string) bool {
	return strings.HasSuffix(file, ".d.ts") || strings.HasSuffix(file, ".d.mts") || strings.HasSuffix(file, ".d.cts")
}

// PackageOf drops the subpath of an import.
func PackageOf(specifier string) string {
	parts := strings.Split(specifier, "/")
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// importedPackages lists the packages that t's declarations import. With mainOnly
// it starts from the package's main entry points and leaves out what only a deep
// one such as "plugin/v2/effect" needs, which can be far larger than the package.
func (t *typings) importedPackages(mainOnly bool) ([]string, error) {
	unread := map[string]bool{}
	for _, file := range t.files {
		unread[file] = isDeclaration(file)
	}
	queue := slices.Clone(t.files)
	if mainOnly {
		m, err := readManifest(t.pkg.Dir)
		if err != nil {
			return nil, err
		}
		entries := mainEntries(m.Exports)
		if len(entries) > 0 && !slices.ContainsFunc(entries, func(e string) bool { return strings.Contains(e, "*") }) {
			queue = entries
		}
	}
	names := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		file := path.Clean(queue[0])
		if !unread[file] {
			continue
		}
		unread[file] = false
		text, err := os.ReadFile(filepath.Join(t.pkg.Dir, file))
		if err != nil {
			return nil, err
		}
		for _, m := range specifierPattern().FindAllSubmatch(text, -1) {
			if specifier := string(m[1]); strings.HasPrefix(specifier, ".") {
				queue = append(queue, declarationsFor(path.Join(path.Dir(file), specifier))...)
			} else if name := PackageOf(specifier); validName(name) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// mainEntries lists the declaration files that "." and "./name" of an exports field may mean.
func mainEntries(exports any) []string {
	var files []string
	switch exports := exports.(type) {
	case string:
		return declarationsFor(exports)
	case []any:
		for _, target := range exports {
			files = append(files, mainEntries(target)...)
		}
	case map[string]any:
		for key, target := range exports {
			if strings.Count(key, "/") <= 1 {
				files = append(files, mainEntries(target)...)
			}
		}
	}
	return files
}

// declarationsFor lists the files that TypeScript may take a module's types from.
func declarationsFor(module string) []string {
	stem := strings.TrimSuffix(module, path.Ext(module))
	return []string{module, stem + ".d.ts", stem + ".d.mts", stem + ".d.cts", module + ".d.ts", module + "/index.d.ts"}
}
