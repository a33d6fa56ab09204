package bundle

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/evanw/esbuild/pkg/api"
)

type zodPatterns struct{ statement, member, use, export, head, call *regexp.Regexp }

var zodForms = sync.OnceValue(func() zodPatterns {
	return zodPatterns{
		statement: regexp.MustCompile(`import(?: +([\w$]+) +| *\{([\w$,\s]*)\} *)from *(["']zod(?:/v[34])?((?:/v4-|/)mini)?["'])`),
		member:    regexp.MustCompile(`(^|,)(\s*)z(?: +as +([\w$]+))?(\s*)(?:,|$)`),
		// The groups are the member, and an assignment to it.
		use:    regexp.MustCompile(`__zod(\.[\w$]+)?( [|&?]*= )?`),
		head:   regexp.MustCompile(`^(?:\s|//.*\n|import [\w$\s,{}*]*["'][^"'\n]*["'];?)*__import\(\)$`),
		call:   regexp.MustCompile(`^\.(?:[a-ce-y]|date|discr)\w*[(.<]`),
		export: regexp.MustCompile(`export\s*\{[^}]*\}`),
	}
})

// withZodNamespace turns `import { z } from 'zod'` and `import z from 'zod'` into `import * as z from 'zod'`. esbuild
// leaves out the unused members of that form alone, and most of zod is its locales. The two objects are not the
// same one, so a file is left as it is unless all that it does with z is read members by name.
func withZodNamespace(b api.PluginBuild, path, source string, loader api.Loader) string {
	if !strings.Contains(source, `"zod`) && !strings.Contains(source, `'zod`) {
		return source
	}
	forms := zodForms()
	var rewritten, probe strings.Builder
	define := map[string]string{}
	copied, statements := 0, 0
	for _, match := range forms.statement.FindAllStringSubmatchIndex(source, -1) {
		statement := source[match[0]:match[1]]
		parts := forms.statement.FindStringSubmatch(statement)
		name, others, from := parts[1], "", parts[3]
		if member := forms.member.FindStringSubmatch(parts[2]); member != nil {
			name, others = "z", strings.Replace(parts[2], member[0], member[1]+member[2]+member[4], 1)
			if member[3] != "" {
				name = member[3]
			}
		} else if name == "" || parts[4] != "" {
			continue
		}
		// A tsconfig.json may give the name to a file of the project's.
		asked := api.OnResolveArgs{Importer: path, Kind: api.ResolveJSImportStatement}
		if found := delegate(b, asked, from[1:len(from)-1], filepath.Dir(path)).Path; found != "" && !strings.HasPrefix(shortPath(found), "node_modules/zod/") {
			continue
		}
		rest := string(lineBreaks([]byte(others)))
		if strings.Trim(others, ", \t\r\n") != "" {
			rest = fmt.Sprintf("import {%s} from %s;", others, from)
		}
		// Where it fits, the statement keeps its length, and so what follows on its line keeps its columns.
		fmt.Fprintf(&rewritten, "%s%*s", source[copied:match[0]], len(statement), rest+"import*as "+name+" from"+from)
		fmt.Fprintf(&probe, "%s%s__import()", source[copied:match[0]], rest)
		define[name], define["__import"] = "__zod", "__statement"
		copied, statements = match[1], statements+1
	}
	if statements == 0 {
		return source
	}
	if statements == 1 && define["z"] != "" && onlyCallsMembers(probe.String(), source[copied:]) {
		return rewritten.String() + source[copied:]
	}
	// A definition replaces a name only in code, and only where nothing shadows it.
	printed := string(api.Transform(probe.String()+source[copied:], api.TransformOptions{Loader: loader, Define: define}).Code)
	exported := func(clause string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(clause, func(r rune) bool { return strings.ContainsRune("{}, \t\r\n", r) }),
			func(word string) bool { return define[word] != "" })
	}
	if strings.Count(printed, "__statement()") != statements || strings.Contains(printed, "delete __zod") ||
		slices.ContainsFunc(forms.export.FindAllString(source, -1), exported) {
		return source
	}
	for _, use := range forms.use.FindAllStringSubmatch(printed, -1) {
		if use[1] == "" || use[1] == ".z" || use[1] == ".default" || use[2] != "" {
			return source
		}
	}
	return rewritten.String() + source[copied:]
}

// onlyCallsMembers spares the usual file a parse. It has nothing but imports before zod's, and every z after it, in
// code or not, is followed by a member that is called or looked into.
func onlyCallsMembers(before, after string) bool {
	inName := func(at int) bool {
		return at >= 0 && at < len(after) && after[at] < unicode.MaxASCII && unicode.IsLetter(rune(after[at]))
	}
	for at := range len(after) {
		if after[at] == 'z' && !inName(at-1) && !inName(at+1) && !zodForms().call.MatchString(after[at+1:min(at+40, len(after))]) {
			return false
		}
	}
	return zodForms().head.MatchString(before)
}
