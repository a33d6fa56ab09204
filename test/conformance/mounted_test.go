package conformance

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

// The suite's tools, prompts and resources are here those of the Go SDK's conformance server, mounted with no prefix.
func TestMountedServer(t *testing.T) {
	program := filepath.Join(t.TempDir(), "server")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, revision := range revisions {
		t.Run(revision, func(t *testing.T) {
			// Its tools for the older revision ask while their request is open, which takes a session.
			address := start(t, program, revision != "2025-11-25")
			dir := testenv.Project(t, map[string]string{"toolrack.toml": fmt.Sprintf("[servers.suite]\nurl = 'http://%s'\nprefix = ''", address)})
			suite(t, listen(t, open(t, dir)), revision, "not-forwarded-"+revision+".yaml")
		})
	}
}

// start runs the server on a free port, and gives its address once it listens.
func start(t *testing.T, program string, stateless bool) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	server := exec.CommandContext(t.Context(), program, "-http", address, fmt.Sprint("-stateless=", stateless))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for again, late := time.Tick(20*time.Millisecond), time.After(20*time.Second); ; {
		select {
		case <-again:
			if connection, err := net.Dial("tcp", address); err == nil {
				connection.Close()
				return address
			}
		case <-late:
			t.Fatal("the server did not start")
		}
	}
}
