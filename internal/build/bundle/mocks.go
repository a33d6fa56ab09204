package bundle

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

const (
	// mockNamespace starts as that of built-in modules does, so that stack traces leave it out too.
	mockNamespace = builtinNamespace + ":mock"
	mockPrefix    = "toolrack-mock:"
	vitestUnit    = "modules/vitest"
)

// BuildTest is [Compiler.Build] for one test file, whose vi.mock statements take effect.
func (c *Compiler) BuildTest(ctx context.Context, file string, engine config.Engine) (*Bundle, error) {
	tester := &Compiler{Dir: c.Dir, Cache: c.Cache, Progress: c.Progress, test: file}
	b, err := tester.Build(ctx, []string{file}, engine)
	if err == nil {
		b.Units = append(b.Units, unitsFor([]byte(vitestUnit))...)
	}
	return b, err
}

// A mocker gives one build of a test file its mocks.
type mocker struct {
	// file is absolute.
	file string
	// code is the file as JavaScript, with each statement that must run before its imports made into a function.
	code       string
	statements []string
	// mocked and originals are paths as the file writes them.
	mocked, originals []string
}

type mockPatterns struct{ mock, hoisted, original *regexp.Regexp }

// These match code as esbuild prints it, where only a statement of the top level starts a line.
var mockForms = sync.OnceValue(func() mockPatterns {
	const literal = `("[^"\\]*")`
	return mockPatterns{
		mock:     regexp.MustCompile(`^vi\.mock\(\s*(import)?\(?` + literal + `\)?(,\s*(?:async )?\(\) =>)?`),
		hoisted:  regexp.MustCompile(`(?s)^(?:(?:const|let|var) ([\w$]+|\{.*?\}|\[.*?\]) = )?(?:await )?vi\.hoisted\(`),
		original: regexp.MustCompile(`\.importActual\(\s*` + literal),
	}
})

// mockPlugins returns nothing unless the build is of a test file that has something to hoist.
func (j *build) mockPlugins() []api.Plugin {
	if j.compiler.test == "" {
		return nil
	}
	m := &mocker{file: filepath.Join(j.compiler.Dir, j.compiler.test)}
	// What is wrong with the file is reported when the build comes to it.
	loaded, _ := j.load(api.OnLoadArgs{Path: m.file})
	if loaded.Contents == nil || !strings.Contains(*loaded.Contents, "vi.mock") &&
		!strings.Contains(*loaded.Contents, "vi.hoisted") && !strings.Contains(*loaded.Contents, "vi.importActual") {
		return nil
	}
	printed := api.Transform(*loaded.Contents, api.TransformOptions{
		Loader: loaded.Loader, Sourcefile: filepath.Base(m.file), JSX: api.JSXPreserve, Charset: api.CharsetUTF8,
		Sourcemap: api.SourceMapInline, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone,
		// No text may then start a line and pass for a statement.
		Target: api.ESNext, Supported: map[string]bool{"template-literal": false},
	})
	if len(printed.Errors) > 0 {
		return nil
	}
	m.rewrite(string(printed.Code))
	return []api.Plugin{{Name: "mocks", Setup: m.setUp}}
}

// rewrite adds no line before the end, so the source map holds. A function that is declared can be called before its
// module has run, and still sees the module's variables later, as a factory does in Vitest.
func (m *mocker) rewrite(printed string) {
	code, sourceMap, _ := strings.Cut(printed, "\n//# sourceMappingURL=")
	var done, statement strings.Builder
	for line := range strings.Lines(code + "\n") {
		if !strings.ContainsAny(line[:1], " })]") {
			done.WriteString(m.hoist(statement.String()))
			statement.Reset()
		}
		statement.WriteString(line)
	}
	done.WriteString(m.hoist(statement.String()))
	for _, match := range mockForms().original.FindAllStringSubmatch(code, -1) {
		m.originals = append(m.originals, strings.Trim(match[1], `"`))
	}
	m.code = fmt.Sprintf("import %s;%sexport function __hoisted() { return [%s]; }\n//# sourceMappingURL=%s",
		quote(mockPrefix+"hoist"), done.String(), strings.Join(m.statements, ", "), sourceMap)
}

func (m *mocker) hoist(statement string) string {
	name := "__hoisted" + strconv.Itoa(len(m.statements))
	body, after := strings.TrimSuffix(statement, ";\n"), ""
	if mock := mockForms().mock.FindStringSubmatch(statement); mock != nil {
		path := strings.Trim(mock[2], `"`)
		m.mocked = append(m.mocked, path)
		// A factory that takes no argument needs no original, which may be large or not installed.
		if mock[3] == "" {
			m.originals = append(m.originals, path)
		}
		body = "vi.__mock" + strings.Replace(strings.TrimPrefix(body, "vi.mock"), mock[1], "", 1)
	} else if hoisted := mockForms().hoisted.FindStringSubmatch(statement); hoisted == nil {
		return statement
	} else if target := hoisted[1]; target != "" {
		_, assignment, _ := strings.Cut(body, " ")
		body = name + ".value = " + assignment
		after = fmt.Sprintf(" var %s = %s.value;", strings.ReplaceAll(target, "\n", " "), name)
	}
	m.statements = append(m.statements, name)
	return fmt.Sprintf("async function %s(vi) { %s; }%s\n", name, body, after)
}

// identify gives the same text for all the ways to import one module.
func identify(b api.PluginBuild, args api.OnResolveArgs, specifier string) string {
	if module, isBuiltin := jslib.Contents().Builtin(specifier); isBuiltin {
		return module
	}
	if found := delegate(b, args, specifier, args.ResolveDir); found.Path != "" {
		return found.Path
	}
	if strings.HasPrefix(specifier, ".") {
		return filepath.Join(args.ResolveDir, specifier)
	}
	return specifier
}

func (m *mocker) setUp(b api.PluginBuild) {
	identities := sync.OnceValue(func() []string {
		from := api.OnResolveArgs{Importer: m.file, ResolveDir: filepath.Dir(m.file), Kind: api.ResolveJSImportStatement}
		var all []string
		for _, path := range m.mocked {
			all = append(all, identify(b, from, path))
		}
		return all
	})
	// Each made-up module lies beside the test file, and so imports what that would. Its ending leaves its format open.
	part := func(name string) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: m.file + ".mock", Namespace: mockNamespace, Suffix: "?" + name}, nil
	}
	b.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		if name, ok := strings.CutPrefix(args.Path, mockPrefix); ok {
			return part(name)
		}
		// As in Vitest, packages and `require` get the real modules.
		if args.PluginData == nil && args.Namespace == "file" && !inPackage(args.Importer) && args.Kind != api.ResolveJSRequireCall {
			if i := slices.Index(identities(), identify(b, args, args.Path)); i >= 0 {
				return part("module " + m.mocked[i])
			}
		}
		return api.OnResolveResult{}, nil
	})
	b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: mockNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: new(m.partCode(args.Suffix[1:])), ResolveDir: filepath.Dir(m.file)}, nil
	})
	b.OnLoad(api.OnLoadOptions{Filter: "^" + regexp.QuoteMeta(m.file) + "$", Namespace: "file"}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: &m.code, Loader: api.LoaderJSX}, nil
	})
}

// partCode writes a made-up module. A mock takes three, since only CommonJS can have exports that are
// not known beforehand, and only a module can wait for a factory.
func (m *mocker) partCode(name string) string {
	kind, path, _ := strings.Cut(name, " ")
	const unit = `__builtin("vitest").__mocks`
	switch kind {
	case "hoist":
		loaders := ""
		for _, original := range m.originals {
			loaders += fmt.Sprintf("[%s]: () => import(%[1]s), ", quote(original))
		}
		return fmt.Sprintf(`import { __hoisted } from %s; await %s.hoist(__builtin("vitest").vi, __hoisted(), { %s });`, quote(m.file), unit, loaders)
	case "wait":
		return fmt.Sprintf("await %s.prepareMock(%s);", unit, quote(path))
	case "exports":
		return fmt.Sprintf("module.exports = %s.mockOf(%s);", unit, quote(path))
	}
	return fmt.Sprintf("import %s; export * from %s; export default %s.mockOf(%s).default;",
		quote(mockPrefix+"wait "+path), quote(mockPrefix+"exports "+path), unit, quote(path))
}
