package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

// These sizes are of the code that a bundle would hold, without comments and spaces.
const (
	// Packages beyond lightPackages are parsers, codecs or SDKs, which the embedded engine is slow to compile and to run.
	lightPackages = 48 << 10
	lightSource   = 512 << 10
	// lightFiles files take the embedded engine seconds to compile, however short they are.
	lightFiles = 1000
	// readEnough is how much of the packages is read before they count as large, however little of them is used.
	readEnough = 3 << 20
)

// frameworkImport matches the packages that tools are defined with. They are large, but a call runs little of them.
const frameworkImport = `^(zod|ai|langchain|@langchain/core|@opencode-ai/plugin|@openassistant/utils|@ai-sdk/[^/]+|` +
	`@modelcontextprotocol/(?:sdk|server|core|node)|zod-to-json-schema)(/|$)`

// A feature is something that only V8 has. Code uses it if it has the word, and matches the pattern.
type feature struct{ name, word, pattern string }

var v8Features = []feature{
	{"WebAssembly", "WebAssembly", `\bWebAssembly\.(?:instantiate|compile|validate|Module|Instance|Memory)`},
	{"contexts of node:vm", `vm"`, `(?s)"(?:node:)?vm".*\b(?:createContext|runIn(?:New)?Context)\b`},
	{"node:v8", `v8"`, `(?s)"(?:node:)?v8".*(?:\b(?:de)?serialize|erializer|\bgetHeap\w+)\b`},
	{"subclasses of zlib's streams", `zlib"`, `\b(?:(?:In|De)flate(?:Raw)?|G(?:un)?zip|Unzip)\.(?:call|apply)\(|\._processChunk\b`},
}

// A verdict is the cached result of a survey.
type verdict struct {
	Reason string
	Inputs Inputs
}

// Survey says why files need V8, or returns "" if they do not. It costs far less than a build for the wrong engine.
// What does not compile is passed over, and left for the build to report.
func (c *Compiler) Survey(ctx context.Context, files []string) (reason string, err error) {
	if len(files) > lightFiles {
		return fmt.Sprintf("it has %d files", len(files)), nil
	}
	key := "survey\x00" + c.Dir + "\x00" + strings.Join(files, "\x00")
	if v := new(verdict); c.Cache.GetJSON(key, v) && v.Inputs.Current() {
		return v.Reason, nil
	}
	packages, err := c.Packages()
	if err != nil {
		return "", err
	}
	s := &surveyor{build: newBuild(ctx, c, packages, config.V8), files: files}
	reason, imports := s.ownCode()
	// An edit that changes neither imports nor settings does not have large packages read again.
	packagesKey := func() string { return key + cache.Digest(imports, fmt.Sprint(s.inputs.finish(nil).settings())) }
	known := false
	if reason == "" && imports != "" {
		var cached []byte
		if cached, known = c.Cache.Get(packagesKey()); known {
			reason = string(cached)
		} else {
			reason = s.packageCode()
		}
	}
	if err := errors.Join(packages.Close(), ctx.Err()); err != nil {
		return "", err
	}
	if reason != "" && imports != "" && !known {
		_ = c.Cache.Put(packagesKey(), []byte(reason))
	}
	if !s.partial {
		_ = c.Cache.PutJSON(key, verdict{reason, s.inputs.finish(packages.Locked())})
	}
	return reason, nil
}

// SurveySealed is [Compiler.Survey] in the process of [Compiler.BuildSealed].
func (c *Compiler) SurveySealed(ctx context.Context, store string, files []string) (reason string, err error) {
	packages, err := npm.Open(npm.Options{Dir: c.Dir, Cache: store, Foreign: true})
	if err != nil {
		return "", nil //nolint:nilerr // the build reports it, as a fault in the source's lock
	}
	s := &supplier{packages: packages, supplied: map[string]bool{}}
	last, err := s.run(ctx, order{Dir: c.Dir, Store: store, Files: files, Engine: config.V8, Survey: true})
	if err := errors.Join(err, packages.Close(), ctx.Err()); err != nil {
		return "", err
	}
	return last.Reason, nil
}

func (j *build) surveyForHost(files []string) report {
	s := &surveyor{build: j, files: files}
	reason, imports := s.ownCode()
	if reason == "" && imports != "" {
		reason = s.packageCode()
	}
	return report{Reason: reason}
}

// A surveyor bundles files only to see what they hold.
type surveyor struct {
	*build
	files []string
	// partial is set if a file was passed over.
	partial bool
	// own is the code that needs no other package. For a package's program, that is the package's.
	own sketch

	mu sync.Mutex
	// read is how many bytes of each package have been loaded.
	read  map[string]int
	total int
}

// A sketch is a bundle that will not run, with esbuild's account of it.
type sketch struct {
	code    string
	Inputs  map[string]struct{ BytesInOutput int }
	Imports []struct{ Path string }
}

// ownCode looks at the files without their packages. If it finds no reason, imports stands for what they take from
// packages other than frameworks, and is empty if that is nothing.
func (s *surveyor) ownCode() (reason, imports string) {
	s.own = s.sketch(false)
	own := s.own
	if s.total > readEnough {
		return "it is a large package", ""
	}
	if reason = own.feature(); reason != "" {
		return reason, ""
	}
	if len(own.code) > lightSource {
		return fmt.Sprintf("it has %d KB of code", len(own.code)>>10), ""
	}
	framework := regexp.MustCompile(frameworkImport)
	for _, imported := range own.Imports {
		if !namesBuiltin(imported.Path) && !framework.MatchString(imported.Path) {
			imports += imported.Path + " "
		}
	}
	if imports != "" {
		imports += strings.Join(regexp.MustCompile(`\bimport\b[^;"]*from"`).FindAllString(own.code, -1), "")
	}
	return "", imports
}

func (s *surveyor) packageCode() (reason string) {
	whole := s.sketch(true)
	if s.total > readEnough {
		return "it imports large packages, such as " + largest(s.read)
	}
	if reason = whole.feature(); reason != "" {
		return reason
	}
	sizes, total := map[string]int{}, 0
	for file, input := range whole.Inputs {
		if _, isOwn := s.own.Inputs[file]; !isOwn && packageOfFile(file) != "" {
			name := packageOfFile(file)
			sizes[name] += input.BytesInOutput
			total += input.BytesInOutput
		}
	}
	if total > lightPackages {
		return fmt.Sprintf("it uses %d KB of code from packages, such as %s", total>>10, largest(sizes))
	}
	return ""
}

func (k sketch) feature() string {
	for _, f := range v8Features {
		if strings.Contains(k.code, f.word) && regexp.MustCompile(f.pattern).MatchString(k.code) {
			return "it uses " + f.name
		}
	}
	for _, file := range slices.Sorted(maps.Keys(k.Inputs)) {
		switch filepath.Ext(file) {
		case ".wasm":
			return "it uses WebAssembly"
		case ".node":
			return "it uses a native addon"
		}
	}
	return ""
}

// sketch bundles the files again and again, until it has emptied each one that has an error.
func (s *surveyor) sketch(withPackages bool) sketch {
	var entry strings.Builder
	for _, file := range s.files {
		fmt.Fprintf(&entry, "keep(import(%s));", specifierOf(file))
	}
	broken := map[string]bool{}
	for {
		s.read, s.total = map[string]int{}, 0
		options := s.options(s.plugin(broken))
		if !withPackages {
			options.Plugins, options.Packages = options.Plugins[:2], api.PackagesExternal
		}
		options.Stdin = &api.StdinOptions{Contents: entry.String(), ResolveDir: s.compiler.Dir}
		options.Format, options.Target, options.Sourcemap = api.FormatESModule, api.ESNext, api.SourceMapNone
		options.Metafile, options.MinifyWhitespace, options.KeepNames = true, true, false
		result := api.Build(options)
		var meta struct{ Outputs map[string]sketch }
		if json.Unmarshal([]byte(result.Metafile), &meta) == nil && len(result.Errors) == 0 {
			k := meta.Outputs[filepath.Base(options.Outfile)]
			k.code = string(result.OutputFiles[0].Contents)
			return k
		}
		if s.total > readEnough {
			return sketch{}
		}
		s.partial = true
		before := len(broken)
		for _, message := range result.Errors {
			if at := message.Location; at != nil {
				broken[filepath.Join(s.compiler.Dir, at.File)] = true
			}
		}
		if len(broken) == before {
			return sketch{}
		}
	}
}

func (s *surveyor) plugin(broken map[string]bool) api.Plugin {
	framework := regexp.MustCompile(frameworkImport)
	return api.Plugin{Name: "survey", Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: bareImport}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if framework.MatchString(args.Path) || namesBuiltin(args.Path) || !s.count("", 0) {
				return api.OnResolveResult{Path: args.Path, External: true}, nil
			}
			return api.OnResolveResult{}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			empty := api.OnLoadResult{Contents: new("module.exports = {};"), Loader: api.LoaderJS}
			if broken[args.Path] || !s.count("", 0) {
				return empty, nil
			}
			result, err := s.load(args)
			if result.Contents == nil || !IsSource(args.Path) {
				return result, err
			}
			if name := packageOfFile(strings.TrimPrefix(args.Path, s.compiler.Dir)); name == "" {
				// An Octopus function is not exported, and would be dropped as unused.
				*result.Contents += "\n;keep(typeof execute);"
			} else if !s.count(name, len(*result.Contents)) {
				return empty, nil
			}
			return result, err
		})
	}}
}

// count notes bytes of a package, and says whether reading should go on.
func (s *surveyor) count(name string, size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read[name] += size
	s.total += size
	return s.total <= readEnough
}

func namesBuiltin(specifier string) bool {
	_, ok := jslib.Contents().Builtin(specifier)
	return ok
}

// packageOfFile is "" for a file that is in no package.
func packageOfFile(file string) string {
	if inside, ok := strings.CutPrefix(shortPath(file), "node_modules/"); ok {
		return npm.PackageOf(inside)
	}
	return ""
}

func largest(sizes map[string]int) string {
	return slices.MaxFunc(slices.Sorted(maps.Keys(sizes)), func(a, b string) int { return sizes[a] - sizes[b] })
}
