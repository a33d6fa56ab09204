package bundle

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

// esbuild puts all files in one scope, which must be strict for the ES modules' sake, and nothing inside strict code
// can be sloppy. So a file that Node runs in sloppy mode is marked as it is loaded, and later moved out of that scope.

const (
	// sloppyMark also makes a file CommonJS to esbuild when it has no exports.
	sloppyMark = `return "toolrack:sloppy", `
	// Where esbuild allows top-level await it refuses `with`, `delete name` and to declare a word such as `package`,
	// so they pass through it in disguise. The eval keeps it from renaming what the body of a `with` can see.
	// Each disguise is undone wherever it stands, so it has a name that no one's text would hold.
	withMark        = "__toolrack_with("
	disguisedWith   = `while (` + withMark + `eval(""))) while`
	disguisedDelete = ".__toolrack_deleted"
	disguisedWord   = "__toolrack_word_%s_"
)

type sloppyPatterns struct{ comments, with, word, generated *regexp.Regexp }

var sloppyForms = sync.OnceValue(func() sloppyPatterns {
	return sloppyPatterns{
		comments:  regexp.MustCompile(`^(?:\s|(?://|#!).*|/\*(?:[^*]|\*+[^*/])*\*+/)*`),
		with:      regexp.MustCompile(`while \(__toolrack_with\(eval\(""\)\)\)\s+while`),
		word:      regexp.MustCompile(fmt.Sprintf(disguisedWord, "([a-z]+)") + `\d*`),
		generated: regexp.MustCompile(`\nvar ((?:__|require_|init_|glob(?:Require|Import))\w*|\w+_exports\d*) = `),
	}
})

// withSloppyMark marks a loaded file if Node would run it in sloppy mode.
func (j *build) withSloppyMark(path, text string) string {
	if !j.isCommonJS(path) {
		return text
	}
	shift := preludeLength(text)
	code, sloppy := disguiseSloppy(text[shift:])
	if !sloppy {
		return text
	}
	name, err := filepath.Rel(j.compiler.Dir, path)
	if err != nil {
		name = path
	}
	return fmt.Sprintf("%s%s\n;%s%s;", text[:shift], code, sloppyMark, quote(filepath.ToSlash(name)))
}

// withoutTSConfig resolves an import of the project's own CommonJS. The answer of a plugin carries no tsconfig.json,
// whose `strict` esbuild would apply to JavaScript too.
func (j *build) withoutTSConfig(b api.PluginBuild, args api.OnResolveArgs) api.OnResolveResult {
	path := filepath.Join(args.ResolveDir, args.Path)
	// Asking esbuild is slow, and most imports are of TypeScript.
	if args.PluginData == nil && !inPackage(args.Importer) && slices.ContainsFunc([]string{path, path + ".js", path + "/index.js"}, func(file string) bool {
		return statStamp(file) != "" && j.isCommonJS(file)
	}) {
		if found := delegate(b, args, args.Path, args.ResolveDir); j.isCommonJS(found.Path) {
			return answer(found)
		}
	}
	return api.OnResolveResult{}
}

// disguiseSloppy says whether code is a valid script in sloppy mode, and returns it as esbuild will accept it.
func disguiseSloppy(code string) (string, bool) {
	first := code[len(sloppyForms().comments.FindString(code)):]
	if first == "" || slices.ContainsFunc([]string{`"use strict";`, `'use strict';`, "import ", "export "}, func(start string) bool {
		return strings.HasPrefix(first, start)
	}) {
		return "", false
	}
	// The reason for which esbuild refuses a `with` at the end tells the file's mode.
	refusals := api.Transform(code+"\n;with (0);", api.TransformOptions{Format: api.FormatESModule}).Errors
	if len(refusals) == 0 || slices.ContainsFunc(refusals, func(refusal api.Message) bool {
		return !strings.HasSuffix(refusal.Text, `with the "esm" output format due to strict mode`)
	}) {
		return "", false
	}
	if len(refusals) == 1 {
		return code, true
	}
	slices.SortFunc(refusals, func(a, b api.Message) int {
		return cmp.Or(a.Location.Line-b.Location.Line, a.Location.Column-b.Location.Column)
	})
	breaks := append([][]int{{0, 0}}, lineEnd().FindAllStringIndex(code, -1)...)
	var out, uses strings.Builder
	copied := 0
	for _, refusal := range refusals[:len(refusals)-1] {
		at := breaks[refusal.Location.Line-1][1] + refusal.Location.Column
		keyword := code[at : at+refusal.Location.Length]
		disguise := fmt.Sprintf(disguisedWord, keyword)
		switch {
		case strings.HasPrefix(refusal.Text, "Delete"):
			disguise = keyword + disguisedDelete
		case keyword == "with":
			disguise = disguisedWith
		default:
			// The word's own uses are not disguised, so esbuild would drop its declaration as unused.
			fmt.Fprintf(&uses, "\n;if (typeof __never === \"function\") __never(%s);", disguise)
		}
		if keyword == "with" || keyword == "undefined" {
			// Unless it is declared, esbuild writes `void 0` in its place, which is no name to delete or look up.
			uses.WriteString("\n;var undefined;")
		}
		if at >= copied {
			out.WriteString(code[copied:at] + disguise)
			copied = at + len(keyword)
		}
	}
	return out.String() + code[copied:] + uses.String(), true
}

// undisguise keeps every line.
func undisguise(code []byte) []byte {
	code = sloppyForms().word.ReplaceAll(code, []byte("$1"))
	code = sloppyForms().with.ReplaceAllFunc(code, func(match []byte) []byte {
		return append(blank(match[:len(match)-len("with")]), "with"...)
	})
	return bytes.ReplaceAll(code, []byte(disguisedDelete), nil)
}

func blank(code []byte) []byte {
	return bytes.Map(func(r rune) rune {
		if r == '\n' {
			return r
		}
		return ' '
	}, code)
}

func lineBreaks(code []byte) []byte {
	return bytes.Repeat([]byte("\n"), bytes.Count(code, []byte("\n")))
}

// freeSloppy moves the marked files of a script to a sloppy function after the rest. The two exchange the names that
// esbuild made. Each line that moves goes down by the same number, which is returned, so one source map serves both.
func freeSloppy(script []byte) (code []byte, moved int) {
	const (
		wrapper    = "({\n  "
		wrapperEnd = "\n  }\n});"
	)
	var strict, sloppy []byte
	var loaders []string
	rest := script
	for from := 0; ; {
		mark := bytes.Index(rest[from:], []byte(sloppyMark))
		if mark < 0 {
			break
		}
		mark += from
		from = mark + len(sloppyMark)
		name, _, _ := bytes.Cut(rest[from:], []byte(";\n"))
		// The name is left open at its end, where the wrapper has the query of the import, if there was one.
		head, tail := bytes.LastIndex(rest[:mark], slices.Concat([]byte(wrapper), name[:max(len(name)-1, 0)])), bytes.Index(rest[mark:], []byte(wrapperEnd))
		if head < 0 || tail < 0 {
			continue
		}
		start, end := bytes.LastIndexByte(rest[:head], '\n')+1, mark+tail+len(wrapperEnd)
		file := slices.Concat(rest[start:mark], rest[from+len(name):end])
		// A file that is imported by an alias still gets the directive that a tsconfig.json asks for.
		if opening := head - start + len(wrapper); bytes.HasPrefix(file[opening+bytes.IndexByte(file[opening:], '\n'):], []byte("\n    \"use strict\";")) {
			file = bytes.Replace(file, []byte(`"use strict";`), nil, 1)
		}
		loader, _, _ := bytes.Cut(rest[start+len("var "):head], []byte(" "))
		loaders = append(loaders, string(loader))
		strict = append(append(strict, rest[:start]...), lineBreaks(file)...)
		sloppy = append(append(sloppy, lineBreaks(rest[:start])...), file...)
		rest, from = rest[end:], 0
	}
	if loaders == nil {
		return script, 0
	}
	strict = append(strict, rest[:bytes.LastIndex(rest, []byte("}"+closing))]...)
	var shared []string
	for _, match := range sloppyForms().generated.FindAllSubmatch(strict, -1) {
		shared = append(shared, string(match[1]))
	}
	used := map[string]bool{}
	for word := range strings.FieldsFuncSeq(string(sloppy), func(r rune) bool { return endsWord(r) || strings.ContainsRune("-/:@", r) }) {
		used[word] = true
	}
	shared = slices.DeleteFunc(shared, func(name string) bool { return !used[name] })
	// What only looks like a declaration, within a template, is not there to be passed.
	var arguments []string
	for _, name := range shared {
		arguments = append(arguments, fmt.Sprintf(`typeof %s === "undefined" ? void 0 : %[1]s`, name))
	}
	code = fmt.Appendf(nil, "%s%svar [%s] = __sloppy(%s); }%s(module, require); function __sloppy(%s) {\n",
		sloppyOpening, strict, strings.Join(loaders, ", "), strings.Join(arguments, ", "), closing, strings.Join(shared, ", "))
	return fmt.Appendf(code, "%s\nreturn [%s]; }%s", sloppy, strings.Join(loaders, ", "), closing), bytes.Count(code, []byte("\n"))
}
