package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

const (
	libraryNamespace = "library"
	libraryIndex     = "toolrack:library"
)

// Unit returns a unit of the library, compiled for an engine.
func (c *Compiler) Unit(ctx context.Context, name string, engine config.Engine) ([]byte, error) {
	source := func(ctx context.Context, name string) ([]byte, error) { return c.unitCode(ctx, name, engine) }
	if !jslib.IsUnit(name) {
		if !dataUnit().MatchString(name) {
			return nil, fmt.Errorf("the sandbox's library has no unit %q", name)
		}
		source = c.dataCode
	}
	key := "unit " + string(engine) + " " + name
	if bytecode, ok := c.Cache.Get(key); ok {
		return bytecode, nil
	}
	bytecode, err, _ := c.units.Do(key, func() (any, error) {
		code, err := source(ctx, name)
		if err != nil {
			return nil, err
		}
		if engine == config.V8 {
			_ = c.Cache.Put(key, code)
			return code, nil
		}
		return c.compiled(ctx, sandbox.Compile, key, scriptPrefix+name, code)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot prepare the sandbox's %s: %w", name, err)
	}
	return bytecode.([]byte), nil
}

func (c *Compiler) unitCode(ctx context.Context, name string, engine config.Engine) ([]byte, error) {
	packages, err := npm.OpenPinned(c.packageOptions(), jslib.PackageLock)
	if err != nil {
		return nil, err
	}
	options := baseOptions(c.Cache.Dir(), libraryPlugin(ctx, packages, engine))
	options.EntryPoints = []string{name + ".ts"}
	options.Format, options.Supported = api.FormatCommonJS, unsupported(engine)
	// Naming a closure each time that it is made costs the runtime a tenth of a small call.
	options.KeepNames = name != jslib.Runtime
	options.Banner, options.Footer = map[string]string{"js": strictOpening}, map[string]string{"js": closing}
	if path.Dir(name) == "v8" {
		// These run before there is a runtime to call them, and the first has to fit on a command line.
		options.Format, options.Banner, options.Footer = api.FormatIIFE, map[string]string{"js": `"use strict";`}, nil
		options.KeepNames, options.MinifyWhitespace = false, true
	}
	result := api.Build(options)
	errs := []error{packages.Close()}
	for _, message := range result.Errors {
		if at := message.Location; at != nil && message.PluginName == "" {
			message.Text = fmt.Sprintf("%s:%d: %s", at.File, at.Line, message.Text)
		}
		errs = append(errs, errors.New(message.Text))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return withFreshLoops(result.OutputFiles[0].Contents)
}

// libraryFile returns the embedded file that a relative import in importer means.
func libraryFile(importer, specifier string) (string, bool) {
	base := path.Join(path.Dir(importer), specifier)
	for _, file := range []string{base + ".ts", base + "/index.ts", base} {
		if info, err := fs.Stat(jslib.Files, file); err == nil && !info.IsDir() {
			return file, true
		}
	}
	return "", false
}

func libraryPlugin(ctx context.Context, packages *npm.Resolver, engine config.Engine) api.Plugin {
	return api.Plugin{Name: "library", Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			relative := strings.HasPrefix(args.Path, ".")
			switch {
			case args.Kind == api.ResolveEntryPoint:
				return api.OnResolveResult{Path: strings.TrimPrefix(args.Path, "./"), Namespace: libraryNamespace}, nil
			case args.Path == libraryIndex:
				return api.OnResolveResult{Path: args.Path, Namespace: libraryNamespace}, nil
			case args.PluginData != nil, relative && args.Namespace != libraryNamespace:
				return api.OnResolveResult{}, nil
			case relative:
				file, ok := libraryFile(args.Importer, args.Path)
				if !ok {
					return api.OnResolveResult{}, fmt.Errorf("%s imports %s, which the library does not have", args.Importer, args.Path)
				}
				if unit := strings.TrimSuffix(file, ".ts"); jslib.IsUnit(unit) {
					return api.OnResolveResult{Path: "unit:" + unit, External: true}, nil
				}
				return api.OnResolveResult{Path: file, Namespace: libraryNamespace}, nil
			}
			// With a final slash, packages ask for npm's copy of one of Node's modules. The library's own serves.
			if module, ok := jslib.Contents().Builtin(strings.TrimSuffix(args.Path, "/")); ok {
				return api.OnResolveResult{Path: module, External: true}, nil
			}
			return fetch(ctx, packages, b, args)
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: libraryNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if args.Path == libraryIndex {
				return api.OnLoadResult{Contents: new(indexSource(engine)), Loader: api.LoaderTS}, nil
			}
			source, err := jslib.Files.ReadFile(args.Path)
			if path.Ext(args.Path) == ".json" {
				return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderJSON}, err
			}
			return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderTS}, err
		})
	}}
}

// indexSource is the module that the runtime's library.d.ts describes.
func indexSource(engine config.Engine) string {
	index := jslib.Contents()
	if engine == config.V8 {
		index = jslib.ContentsOnV8()
	}
	var globals [][2]any
	for _, name := range slices.Sorted(maps.Keys(index.Globals)) {
		globals = append(globals, [2]any{strings.Split(name, "."), index.Globals[name]})
	}
	var kinds strings.Builder
	for _, name := range slices.Sorted(maps.Keys(wire.Kinds())) {
		fmt.Fprintf(&kinds, "%s = %d, ", name, wire.Kinds()[name])
	}
	return fmt.Sprintf("export const builtins = %s;\nexport const globals = %s;\nexport const enum Kind { %s}\nexport const greeting = %s;\nexport const allowedAfterCancel = %s;\n",
		quote(index.Modules), quote(globals), &kinds, quote(wire.Greeting), quote(hostapi.Names(hostapi.AfterCancel)))
}
