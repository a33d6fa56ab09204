// Package rawio reads and writes sockets and pipes without telling Go's scheduler of each system call.
//
// The scheduler takes any call for one that may block. Its monitor thread then wakes every few microseconds, and moves
// goroutines to other threads. A descriptor that Go polls never blocks. On systems other than Linux, all is left as it is.
package rawio

import (
	"io"
	"net"
	"syscall"
)

// A Polled is a socket or a pipe that does not block.
type Polled interface {
	io.ReadWriter
	syscall.Conn
}

// Listener returns l with [Conn] applied to each connection.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return Conn(conn), err
}

// Conn returns a TCP connection that works this way, and any other as it is.
func Conn(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &tcpConn{tcp, Stream(tcp)}
	}
	return conn
}

type tcpConn struct {
	*net.TCPConn
	stream io.ReadWriter
}

func (c *tcpConn) Read(into []byte) (int, error)  { return c.stream.Read(into) }
func (c *tcpConn) Write(data []byte) (int, error) { return c.stream.Write(data) }
