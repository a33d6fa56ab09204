//go:build unix

package worker

import (
	"os"
	"syscall"
)

// input returns standard input as a file that the scheduler polls. A blocking read would cost a switch of threads for every frame.
func input() *os.File {
	if err := syscall.SetNonblock(syscall.Stdin, true); err != nil {
		return os.Stdin
	}
	return os.NewFile(uintptr(syscall.Stdin), "host")
}
