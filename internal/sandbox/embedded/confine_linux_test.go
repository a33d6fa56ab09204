package embedded

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/sandbox/confine"
	"github.com/toolrack/toolrack/internal/sandbox/quickjs"
)

// TestConfinement starts itself again, and has that process try each thing before and after it confines itself.
func TestConfinement(t *testing.T) {
	if address := os.Getenv("CONFINED_DIAL"); address != "" {
		try(address, os.Getenv("CONFINED_FILE"))
		if err := confineSelf(quickjs.New(32<<20), 32<<20); err != nil {
			fmt.Println(err)
		}
		try(address, os.Getenv("CONFINED_FILE"))
		os.Exit(0)
	}
	if strings.Contains(confine.Describe(), "no seccomp") {
		t.Skip("this kernel has no seccomp")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestConfinement$")
	child.Env = append(os.Environ(), "CONFINED_DIAL="+listener.Addr().String(), "CONFINED_FILE="+filepath.Join(t.TempDir(), "file"))
	output, err := child.CombinedOutput()
	want := "write true, read true, dial true, run true\nwrite false, read false, dial false, run false"
	if got := strings.TrimSpace(string(output)); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func try(address, file string) {
	writeErr := os.WriteFile(file, []byte("x"), 0o600)
	_, readErr := os.ReadFile(file)
	_, dialErr := net.Dial("tcp", address)
	runErr := (&exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", ":"}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}).Run()
	fmt.Printf("write %v, read %v, dial %v, run %v\n", writeErr == nil, readErr == nil, dialErr == nil, runErr == nil)
}
