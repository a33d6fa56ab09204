package bundle

import (
	"bytes"
	"regexp"
	"sync"
)

type ownRequirePatterns struct{ declaration, use, literalCall *regexp.Regexp }

var ownRequireForms = sync.OnceValue(func() ownRequirePatterns {
	return ownRequirePatterns{
		declaration: regexp.MustCompile(`(?m)^(?:const|let|var) (require) = (?:\w+\.)?createRequire\(import\.meta\.url\)`),
		use:         regexp.MustCompile(`\brequire\s*(?:[(,;)}]|\.\w)`),
		literalCall: regexp.MustCompile(`\brequire\(\s*(?:"[^"\n]+"|'[^'\n]+')\s*\)`),
	}
})

// withBundledRequire renames a module's own `require`, made by createRequire, so that esbuild takes the calls for
// imports. A file that also computes a name keeps it, since only that one can read a JSON file when it runs.
func withBundledRequire(source []byte) []byte {
	if !bytes.Contains(source, []byte("createRequire(")) {
		return source
	}
	forms := ownRequireForms()
	at := forms.declaration.FindSubmatchIndex(source)
	if at != nil && len(forms.use.FindAllIndex(source, -1)) == len(forms.literalCall.FindAllIndex(source, -1)) {
		copy(source[at[2]:at[3]], "__spare")
	}
	return source
}
