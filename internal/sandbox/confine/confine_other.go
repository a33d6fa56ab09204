//go:build !linux

package confine

// Describe says which walls stand around a worker on this machine.
func Describe() string {
	return "a separate process whose JavaScript has no I/O; the kernel confines it further on Linux only"
}
