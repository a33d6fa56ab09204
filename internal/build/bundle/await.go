package bundle

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

type awaitPatterns struct{ module, unhandled, loader, call, awaited *regexp.Regexp }

// A helper of esbuild's gets a number where a file that uses eval has taken its name.
var awaitForms = sync.OnceValue(func() awaitPatterns {
	// This is how a stub waits for a file of the packages' script.
	packageFile := regexp.QuoteMeta(packageLoader) + `\.loader\("\w+"\)`
	imports := `(?:    (?:"use [^"\n]*"|await ` + packageFile + `\(\)|(?:await )?init_[^\s(]+\(\)|import_[^\s(]+ = (?:__toESM\d*\()?require_[^\s(]+\(\).*|__reExport\d*\(.*);\n)*`
	return awaitPatterns{
		module:    regexp.MustCompile(`(\nvar init_[^\s(]+ = )__esm\d*\(\{\n  (async ["'](.*)["']\(\) \{)\n(` + imports + `)`),
		unhandled: regexp.MustCompile(`\nvar \S+ = __esm\d*\(\{\n  async `),
		loader:    regexp.MustCompile(`\nvar (init_[^\s(]+) = __esm\d*\(`),
		call:      regexp.MustCompile(`(?m)^    (?:await )?(init_[^\s(]+)\(`),
		awaited:   regexp.MustCompile(`await (init_[^\s(]+|` + packageFile + `)\(\)`),
	}
})

// withAsyncModules hands each module that awaits at its top level, or imports one that does, to the library's
// async-modules, with its imports apart from its body. As esbuild links them, a module awaits its imports one
// after another, even one that is waiting for it. No line is added or removed.
//
// The imports of a test file with mocks, and of those mocks, do have to run one after another.
func withAsyncModules(code []byte) []byte {
	if !bytes.Contains(code, []byte("({\n  async ")) {
		return code
	}
	forms := awaitForms()
	loaders := map[string]bool{}
	for _, match := range forms.loader.FindAllSubmatch(code, -1) {
		loaders[string(match[1])] = true
	}
	var awaitsHoist string
	return forms.module.ReplaceAllFunc(code, func(match []byte) []byte {
		parts := forms.module.FindSubmatch(match)
		head := string(parts[1]) + `require("toolrack:async-modules")({` + "\n  "
		body, file, imports := string(parts[2]), string(parts[3]), string(parts[4])
		// The body may start by calling a function of the author's that has such a name.
		rest := ""
		for _, call := range forms.call.FindAllStringSubmatchIndex(imports, -1) {
			if !loaders[imports[call[2]:call[3]]] {
				imports, rest = imports[:call[0]], imports[call[0]:]
				break
			}
		}
		isMock := strings.HasPrefix(file, mockNamespace)
		switch {
		case isMock && strings.HasSuffix(file, "?hoist"):
			// It imports the test file, which comes later in the code and is waiting for it.
			awaitsHoist = "await " + strings.Fields(string(parts[1]))[1] + "()"
			return []byte(head + body + "\n" + forms.awaited.ReplaceAllString(imports, "") + rest)
		case imports == "" || isMock || awaitsHoist != "" && strings.Contains(imports, awaitsHoist):
			return []byte(head + body + "\n" + imports + rest)
		}
		imports = forms.awaited.ReplaceAllString(strings.TrimSuffix(imports, "\n"), "__visit($1)")
		return []byte(head + "imports(__visit) {\n" + imports + " }, " + body + "\n" + rest)
	})
}
