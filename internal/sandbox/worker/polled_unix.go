//go:build unix

package worker

import (
	"io"
	"os"
	"syscall"

	"github.com/toolrack/toolrack/internal/rawio"
)

// polled returns a standard stream as one that the scheduler polls. Blocking would cost a switch of threads for every frame.
func polled(standard *os.File) io.ReadWriter {
	descriptor := standard.Fd()
	if err := syscall.SetNonblock(int(descriptor), true); err != nil {
		return standard
	}
	return rawio.Stream(os.NewFile(descriptor, "host"))
}
