package rawio

import (
	"os"
	"runtime/debug"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A read that began once the stream blocked again would hold up the whole process until input came.
func TestRestoreWhileAReadBegins(t *testing.T) {
	// The collector would wait for such a read, and the test could not report it.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	input := os.NewFile(uintptr(ends[0]), "input")
	defer input.Close()
	defer unix.Close(ends[1])
	for i := range 5000 {
		stream, restore := Inherited(input)
		ended := make(chan error)
		go func() {
			_, err := stream.Read(make([]byte, 1))
			ended <- err
		}()
		go func() {
			for began := time.Now(); time.Since(began) < time.Duration(i%100)*time.Microsecond; {
			}
			restore()
			ended <- nil
		}()
		for range 2 {
			select {
			case <-ended:
			case <-time.After(20 * time.Second):
				t.Fatal("the read blocked")
			}
		}
	}
	if flags, err := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
		t.Errorf("the stream was left with the flags %#x, %v", flags, err)
	}
}
