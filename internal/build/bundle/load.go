package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/textfile"
)

var loaders = map[string]api.Loader{
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX,
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS, ".jsx": api.LoaderJSX,
}

// IsSource says whether a file's ending is one of TypeScript's or JavaScript's.
func IsSource(path string) bool {
	_, ok := loaders[filepath.Ext(path)]
	return ok
}

// loader sees every file before esbuild does.
func (j *build) loader() api.Plugin {
	return api.Plugin{Name: "files", Setup: func(b api.PluginBuild) {
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, j.load)
	}}
}

// linkLoader takes the loader's place for the files that [build.link] makes one script of.
func (j *build) linkLoader() api.Plugin {
	return api.Plugin{Name: "linked files", Setup: func(b api.PluginBuild) {
		companions := j.companions(b)
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if companion, ok := companions.load(args); ok {
				return companion, nil
			}
			result, err := j.load(args)
			if result.Contents == nil || !IsSource(args.Path) {
				return result, err
			}
			// A mock of zod has only the exports that its factory gives it.
			if j.compiler.test == "" {
				*result.Contents = withZodNamespace(b, args.Path, *result.Contents, result.Loader)
			}
			*result.Contents = j.withSloppyMark(args.Path, companions.attach(args.Path, *result.Contents, result.Loader))
			return result, err
		})
	}}
}

func (j *build) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	source, err := j.read(args.Path)
	if err != nil {
		return api.OnLoadResult{Errors: []api.Message{{Text: err.Error()}}}, nil //nolint:nilerr // as a message it gets the place of the import
	}
	var contents string
	loader, isSource := loaders[filepath.Ext(args.Path)]
	// A package's program may have no ending.
	if filepath.Ext(args.Path) == "" && bytes.HasPrefix(source, []byte("#!")) {
		loader, isSource = api.LoaderJS, true
	}
	switch ext := filepath.Ext(args.Path); {
	case ext == ".node":
		contents, loader = fmt.Sprintf(`module.exports = __builtin("toolrack:require").addon(%s);`, quote(j.shownPath(args.Path))), api.LoaderJS
	case ext == ".wasm" && len(args.With) == 0:
		contents, loader = wasmModule(args.Path, source), api.LoaderJS
	case !isSource || len(args.With) > 0:
		return api.OnLoadResult{}, nil
	default:
		j.written.Store(args.Path, sync.OnceValue(func() []string { return lineEnd().Split(string(decode(source)), -1) }))
		contents = withPrelude(j.shownPath(args.Path), j.isCommonJS(args.Path), withLoneArgument(args.Path, withoutSourceMap(decode(source))))
	}
	return api.OnLoadResult{Contents: &contents, Loader: loader}, nil
}

// wasmModule is the module that an import of WebAssembly gives: the exports of an instance. It names the scripts
// that it imports near its start, in plain text.
func wasmModule(path string, binary []byte) string {
	var imports strings.Builder
	for _, name := range slices.Compact(requireForms().script.FindAllString(string(binary[:min(len(binary), 64<<10)]), -1)) {
		if statStamp(filepath.Join(filepath.Dir(path), name)) != "" {
			fmt.Fprintf(&imports, "%s: require(%[1]s),", quote(name))
		}
	}
	const module = `if (typeof WebAssembly === "undefined") throw Object.assign(new Error(%s), { code: "ERR_NOT_SUPPORTED" });
module.exports = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(%s, "base64")), {%s}).exports;`
	return fmt.Sprintf(module, quote(filepath.Base(path)+` is WebAssembly, which needs engine = "v8"`), quote(binary), &imports)
}

// lineEnd matches what ends a line of JavaScript.
var lineEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\r\n|[\r\n\x{2028}\x{2029}]`) })

func (j *build) read(path string) ([]byte, error) {
	name := path
	if relative, err := filepath.Rel(j.compiler.Dir, path); err == nil {
		name = filepath.ToSlash(relative)
	}
	if !j.inputs.permits(path) {
		if j.inputs.sealed {
			return nil, errors.New(outsideUpload)
		}
		return nil, errors.New(name + " lies outside the project, so it cannot be imported")
	}
	if guard.Unreadable(name) {
		return nil, errors.New(name + " may hold secrets, so it cannot be imported")
	}
	// The stamp comes first, so that a write while the file is read shows as a change.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(path)
	if err == nil {
		j.inputs.addFile(path, info, source)
	}
	return source, err
}

// decode returns a source as UTF-8 with no byte order mark. Windows PowerShell saves UTF-16.
func decode(source []byte) []byte {
	return textfile.Decode(source)
}

// withoutSourceMap disarms a file's link to a source map, which esbuild would follow anywhere on the disk.
func withoutSourceMap(source []byte) []byte {
	const link = " sourceMappingURL="
	for at := 0; ; at += len(link) {
		found := bytes.Index(source[at:], []byte(link))
		if found < 0 {
			return source
		}
		at += found
		line := source[bytes.LastIndexByte(source[:at], '\n')+1 : at]
		// Code that writes such comments has the same words inside a string.
		if rest, _, _ := bytes.Cut(source[at:], []byte("\n")); len(bytes.TrimSpace(line)) == len("//#") || !bytes.ContainsAny(rest, "\"'`") {
			source[at+len(link)-1] = ' '
		}
	}
}

// withLoneArgument lets LangChain's tool() take what convertToLangchainTool returns as its only argument, as
// OpenAssistant's manual has it. It reads its second argument at once, so no value of the first can do that alone.
func withLoneArgument(path string, source []byte) []byte {
	if !strings.Contains(filepath.ToSlash(path), "/@langchain/core/dist/tools/index.") {
		return source
	}
	return bytes.Replace(source, []byte("function tool(func, fields)"),
		[]byte(`function tool(func, fields = func?.[Symbol.for("toolrack.fields")])`), 1)
}

const (
	metaName   = "__importMeta"
	preludeEnd = "/*toolrack*/"
)

// withPrelude tells a file that asks where it is. The declarations share its first line, so that its lines keep their numbers.
func withPrelude(path string, commonJS bool, source []byte) string {
	text := string(source)
	dir := filepath.Dir(path)
	prelude := ""
	isMain := fmt.Sprintf("globalThis.process.argv[1] === %s", quote(path))
	if strings.Contains(text, "import.meta") {
		fileURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		prelude += fmt.Sprintf("var %s = { url: %s, filename: %s, dirname: %s, path: %[3]s, dir: %[4]s, get main() { return %[5]s; }, get env() { return process.env; } };",
			metaName, quote(fileURL.String()), quote(path), quote(dir), isMain)
	}
	if strings.Contains(text, "require.main") || strings.Contains(text, "require?.main") || strings.Contains(text, `require["main"]`) || strings.Contains(text, "require['main']") {
		prelude += fmt.Sprintf("var __ownMain = %s ? module : undefined;", isMain)
	}
	// These go by names of their own, to which the free uses of the two are mapped. A file may declare the two itself.
	if strings.Contains(text, "__filename") || strings.Contains(text, "__dirname") {
		prelude += fmt.Sprintf("var __ownFile = %s, __ownDir = %s;", quote(path), quote(dir))
		// In CommonJS they are variables, which `var` declares again with their values kept, and `eval` and `with` see.
		const variables = "var __filename = __ownFile, __dirname = __ownDir;"
		if commonJS && len(api.Transform(text+"\n;"+variables, api.TransformOptions{}).Errors) == 0 {
			prelude += variables
		}
	}
	if prelude == "" {
		return text
	}
	return extendPrelude(text, prelude)
}

// extendPrelude adds statements to those that come before a file's own.
func extendPrelude(text, prelude string) string {
	if at := strings.Index(text, preludeEnd); at >= 0 {
		return text[:at] + prelude + text[at:]
	}
	if strings.HasPrefix(text, "#!") {
		text = "//" + text[2:]
	}
	return prelude + preludeEnd + text
}

// preludeLength is how much of a line was added by [withPrelude].
func preludeLength(line string) int {
	if at := strings.Index(line, preludeEnd); at >= 0 {
		return at + len(preludeEnd)
	}
	return 0
}
