package bundle

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/npm"
)

// askingOnce has plugins share the answers of esbuild's resolver, which lists every folder anew for each question.
func askingOnce(plugins []api.Plugin) []api.Plugin {
	type question struct {
		specifier, dir string
		kind           api.ResolveKind
		// A plugin may ask the same of esbuild alone while it answers a question.
		delegated bool
	}
	var answers sync.Map
	for i, plugin := range plugins {
		plugins[i].Setup = func(b api.PluginBuild) {
			resolve := b.Resolve
			b.Resolve = func(specifier string, o api.ResolveOptions) api.ResolveResult {
				answer, _ := answers.LoadOrStore(question{specifier, o.ResolveDir, o.Kind, o.PluginData != nil}, sync.OnceValue(func() api.ResolveResult { return resolve(specifier, o) }))
				return answer.(func() api.ResolveResult)()
			}
			plugin.Setup(b)
		}
	}
	return plugins
}

// rememberedPackages gives the project's own files the packages that they had in earlier builds. The resolver would
// first read every file of each, which is worth its time only when they are about to be bundled.
type rememberedPackages struct {
	// Inputs are what the answers depend on.
	Inputs Inputs
	// Answers are by the importer's folder and then by name.
	Answers map[string]map[string]npm.Package

	source packageSource
	mu     sync.Mutex
	// unverified has an importer and a name for each package that was given from memory.
	unverified map[string][2]string
}

func (c *Compiler) rememberPackages(source packageSource) *rememberedPackages {
	r := new(rememberedPackages)
	if !c.Cache.GetJSON("answers "+c.Dir, r) || !r.Inputs.Current() {
		r.Inputs, r.Answers = newInputs(), map[string]map[string]npm.Package{}
	}
	r.source, r.unverified = source, map[string][2]string{}
	return r
}

func (r *rememberedPackages) Resolve(ctx context.Context, importer, name string) (npm.Package, error) {
	if inPackage(importer) {
		return r.source.Resolve(ctx, importer, name)
	}
	dir := filepath.Dir(importer)
	r.mu.Lock()
	pkg, known := r.Answers[dir][name]
	if known {
		r.unverified[pkg.Dir] = [2]string{importer, name}
	}
	r.mu.Unlock()
	if known {
		return pkg, nil
	}
	pkg, err := r.source.Resolve(ctx, importer, name)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.Answers[dir] == nil {
			r.Answers[dir] = map[string]npm.Package{}
		}
		r.Answers[dir][name] = pkg
	}
	return pkg, err
}

// verify has the resolver check the packages that were given from memory, and mend them.
func (r *rememberedPackages) verify(ctx context.Context) error {
	var errs []error
	for _, asked := range r.unverified {
		_, err := r.source.Resolve(ctx, asked[0], asked[1])
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// keep stores the answers for as long as the settings stay as they are, and the files that esbuild needs to resolve b's imports.
func (r *rememberedPackages) keep(c *Compiler, b *Bundle) {
	maps.Copy(r.Inputs.Sources, b.Inputs.settings())
	stamp := func(path string) { r.Inputs.Installed[path] = statStamp(path) }
	for _, answers := range r.Answers {
		for _, pkg := range answers {
			stamp(filepath.Join(pkg.Dir, "package.json"))
		}
	}
	for _, file := range b.PackageFiles {
		stamp(c.absolute(file))
	}
	_ = c.Cache.PutJSON("answers "+c.Dir, r)
}
