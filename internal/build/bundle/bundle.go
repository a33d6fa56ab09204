// Package bundle turns a toolset's source, and the units of the library, into cached bytecode.
package bundle

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/deno"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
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
	// PackagesID names the script of its packages, if they have their own. PackageFiles are those that the project imports from it.
	PackagesID   string
	PackageFiles []string

	// Problems say why other files were left out.
	Problems []diag.Problem `json:"-"`
	// Code is bytecode for the embedded engine, and a script for V8.
	Code []byte `json:"-"`
	// PackageCode is the script of its packages, if they have their own.
	PackageCode []byte `json:"-"`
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
	last := new(Bundle)
	if c.Cache.GetJSON(key, last) && last.Inputs.Current() && c.restoreCode(last) {
		last.maps = sync.OnceValue(func() sourceMaps { return c.cachedMaps(last) })
		return last, nil
	}
	b, err := c.rebuild(ctx, files, engine, last)
	// A problem may have its cause outside the inputs, in the network for one.
	if err == nil && len(b.Problems) == 0 {
		_ = c.Cache.PutJSON(key, b)
	}
	return b, err
}

func (c *Compiler) restoreCode(b *Bundle) (ok bool) {
	if b.Code, ok = c.Cache.Get("code " + b.ID); ok && b.PackagesID != "" {
		b.PackageCode, ok = c.Cache.Get("code " + b.PackagesID)
	}
	return ok
}

func (c *Compiler) cachedMaps(b *Bundle) sourceMaps {
	var stored map[string][]byte
	if c.Cache.GetJSON("maps "+b.ID, &stored) {
		return c.withPackageMap(b, parseMaps(stored))
	}
	if again, err := c.rebuild(context.Background(), b.Files, b.Engine, b); err == nil && again.ID == b.ID {
		return again.maps()
	}
	return nil
}

// withPackageMap adds the largest map, which is read only when a stack leads into it.
func (c *Compiler) withPackageMap(b *Bundle, parsed sourceMaps) sourceMaps {
	parsed[packagesScript] = sync.OnceValues(func() (sourceMap, error) {
		data, _ := c.Cache.Get("map " + b.PackagesID) // without it, a stack has no frames in packages
		return parseMap(data)
	})
	return parsed
}

// rebuild is given the last bundle of these files that had no problem, which may be empty.
func (c *Compiler) rebuild(ctx context.Context, files []string, engine config.Engine, last *Bundle) (*Bundle, error) {
	packages, err := c.Packages()
	if err != nil {
		return nil, err
	}
	job := newBuild(ctx, c, packages, engine)
	job.compileScript, job.lastImports = c.scriptCompiler(ctx, engine), last.PackageFiles
	// A test file is run once, and starts sooner with only what it uses of each package.
	if engine == config.V8 && c.test == "" {
		job.remembered, job.newPackages = c.rememberPackages(packages), map[string]*packageScript{}
	}
	b := &Bundle{Engine: engine, Rebuilt: true}
	out := job.salvage(files, b)
	if err := errors.Join(packages.Close(), ctx.Err()); err != nil {
		return nil, err
	}
	b.Inputs = job.inputs.finish(packages.Locked())
	for _, keep := range job.afterLock {
		keep(b.Inputs.Locked)
	}
	if out == nil {
		return b, nil
	}
	job.describe(b, out)
	c.keep(b, out)
	if out.packages != nil {
		job.remembered.keep(c, b)
	}
	return b, nil
}

// describe fills in what a linked script shows.
func (j *build) describe(b *Bundle, out *output) {
	b.ID, b.Builtins = out.id, out.builtins
	if p := out.packages; p != nil {
		b.PackagesID, b.PackageFiles, b.PackageCode = p.ID, slices.Sorted(maps.Keys(p.Shapes)), p.code
	}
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
	b.Code, b.maps = out.compiled, sync.OnceValue(func() sourceMaps { return c.withPackageMap(b, parseMaps(out.maps)) })
}
