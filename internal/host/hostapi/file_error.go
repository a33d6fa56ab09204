package hostapi

import (
	"errors"
	"io/fs"
	"syscall"
)

// systemError returns the code and the words that Node has for an error of the system's, or nil for another error.
func systemError(err error) *Error {
	if err == nil {
		return nil
	}
	for _, known := range [...]struct {
		errno       syscall.Errno
		alike       error
		code, words string
	}{
		{syscall.ENOTEMPTY, nil, "ENOTEMPTY", "directory not empty"},
		{syscall.EPERM, nil, "EPERM", "operation not permitted"},
		{syscall.ENOTDIR, nil, "ENOTDIR", "not a directory"},
		{syscall.ENOENT, fs.ErrNotExist, "ENOENT", "no such file or directory"},
		{syscall.EEXIST, fs.ErrExist, "EEXIST", "file already exists"},
		{syscall.EACCES, fs.ErrPermission, "EACCES", "permission denied"},
		{syscall.EBADF, fs.ErrClosed, "EBADF", "bad file descriptor"},
		{syscall.EISDIR, nil, "EISDIR", "illegal operation on a directory"},
		{syscall.EINVAL, nil, "EINVAL", "invalid argument"},
		{syscall.ELOOP, nil, "ELOOP", "too many symbolic links encountered"},
		{syscall.ENAMETOOLONG, nil, "ENAMETOOLONG", "name too long"},
		{syscall.EXDEV, nil, "EXDEV", "cross-device link not permitted"},
		{syscall.ENOSPC, nil, "ENOSPC", "no space left on device"},
		{syscall.EROFS, nil, "EROFS", "read-only file system"},
		{syscall.EMFILE, nil, "EMFILE", "too many open files"},
		{syscall.EBUSY, nil, "EBUSY", "resource busy or locked"},
		{syscall.EFBIG, nil, "EFBIG", "file too large"},
		{syscall.EIO, nil, "EIO", "i/o error"},
		{syscall.EPIPE, nil, "EPIPE", "broken pipe"},
		{syscall.EAGAIN, nil, "EAGAIN", "resource temporarily unavailable"},
		{syscall.E2BIG, nil, "E2BIG", "argument list too long"},
		{syscall.ENOEXEC, nil, "ENOEXEC", "exec format error"},
		{syscall.ENOTSUP, nil, "ENOTSUP", "only files and folders can be opened, and not a pipe, socket or device"},
	} {
		if errors.Is(err, known.errno) || known.alike != nil && errors.Is(err, known.alike) {
			return &Error{Code: known.code, Errno: -int(known.errno), Message: known.words}
		}
	}
	return nil
}

// fileError words an error of the system's as Node's fs does. Others pass through.
func fileError(err error, call string, paths ...string) error {
	failure := systemError(err)
	if failure == nil {
		return err
	}
	failure.Syscall, failure.Message = call, failure.Code+": "+failure.Message+", "+call
	if len(paths) > 0 {
		failure.Path, failure.Message = paths[0], failure.Message+" '"+paths[0]+"'"
	}
	if len(paths) > 1 {
		failure.Dest, failure.Message = paths[1], failure.Message+" -> '"+paths[1]+"'"
	}
	return failure
}
