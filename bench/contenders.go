package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/template"
)

type transport string

const (
	overStdio transport = "stdio"
	overHTTP  transport = "http"
)

// A contender is a column of the report.
type contender struct {
	name string
	// processes is how many copies serve HTTP.
	processes int
	// env is added to its project's variables over HTTP.
	env []string
	// command builds what is needed to serve the trial's project, and gives the program and its arguments.
	// Over HTTP, the program writes its URL to standard error once it listens.
	command func(context.Context, *trial, transport) ([]string, error)
	// fromScratch lays out a new project in the empty folder home, with its caches there too. install may be nil.
	fromScratch func(ctx context.Context, t *trial, home string) (install, serve *exec.Cmd, err error)
}

var (
	toolrack   = &contender{name: "toolrack", processes: 1, command: toolrackCommand, fromScratch: toolrackFromScratch}
	onV8       = &contender{name: "toolrack on V8", processes: 1, command: toolrackCommand, env: []string{"TOOLRACK_ENGINE=v8"}}
	bun        = &contender{name: "Bun", processes: 1, command: bunCommand}
	bunPerCore = &contender{name: "Bun per core", processes: runtime.NumCPU(), command: bunCommand}
	node       = &contender{name: "Node", processes: 1, command: nodeCommand, fromScratch: nodeFromScratch}
	fastMCP    = &contender{name: "FastMCP", processes: runtime.NumCPU(), command: fastMCPCommand}

	contenders = []*contender{toolrack, onV8, bun, bunPerCore, node, fastMCP}
)

func toolrackCommand(ctx context.Context, t *trial, over transport) ([]string, error) {
	program := []string{t.toolrack}
	if t.project.inGo {
		// A folder of its own keeps it from the peers' tool, which has the same name.
		dir, err := os.MkdirTemp(t.work, "go-")
		if err != nil {
			return nil, err
		}
		program = []string{filepath.Join(dir, "gotool"), "-C", dir}
		if err := t.build(ctx, program[0], "./bench/gotool"); err != nil {
			return nil, err
		}
	}
	if over == overStdio {
		return append(program, "mcp"), nil
	}
	// The quota is still counted, but no machine reaches it.
	raise := slices.Concat(program, []string{"tenants", "set", "default", "--calls-per-second", "10000000"})
	_, err := output(t.command(ctx, t.project.dir, t.project.env, raise...))
	return append(program, "serve", "--addr", loopback+":0"), err
}

func bunCommand(ctx context.Context, t *trial, over transport) ([]string, error) {
	bundle, err := t.bundle(ctx, "bun", over, "--bytecode")
	return []string{t.bun, bundle}, err
}

func nodeCommand(ctx context.Context, t *trial, over transport) ([]string, error) {
	bundle, err := t.bundle(ctx, "node", over)
	return []string{t.node, bundle}, err
}

// bundle makes one file of the SDK, a server from peer/ and the project's tool.
func (t *trial) bundle(ctx context.Context, target string, over transport, flags ...string) (string, error) {
	server := string(over)
	if over == overHTTP {
		server += "-" + target
	}
	dir, err := os.MkdirTemp(t.work, target+"-")
	if err != nil {
		return "", err
	}
	if err := t.writeEntry(dir, t.source, server); err != nil {
		return "", err
	}
	args := []string{t.bun, "build", "main.ts", "--outdir=.", "--minify", "--format=cjs", "--target=" + target}
	_, err = output(t.command(ctx, dir, nil, append(args, flags...)...))
	return filepath.Join(dir, "main.js"), err
}

// writeEntry writes the main.ts that joins a server to the tool. Both are imported from under root.
func (t *trial) writeEntry(dir, root, server string) error {
	entry, err := template.ParseFiles(filepath.Join(t.source, "peer", "entry.tmpl"))
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := entry.Execute(&text, map[string]string{"Root": root, "Server": server, "Tool": t.project.tool, "File": t.project.file}); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, "main.ts"), []byte(text.String()))
}

func toolrackFromScratch(ctx context.Context, t *trial, home string) (install, serve *exec.Cmd, err error) {
	dir := filepath.Join(home, "project")
	env := []string{"TOOLRACK_CACHE=" + filepath.Join(home, "cache")}
	return nil, t.command(ctx, dir, env, t.toolrack, "mcp"), t.scaffold(dir, "zod")
}

func nodeFromScratch(ctx context.Context, t *trial, home string) (install, serve *exec.Cmd, err error) {
	dir := filepath.Join(home, "project")
	if err := t.scaffold(dir, "zod", sdkPackage); err != nil {
		return nil, nil, err
	}
	if err := t.copySource(dir, "peer/define.ts", "peer/server.ts", "peer/stdio.ts"); err != nil {
		return nil, nil, err
	}
	env := []string{"NODE_COMPILE_CACHE=" + filepath.Join(home, "compiled")}
	install = t.npm(ctx, dir, "install", "--cache", filepath.Join(home, "cache"))
	serve = t.command(ctx, dir, env, t.node, "--experimental-strip-types", "main.ts")
	return install, serve, t.writeEntry(dir, ".", string(overStdio))
}

// scaffold writes the tool, and a package.json that pins the given packages and has no lock.
func (t *trial) scaffold(dir string, packages ...string) error {
	dependencies := object{}
	for _, name := range packages {
		dependencies[name] = t.pinned[name]
	}
	manifest := object{"type": "module", "dependencies": dependencies}
	if slices.Contains(packages, sdkPackage) {
		// A package may import itself by name, which gives the tool its 'toolrack' with nothing more to fetch.
		manifest["name"], manifest["exports"] = "toolrack", "./peer/define.ts"
	}
	if err := writeFile(filepath.Join(dir, "package.json"), encode(manifest)); err != nil {
		return err
	}
	return t.copySource(dir, toolFile(t.project.file))
}

type object = map[string]any

// encode is for the benchmark's own values, all of which are JSON.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", value, err))
	}
	return data
}
