package embedded

import (
	"os"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/confine"
	"github.com/toolrack/toolrack/internal/sandbox/quickjs"
)

// goMemory is room for Go's own heap and stack, beside the engine's.
const goMemory = 512 << 20

// confineSelf gives up every file, and all but the basic system calls.
func confineSelf(vm *quickjs.VM, memory int64) error {
	// Started as /proc/self/exe, it would be listed as "exe". The name is only a courtesy.
	_ = os.WriteFile("/proc/self/comm", []byte("toolrack-worker"), 0)
	vm.LoadTimeZone()
	_ = time.Local.String() // loads the zone while files can still be opened
	// The engine's allocator holds up to twice what it counts.
	return confine.Self(confine.Walls{Data: 3*memory + goMemory})
}
