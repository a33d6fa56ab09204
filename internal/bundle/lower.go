package bundle

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// The edits in this file are made to code as esbuild prints it. None adds or removes a line, so source maps hold.

// withoutAsync has async functions made into generators, so that the runtime can tell which call each step belongs to.
func withoutAsync() map[string]bool {
	return map[string]bool{"async-await": false, "async-generator": false, "for-await": false, "top-level-await": false, "dynamic-import": false}
}

// useRuntimeAsync renames esbuild's driver of those generators, which leaves its callers with the runtime's global one.
// It also gives back the prototypes that lowering takes away.
func useRuntimeAsync(code []byte) []byte {
	code = bytes.Replace(code, []byte("var __async = (__this, __arguments, generator)"), []byte("var __spare = (__this, __arguments, generator)"), 1)
	if before, helper, ok := bytes.Cut(code, []byte("var __asyncGenerator = ")); ok {
		helper = bytes.Replace(helper, []byte(" it = {}"), []byte(" it = { __proto__: async function* () {}.prototype }"), 1)
		code = slices.Concat(before, []byte("var __asyncGenerator = "), helper)
	}
	return restoreKinds(code)
}

type loweredPatterns struct{ call, head *regexp.Regexp }

var loweredForms = sync.OnceValue(func() loweredPatterns {
	const parameters, body = `\([^()\n]*\)`, ` \{\n *return `
	return loweredPatterns{
		call: regexp.MustCompile(`^__async(Generator)?\(\w+, [^,\n]+, function\* \([^\n]*\{\n( *\}\))?`),
		// The group that matches starts where `async` belongs.
		head: regexp.MustCompile(`(?:\b(function) ?[\w$]*` + parameters + body + `|\n *(?:static )?([\w$#]+)` + parameters + body + `|(` + parameters + `) => )$`),
	}
})

// restoreKinds makes lowered functions async again, around their lowered bodies. That costs time at each call, so it is
// done for empty functions, which are how packages get at the hidden prototypes, and for all only in code that asks
// whether a function is an AsyncFunction. A generator with a body stays as it is: the engine would resume it in no frame.
func restoreKinds(code []byte) []byte {
	const window = 400
	asks, forms := bytes.Contains(code, []byte("AsyncFunction")), loweredForms()
	var out []byte
	copied := 0
	for at := 0; ; at++ {
		next := bytes.Index(code[at:], []byte("__async"))
		if next < 0 {
			return append(out, code[copied:]...)
		}
		at += next
		call := forms.call.FindSubmatch(code[at:min(at+window, len(code))])
		if call == nil || call[2] == nil && (call[1] != nil || !asks) {
			continue
		}
		from := max(at-window, copied)
		head := forms.head.FindSubmatchIndex(code[from:at])
		if head == nil {
			continue
		}
		start := from + max(head[2], head[4], head[6])
		out, copied = append(append(out, code[copied:start]...), "async "...), start
		if call[1] != nil {
			if head[2] >= 0 || bytes.HasPrefix(code[start:], []byte("function(")) {
				copied += len("function")
			}
			out = append(append(out, code[start:copied]...), '*')
			out = append(append(out, code[copied:at]...), "void "...)
			copied = at
		}
	}
}

var regExpStatic = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`RegExp(\.(\$[1-9_]|lastMatch|lastParen|leftContext|rightContext|input)\b|\[["'\x60]\$)`)
})

// withRegExpStatics has a script that reads RegExp.$1 or the like start by asking for them.
func withRegExpStatics(code []byte) []byte {
	if !regExpStatic().Match(code) {
		return code
	}
	return bytes.Replace(code, []byte("\n"), []byte(`require("toolrack:regexp-statics")(RegExp);`+"\n"), 1)
}

var namespaceHelper = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\nvar __toESM\d* = \(mod, isNodeMode, target\) => \(target = mod != null \? __create\d*\((__getProtoOf\d*\(mod\))`)
})

// withoutInheritedThen keeps the namespace of a CommonJS file from passing for a promise. esbuild gives it the
// prototype of module.exports, so import() would call a `then` from there.
func withoutInheritedThen(code []byte) []byte {
	at := namespaceHelper().FindSubmatchIndex(code)
	if at == nil {
		return code
	}
	members := fmt.Appendf(nil, `, "then" in Object(%s) && !Object.hasOwn(mod, "then") ? { then: {} } : {}`, code[at[2]:at[3]])
	return slices.Concat(code[:at[1]], members, code[at[1]:])
}
