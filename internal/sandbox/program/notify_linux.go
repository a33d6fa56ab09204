package program

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// A fileServer carries out a program's system calls on the files that are granted to it, under the rules of every tool.
// A wall around a folder could not keep out a .env that is made there later, or keep the program from making a .git.
//
// The program may change a path after it has been read here. That gains it no file: the host uses its own copy of the path,
// and a call that is left to the kernel meets Landlock and read-only mounts.
type fileServer struct {
	guard     *guard.Guard
	installed installation
	// listable are the folders whose names it may list without a grant. Python finds the modules beside a script in that way.
	listable []string
	denied   func(Refusal)
	// calls is where the calls arrive, and root is the program's read-only view of the files.
	calls, root int
}

// A notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	pid, _ uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// A request is one system call, whose thread waits for the answer.
type request struct {
	*fileServer
	notification
	// spelled is the latest path that was read, as the program gave it.
	spelled string
}

var (
	// errKernel leaves a call to the kernel.
	errKernel = errors.New("left to the kernel")
	// errAnswered says that a call has had its answer.
	errAnswered = errors.New("answered")
)

// serve returns when the program and all its children have ended.
func (s *fileServer) serve() {
	defer unix.Close(s.calls)
	defer unix.Close(s.root)
	processor, _ := arch.GetInfo("") // the launcher has found it
	// Since Linux 6.6 this hands the processor straight from one side to the other.
	_ = unix.IoctlSetInt(s.calls, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		ready := []unix.PollFd{{Fd: int32(s.calls), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		r := &request{fileServer: s}
		if s.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r.notification)) == nil {
			r.answer(fileCalls()[processor.SyscallNumbers[int(r.number)]](r, r.args))
		}
	}
}

func (s *fileServer) control(operation uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.calls), operation, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (r *request) answer(err error) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: r.id}
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch denial, isDenial := errors.AsType[*guard.Denial](err); {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errKernel):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isDenial:
		r.denied(Refusal{denial, r.spelled})
		response.errno = -int32(unix.EACCES)
	case isErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EACCES)
	}
	// It fails if the thread has been killed meanwhile.
	for errors.Is(r.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)), unix.EINTR) {
	}
}

// hand answers with a copy of a descriptor.
func (r *request) hand(file, flags int) error {
	addition := struct {
		id                            uint64
		flags, from, to, flagsOfAdded uint32
	}{id: r.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, from: uint32(file), flagsOfAdded: uint32(flags & unix.O_CLOEXEC)}
	// A signal, such as those of Go's scheduler, would leave the call answered with descriptor 0.
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // It has just worked.
	if err := r.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition)); err != nil {
		return err
	}
	return errAnswered
}

// read copies the program's memory, as far as that goes.
func (r *request) read(address uint64, size int) []byte {
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(size)
	read, _ := unix.ProcessVMReadv(int(r.pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(read, 0)]
}

// text is empty if there is no whole string at the address.
func (r *request) text(address uint64) string {
	if text, _, whole := bytes.Cut(r.read(address, unix.PathMax), []byte{0}); whole {
		return string(text)
	}
	return ""
}

// path returns the absolute path that a call names from a folder's descriptor. It is empty if the call is the kernel's to
// decide: one on a descriptor alone, on what the program has without asking, or with a faulty argument.
func (r *request) path(folder, address uint64) string {
	path := r.text(address)
	if r.spelled = path; path != "" && !filepath.IsAbs(path) {
		link := fmt.Sprintf("/proc/%d/fd/%d", r.pid, int32(folder))
		if int32(folder) == unix.AT_FDCWD {
			link = fmt.Sprintf("/proc/%d/cwd", r.pid)
		}
		from, _ := os.Readlink(link) // empty if there is no such descriptor
		if !filepath.IsAbs(from) {
			return ""
		}
		path = guard.Join(from, path)
	}
	// The number of a thread that has died may be another's by now.
	if path == "" || r.isOwn(filepath.Clean(path)) || r.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id)) != nil {
		return ""
	}
	return path
}

// isOwn says whether the kernel has its own rule for a path. The program's /proc and /dev are not the host's.
func (s *fileServer) isOwn(path string) bool {
	return s.installed.has(path) || guard.Within("/proc", path) || guard.Within("/dev", path)
}
