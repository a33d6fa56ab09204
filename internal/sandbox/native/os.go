package native

import "syscall"

// osConstants gives this system's numbers for the signals and errors that every system has.
func osConstants(*State, Args) (any, error) {
	signals := map[string]syscall.Signal{
		"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT, "SIGILL": syscall.SIGILL,
		"SIGTRAP": syscall.SIGTRAP, "SIGABRT": syscall.SIGABRT, "SIGBUS": syscall.SIGBUS, "SIGFPE": syscall.SIGFPE,
		"SIGKILL": syscall.SIGKILL, "SIGSEGV": syscall.SIGSEGV, "SIGPIPE": syscall.SIGPIPE,
		"SIGALRM": syscall.SIGALRM, "SIGTERM": syscall.SIGTERM,
	}
	errno := map[string]syscall.Errno{
		"EACCES": syscall.EACCES, "EADDRINUSE": syscall.EADDRINUSE, "EAGAIN": syscall.EAGAIN, "EBADF": syscall.EBADF,
		"EBUSY": syscall.EBUSY, "ECONNREFUSED": syscall.ECONNREFUSED, "ECONNRESET": syscall.ECONNRESET,
		"EEXIST": syscall.EEXIST, "EINTR": syscall.EINTR, "EINVAL": syscall.EINVAL, "EIO": syscall.EIO,
		"EISDIR": syscall.EISDIR, "ELOOP": syscall.ELOOP, "EMFILE": syscall.EMFILE,
		"ENAMETOOLONG": syscall.ENAMETOOLONG, "ENOENT": syscall.ENOENT, "ENOMEM": syscall.ENOMEM,
		"ENOSPC": syscall.ENOSPC, "ENOSYS": syscall.ENOSYS, "ENOTDIR": syscall.ENOTDIR,
		"ENOTEMPTY": syscall.ENOTEMPTY, "EPERM": syscall.EPERM, "EPIPE": syscall.EPIPE, "EROFS": syscall.EROFS,
		"ETIMEDOUT": syscall.ETIMEDOUT, "EXDEV": syscall.EXDEV,
	}
	return map[string]any{"signals": signals, "errno": errno}, nil
}
