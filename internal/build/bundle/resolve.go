package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

const (
	builtinNamespace = "builtin"
	// missingNamespace holds modules that throw their path as a message.
	missingNamespace = "missing"
	// bareImport matches what is neither a relative nor an absolute path.
	bareImport = `^[^./]`
	// replaceable is built in only for a project that has no package of that name.
	replaceable = "@openassistant/utils"
)

// delegated marks a question that a plugin has passed on to esbuild's own resolver.
type delegated struct{}

// resolver decides where each bare import comes from: the library, the project, or a fetched package.
func (j *build) resolver() api.Plugin {
	return api.Plugin{Name: "packages", Setup: func(b api.PluginBuild) {
		if j.inputs.sealed {
			b.OnResolve(api.OnResolveOptions{Filter: `^/|\.\.`}, j.keepInside)
		}
		b.OnResolve(api.OnResolveOptions{Filter: `^\.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if isMissingFromPackage(b, args) {
				return api.OnResolveResult{Path: args.Path, External: true}, nil
			}
			return j.withoutTSConfig(b, args), nil
		})
		b.OnResolve(api.OnResolveOptions{Filter: bareImport}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if args.PluginData != nil || filepath.IsAbs(args.Path) || strings.HasPrefix(args.Path, "#") || strings.HasPrefix(args.Path, "data:") {
				return api.OnResolveResult{}, nil
			}
			result, err := j.resolve(b, args)
			if err != nil {
				result.Errors = []api.Message{{Text: err.Error(), Detail: err}}
			}
			return result, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: missingNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			contents := fmt.Sprintf(`module.exports = {}; throw Object.assign(new Error(%s), { code: "ERR_MODULE_NOT_FOUND" });`, quote(args.Path))
			return api.OnLoadResult{Contents: &contents}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: builtinNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			contents := fmt.Sprintf("module.exports = __builtin(%s);", quote(args.Path))
			return api.OnLoadResult{Contents: &contents}, nil
		})
	}}
}

func (j *build) resolve(b api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	module, isBuiltin := jslib.Contents().Builtin(args.Path)
	builtin := api.OnResolveResult{Path: module, Namespace: builtinNamespace, SideEffects: api.SideEffectsFalse}
	if isBuiltin && module != replaceable {
		return builtin, nil
	}
	name := npm.PackageOf(args.Path)
	if !isBuiltin && (strings.Contains(name, ":") || strings.HasPrefix(name, "@dtplatform/") || name == "toolrack") {
		return j.missing(args, fmt.Errorf("toolrack has no module %q", args.Path))
	}
	switch {
	case j.inputs.sealed:
		// Only its aliases come first: whatever is installed around its folder is the server's.
		if !within(j.inputs.store, args.Importer) && within(j.compiler.Dir, delegate(b, args, args.Path, args.ResolveDir).Path) {
			return api.OnResolveResult{}, nil
		}
	case !within(j.inputs.store, args.Importer):
		// The project's aliases and its own node_modules come first. esbuild resolves those again by itself,
		// since a plugin's answer cannot carry their package.json and tsconfig.json.
		installed := j.inputs.findInstalled(args.ResolveDir, name)
		if installed || len(delegate(b, args, args.Path, args.ResolveDir).Errors) == 0 {
			return api.OnResolveResult{}, nil
		}
	case j.inputs.findInstalled(j.compiler.Dir, name) && leavesToProject(args.Importer, name):
		if found := delegate(b, args, args.Path, j.compiler.Dir); len(found.Errors) == 0 {
			return answer(found), nil
		}
	}
	result, err := fetch(j.ctx, j.packages, b, args)
	switch {
	case err != nil && isBuiltin && !errors.Is(err, npm.ErrDamaged):
		return builtin, nil
	case errors.Is(err, npm.ErrUndeclared):
		return j.missing(args, err)
	}
	return result, err
}

// missing answers an import of something that is not there. As in Node, it fails only when it is reached, unless the
// project itself imports it with no guard.
func (j *build) missing(args api.OnResolveArgs, err error) (api.OnResolveResult, error) {
	switch static := args.Kind == api.ResolveJSImportStatement; {
	case static && inPackage(args.Importer):
		return api.OnResolveResult{Path: err.Error(), Namespace: missingNamespace}, nil
	case static || inPackage(args.Importer):
		return unlessOptional(args, err)
	case j.inputs.sealed:
		// esbuild would search the server's folders for it.
		return api.OnResolveResult{Path: args.Path, External: true}, nil
	}
	// Only esbuild knows whether a try stands around it. If none does, its complaint is reworded.
	j.undeclared.Store(fmt.Sprintf("Could not resolve %q", args.Path), err.Error())
	return api.OnResolveResult{}, nil
}

// unlessOptional leaves a package's `require` or `import()` of something missing to fail when it runs, as in Node.
// Packages try those for what they can do without.
func unlessOptional(args api.OnResolveArgs, err error) (api.OnResolveResult, error) {
	if args.Kind != api.ResolveJSImportStatement && inPackage(args.Importer) {
		return api.OnResolveResult{Path: args.Path, External: true}, nil
	}
	return api.OnResolveResult{}, err
}

// isMissingFromPackage says whether a package calls for a file that it does not have, such as a build for test
// coverage. In Node that fails only if the call is reached.
func isMissingFromPackage(b api.PluginBuild, args api.OnResolveArgs) bool {
	if args.PluginData != nil || args.Kind == api.ResolveJSImportStatement || !inPackage(args.Importer) {
		return false
	}
	// Asking esbuild is slow, so the usual answers are tried first.
	path := filepath.Join(args.ResolveDir, args.Path)
	return statStamp(path+".js") == "" && statStamp(path) == "" && len(delegate(b, args, args.Path, args.ResolveDir).Errors) > 0
}

func inPackage(path string) bool { return strings.Contains(filepath.ToSlash(path), "/node_modules/") }

// packageOf returns the folder of the package that a file is in, or nothing for a file outside node_modules.
func packageOf(path string) string {
	if !inPackage(path) {
		return ""
	}
	inside := strings.TrimPrefix(shortPath(path), "node_modules/")
	if name := npm.PackageOf(inside); name != inside && !strings.HasPrefix(name, ".") {
		return path[:len(path)-len(inside)+len(name)]
	}
	return ""
}

// installedDir returns the folder that a node_modules at or above dir has for a package, if there is one.
func installedDir(dir, name string) string {
	for folder := range Ancestors(dir) {
		if installed := filepath.Join(folder, "node_modules", name); statStamp(installed) != "" {
			return installed
		}
	}
	return ""
}

func delegate(b api.PluginBuild, args api.OnResolveArgs, specifier, dir string) api.ResolveResult {
	return b.Resolve(specifier, api.ResolveOptions{Importer: args.Importer, ResolveDir: dir, Kind: args.Kind, PluginData: delegated{}})
}

// fetch gets the imported package, and has esbuild find the file in it.
func fetch(ctx context.Context, packages packageSource, b api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	name := npm.PackageOf(args.Path)
	pkg, err := packages.Resolve(ctx, args.Importer, name)
	if err != nil {
		return api.OnResolveResult{}, err
	}
	subpath := strings.TrimPrefix(args.Path, name)
	specifier, from := pkg.Name+subpath, strings.TrimSuffix(pkg.Dir, filepath.Join("node_modules", pkg.Name))
	if pkg.Own {
		// From inside, a package with exports goes by its own name, and any other by a path.
		var manifest struct {
			Name    string
			Exports any
		}
		content, _ := os.ReadFile(filepath.Join(pkg.Dir, "package.json")) // the resolver has read it
		if specifier, from = "."+subpath, pkg.Dir; json.Unmarshal(content, &manifest) == nil && manifest.Exports != nil {
			specifier = manifest.Name + subpath
		}
	}
	found := delegate(b, args, specifier, from)
	if len(found.Errors) > 0 || found.Path == "" {
		return unlessOptional(args, fmt.Errorf("%s %s does not have or export %q", pkg.Name, pkg.Version, args.Path))
	}
	return answer(found), nil
}

func answer(found api.ResolveResult) api.OnResolveResult {
	result := api.OnResolveResult{Path: found.Path, External: found.External}
	if !found.SideEffects {
		result.SideEffects = api.SideEffectsFalse
	}
	return result
}

// leavesToProject says whether the package that importer is in has name as a peer, or does not declare it at all.
func leavesToProject(importer, name string) bool {
	owner := npm.PackageOf(strings.TrimPrefix(shortPath(importer), "node_modules/"))
	var manifest struct{ Dependencies, OptionalDependencies, PeerDependencies map[string]string }
	content, err := os.ReadFile(filepath.Join(packageOf(importer), "package.json"))
	if err != nil || json.Unmarshal(content, &manifest) != nil || name == owner {
		return false
	}
	_, peer := manifest.PeerDependencies[name]
	_, own := manifest.Dependencies[name]
	_, optional := manifest.OptionalDependencies[name]
	return peer || !own && !optional
}
