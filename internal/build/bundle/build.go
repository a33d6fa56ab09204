package bundle

import (
	"context"
	"encoding/json"
	"errors"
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
	"github.com/toolrack/toolrack/internal/sandbox"
)

// What stack traces call the scripts.
const (
	scriptPrefix = "toolrack:"
	bundleScript = scriptPrefix + "bundle"
)

// Every script is one function, which the runtime calls. Its engine.ts describes the arguments.
// The third is never given. It hides a name that Deno's own modules need, and that would mislead packages.
const (
	strictOpening = `(function (module, require, Deno) { "use strict";`
	sloppyOpening = `(function (module, require, Deno) {`
	closing       = `})`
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
	id             string
	code, bytecode []byte
	maps           map[string][]byte
	builtins       []string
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
	options := baseOptions(j.compiler.Dir, append(plugins, j.resolver(), j.loader())...)
	options.Define = map[string]string{"import.meta": metaName, "__filename": "__ownFile", "__dirname": "__ownDir"}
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
	return j.compiler.assemble(j.ctx, out, j.engine)
}

// link makes one script of files. Each is behind a dynamic import, so that one which throws spares the others.
func (j *build) link(files []string) (*output, []diag.Problem) {
	if len(files) == 0 {
		return nil, nil
	}
	j.findFunctions(files)
	out := &output{maps: map[string][]byte{}}
	var problems []diag.Problem
	entry := "__exports({\n"
	for _, file := range files {
		if function := j.functions[file]; function != nil {
			problems = append(problems, function.problems...)
			out.maps[functionScript(file)] = function.sourceMap
			entry += fmt.Sprintf("%s: %s,\n", quote(file), quote([]string{string(function.code), functionScript(file)}))
		} else {
			entry += fmt.Sprintf("%s: () => import(%s),\n", quote(file), quote("./"+file))
		}
	}
	options := j.options(append(j.mockPlugins(), j.linkLoader())...)
	options.Stdin = &api.StdinOptions{Contents: entry + "});", ResolveDir: j.compiler.Dir, Sourcefile: "<toolrack>"}
	options.Format = api.FormatESModule
	options.Supported = unsupported(j.engine)
	// Each top-level await comes to stand inside the function that loads its file.
	options.Banner = map[string]string{"js": strictOpening + "const __builtin = require, __exports = (files) => { module.exports = files; }; {"}
	options.Footer = map[string]string{"js": "}" + closing}
	linked := j.run(options)
	if problems = append(problems, linked.problems...); len(problems) > 0 {
		return nil, problems
	}

	code, moved, err := rewrite(linked.code, j.engine)
	if err != nil {
		return nil, []diag.Problem{{Message: err.Error()}}
	}
	out.code, out.maps[bundleScript] = code, withMovedLines(linked.sourceMap, moved)
	// The maps count too: a comment that is added above a tool changes only its lines.
	parts := [][]byte{[]byte(j.engine), out.code}
	for _, name := range slices.Sorted(maps.Keys(out.maps)) {
		parts = append(parts, out.maps[name])
	}
	out.id = cache.Digest(parts...)
	for _, match := range builtinImport().FindAllSubmatch(out.code, -1) {
		out.builtins = append(out.builtins, string(match[1]))
	}
	slices.Sort(out.builtins)
	out.builtins = slices.Compact(out.builtins)
	return out, nil
}

// assemble gives a linked script its bytecode.
func (c *Compiler) assemble(ctx context.Context, out *output, engine config.Engine) (*output, []diag.Problem) {
	var err error
	if out.bytecode, err = c.compileFor(ctx, engine, "code "+out.id, bundleScript, out.code); err != nil {
		problem := diag.Problem{Message: err.Error(), Transient: true}
		if syntax, ok := errors.AsType[*sandbox.SyntaxError](err); ok {
			problem = parseMaps(out.maps).problem(syntax.Message, syntax.Stack)
		}
		return nil, []diag.Problem{problem}
	}
	return out, nil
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
		if at := message.Location; at != nil && at.File != "<toolrack>" {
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
