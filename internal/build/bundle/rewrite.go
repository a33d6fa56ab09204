package bundle

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
)

// These edits are made to code as esbuild prints it. Source maps hold, since lines keep their order and their numbers.

// rewrite makes the edits that a linked script needs, and says how far [freeSloppy] has moved lines.
// A script that missed one would run and give wrong answers, so that is an error.
func rewrite(linked []byte, engine config.Engine) (code []byte, moved int, err error) {
	code = undisguise(withAsyncModules(linked))
	if awaitForms().unhandled.Match(code) {
		return nil, 0, missed("a module with a top-level await")
	}
	if bytes.Contains(code, []byte(withMark)) {
		return nil, 0, missed("a with statement")
	}
	if code, err = withoutInheritedThen(code); err != nil {
		return nil, 0, err
	}
	if code, err = forEngine(code, engine); err != nil {
		return nil, 0, err
	}
	code, moved = freeSloppy(code)
	if _, rest, left := bytes.Cut(code, []byte(sloppyMark)); left {
		name, _, _ := bytes.Cut(rest, []byte(";\n"))
		return nil, 0, missed("the CommonJS file " + string(name))
	}
	return code, moved, nil
}

// forEngine makes the edits that only one engine needs.
func forEngine(code []byte, engine config.Engine) ([]byte, error) {
	if engine == config.V8 {
		return withoutNeedlessNaming(code), nil
	}
	return withFreshLoops(withRegExpStatics(code))
}

var namingHelper = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\nvar __name\d* = \((target\d*), (value\d*)\) => `)
})

// withoutNeedlessNaming has the helper that keeps names pass over a function that still has its own.
// V8 is slower to use a function or class whose name has been defined again.
func withoutNeedlessNaming(code []byte) []byte {
	helpers := helpersOf(code)
	at := namingHelper().FindSubmatchIndex(helpers)
	if at == nil {
		return code
	}
	return slices.Concat(code[:at[1]], namingHelper().Expand(nil, []byte("$1.name === $2 ? $1 : "), helpers, at), code[at[1]:])
}

// firstFile matches the comment that names the first file: at the start, or after the helpers and an empty line.
var firstFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*\n(?:"use strict";\n|\(\(\) => \{\n)* *// |\n\n *// `)
})

// helpersOf returns esbuild's own helpers. Packages have others of the same names.
func helpersOf(code []byte) []byte {
	if at := firstFile().FindIndex(code); at != nil {
		return code[:at[0]]
	}
	return code
}

func missed(what string) error {
	return fmt.Errorf("toolrack cannot adapt %s to the sandbox. This is a fault in toolrack, so please report it", what)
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
	return regexp.MustCompile(`\nvar __toESM\d* = \((mod\d*), isNodeMode\d*, target\d*\) => \(target\d* = mod\d* != null \? __create\d*\((__getProtoOf\d*\(mod\d*\))`)
})

// withoutInheritedThen keeps the namespace of a CommonJS file from passing for a promise. esbuild gives it the
// prototype of module.exports, so import() would call a `then` from there.
func withoutInheritedThen(code []byte) ([]byte, error) {
	helpers := helpersOf(code)
	at := namespaceHelper().FindSubmatchIndex(helpers)
	if at == nil {
		if bytes.Contains(helpers, []byte("__toESM")) {
			return nil, missed("the helper that imports CommonJS")
		}
		return code, nil
	}
	members := fmt.Appendf(nil, `, "then" in Object(%s) && !Object.hasOwn(%s, "then") ? { then: {} } : {}`, code[at[4]:at[5]], code[at[2]:at[3]])
	return slices.Concat(code[:at[1]], members, code[at[1]:]), nil
}
