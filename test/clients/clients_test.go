// Package clients tests the toolrack binary against the official MCP clients, and those of the AI SDK and LangChain.
package clients

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

const token = "a-token-for-tests"

func TestTypeScriptClients(t *testing.T) {
	node, binary := nodeWithPackages(t, "."), testenv.Binary(t)
	for _, client := range []string{"v1", "v2-legacy", "v2"} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(client+" "+transport, func(t *testing.T) {
				service := startService(t)
				dir := testenv.Project(t, map[string]string{
					"toolrack.toml": fmt.Sprintf("[allow]\nnet = [%q]\n", service.Listener.Addr()),
				})
				if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
				defer cancel()
				target := binary
				if transport == "http" {
					target = serve(ctx, t, binary, dir) + "/mcp"
				}
				script := exec.CommandContext(ctx, node, "client.mjs", client, dir, service.URL, transport, target, token)
				script.WaitDelay = 5 * time.Second
				if output, err := script.CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, output)
				}
			})
		}
	}
}

// nodeWithPackages gives the path of Node, once the packages of dir are installed.
func nodeWithPackages(t *testing.T, dir string) string {
	node := testenv.Node(t)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		install := exec.CommandContext(t.Context(), testenv.Program(t, "npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund")
		install.Dir = dir
		if output, err := install.CombinedOutput(); err != nil {
			t.Fatalf("npm ci: %v\n%s", err, output)
		}
	}
	return node
}

// startService starts the server that the tools fetch from.
func startService(t *testing.T) *httptest.Server {
	dropped := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "healthy") })
	mux.HandleFunc("/hold", func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(dropped)
	})
	mux.HandleFunc("/dropped", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-dropped:
		case <-r.Context().Done():
		}
	})
	service := httptest.NewServer(mux)
	t.Cleanup(service.Close)
	return service
}

// serve runs toolrack serve until ctx ends, and gives its address.
func serve(ctx context.Context, t *testing.T, binary, dir string) string {
	t.Helper()
	command := exec.CommandContext(ctx, binary, "-C", dir, "serve", "--addr", "127.0.0.1:0")
	command.Env = append(os.Environ(), "TOOLRACK_TOKEN="+token)
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); t.Log(lines.Text()) {
		if _, url, ok := strings.Cut(lines.Text(), " tools at "); ok {
			go io.Copy(io.Discard, stderr) //nolint:errcheck // It only keeps the pipe from filling.
			return url
		}
	}
	t.Fatal("serve ended without giving its address")
	return ""
}
