package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
)

// The test's worker waits for its input to end, and then says so as it dies.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, WorkerFlag) {
		_, _ = io.ReadAll(os.Stdin)
		fmt.Fprintf(os.Stderr, "ended with PATH=%q\nand more\n", os.Getenv("PATH"))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// spare starts one, and returns it without taking it.
func spare(t *testing.T) *Process {
	Spare()
	started := <-spares
	spares <- started
	p, err := started()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestUnusedSpareIsEnded(t *testing.T) {
	if _, err := io.ReadAll(spare(t).Out); err != nil && !errors.Is(err, os.ErrClosed) || len(spares) > 0 {
		t.Errorf("the spare is still offered, or ended with %v", err)
	}
}

func TestSpareIsTakenOnce(t *testing.T) {
	waiting := spare(t)
	for _, wantsSpare := range []bool{true, false} {
		p, err := Worker()
		if err != nil || (p == waiting) != wantsSpare {
			t.Fatalf("got the spare: %t, %v", p == waiting, err)
		}
		p.In.Close()
		_, _ = io.ReadAll(p.Out)
		if reason := p.Reap(); reason != `ended with PATH=""` {
			t.Errorf("the worker's last word is %q", reason)
		}
	}
}
