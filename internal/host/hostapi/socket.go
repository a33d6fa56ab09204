package hostapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// A socket is a TCP connection, with or without TLS.
type socket struct {
	// ctx ends when the socket is closed, and takes tcp with it.
	ctx    context.Context
	cancel context.CancelFunc
	tcp    atomic.Pointer[net.TCPConn]
	watch  *guard.Socket

	// secured is set as the handshake starts. That holds both locks, and leaves tls set if it succeeds.
	secured          atomic.Bool
	reading, writing sync.Mutex
	tls              *tls.Conn
}

func (k *socket) Close() error {
	k.cancel()
	return nil
}

type stream interface {
	io.ReadWriter
	CloseWrite() error
}

// stream is to be called with one of the locks held.
func (k *socket) stream() stream {
	if k.tls != nil {
		return k.tls
	}
	return k.tcp.Load()
}

// failure gives an error the form that it has on one of Node's sockets.
func (k *socket) failure(err error) error {
	if err != nil && k.ctx.Err() != nil {
		return errAborted
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Error{Code: "ECONNRESET", Message: "the other side closed the connection in the middle of a TLS exchange"}
	}
	return networkError(err)
}

// useSocket is use for a socket, which has a handle before it has connected.
func useSocket(s *Scope, id int) (*socket, func(), error) {
	k, done, err := use[*socket](s, id)
	if err == nil && k.tcp.Load() == nil {
		done()
		err = &Error{Code: "ENOTCONN", Message: "the socket has not connected yet"}
	}
	return k, done, err
}

type connectArgs struct {
	Host string
	Port uint16
}

type socketAddress struct {
	Address string `json:"address"`
	Family  string `json:"family"`
	Port    int    `json:"port"`
}

type connected struct {
	Handle int           `json:"handle"`
	Local  socketAddress `json:"local"`
	Remote socketAddress `json:"remote"`
}

func describeAddress(address net.Addr) socketAddress {
	tcp, family := address.(*net.TCPAddr), "IPv6"
	if tcp.IP.To4() != nil {
		family = "IPv4"
	}
	return socketAddress{tcp.IP.String(), family, tcp.Port}
}

func connectSocket(s *Scope, args connectArgs, _ []byte) (reply, error) {
	k := &socket{watch: s.guard.NewSocket(guard.NewEndpoint(args.Host, int(args.Port)))}
	k.ctx, k.cancel = context.WithCancel(context.Background())
	// Held first, so that dials in progress count towards the limit, and end with their call.
	id, err := s.hold(k, untilClosed)
	if err != nil {
		return reply{}, err
	}
	conn, err := s.guard.Dial(k.ctx, args.Host, int(args.Port))
	if err != nil {
		defer s.release(id)
		return reply{}, k.failure(err)
	}
	guard.Reached(s.call, guard.NewEndpoint(args.Host, int(args.Port)))
	k.tcp.Store(conn.(*net.TCPConn))
	context.AfterFunc(k.ctx, func() { _ = conn.Close() })
	return reply{value: connected{id, describeAddress(conn.LocalAddr()), describeAddress(conn.RemoteAddr())}}, nil
}

type socketReadArgs struct {
	Handle int
	// Secure says that the worker knows of the handshake. A read from before it gets nothing.
	Secure bool
}

// readSocket replies with the next piece, and whether the other side has ended.
func readSocket(s *Scope, args socketReadArgs, _ []byte) (reply, error) {
	k, done, err := useSocket(s, args.Handle)
	if err != nil {
		return reply{}, err
	}
	defer done()
	k.reading.Lock()
	defer k.reading.Unlock()
	if args.Secure != k.secured.Load() {
		return reply{value: false}, nil
	}
	buffer := buffers.Get().(*[pieceSize]byte)
	defer buffers.Put(buffer)
	size, err := k.stream().Read(buffer[:])
	// An error that comes with bytes comes again at the next read.
	if size > 0 || args.Secure != k.secured.Load() {
		k.watch.Mask(buffer[:size])
		return reply{false, bytes.Clone(buffer[:size])}, nil
	}
	if errors.Is(err, io.EOF) {
		return reply{value: true}, nil
	}
	return reply{value: false}, k.failure(err)
}

// writeSocket replies once the system has taken all of the bytes. End closes this direction after them.
func writeSocket(s *Scope, args writeArgs, body []byte) (reply, error) {
	k, done, err := useSocket(s, args.Handle)
	if err != nil {
		return reply{}, err
	}
	defer done()
	k.writing.Lock()
	defer k.writing.Unlock()
	if err := k.watch.CheckWrite(body); err != nil {
		return reply{}, err
	}
	if len(body) > 0 {
		_, err = k.stream().Write(body)
	}
	if args.End {
		// These fail only when the other side is gone, which the reader reports.
		_, _ = k.stream().CloseWrite(), k.tcp.Load().CloseWrite()
	}
	return reply{}, k.failure(err)
}

type secureArgs struct {
	Handle int
	tlsOptions
	// Identity is the name that the certificate must have. It is empty if the tool checks that itself.
	Identity string
	ALPN     []string
}

// secureSocket starts TLS on a socket, which may have been used without it.
func secureSocket(s *Scope, args secureArgs, _ []byte) (reply, error) {
	k, done, err := useSocket(s, args.Handle)
	if err != nil {
		return reply{}, err
	}
	defer done()
	config, err := args.config(s.guard)
	if err != nil {
		return reply{}, err
	}
	if k.secured.Swap(true) {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: "TLS inside TLS is not supported in toolrack's sandbox"}
	}
	// A read that is waiting would take the server's part of the handshake.
	tcp := k.tcp.Load()
	_ = tcp.SetReadDeadline(time.Unix(1, 0))
	k.reading.Lock()
	defer k.reading.Unlock()
	k.writing.Lock()
	defer k.writing.Unlock()
	_ = tcp.SetReadDeadline(time.Time{})

	ctx, cancel := context.WithTimeout(k.ctx, setupTimeout)
	defer cancel()
	config.NextProtos = args.ALPN
	conn, session, err := handshake(ctx, tcp, config, args.Identity)
	if err != nil {
		defer s.release(args.Handle)
		return reply{}, k.failure(err)
	}
	k.tls = conn
	return reply{value: session}, nil
}

type socketOptions struct {
	Handle             int
	NoDelay, KeepAlive *bool
	// KeepAliveDelay is in milliseconds. Zero keeps the default.
	KeepAliveDelay int32
	// Reset has the socket closed with RST.
	Reset bool
}

func setSocketOptions(s *Scope, args socketOptions) (err error) {
	k, done, err := useSocket(s, args.Handle)
	if err != nil {
		return err
	}
	defer done()
	tcp := k.tcp.Load()
	if args.NoDelay != nil {
		err = tcp.SetNoDelay(*args.NoDelay)
	}
	if args.KeepAlive != nil {
		idle := time.Duration(args.KeepAliveDelay) * time.Millisecond
		err = errors.Join(err, tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: *args.KeepAlive, Idle: idle}))
	}
	if args.Reset {
		err = errors.Join(err, tcp.SetLinger(0))
	}
	return err
}
