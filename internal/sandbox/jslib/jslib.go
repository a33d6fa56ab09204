// Package jslib holds the TypeScript that runs in a worker: the runtime, the styles of tool, and the web and Node APIs.
//
// A file directly in web, node, modules or describe is a unit: it is compiled by itself and linked at first use.
// Comments at its top say what it provides, as in "// @globals URL URLSearchParams" or "// @module node:url".
// With "// @engine embedded", a unit provides those on that engine only, and V8 uses its own.
package jslib

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
)

// Files are the library's sources.
//
//go:embed runtime portable styles describe modules web node v8
var Files embed.FS

// PackageLock pins the npm packages that units import.
//
//go:embed package-lock.json
var PackageLock []byte

// Runtime is the unit that every worker starts with.
const Runtime = "runtime/index"

var unitFolders = []string{"web", "node", "modules", "describe"}

// nodeModules are those of Node that can be imported with or without the prefix "node:".
const nodeModules = `assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram
diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector inspector/promises module net os
path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises repl stream stream/consumers
stream/promises stream/web string_decoder sys timers timers/promises tls trace_events tty url util util/types v8 vm wasi
worker_threads zlib _http_agent _http_client _http_common _http_incoming _http_outgoing _http_server _tls_common _tls_wrap`

// prefixedModules exist only with the prefix "node:". Without it they are packages.
var prefixedModules = []string{"node:sea", "node:sqlite", "node:test", "node:test/reporters"}

// An Index says which unit provides what.
type Index struct {
	// Modules maps each built-in module to its unit, which is empty for a module of Node's that is not supported,
	// and [Own] for one that the engine has.
	Modules map[string]string
	// Globals maps each global, such as URL or Array.fromAsync, to its unit.
	Globals map[string]string
}

// IsUnit says whether name, a path without its ending, is a unit.
func IsUnit(name string) bool {
	if name != Runtime && name != "v8/boot" && name != "v8/worker" && !slices.Contains(unitFolders, path.Dir(name)) {
		return false
	}
	_, err := fs.Stat(Files, name+".ts")
	return err == nil
}

// Own stands for the unit of a module that V8 has by itself.
const Own = "engine"

// Contents returns the library's index for the embedded engine, and ContentsOnV8 that for V8. They have the same modules.
var (
	Contents     = sync.OnceValue(func() *Index { return indexFor("embedded") })
	ContentsOnV8 = sync.OnceValue(func() *Index { return indexFor("v8") })
)

func indexFor(engine string) *Index {
	index := &Index{Modules: map[string]string{}, Globals: map[string]string{}}
	for _, name := range strings.Fields(nodeModules) {
		index.Modules["node:"+name] = ""
	}
	for _, name := range prefixedModules {
		index.Modules[name] = ""
	}
	for _, folder := range unitFolders {
		files, _ := fs.Glob(Files, folder+"/*.ts") // the pattern is valid
		for _, file := range files {
			source, _ := Files.ReadFile(file) // it was just listed
			index.add(strings.TrimSuffix(file, ".ts"), string(source), engine)
		}
	}
	return index
}

func (x *Index) add(unit, source, engine string) {
	directives := map[string][]string{}
	for line := range strings.Lines(source) {
		if rest, ok := strings.CutPrefix(line, "// @"); ok {
			words := strings.Fields(rest)
			directives[words[0]] = append(directives[words[0]], words[1:]...)
		}
	}
	if only := directives["engine"]; only != nil && only[0] != engine {
		for _, name := range directives["module"] {
			if engine == "v8" && x.Modules[name] == "" {
				x.Modules[name] = Own
			}
		}
		return
	}
	for _, name := range directives["module"] {
		x.Modules[name] = unit
	}
	for _, name := range directives["globals"] {
		x.Globals[name] = unit
	}
}

// Builtin returns the full name of the built-in module that specifier imports, if it imports one.
func (x *Index) Builtin(specifier string) (string, bool) {
	if _, ok := x.Modules[specifier]; ok {
		return specifier, true
	}
	name := "node:" + specifier
	_, ok := x.Modules[name]
	return name, ok && !slices.Contains(prefixedModules, name)
}
