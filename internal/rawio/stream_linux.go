package rawio

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Stream returns what reads and writes p. Its deadlines and its closing still hold.
func Stream(p Polled) io.ReadWriter {
	raw, err := p.SyscallConn()
	if err != nil {
		return p
	}
	s := &stream{
		in:  direction{name: "read", call: syscall.SYS_READ, poll: raw.Read, of: p},
		out: direction{name: "write", call: syscall.SYS_WRITE, poll: raw.Write, of: p},
	}
	s.in.attempt, s.out.attempt = s.in.try, s.out.try
	return s
}

// Inherited has Go poll a standard stream that is a pipe or a socket, and leaves any other as it is.
// Until restore is called, the stream does not block for any process that shares it.
func Inherited(file *os.File) (polled *os.File, restore func()) {
	info, err := file.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return file, func() {}
	}
	descriptor, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return file, func() {}
	}
	// Neither fails for a descriptor that is open.
	_ = unix.SetNonblock(descriptor, true)
	polled = os.NewFile(uintptr(descriptor), file.Name())
	return polled, func() {
		// Closing comes first, so that no read begins on a stream that blocks.
		polled.Close()
		_ = unix.SetNonblock(int(file.Fd()), false)
	}
}

type stream struct{ in, out direction }

func (s *stream) Read(into []byte) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	n, err := s.in.move(into)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *stream) Write(data []byte) (int, error) { return s.out.move(data) }

// mostAtOnce keeps a system call short, since the collector must wait for it.
const mostAtOnce = 256 << 10

// A direction holds the state of the one read or write that is under way, which a closure would allocate each time.
type direction struct {
	name    string
	call    uintptr
	of      Polled
	poll    func(attempt func(fd uintptr) bool) error
	attempt func(fd uintptr) bool

	mu      sync.Mutex
	rest    []byte
	failure syscall.Errno
}

func (d *direction) move(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rest, d.failure = data, 0
	err := d.poll(d.attempt)
	keepMonitor()
	moved := len(data) - len(d.rest)
	if d.rest = nil; d.failure != 0 {
		err = os.NewSyscallError(d.name, d.failure)
		if conn, ok := d.of.(net.Conn); ok {
			err = &net.OpError{Op: d.name, Net: conn.LocalAddr().Network(), Source: conn.LocalAddr(), Addr: conn.RemoteAddr(), Err: err}
		}
	} else if failure, ok := errors.AsType[*net.OpError](err); ok {
		// net/http tells a client that has left by this name.
		failure.Op = d.name
	}
	return moved, err
}

// try reports whether it is done, and else is called again when the descriptor is ready.
func (d *direction) try(fd uintptr) bool {
	for len(d.rest) > 0 {
		n, _, failure := syscall.RawSyscall(d.call, fd, uintptr(unsafe.Pointer(&d.rest[0])), uintptr(min(len(d.rest), mostAtOnce)))
		switch failure {
		case 0:
			if d.rest = d.rest[n:]; d.call == syscall.SYS_READ {
				return true
			}
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		default:
			d.failure = failure
			return true
		}
	}
	return true
}
