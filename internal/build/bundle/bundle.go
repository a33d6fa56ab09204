// Package bundle turns a toolset's source, and the units of the library, into cached bytecode.
package bundle

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/deno"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox"
)

// A Compiler compiles the code of one project.
type Compiler struct {
	// Dir is the project's folder: absolute, and with no link in it.
	Dir   string
	Cache *cache.Cache
	// Progress is a terminal for the line that shows downloads, or nil.
	Progress io.Writer

	units singleflight.Group
	// test is the test file that this compiler is for, if any.
	test string
}

// A Bundle is a toolset's compiled code.
type Bundle struct {
	// Engine is the one that it is compiled for.
	Engine config.Engine
	// ID changes exactly when the code does.
	ID string
	// Files are those that compiled, and Functions the Octopus functions among them.
	Files, Functions []string
	// Inputs are all that the bundle was made from.
	Inputs Inputs
	// Builtins are the built-in modules that it imports, and Units those of the library that it may come to link.
	Builtins, Units []string

	// Problems say why other files were left out.
	Problems []diag.Problem `json:"-"`
	// Code is bytecode for the embedded engine, and a script for V8.
	Code []byte `json:"-"`
	// Rebuilt is false when the bundle came from the cache.
	Rebuilt bool `json:"-"`

	maps func() sourceMaps
}

func (c *Compiler) packageOptions() npm.Options {
	return npm.Options{Dir: c.Dir, Cache: c.Cache.Packages(), Progress: c.Progress}
}

// Packages opens the project's packages.
func (c *Compiler) Packages() (*npm.Resolver, error) { return npm.Open(c.packageOptions()) }

// Deno returns the program that workers on V8 run in, and fetches it if it must.
func (c *Compiler) Deno(ctx context.Context) (string, error) {
	return deno.Find(ctx, c.packageOptions())
}

// Build compiles files, which are relative to the project. Those that do not compile are left out, each with a problem.
func (c *Compiler) Build(ctx context.Context, files []string, engine config.Engine) (*Bundle, error) {
	key := "bundle\x00" + string(engine) + "\x00" + c.Dir + "\x00" + strings.Join(files, "\x00")
	if b := new(Bundle); c.Cache.GetJSON(key, b) && b.Inputs.Current() {
		var ok bool
		if b.Code, ok = c.Cache.Get("code " + b.ID); ok {
			b.maps = sync.OnceValue(func() sourceMaps { return c.cachedMaps(b) })
			return b, nil
		}
	}
	b, err := c.rebuild(ctx, files, engine)
	// A problem may have its cause outside the inputs, in the network for one.
	if err == nil && len(b.Problems) == 0 {
		_ = c.Cache.PutJSON(key, b)
	}
	return b, err
}

func (c *Compiler) cachedMaps(b *Bundle) sourceMaps {
	var stored map[string][]byte
	if c.Cache.GetJSON("maps "+b.ID, &stored) {
		return parseMaps(stored)
	}
	if again, err := c.rebuild(context.Background(), b.Files, b.Engine); err == nil && again.ID == b.ID {
		return again.maps()
	}
	return nil
}

func (c *Compiler) rebuild(ctx context.Context, files []string, engine config.Engine) (*Bundle, error) {
	packages, err := c.Packages()
	if err != nil {
		return nil, err
	}
	job := newBuild(ctx, c, packages, engine)
	b := &Bundle{Engine: engine, Rebuilt: true}
	out := job.salvage(files, b)
	if err := errors.Join(packages.Close(), ctx.Err()); err != nil {
		return nil, err
	}
	b.Inputs = job.inputs.finish()
	if out == nil {
		return b, nil
	}
	job.describe(b, out)
	c.keep(b, out)
	return b, nil
}

// describe fills in what a linked script shows.
func (j *build) describe(b *Bundle, out *output) {
	b.ID, b.Builtins = out.id, out.builtins
	if j.engine != config.V8 {
		b.Units = append(unitsFor(out.code), dataFor(out.code, b.Inputs)...)
	}
	for _, file := range b.Files {
		if j.functions[file] != nil {
			b.Functions = append(b.Functions, file)
		}
	}
}

// keep gives a bundle its bytecode and maps.
func (c *Compiler) keep(b *Bundle, out *output) {
	_ = c.Cache.PutJSON("maps "+b.ID, out.maps)
	b.Code, b.maps = out.bytecode, sync.OnceValue(func() sourceMaps { return parseMaps(out.maps) })
}

// salvage compiles as many of the files as it can.
func (j *build) salvage(files []string, b *Bundle) *output {
	out, problems := j.compile(files)
	if len(problems) > 0 {
		files = j.sift(files, problems, b)
		if out, problems = j.compile(files); len(problems) > 0 {
			b.Problems = append(b.Problems, problems...)
			return nil
		}
	}
	b.Files = files
	return out
}

// sift returns the sound ones of files, which together gave the problems. A problem in something imported does
// not say who imported it, so the files are halved until it does.
func (j *build) sift(files []string, problems []diag.Problem, b *Bundle) []string {
	if len(problems) == 0 {
		return files
	}
	rest := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return len(files) == 1 || slices.ContainsFunc(problems, func(p diag.Problem) bool { return p.File == file })
	})
	groups := [][]string{rest}
	if len(rest) == len(files) {
		groups = [][]string{files[:len(files)/2], files[len(files)/2:]}
	} else {
		b.report(files, problems)
	}
	var sound []string
	for _, group := range groups {
		_, problems := j.compile(group)
		sound = append(sound, j.sift(group, problems, b)...)
	}
	return sound
}

// report records the problems that are known to leave out one of files.
func (b *Bundle) report(files []string, problems []diag.Problem) {
	for _, problem := range problems {
		if !slices.Contains(files, problem.File) {
			if len(files) > 1 {
				continue
			}
			problem.Detail = strings.TrimPrefix(problem.Detail+"\nThis leaves out "+files[0]+".", "\n")
		}
		if !slices.Contains(b.Problems, problem) {
			b.Problems = append(b.Problems, problem)
		}
	}
}

// compileFor makes a script ready for an engine, and caches the result. V8 takes the script itself.
func (c *Compiler) compileFor(ctx context.Context, engine config.Engine, key, name string, code []byte) ([]byte, error) {
	if engine == config.V8 {
		_ = c.Cache.Put(key, code)
		return code, nil
	}
	if bytecode, ok := c.Cache.Get(key); ok {
		return bytecode, nil
	}
	bytecode, err := sandbox.Compile(ctx, name, code)
	if err == nil {
		_ = c.Cache.Put(key, bytecode)
	}
	return bytecode, err
}
