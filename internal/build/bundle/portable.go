package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

// PortableLibrary is how an entry for Node imports the library's portable/index.ts.
const PortableLibrary = "toolrack:portable"

const (
	commonNamespace = "commonjs"
	bunGlobal       = "toolrack:bun"
	langchainTools  = "@langchain/core/tools"
)

// sandboxOnly are the files of the library for which portable/host.ts stands under Node.
var sandboxOnly = []string{
	"runtime/index.ts", "runtime/call.ts", "runtime/engine.ts", "runtime/services.ts", "runtime/loop.ts", "runtime/toolset.ts", "styles/octopus.ts",
}

// A Module is a toolset's own code as one ES module, which imports its packages.
type Module struct {
	Code []byte
	// Imports has each package that the code imports, by name.
	Imports map[string]npm.Declaration
}

type moduleBuild struct {
	*build
	resolver *npm.Resolver
	of       *Bundle
	forNode  bool
	mu       sync.Mutex
	imports  map[string]npm.Declaration
}

// Module bundles entry, which imports files of b. With forNode, the built-in modules that Node lacks are bundled too.
func (c *Compiler) Module(ctx context.Context, b *Bundle, entry string, forNode bool) (*Module, error) {
	packages, err := c.Packages()
	if err != nil {
		return nil, err
	}
	m := &moduleBuild{build: newBuild(ctx, c, packages, config.V8), resolver: packages, of: b, forNode: forNode, imports: map[string]npm.Declaration{}}
	options := m.options()
	options.Plugins = []api.Plugin{{Name: "module", Setup: m.setup}}
	options.Define = map[string]string{"__filename": "import.meta.filename", "__dirname": "import.meta.dirname"}
	options.Stdin = &api.StdinOptions{Contents: entry, ResolveDir: c.Dir, Sourcefile: "<toolrack>"}
	options.Format, options.Sourcemap, options.LegalComments = api.FormatESModule, api.SourceMapNone, api.LegalCommentsEndOfFile
	if forNode {
		options.Inject = []string{bunGlobal}
	}
	linked := m.run(options)
	errs := []error{packages.Close()}
	for _, problem := range linked.problems {
		errs = append(errs, problem)
	}
	return &Module{linked.code, m.imports}, errors.Join(errs...)
}

func (m *moduleBuild) setup(b api.PluginBuild) {
	b.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		relative := strings.HasPrefix(args.Path, ".")
		switch {
		case args.PluginData != nil:
		case args.Namespace == libraryNamespace && relative:
			file, _ := libraryFile(args.Importer, args.Path) // one that is missing fails to load
			return fromLibrary(file), nil
		case args.Namespace == libraryNamespace || args.Namespace == commonNamespace:
			return api.OnResolveResult{Path: args.Path, External: true, SideEffects: api.SideEffectsFalse}, nil
		case !relative && !filepath.IsAbs(args.Path) && !strings.HasPrefix(args.Path, "#") && !strings.HasPrefix(args.Path, "data:"):
			result, err := m.bare(b, args)
			if err != nil {
				result.Errors = []api.Message{{Text: err.Error()}}
			}
			return result, nil
		}
		return api.OnResolveResult{}, nil
	})
	b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: libraryNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := jslib.Files.ReadFile(args.Path)
		return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderTS}, err
	})
	b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: commonNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := jslib.Files.ReadFile("portable/commonjs.ts")
		contents := strings.Replace(string(source), "'node:module'", string(quote(args.Path)), 1)
		return api.OnLoadResult{Contents: &contents, Loader: api.LoaderTS}, err
	})
	b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, m.loadOwn)
}

func fromLibrary(file string) api.OnResolveResult {
	if slices.Contains(sandboxOnly, file) {
		file = "portable/host.ts"
	}
	return api.OnResolveResult{Path: file, Namespace: libraryNamespace, SideEffects: api.SideEffectsFalse}
}

// outside leaves an import to whoever runs the module. An ES module has no require, and Node finds few of the
// names that CommonJS exports, so those go through portable/commonjs.ts.
func outside(args api.OnResolveArgs, specifier string, commonJS bool) api.OnResolveResult {
	if args.Kind == api.ResolveJSRequireCall || commonJS && args.Kind == api.ResolveJSImportStatement {
		return api.OnResolveResult{Path: specifier, Namespace: commonNamespace}
	}
	return api.OnResolveResult{Path: specifier, External: true}
}

// bare decides whether an import is of a built-in module, of the project's own code, or of a package.
func (m *moduleBuild) bare(b api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	switch args.Path {
	case PortableLibrary:
		return fromLibrary("portable/index.ts"), nil
	case bunGlobal:
		return fromLibrary("portable/globals.ts"), nil
	}
	found, err := m.resolve(b, args)
	if err != nil {
		return found, err
	}
	if found.Namespace == builtinNamespace {
		switch {
		case !m.forNode || strings.HasPrefix(found.Path, "node:"):
			return outside(args, found.Path, false), nil
		case found.Path == "bun":
			return fromLibrary("portable/bun.ts"), nil
		}
		return fromLibrary(jslib.Contents().Modules[found.Path] + ".ts"), nil
	}
	file := found.Path
	if file == "" {
		file = delegate(b, args, args.Path, args.ResolveDir).Path
	}
	at := strings.LastIndex(filepath.ToSlash(file), "/node_modules/")
	if at < 0 || within(m.compiler.Dir, file) && !inPackage(file[len(m.compiler.Dir):]) {
		return api.OnResolveResult{}, nil
	}
	name, realName := npm.PackageOf(args.Path), npm.PackageOf(filepath.ToSlash(file)[at+len("/node_modules/"):])
	root := file[:at+len("/node_modules/")+len(realName)]
	installed := readPackage(root)
	if err := m.depend(args.Importer, name, installed.Version); err != nil {
		return api.OnResolveResult{}, err
	}
	specifier := args.Path
	if specifier != name && installed.Exports == nil {
		// Node adds no ending to a path in a package.
		specifier = name + filepath.ToSlash(file[len(root):])
	}
	if m.forNode && specifier == langchainTools && slices.Contains(m.of.Builtins, replaceable) {
		return fromLibrary("portable/langchain.ts"), nil
	}
	return outside(args, specifier, m.forNode && m.isCommonJS(file)), nil
}

// depend records a package that importer needs. One with no range of its own gets the version in use.
func (m *moduleBuild) depend(importer, name, version string) error {
	declared, ok, err := m.resolver.Declared(importer, name)
	if err != nil {
		return err
	}
	if !ok || declared.Implied {
		declared.Range = "^" + version
	}
	if !npm.FromRegistry(name, declared.Range) {
		return fmt.Errorf("%s does not come from a registry, so whoever adds this package could not get it. Publish it first, and depend on its version", name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if other, seen := m.imports[name]; seen && other.Range != declared.Range {
		return fmt.Errorf("the tools need %s both as %s and as %s, and a package can have only one", name, other.Range, declared.Range)
	}
	m.imports[name] = declared
	return nil
}

func (m *moduleBuild) loadOwn(args api.OnLoadArgs) (api.OnLoadResult, error) {
	source, err := m.read(args.Path)
	loader, isSource := loaders[filepath.Ext(args.Path)]
	if err != nil || !isSource || len(args.With) > 0 {
		return api.OnLoadResult{}, err
	}
	contents := string(withBundledRequire(withoutSourceMap(decode(source))))
	if slices.ContainsFunc(m.of.Functions, func(file string) bool {
		real, _ := filepath.EvalSymlinks(filepath.Join(m.compiler.Dir, file)) // one that has gone is not this one
		return real == args.Path
	}) {
		// Its imports become calls of require, so that all of it can stand in a function and run anew for each call.
		script := api.Transform(contents, api.TransformOptions{
			Loader: loader, Format: api.FormatCommonJS, TreeShaking: api.TreeShakingFalse, Sourcefile: path.Base(filepath.ToSlash(args.Path)),
		})
		contents, loader = "export default (globalThis) => { var { __tenantId, __agentId, __userId } = globalThis;\n"+string(script.Code)+"\nreturn execute; };", api.LoaderJS
	}
	return api.OnLoadResult{Contents: &contents, Loader: loader}, nil
}

type packageFile struct {
	Version, Type string
	Exports       any
	found         bool
}

func readPackage(dir string) (p packageFile) {
	content, err := os.ReadFile(filepath.Join(dir, "package.json"))
	p.found = err == nil
	_ = json.Unmarshal(decode(content), &p) // esbuild has reported one that is not valid
	return p
}

func (j *build) isCommonJS(file string) bool {
	if ext := filepath.Ext(file); ext != ".js" {
		return ext == ".cjs"
	}
	for dir := range Ancestors(filepath.Dir(file)) {
		read, _ := j.manifests.LoadOrStore(dir, sync.OnceValue(func() packageFile { return readPackage(dir) }))
		if p := read.(func() packageFile)(); p.found {
			return p.Type != "module"
		}
	}
	return true
}
