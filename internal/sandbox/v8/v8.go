// Package v8 starts Deno as a worker, with no permissions and, on Linux, behind the kernel's wall too.
// The worker's own code is TypeScript, in jslib/v8.
package v8

import (
	"encoding/base64"
	"fmt"
	"os"

	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// Options say what a worker is started with.
type Options struct {
	// Deno is the program's path.
	Deno string
	// Main is the text of its main module.
	Main []byte
	// Memory is the limit in bytes, of the heap and array buffers together.
	Memory int64
	// TimeZone is a name such as Europe/Berlin, or empty for the machine's.
	TimeZone string
	// Addons are the folders from which native code may be loaded.
	Addons []string
}

// Start starts a worker. It ends with this process, whatever it is doing then.
func Start(options Options) (*launch.Process, error) {
	// Garbage counts towards the limit, so the heap has to be collected before it fills all of that.
	heap := max(options.Memory*3/4>>20, 8)
	args := []string{
		"run", "--no-config", "--no-lock", "--no-prompt", "--no-remote", "--no-npm", "--no-code-cache",
		// Without this, Deno deletes Object.prototype.__proto__, which many packages use.
		"--unstable-unsafe-proto",
		fmt.Sprintf("--v8-flags=--max-old-space-size=%d", heap),
	}
	for _, folder := range options.Addons {
		args = append(args, "--allow-ffi="+folder)
	}
	args = append(args, "data:text/javascript;base64,"+base64.StdEncoding.EncodeToString(options.Main))
	// With no folder of its own, Deno keeps nothing that another worker could read.
	env := []string{"DENO_DIR=" + os.DevNull, "HOME=/nonexistent", "DENO_NO_UPDATE_CHECK=1", "NO_COLOR=1", "LANG=en_US.UTF-8"}
	if options.TimeZone != "" {
		env = append(env, "TZ="+options.TimeZone)
	}
	return start(options, args, env)
}
