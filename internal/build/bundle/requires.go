package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/npm"
)

// esbuild follows only an import or a plain require of a literal name. A file that asks for modules in any other way
// gets a companion module, with a table of what it may ask for. The library's modules/require.ts answers from that.

const (
	companionImport = "toolrack-requires:"
	companionSuffix = "?requires"
	// These are as long as the words that they replace, so that columns keep their numbers.
	ownRequire = "__ownRq"
	ownImport  = "__ownI"
)

// A use is what a file may do with a module.
type use int

const (
	resolved use = iota + 1
	imported
	required
)

type requirePatterns struct{ made, call, declared, script *regexp.Regexp }

var requireForms = sync.OnceValue(func() requirePatterns {
	return requirePatterns{
		made:     regexp.MustCompile(`([\w$]+)\s*=[^=;\n]*$`),
		call:     regexp.MustCompile("^(\\.resolve)?\\(\\s*[\"'`]([^\"'`$\\\\\n]+)[\"'`]\\s*[,)]"),
		declared: regexp.MustCompile(`\n(?:const|let|var|function) require\b`),
		script:   regexp.MustCompile(`\./[\w./-]+\.[cm]?js\b`),
	}
})

// companions are the modules that one run of esbuild has made, by the path of their files.
type companions struct {
	*build
	plugin  api.PluginBuild
	sources sync.Map
}

func (j *build) companions(b api.PluginBuild) *companions {
	c := &companions{build: j, plugin: b}
	b.InitialOptions.Define["require.resolve"] = ownRequire + ".resolve"
	b.OnResolve(api.OnResolveOptions{Filter: "^" + companionImport + "$"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: args.Importer, Suffix: companionSuffix}, nil
	})
	return c
}

// load returns the companion that args ask for, if they do.
func (c *companions) load(args api.OnLoadArgs) (api.OnLoadResult, bool) {
	source, ok := c.sources.Load(args.Path)
	if !ok || args.Suffix != companionSuffix {
		return api.OnLoadResult{}, false
	}
	return api.OnLoadResult{Contents: new(source.(string)), Loader: api.LoaderJS}, true
}

// attach gives a file its companion, if it needs one.
func (c *companions) attach(path, text string, loader api.Loader) string {
	uses := map[string]use{}
	makesRequire, resolves := strings.Contains(text, "createRequire"), strings.Contains(text, "import.meta.resolve")
	needed := makesRequire || resolves || strings.Contains(text, "require.resolve")
	if needed {
		addLiterals(uses, text, makesRequire)
	}
	if dir := packageOf(path); dir != "" && mayCompute(text) {
		var requires, imports bool
		if text, requires, imports = withOwnLoaders(text, loader); imports {
			addScripts(uses, path, text)
		}
		if requires || imports || makesRequire {
			c.addOptional(uses, path, dir)
			needed = true
		}
	}
	if !needed {
		return text
	}
	c.sources.Store(path, fmt.Sprintf(`export default __builtin("toolrack:require").register(%s, {%s});`, quote(c.shownPath(path)), c.table(path, uses)))
	prelude := fmt.Sprintf("var %s = require(%q).default;", ownRequire, companionImport)
	if !c.isCommonJS(path) || usesImportMeta(text, loader) || requireForms().declared.MatchString(text) {
		prelude = fmt.Sprintf("import %[2]q; import %[1]s from %[2]q;", ownRequire, companionImport)
	}
	if strings.Contains(text, ownImport) {
		prelude += fmt.Sprintf("var %s = %s.import;", ownImport, ownRequire)
	}
	if resolves {
		prelude += fmt.Sprintf("%s.resolve = %s.resolveURL;", metaName, ownRequire)
	}
	return extendPrelude(text, prelude)
}

// usesImportMeta passes over the words where they stand in a comment or a string.
func usesImportMeta(text string, loader api.Loader) bool {
	// esbuild refuses a return at the top of an ES module.
	return strings.Contains(text, "import.meta") && len(api.Transform(text+"\n;return;", api.TransformOptions{Loader: loader}).Errors) > 0
}

// after yields what follows each occurrence of word that is not the end of a longer name.
func after(text, word string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for at := 0; ; {
			found := strings.Index(text[at:], word)
			if found < 0 {
				return
			}
			start := at + found
			if at = start + len(word); (start == 0 || !inName(text[start-1])) && !yield(text[at:]) {
				return
			}
		}
	}
}

func inName(c byte) bool {
	return c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// addLiterals finds the names that a file resolves, or passes to a function from createRequire.
func addLiterals(uses map[string]use, text string, makesRequire bool) {
	const reach = 300
	note := func(rest string, loads bool) {
		if match := requireForms().call.FindStringSubmatch(rest[:min(len(rest), reach)]); match != nil && match[1] != "" {
			uses[match[2]] = max(uses[match[2]], resolved)
		} else if match != nil && loads {
			uses[match[2]] = required
		}
	}
	names := map[string]bool{"require": makesRequire, "import.meta": false}
	for rest := range after(text, "createRequire") {
		at := len(text) - len(rest)
		if match := requireForms().made.FindStringSubmatch(text[max(at-reach, 0):at]); match != nil {
			names[match[1]] = true
		}
		_, called, _ := strings.Cut(strings.TrimPrefix(rest, ")"), ")")
		note(called, true)
	}
	for name, loads := range names {
		for rest := range after(text, name) {
			note(rest, loads)
		}
	}
}

// mayCompute says whether it is worth parsing a file to look for a name that it computes.
func mayCompute(text string) bool {
	for _, word := range []string{"require", "import"} {
		for rest := range after(text, word) {
			argument, called := strings.CutPrefix(rest, "(")
			if argument = strings.TrimSpace(argument); called && argument != "" {
				if !strings.ContainsAny(argument[:1], `"'`) {
					return true
				}
				if _, next, _ := strings.Cut(argument[1:], argument[:1]); strings.HasPrefix(strings.TrimSpace(next), "+") {
					return true
				}
			} else if word == "require" {
				if strings.HasPrefix(rest, " = ") || rest != "" && !inName(rest[0]) && rest[0] != '.' && expectsValue(text[:len(text)-len(rest)-len(word)]) {
					return true
				}
			}
		}
	}
	return false
}

func expectsValue(before string) bool {
	before = strings.TrimSpace(before)
	return before != "" && strings.ContainsAny(before[len(before)-1:], "=:?|")
}

// withOwnLoaders hands the companion each use of require and import() that esbuild says it cannot follow.
func withOwnLoaders(text string, loader api.Loader) (changed string, requires, imports bool) {
	const call, value, dynamic = "unsupported-require-call", "indirect-require", "unsupported-dynamic-import"
	// The import at the end cannot be resolved, which ends the build as soon as the file is parsed.
	parsed := api.Build(api.BuildOptions{
		Stdin: &api.StdinOptions{Contents: text + "\n;import('.');", Loader: loader}, Bundle: true, Platform: api.PlatformNode,
		LogOverride: map[string]api.LogLevel{call: api.LogLevelWarning, value: api.LogLevelWarning, dynamic: api.LogLevelWarning},
	})
	code, lines := []byte(text), append([][]int{{0, 0}}, lineEnd().FindAllStringIndex(text, -1)...)
	for _, warning := range parsed.Warnings {
		if !slices.Contains([]string{call, value, dynamic}, warning.ID) || warning.Location == nil || warning.Location.Line > len(lines) {
			continue
		}
		at := lines[warning.Location.Line-1][1] + warning.Location.Column
		if strings.HasPrefix(text[at:], "import") {
			copy(code[at:], ownImport)
			imports = true
		} else if rest, ok := strings.CutPrefix(text[at:], "require"); ok && (expectsValue(text[:at]) || strings.IndexAny(strings.TrimSpace(rest), ",}") != 0) {
			// Elsewhere the word may also be the name of a property, as in { require }.
			copy(code[at:], ownRequire)
			requires = true
		}
	}
	return string(code), requires, imports
}

// addScripts finds the files beside one that it names other than in an import, as it may the script of a worker.
func addScripts(uses map[string]use, path, text string) {
	for _, at := range requireForms().script.FindAllStringIndex(text, -1) {
		before, name := strings.TrimRight(text[:at[0]], "."), text[at[0]:at[1]]
		lead := strings.TrimRight(before, `"'`)
		name = text[len(before):at[0]] + name
		if file := filepath.Join(filepath.Dir(path), name); len(lead) < len(before) && packageOf(file) == packageOf(path) && statStamp(file) != "" {
			if lead = strings.TrimSpace(lead); !strings.HasSuffix(lead, "from") && !strings.HasSuffix(lead, "import") && !strings.HasSuffix(lead, "(") {
				uses[name] = max(uses[name], imported)
			}
		}
	}
}

type optionalParts struct {
	OptionalDependencies, PeerDependencies map[string]string
	Exports                                map[string]json.RawMessage
}

func readOptionalParts(dir string) (parts optionalParts) {
	content, _ := os.ReadFile(filepath.Join(dir, "package.json")) // without one it has no such parts
	_ = json.Unmarshal(content, &parts)                           // exports may be a string
	return parts
}

// addOptional adds what packages pick by a computed name: the build for this machine, or the driver that the project has.
func (c *companions) addOptional(uses map[string]use, path, dir string) {
	parts := readOptionalParts(dir)
	for name := range parts.PeerDependencies {
		uses[name] = max(uses[name], required)
	}
	for name := range parts.OptionalDependencies {
		uses[name] = required
		pkg := npm.Package{Dir: installedDir(filepath.Dir(path), name)}
		if within(c.inputs.store, path) {
			pkg, _ = c.packages.Resolve(c.ctx, path, name) // the table meets the same fault
		}
		if pkg.Dir == "" {
			continue
		}
		uses[name+"/package.json"] = resolved
		for key := range readOptionalParts(pkg.Dir).Exports {
			if subpath, ok := strings.CutPrefix(key, "./"); ok && !strings.Contains(key, "*") {
				uses[name+"/"+subpath] = required
			}
		}
	}
}

// table writes where each name leads, and how to load it. What is missing is left out, and fails when it is asked for.
func (c *companions) table(path string, uses map[string]use) string {
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		found := c.plugin.Resolve(name, api.ResolveOptions{Importer: path, Namespace: "file", ResolveDir: filepath.Dir(path), Kind: api.ResolveJSRequireCall})
		how := uses[name]
		if slices.ContainsFunc(found.Errors, isPassing) {
			// The bundler then meets the same fault, so that no bundle without the package is kept.
			fmt.Fprintf(&table, "%s: require(%[1]s),", quote(name))
		}
		if len(found.Errors) > 0 || found.External || found.Namespace != "file" || !c.inputs.permits(found.Path) {
			continue
		}
		c.inputs.addPackage(found.Path)
		if !IsSource(found.Path) && !slices.Contains([]string{".json", ".node"}, filepath.Ext(found.Path)) {
			how = resolved
		}
		fmt.Fprintf(&table, "%s: { file: %s", quote(name), quote(c.shownPath(found.Path)))
		if word, loads := map[use]string{imported: "import", required: "require"}[how]; loads {
			fmt.Fprintf(&table, ", %s: () => %[1]s(%s)", word, quote(name))
		}
		table.WriteString("},")
	}
	return table.String()
}

func isPassing(message api.Message) bool {
	cause, ok := message.Detail.(error)
	return ok && npm.Unreachable(cause)
}
