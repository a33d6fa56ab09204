// Package headstart starts a worker for the commands whose first result is waited for, so that it starts up beside its host.
// Go initialises a package as soon as its imports allow, and this one has few.
package headstart

import (
	"os"
	"slices"

	"github.com/toolrack/toolrack/internal/launch"
)

// The command line is not parsed yet. A wrong guess costs an idle process for a second.
func init() {
	if slices.Contains(os.Args, "mcp") || slices.Contains(os.Args, "call") {
		launch.Spare()
	}
}
