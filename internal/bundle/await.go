package bundle

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

type awaitPatterns struct{ module, awaited *regexp.Regexp }

var awaitForms = sync.OnceValue(func() awaitPatterns {
	const imports = `(?:    (?:"use [^"\n]*"|(?:await )?init_\w+\(\)|import_\w+ = (?:__toESM\()?require_\w+\(\).*|__reExport\(.*);\n)*`
	return awaitPatterns{
		module:  regexp.MustCompile(`(\nvar init_\w+ = )__esm\(\{\n  (async "(.*)"\(\) \{)\n(` + imports + `)`),
		awaited: regexp.MustCompile(`await (init_\w+)\(\)`),
	}
})

// withAsyncModules hands each module that awaits at its top level, or imports one that does, to the library's
// async-modules, with its imports apart from its body. As esbuild links them, a module awaits its imports one
// after another, even one that is waiting for it. No line is added or removed.
//
// The imports of a test file with mocks, and of those mocks, do have to run one after another.
func withAsyncModules(code []byte) []byte {
	if !bytes.Contains(code, []byte("__esm({\n  async ")) {
		return code
	}
	forms := awaitForms()
	var awaitsHoist string
	return forms.module.ReplaceAllFunc(code, func(match []byte) []byte {
		parts := forms.module.FindSubmatch(match)
		head := string(parts[1]) + `require("toolrack:async-modules")({` + "\n  "
		body, file, imports := string(parts[2]), string(parts[3]), string(parts[4])
		isMock := strings.HasPrefix(file, mockNamespace)
		switch {
		case isMock && strings.HasSuffix(file, "?hoist"):
			// It imports the test file, which comes later in the code and is waiting for it.
			awaitsHoist = "await " + strings.Fields(string(parts[1]))[1] + "()"
			return []byte(head + body + "\n" + forms.awaited.ReplaceAllString(imports, ""))
		case imports == "" || isMock || awaitsHoist != "" && strings.Contains(imports, awaitsHoist):
			return []byte(head + body + "\n" + imports)
		}
		imports = forms.awaited.ReplaceAllString(strings.TrimSuffix(imports, "\n"), "__visit($1)")
		return []byte(head + "imports(__visit) {\n" + imports + " }, " + body + "\n")
	})
}
