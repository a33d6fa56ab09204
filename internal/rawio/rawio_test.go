package rawio

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/nettest"
)

func pair() (a, b net.Conn, stop func(), err error) {
	listener, err := nettest.NewLocalListener("tcp")
	if err != nil {
		return nil, nil, nil, err
	}
	defer listener.Close()
	if a, err = net.Dial("tcp", listener.Addr().String()); err == nil {
		b, err = Listener(listener).Accept()
	}
	return Conn(a), b, func() { _ = errors.Join(a.Close(), b.Close()) }, err
}

func TestConnKeepsTheContractOfNet(t *testing.T) { nettest.TestConn(t, pair) }

func TestErrorsAreThoseOfNet(t *testing.T) {
	a, b, stop, err := pair()
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	if err := errors.Join(a.(*tcpConn).SetLinger(0), a.Close()); err != nil {
		t.Fatal(err)
	}
	for name, conn := range map[string]net.Conn{"closed": a, "reset": b} {
		_, err := conn.Read(make([]byte, 1))
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "read" || errors.Is(err, net.ErrClosed) != (name == "closed") {
			t.Errorf("reading a connection that was %s gave %v", name, err)
		}
	}
}

func TestStreamOfAPipe(t *testing.T) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	sent := bytes.Repeat([]byte("0123456"), 1<<18)
	go func() {
		defer to.Close()
		if _, err := Stream(to).Write(sent); err != nil {
			t.Error(err)
		}
	}()
	if got, err := io.ReadAll(Stream(from)); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes of %d, %v", len(got), len(sent), err)
	}
}

// The goroutine that the other end wakes never yields, so the timer runs only if the monitor preempts it.
func TestWorkAfterAWaitIsPreempted(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, waitsTo := range []string{"read", "write"} {
		t.Run(waitsTo, func(t *testing.T) {
			from, to, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			late := exec.CommandContext(t.Context(), "sh", "-c", "sleep 0.2; echo")
			late.Stdout = to
			ours, theirs, move, size := from, to, Stream(from).Read, 1
			if waitsTo == "write" {
				late = exec.CommandContext(t.Context(), "sh", "-c", "sleep 0.2; cat >/dev/null")
				late.Stdin = from
				ours, theirs, move, size = to, from, Stream(to).Write, 256<<10
			}
			if late.Start() != nil {
				t.Skip("there is no shell")
			}
			defer late.Wait() //nolint:errcheck // What it does to the pipe is what counts.
			defer ours.Close()
			theirs.Close()
			if _, err := move(make([]byte, size)); err != nil {
				t.Fatal(err)
			}
			var fired atomic.Bool
			time.AfterFunc(time.Millisecond, func() { fired.Store(true) })
			for deadline := time.Now().Add(20 * time.Second); !fired.Load(); {
				if time.Now().After(deadline) {
					t.Fatal("the timer never ran")
				}
			}
		})
	}
}
