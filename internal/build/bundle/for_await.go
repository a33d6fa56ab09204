package bundle

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
)

// unsupported is the syntax that esbuild must write in another way. A script has no loader for import(). And when
// `for await` is left early, the embedded engine goes on without waiting for the iterator to close.
func unsupported(engine config.Engine) map[string]bool {
	return map[string]bool{"dynamic-import": false, "for-await": engine == config.V8}
}

var loopState = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`, (more\d*), (temp\d*), (error\d*)(; more\d* = !\(temp\d* = await )`)
})

// withFreshLoops resets the variables of each `for await` as esbuild writes it. A loop that once threw would
// otherwise throw the same error whenever it ran again in that function, as it does in a retry.
func withFreshLoops(code []byte) ([]byte, error) {
	if !bytes.Contains(helpersOf(code), []byte("__forAwait")) {
		return code, nil
	}
	fresh := loopState().ReplaceAll(code, []byte(", $1 = false, $2, $3 = null$4"))
	if len(fresh) == len(code) {
		return nil, missed("a for await loop")
	}
	return fresh, nil
}
