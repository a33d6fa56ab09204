//go:build !linux

package worker

import "github.com/toolrack/toolrack/internal/sandbox/engine"

func confine(*engine.VM, int64) error { return nil }

// Confinement says which walls stand around a worker on this machine.
func Confinement() string {
	return "a separate process whose JavaScript has no I/O; the kernel confines it further on Linux only"
}
