// Package headstart hastens the commands whose first result is waited for: their worker starts up beside its host.
// Go initialises a package as soon as its imports allow, and this one has few.
package headstart

import (
	"os"
	"runtime/debug"
	"slices"

	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// The command line is not parsed yet. A wrong guess costs an idle process for a second.
func init() {
	if slices.Contains(os.Args, "mcp") || slices.Contains(os.Args, "call") {
		launch.Spare()
		// The first collection would otherwise come in the midst of starting up.
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(200)
		}
	}
}
