package bundle

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/diag"
)

// PackagesUnit is the name by which a worker asks for [Bundle.PackageCode].
const PackagesUnit = "packages"

const packagesScript = scriptPrefix + PackagesUnit

// A packageScript is the package files that a toolset imports, bundled with all that they import.
type packageScript struct {
	ID string
	// Shapes has each of those files, relative to the project.
	Shapes   map[string]shape
	Builtins []string
	Inputs   Inputs
	// Inseparable is set, in place of a script, where the packages work only in one script with the project.
	Inseparable bool

	code []byte
}

func (j *build) packagesKey(files []string) string {
	return "packages\x00" + j.compiler.Dir + "\x00" + strings.Join(files, "\x00")
}

// packageScript returns the script of files, from the cache if it can.
func (j *build) packageScript(files []string) (*packageScript, []diag.Problem) {
	// A file is often broken for a moment while it is edited. Its packages stay meanwhile.
	if j.salvaging && !slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(j.lastImports, file) }) {
		if p := j.cachedPackages(j.lastImports); p != nil {
			return p, nil
		}
	}
	if p := j.cachedPackages(files); p != nil {
		return p, nil
	}
	if err := j.remembered.verify(j.ctx); err != nil {
		return nil, j.problems([]api.Message{{Text: err.Error(), Detail: err}})
	}
	project := j.inputs
	j.inputs = newRecorder(project.dir, project.store)
	j.inputs.roots = slices.Clone(project.roots)
	j.inputs.include(project.inputs)
	// The project's own files come and go, and decide nothing here.
	clear(j.inputs.inputs.Folders)
	p, problems := j.bundlePackages(files)
	recorded := j.inputs
	j.inputs = project
	project.include(recorded.inputs)
	if p != nil {
		j.newPackages[j.packagesKey(files)] = p
		j.afterLock = append(j.afterLock, func(locked npm.Locked) {
			p.Inputs = recorded.finish(locked)
			_ = j.compiler.Cache.PutJSON(j.packagesKey(files), p)
		})
	}
	return p, problems
}

func (j *build) cachedPackages(files []string) *packageScript {
	if p := j.newPackages[j.packagesKey(files)]; p != nil {
		return p
	}
	p := new(packageScript)
	ok := j.compiler.Cache.GetJSON(j.packagesKey(files), p) && p.Inputs.Current()
	if ok && !p.Inseparable {
		p.code, ok = j.compiler.Cache.Get("code " + p.ID)
	}
	if !ok {
		return nil
	}
	j.inputs.include(p.Inputs)
	return p
}

func (j *build) bundlePackages(files []string) (*packageScript, []diag.Problem) {
	var entry strings.Builder
	for _, file := range files {
		fmt.Fprintf(&entry, "%q: import(%s),\n", "_"+cache.Digest(file), quote(j.compiler.absolute(file)))
	}
	// A package may import a file of the project's, such as a workspace that is its peer. Two scripts would each run it.
	var importsProject atomic.Bool
	linked := j.run(j.linkOptions(entry.String(), api.Plugin{Name: "project files", Setup: func(b api.PluginBuild) {
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if !j.inputs.isPackage(args.Path) {
				importsProject.Store(true)
			}
			return api.OnLoadResult{}, nil
		})
	}}))
	if importsProject.Load() {
		return &packageScript{Inseparable: true}, nil
	}
	if len(linked.problems) > 0 {
		return nil, linked.problems
	}
	p := &packageScript{}
	var err error
	if linked.code, p.Shapes, err = withLoaders(linked.code, files); err != nil {
		return nil, []diag.Problem{{Message: err.Error()}}
	}
	// A stub copies the names that it does not know before the file has run.
	if slices.ContainsFunc(slices.Collect(maps.Values(p.Shapes)), func(s shape) bool { return s.Async && s.Open }) {
		return &packageScript{Inseparable: true}, nil
	}
	out := &output{name: packagesScript, maps: map[string][]byte{}}
	problems := j.finish(out, linked)
	if problems == nil {
		problems = j.compiler.assemble(j.ctx, out, j.compileScript)
	}
	if problems != nil {
		return nil, problems
	}
	p.ID, p.Builtins, p.code = out.id, out.builtins, out.compiled
	_ = j.compiler.Cache.Put("map "+p.ID, out.maps[packagesScript])
	return p, nil
}

// printedImport matches the entry's import() of CommonJS, of an ES module, and of one that awaits.
var printedImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^  "?_(\w+)"?: (?:Promise\.resolve\(\)\.then\(\(\) => (?:__toESM\d*\((\S+?)\(\)|\((\S+)\(\), (\S+)\)\))|(\S+)\(\)\.then\(\(\) => (\S+)\))`)
})

// withLoaders replaces each import() of the entry with the parts that esbuild has made it of, which the library's
// packages.ts describes. A stub has to run a file at once, and to have its exports before that.
func withLoaders(code []byte, files []string) ([]byte, map[string]shape, error) {
	start := bytes.LastIndex(code, []byte("\n"+entryOpening)) + len("\n"+entryOpening)
	lines := strings.SplitN(string(code[start:]), "\n", len(files)+1)
	shapes := map[string]shape{}
	for i, file := range files {
		parts := printedImport().FindStringSubmatch(lines[min(i, len(lines)-1)])
		if parts == nil {
			return nil, nil, missed("the import of " + shortPath(file))
		}
		key, commonJS, load, namespace := parts[1], parts[2], parts[3]+parts[5], parts[4]+parts[6]
		if commonJS != "" {
			// A sloppy file's function is assigned only after this line.
			lines[i], shapes[file] = fmt.Sprintf("%q: { load: () => %s() },", key, commonJS), shape{CommonJS: true}
			continue
		}
		s := shapeOf(code, namespace)
		s.Async = parts[5] != ""
		lines[i], shapes[file] = fmt.Sprintf("%q: { load: %s, namespace: %s, awaits: %t },", key, load, namespace, s.Async), s
	}
	return append(code[:start], strings.Join(lines, "\n")...), shapes, nil
}

// shapeOf reads an ES module's exports from the statements that fill its namespace.
func shapeOf(code []byte, namespace string) shape {
	var s shape
	for rest := code; ; {
		before, after, found := bytes.Cut(rest, []byte("("+namespace+", "))
		if rest = after; !found {
			return s
		}
		switch helper := string(bytes.TrimRight(before[bytes.LastIndexByte(before, '\n')+1:], "0123456789")); helper {
		case "    __reExport":
			s.Open = true
		case "__export":
			members, _, _ := bytes.Cut(after, []byte("\n});"))
			for line := range strings.Lines(string(members)) {
				if name, _, ok := strings.Cut(line, ": () => "); ok {
					s.Names = append(s.Names, strings.Trim(name, " []"))
				}
			}
		}
	}
}
