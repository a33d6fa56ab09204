package bundle

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
)

// What stack traces call the scripts.
const (
	scriptPrefix = "toolrack:"
	bundleScript = scriptPrefix + "bundle"
	// madeUp is the name of code that is no file's.
	madeUp = "<toolrack>"
)

// Every script is one function, which the runtime calls. Its engine.ts describes the arguments.
// The third is never given. It hides a name that Deno's own modules need, and that would mislead packages.
const (
	strictOpening = `(function (module, require, Deno) { "use strict";`
	sloppyOpening = `(function (module, require, Deno) {`
	closing       = `})`
	entryOpening  = "__exports({\n"
)

// A build is the work of compiling one toolset once.
type build struct {
	ctx      context.Context
	compiler *Compiler
	engine   config.Engine
	packages packageSource
	inputs   *recorder
	// functions has an entry for each file that has been looked at, which is nil unless it is an Octopus function.
	functions map[string]*script
	// undeclared has better words for what esbuild says of an import that nothing provides.
	undeclared sync.Map
	// manifests has a function for each folder that reads its package.json once, however many files ask.
	manifests sync.Map
	// written has a function for each source that gives its lines as they were before the loader changed any.
	written sync.Map
	// exactFiles has the whole path of each problem's file. Two versions of a package share their short paths.
	exactFiles sync.Map

	compileScript scriptCompiler
	// salvaging is set once some file has had a problem.
	salvaging bool

	// remembered is nil unless the packages get a script of their own. The rest serves only then.
	remembered *rememberedPackages
	// lastImports are the package files of the last build that had no problem.
	lastImports []string
	// newPackages are the scripts that this build has made. afterLock caches them, once the lock file has been written.
	newPackages map[string]*packageScript
	afterLock   []func(npm.Locked)
}

// A packageSource is an [npm.Resolver], in this process or in its host.
type packageSource interface {
	Resolve(ctx context.Context, importer, name string) (npm.Package, error)
}

type script struct {
	code, sourceMap []byte
	problems        []diag.Problem
}

type output struct {
	name, id string
	// compiled is code, made ready for the engine.
	code, compiled []byte
	maps           map[string][]byte
	builtins       []string
	// packages is nil if they are in code.
	packages *packageScript
}

func newBuild(ctx context.Context, c *Compiler, packages *npm.Resolver, engine config.Engine) *build {
	return &build{ctx: ctx, compiler: c, engine: engine, packages: packages, inputs: newRecorder(c.Dir, c.Cache.Packages()), functions: map[string]*script{}}
}

func baseOptions(dir string, plugins ...api.Plugin) api.BuildOptions {
	return api.BuildOptions{
		AbsWorkingDir: dir,
		Outfile:       filepath.Join(dir, "out.js"),
		Bundle:        true,
		Platform:      api.PlatformNode,
		Target:        api.ES2024,
		KeepNames:     true,
		LegalComments: api.LegalCommentsNone,
		Plugins:       plugins,
	}
}

func (j *build) options(plugins ...api.Plugin) api.BuildOptions {
	options := baseOptions(j.compiler.Dir, askingOnce(append(plugins, j.programs(), j.resolver(), j.loader()))...)
	options.Define = map[string]string{"import.meta": metaName, "__filename": "__ownFile", "__dirname": "__ownDir", "require.main": "__ownMain"}
	options.Loader = map[string]api.Loader{".md": api.LoaderText, ".html": api.LoaderText, ".sql": api.LoaderText, ".css": api.LoaderEmpty}
	options.Sourcemap, options.SourcesContent = api.SourceMapExternal, api.SourcesContentExclude
	return options
}

func (j *build) run(options api.BuildOptions) *script {
	result := api.Build(options)
	s := &script{problems: j.problems(result.Errors)}
	for _, file := range result.OutputFiles {
		if strings.HasSuffix(file.Path, ".map") {
			s.sourceMap = file.Contents
		} else {
			s.code = file.Contents
		}
	}
	return s
}

var builtinImport = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`__builtin\(\\?"([^"\\]+)`) })

func (j *build) compile(files []string) (*output, []diag.Problem) {
	out, problems := j.link(files)
	if out == nil {
		return nil, problems
	}
	if problems := j.compiler.assemble(j.ctx, out, j.compileScript); problems != nil {
		return nil, problems
	}
	return out, nil
}

// link makes one script of files.
func (j *build) link(files []string) (*output, []diag.Problem) {
	if len(files) == 0 {
		return nil, nil
	}
	j.findFunctions(files)
	out := &output{name: bundleScript, maps: map[string][]byte{}}
	var problems []diag.Problem
	for _, file := range files {
		if function := j.functions[file]; function != nil {
			problems = append(problems, function.problems...)
			out.maps[functionScript(file)] = function.sourceMap
		}
	}
	var linked *script
	if j.remembered != nil {
		linked, out.packages = j.linkApart(j.entry(files))
	} else {
		linked = j.run(j.linkOptions(j.entry(files)))
	}
	if problems = append(problems, linked.problems...); len(problems) == 0 {
		problems = j.finish(out, linked)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return out, nil
}

// entry lists files as a script exports them. Each is behind a dynamic import, so that one which throws spares the others.
func (j *build) entry(files []string) string {
	var members strings.Builder
	for _, file := range files {
		if function := j.functions[file]; function != nil {
			fmt.Fprintf(&members, "%s: %s,\n", quote(file), quote([]string{string(function.code), functionScript(file)}))
		} else {
			fmt.Fprintf(&members, "%s: () => import(%s),\n", quote(file), specifierOf(file))
		}
	}
	return members.String()
}

// linkOptions describe a script that exports an object with the members in entry.
func (j *build) linkOptions(entry string, plugins ...api.Plugin) api.BuildOptions {
	options := j.options(append(append(plugins, j.mockPlugins()...), j.linkLoader())...)
	options.Stdin = &api.StdinOptions{Contents: entryOpening + entry + "});", ResolveDir: j.compiler.Dir, Sourcefile: madeUp}
	options.Format = api.FormatESModule
	options.Supported = unsupported(j.engine)
	// Each top-level await comes to stand inside the function that loads its file.
	options.Banner = map[string]string{"js": strictOpening + "const __builtin = require, __exports = (files) => { module.exports = files; }; {"}
	options.Footer = map[string]string{"js": "}" + closing}
	return options
}

// finish gives out the code that esbuild has linked, and what follows from it.
func (j *build) finish(out *output, linked *script) []diag.Problem {
	code, moved, err := rewrite(linked.code, j.engine)
	if err != nil {
		return []diag.Problem{{Message: err.Error()}}
	}
	out.code, out.maps[out.name] = code, withMovedLines(linked.sourceMap, moved)
	// The maps count too: a comment that is added above a tool changes only its lines.
	parts := [][]byte{[]byte(j.engine), out.code}
	for _, name := range slices.Sorted(maps.Keys(out.maps)) {
		parts = append(parts, out.maps[name])
	}
	if p := out.packages; p != nil {
		parts, out.builtins = append(parts, []byte(p.ID)), slices.Clone(p.Builtins)
	}
	out.id = cache.Digest(parts...)
	for _, match := range builtinImport().FindAllSubmatch(out.code, -1) {
		if name := string(match[1]); name != packagesScript {
			out.builtins = append(out.builtins, name)
		}
	}
	slices.Sort(out.builtins)
	out.builtins = slices.Compact(out.builtins)
	return nil
}

// relative names a file as esbuild does.
func (j *build) relative(path string) string {
	if relative, err := filepath.Rel(j.compiler.Dir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// absolute undoes [build.relative], which leaves a file on another drive as it is.
func (c *Compiler) absolute(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(c.Dir, file)
}

func functionScript(file string) string { return scriptPrefix + "function/" + url.QueryEscape(file) }

// quote writes a value as JavaScript.
func quote(value any) []byte {
	encoded, _ := json.Marshal(value) // only text is passed
	return encoded
}

const longestExcerpt = 200

func (j *build) problems(messages []api.Message) []diag.Problem {
	var problems []diag.Problem
	for _, message := range messages {
		problem := diag.Problem{Message: quotedPackageFile().ReplaceAllStringFunc(message.Text, shortQuoted)}
		if cause, ok := message.Detail.(error); ok {
			problem.Transient = npm.Unreachable(cause)
		}
		if better, ok := j.undeclared.Load(message.Text); ok {
			problem.Message = better.(string)
		}
		if at := message.Location; at != nil && at.File != madeUp {
			problem.File, problem.Line = shortPath(at.File), at.Line
			line := at.LineText
			if shift := preludeLength(line); shift > 0 {
				line, at.Column = line[shift:], at.Column-shift
			}
			if lines, ok := j.written.Load(filepath.Join(j.compiler.Dir, filepath.FromSlash(at.File))); ok {
				if all := lines.(func() []string)(); at.Line >= 1 && at.Line <= len(all) {
					line = all[at.Line-1]
				}
			}
			if problem.Column = at.Column + 1; len(line) <= longestExcerpt {
				problem.Detail = strings.TrimSpace(line)
			}
			j.exactFiles.Store(problem, at.File)
		}
		problems = append(problems, problem)
	}
	return problems
}

var quotedPackageFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^" ][^"]*/node_modules/[^"]*"`) })

func shortQuoted(file string) string { return `"` + shortPath(file[1:]) }

// shortPath names a package's file from its node_modules on, wherever that is.
func shortPath(file string) string {
	file = filepath.ToSlash(file)
	if i := strings.LastIndex(file, "node_modules/"); i >= 0 {
		return file[i:]
	}
	return file
}
