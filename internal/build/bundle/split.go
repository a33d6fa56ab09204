package bundle

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/diag"
)

// On V8 a toolset is two scripts, so that an edit does not bundle its packages again. In the project's script, each
// package file that it imports is a stub of the same format and exports. esbuild then joins the two as it would the file itself.

const (
	stubNamespace = builtinNamespace + ":package"
	stubPrefix    = "toolrack-package:"
	// packageLoader is the library's module through which a stub reaches the packages' script.
	packageLoader = `__builtin("toolrack:packages")`
)

// A shape is what an importer has to know of a package's file.
type shape struct {
	CommonJS bool
	// Async is set if the file, or one that it imports, awaits at its top level.
	Async bool
	// Names are its exports, as JavaScript writes them. Open is set if it passes on those of CommonJS too.
	Names []string
	Open  bool
}

// linkApart bundles the project's own files, and returns the script of their packages too. That is nil if they
// import none, or if the packages had to be bundled with them.
func (j *build) linkApart(entry string) (*script, *packageScript) {
	linked, guessed := j.linkWithStubs(entry, func(file string) (s shape) {
		if !j.compiler.Cache.GetJSON("shape "+j.compiler.Dir+" "+file, &s) {
			return shape{Names: []string{"default"}, Open: true}
		}
		return s
	})
	// A problem that names a package's file may come of a wrong guess.
	if len(guessed) == 0 || slices.ContainsFunc(linked.problems, func(p diag.Problem) bool { return !strings.Contains(p.Message, `"node_modules/`) }) {
		return linked, nil
	}
	packages, problems := j.packageScript(slices.Sorted(maps.Keys(guessed)))
	switch {
	case len(problems) > 0:
		return &script{problems: problems}, nil
	case packages.Inseparable:
		return j.run(j.linkOptions(entry)), nil
	}
	wrong := false
	for file, guess := range guessed {
		if actual := packages.Shapes[file]; !reflect.DeepEqual(guess, actual) {
			wrong = true
			_ = j.compiler.Cache.PutJSON("shape "+j.compiler.Dir+" "+file, actual)
		}
	}
	if wrong {
		linked, _ = j.linkWithStubs(entry, func(file string) shape { return packages.Shapes[file] })
	}
	return linked, packages
}

// linkWithStubs also returns the package files that the project imports, each with the shape that its stub was given.
func (j *build) linkWithStubs(entry string, shapeOf func(file string) shape) (*script, map[string]shape) {
	var mu sync.Mutex
	imported := map[string]shape{}
	defer func(source packageSource) { j.packages = source }(j.packages)
	j.packages = j.remembered
	linked := j.run(j.linkOptions(entry, api.Plugin{Name: "stubs", Setup: func(b api.PluginBuild) {
		b.OnLoad(api.OnLoadOptions{Filter: "node_modules", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if !j.inputs.isPackage(args.Path) || !IsSource(args.Path) || len(args.With) > 0 {
				return api.OnLoadResult{}, nil
			}
			if _, err := j.read(args.Path); err != nil {
				return api.OnLoadResult{}, nil //nolint:nilerr // the loader reports it
			}
			file := j.relative(args.Path) + args.Suffix
			s := shapeOf(file)
			mu.Lock()
			defer mu.Unlock()
			imported[file] = s
			return api.OnLoadResult{Contents: new(s.stub(cache.Digest(file)) + noPlace), Loader: api.LoaderJS}, nil
		})
		b.OnResolve(api.OnResolveOptions{Filter: "^" + stubPrefix}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: strings.TrimPrefix(args.Path, stubPrefix), Namespace: stubNamespace}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: stubNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = %s.bindings(%q);", packageLoader, args.Path))}, nil
		})
	}}))
	return linked, imported
}

// noPlace is a source map that keeps a stub out of stack traces.
var noPlace = "\n//# sourceMappingURL=data:application/json;base64," +
	base64.StdEncoding.EncodeToString([]byte(`{"version":3,"sources":["`+madeUp+`"],"mappings":"AAAA"}`))

// stub writes one line. An ES module passes on the members of CommonJS, since esbuild reads those at each use,
// which keeps bindings live. Its default export goes by another name there, where "default" would mean all of them.
func (s shape) stub(key string) string {
	if s.CommonJS {
		return fmt.Sprintf("module.exports = %s.loader(%q)();", packageLoader, key)
	}
	names := slices.Clone(s.Names)
	if i := slices.Index(names, "default"); i >= 0 {
		names[i] = "__default as default"
	}
	code := fmt.Sprintf("export { %s } from %q;", strings.Join(names, ", "), stubPrefix+key)
	if s.Open {
		code += fmt.Sprintf("export * from %q;", stubPrefix+key)
	}
	if s.Async {
		code += fmt.Sprintf("await %s.loader(%q)();", packageLoader, key)
	}
	return code
}
