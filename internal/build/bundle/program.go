package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/npm"
)

// A program is built as a made-up file, which exports where its entry file lies and a function that runs it.
// The library's modules/mcp/program.ts can then set process.argv first.

const (
	programNamespace = builtinNamespace + ":program"
	programPrefix    = "toolrack-program:"
	programOfFile    = programPrefix + "file:"
	programOfPackage = programPrefix + "package:"
	programEntry     = programPrefix + "entry"
)

// FileProgram is what to build, in place of a tool file, to run one of the project's files as the main module.
func FileProgram(file string) string { return programOfFile + file }

// PackageProgram is the same for a package's program. The name may have a range, as in name@^2.
func PackageProgram(name string) string { return programOfPackage + name }

func isProgram(file string) bool { return strings.HasPrefix(file, programPrefix) }

// specifierOf imports one of a toolset's files.
func specifierOf(file string) []byte {
	if isProgram(file) {
		return quote(file)
	}
	return quote("./" + file)
}

func (j *build) programs() api.Plugin {
	return api.Plugin{Name: "programs", Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: "^" + programPrefix}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if entry, ok := args.PluginData.(string); ok {
				return api.OnResolveResult{Path: entry}, nil
			}
			entry, err := j.entryOf(args.Path)
			if err != nil {
				return api.OnResolveResult{Errors: []api.Message{{Text: err.Error(), Detail: err}}}, nil //nolint:nilerr // only a message keeps its cause
			}
			return api.OnResolveResult{Path: args.Path, Namespace: programNamespace, PluginData: entry}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: programNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			entry := args.PluginData.(string)
			contents := fmt.Sprintf("export const file = %s, run = () => import(%q);%s", quote(j.shownPath(entry)), programEntry, noPlace)
			return api.OnLoadResult{Contents: &contents, PluginData: entry}, nil
		})
	}}
}

// entryOf returns the real path of a program's entry file.
func (j *build) entryOf(program string) (string, error) {
	if file, ok := strings.CutPrefix(program, programOfFile); ok {
		entry, err := filepath.EvalSymlinks(filepath.Join(j.compiler.Dir, file))
		if err != nil {
			return "", fmt.Errorf("there is no file %s", file)
		}
		j.inputs.mu.Lock()
		defer j.inputs.mu.Unlock()
		j.inputs.inputs.Own = ownFiles(j.compiler.Dir, entry)
		return entry, nil
	}
	name := strings.TrimPrefix(program, programOfPackage)
	if !j.inputs.sealed && j.inputs.findInstalled(j.compiler.Dir, name) {
		return programIn(installedDir(j.compiler.Dir, name))
	}
	pkg, err := j.packages.Resolve(j.ctx, filepath.Join(j.compiler.Dir, npm.SettingsFile), name)
	if err != nil {
		return "", err
	}
	return programIn(pkg.Dir)
}

// ownFiles are those that a program may read: its entry file, to see that it is the main module, and each package.json above that.
func ownFiles(project, entry string) map[string]string {
	own := map[string]string{entry: entry}
	for dir := range Ancestors(filepath.Dir(entry)) {
		if manifest := filepath.Join(dir, "package.json"); within(project, dir) {
			own[manifest] = manifest
		}
	}
	return own
}

// keepOwn gives a sealed program copies of its own files, since its folder lasts only as long as the build.
func (c *Compiler) keepOwn(b *Bundle, files []string) error {
	if len(files) != 1 || !strings.HasPrefix(files[0], programOfFile) {
		return nil
	}
	b.Inputs.Own, b.Inputs.Sources = map[string]string{}, map[string]string{}
	for path := range ownFiles(c.Dir, filepath.Join(c.Dir, strings.TrimPrefix(files[0], programOfFile))) {
		content, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		shown := SealedDir + filepath.ToSlash(strings.TrimPrefix(path, c.Dir))
		copied, err := c.Cache.PutFile(shown, content)
		if err != nil {
			return err
		}
		b.Inputs.Own[filepath.Clean(shown)], b.Inputs.Sources[copied] = copied, cache.Digest(content)
	}
	return nil
}

// programIn picks the program that npx would, or else the only one with "mcp" in its name.
func programIn(dir string) (string, error) {
	var manifest struct {
		Name string
		Bin  json.RawMessage
	}
	content, _ := os.ReadFile(filepath.Join(dir, "package.json")) // without one it has no program
	_ = json.Unmarshal(content, &manifest)
	var file string
	var bins map[string]string
	if json.Unmarshal(manifest.Bin, &file) != nil && json.Unmarshal(manifest.Bin, &bins) == nil {
		file = chooseProgram(bins, path.Base(manifest.Name))
	}
	switch {
	case file == "" && len(bins) > 0:
		return "", fmt.Errorf("%s has several programs, and none has its name: %s. Write a file that imports the right one, and name that with `file`",
			manifest.Name, strings.Join(slices.Sorted(maps.Keys(bins)), ", "))
	case file == "":
		return "", fmt.Errorf("%s has no program, since its package.json has no bin", manifest.Name)
	}
	entry, err := filepath.EvalSymlinks(filepath.Join(dir, path.Clean("/"+file)))
	if err != nil {
		return "", fmt.Errorf("%s names %s as its program, and does not have that file", manifest.Name, file)
	}
	return entry, nil
}

func chooseProgram(bins map[string]string, own string) string {
	if file, ok := bins[own]; ok {
		return file
	}
	for _, word := range []string{"", "mcp"} {
		var files []string
		for name, file := range bins {
			if strings.Contains(name, word) && !slices.Contains(files, path.Clean(file)) {
				files = append(files, path.Clean(file))
			}
		}
		if len(files) == 1 {
			return files[0]
		}
	}
	return ""
}
