package sharing_test

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/toolrack/toolrack/internal/testenv"
)

var calls = []struct{ Tool, Input, Want string }{
	{"twice", `{"n":"4"}`, `{"sum":9}`},
	{"year-of", `{"at":"2020-05-01T00:00:00Z"}`, "2020"},
	{"count", `{"to":5}`, "10"},
	{"get_weather", `{"city":"Oslo"}`, "mild in /Oslo C"},
	{"converted", `{}`, "through"},
	{"shout", `{"input":"hi"}`, "HI"},
	{"greet", `{}`, "Hello, you"},
	{"spaces", `{}`, "true"},
	{"tally", `{"step":2}`, "default 2"},
	{"shell_echo", `{"text":"a; $HOME"}`, "a; $HOME a; $HOME"},
	{"base", `{"path":"a/b.txt"}`, "b.txt"},
}

// A registry is Verdaccio, with the Node and npm that use it.
type registry struct {
	node, modules, url, userconfig string
}

func startRegistry(t *testing.T) *registry {
	r := &registry{node: testenv.Node(t)}
	npm := testenv.Program(t, "npm")
	t.Setenv("PATH", filepath.Dir(r.node)+string(os.PathListSeparator)+os.Getenv("PATH"))
	r.modules, _ = filepath.Abs("node_modules")
	if _, err := os.Stat(filepath.Join(r.modules, "verdaccio")); err != nil {
		run(t, exec.CommandContext(t.Context(), npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"), 0)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := listener.Addr().String()
	listener.Close()
	r.url = "http://" + addr + "/"
	dir := testenv.Project(t, files{
		"config.yaml": read(t, "testdata/verdaccio.yaml"),
		"npmrc":       fmt.Sprintf("registry=%s\n//%s/:_authToken=anonymous\nupdate-notifier=false\n", r.url, addr),
	})
	r.userconfig = filepath.Join(dir, "npmrc")
	server := exec.CommandContext(t.Context(), r.node, filepath.Join(r.modules, "verdaccio/bin/verdaccio"), "--config", "config.yaml", "--listen", addr)
	server.Dir, server.Stdout, server.Stderr = dir, t.Output(), t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	return r
}

// npm gives a command that knows of no other registry and none of the user's settings, once the registry answers.
func (r *registry) npm(t *testing.T, dir string, args ...string) *exec.Cmd {
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(50*time.Millisecond); ; <-tick {
		response, err := http.Get(r.url + "-/ping")
		if err == nil {
			response.Body.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("Verdaccio did not start: %v", err)
		}
	}
	home := filepath.Dir(r.userconfig)
	args = append(args, "--registry", r.url, "--userconfig", r.userconfig, "--globalconfig", filepath.Join(home, "none"), "--cache", filepath.Join(home, "cache"))
	command := exec.CommandContext(t.Context(), "npm", args...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	return command
}

func kit(t *testing.T) string {
	project := files{}
	for _, file := range txtar.Parse([]byte(read(t, "testdata/kit.txtar"))).Files {
		project[file.Name] = string(file.Data)
	}
	return testenv.Project(t, project)
}

func unpack(t *testing.T, archive string) files {
	unzipped, err := gzip.NewReader(strings.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	members := files{}
	for reader := tar.NewReader(unzipped); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		content, readErr := io.ReadAll(reader)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		members[strings.TrimPrefix(header.Name, "package/")] = string(content)
	}
}

func TestPublish(t *testing.T) {
	r := startRegistry(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") == "the-users-key" {
			fmt.Fprint(w, "mild in "+request.URL.Path)
		}
	}))
	defer service.Close()
	const archive = "acme-kit-1.0.0.tgz"
	author := kit(t)
	run(t, toolrack(t, author, "pack"), 0, archive, "password is left out", `read "/srv/authors-own"`)
	run(t, r.npm(t, author, "publish", archive), 0)

	t.Run("the archive", func(t *testing.T) {
		elsewhere := kit(t)
		run(t, toolrack(t, elsewhere, "pack"), 0)
		if read(t, author, archive) != read(t, elsewhere, archive) {
			t.Error("the same project in another folder gave other bytes")
		}
		members := unpack(t, read(t, author, archive))
		if got := strings.Join(slices.Sorted(maps.Keys(members)), " "); got != "README.md dist/index.d.ts dist/index.js dist/toolrack.js package.json" {
			t.Errorf("it holds %s", got)
		}
		for name, content := range members {
			for _, private := range []string{"authors-own", author, "postinstall", "node_modules"} {
				if strings.Contains(content, private) {
					t.Errorf("%s holds %q", name, private)
				}
			}
		}
		var manifest struct{ Dependencies, PeerDependencies map[string]string }
		if err := json.Unmarshal([]byte(members["package.json"]), &manifest); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(manifest.Dependencies, slices.Sorted(maps.Keys(manifest.PeerDependencies))); got != "map[lodash:^4.17.0] [@langchain/core ai zod]" {
			t.Errorf("its dependencies and peers are %s", got)
		}
	})

	t.Run("in Node", func(t *testing.T) {
		download := t.TempDir()
		run(t, r.npm(t, download, "pack", "@acme/kit"), 0)
		tree := files{"app/app.mjs": read(t, "testdata/app.mjs"), "app/typed.mts": read(t, "testdata/typed.mts")}
		for name, content := range unpack(t, read(t, download, archive)) {
			tree["app/node_modules/@acme/kit/"+name] = content
		}
		dir := testenv.Project(t, tree)
		// The registry has only the kit, so its dependencies are those that this test has installed.
		if err := os.Symlink(r.modules, filepath.Join(dir, "node_modules")); err != nil {
			t.Fatal(err)
		}
		node := func(args ...string) {
			command := exec.CommandContext(t.Context(), r.node, args...)
			command.Dir, command.Env = filepath.Join(dir, "app"), []string{"PATH=" + os.Getenv("PATH"), "KIT_KEY=the-users-key", "KIT_URL=" + service.URL}
			run(t, command, 0)
		}
		encoded, _ := json.Marshal(calls)
		node("app.mjs", string(encoded))
		node(filepath.Join(r.modules, "typescript/bin/tsc"), "--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", "typed.mts")
	})

	t.Run("in another project", func(t *testing.T) {
		user := testenv.Project(t, files{
			".npmrc": "@acme:registry=" + r.url + "\n",
			".env":   "KIT_KEY=the-users-key\nKIT_URL=" + service.URL + "\n",
		})
		run(t, toolrack(t, user, "add", "@acme/kit"), 0, "has 12 tools", "secret KIT_KEY, sent to 127.0.0.1", "run echo", "No grant was given", "add @acme/kit --yes")
		run(t, toolrack(t, user, "call", "shell_echo", "text=a"), 1, "denied", "--toolset acme-kit")
		run(t, toolrack(t, user, "add", "@acme/kit", "--yes"), 0)
		for _, call := range calls {
			got := run(t, toolrack(t, user, "call", call.Tool, "--input", call.Input), 0)
			if strings.Join(strings.Fields(got), "") != strings.ReplaceAll(call.Want, " ", "") {
				t.Errorf("%s gave %q, want %q", call.Tool, got, call.Want)
			}
		}
		run(t, toolrack(t, user, "call", "wipe"), 1, "approval")

		write(t, author, "package.json", strings.Replace(read(t, author, "package.json"), "1.0.0", "2.0.0", 1))
		run(t, toolrack(t, author, "allow", "net", "more.example"), 0)
		run(t, toolrack(t, author, "pack"), 0)
		run(t, r.npm(t, author, "publish", "acme-kit-2.0.0.tgz"), 0)
		unchanged(t, user, func() { run(t, toolrack(t, user, "update"), 1, "net more.example", "asks for more grants", "--yes") })
		run(t, toolrack(t, user, "update", "--yes"), 0, "Updated @acme/kit from 1.0.0 to 2.0.0")
		run(t, toolrack(t, user, "call", "get_weather", "city=Oslo"), 0, "mild")
		run(t, toolrack(t, user, "remove", "@acme/kit"), 0)
		if left := read(t, user, "toolrack.toml") + read(t, user, "package.json") + read(t, user, "toolrack.lock"); strings.Contains(left, "acme") {
			t.Errorf("after remove, the project has:\n%s", left)
		}
	})
}
