// Package sandbox starts workers and runs calls in them. It trusts nothing that a worker sends.
package sandbox

import (
	"os"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/sandbox/confine"
	"github.com/toolrack/toolrack/internal/sandbox/embedded"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// A worker is this same binary. Taking it over here means that a program which imports toolrack needs no set-up.
func init() {
	if len(os.Args) == 2 && os.Args[1] == launch.WorkerFlag {
		// This goroutine is tied to the main thread until init returns, which would slow every switch to and from it.
		go embedded.Main()
		select {}
	}
}

// Confinement says which walls stand around a worker on this machine.
func Confinement() string { return confine.Describe() }

var running atomic.Int64

// Running counts the workers that this process has started and not yet reaped.
func Running() int64 { return running.Load() }
