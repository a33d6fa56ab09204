package launch

import (
	"os"
	"syscall"
)

// widen lets a pipe hold a usual bundle whole. Linux rations that memory for each user, so not every worker gets it.
func widen(pipe *os.File) {
	const setSize, size = 1031, 512 << 10 // F_SETPIPE_SZ
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _, _ = syscall.Syscall(syscall.SYS_FCNTL, fd, setSize, size) })
	}
}
