package quickjs

import (
	"runtime/debug"
	"slices"
)

// The code that reads the engine's private layouts was tested with this version. A program that imports toolrack
// may be built with a later one.
const (
	engineModule  = "modernc.org/libquickjs"
	testedVersion = "v0.14.0"
)

func isTestedEngine(build *debug.BuildInfo, known bool) bool {
	// A test binary lists no dependencies, and has to run the code that is shipped.
	return known && (len(build.Deps) == 0 || slices.ContainsFunc(build.Deps, func(m *debug.Module) bool {
		return m.Path == engineModule && m.Version == testedVersion && m.Replace == nil
	}))
}
