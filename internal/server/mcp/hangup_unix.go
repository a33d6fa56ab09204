//go:build unix

package mcp

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// hungUp reports whether out is a pipe or socket whose reader has gone.
// That tells a client that has died from one that has only finished asking.
func hungUp(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	watch := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(watch, 0)
	return err == nil && watch[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
