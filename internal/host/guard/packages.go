package guard

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Packages are those that a toolset imports. Their files are part of its code, so it may read them with no grant.
type Packages struct {
	// Folders are absolute, have no link in them, and each lie in a node_modules.
	Folders []string
	// Store is set for an upload. It holds the folders, and the upload knows it as ShownStore.
	Store, ShownStore string
	// Own are the files of the project that a program may read as it could a package's: its entry file, and each package.json
	// above that. The keys are the paths that it knows them by.
	Own map[string]string
}

const modulesFolder = "node_modules"

// packageFile returns where a path leads and the folder of the package that has it. The folder is empty if none does.
func (g *Guard) packageFile(path string, follow bool) (resolved, folder string) {
	if file := g.ownFile(path); file != "" {
		return file, filepath.Dir(file)
	}
	packages := g.options.Packages
	if len(packages.Folders) == 0 || !strings.Contains(path, modulesFolder) {
		return "", ""
	}
	if g.options.Upload != nil {
		rest, ok := strings.CutPrefix(filepath.ToSlash(filepath.Clean(path)), packages.ShownStore+"/")
		if !ok {
			return "", ""
		}
		path = filepath.Join(packages.Store, rest)
	}
	f := g.files()
	resolved, err := resolve(f.dir, path, follow)
	if folder = covering(packages.Folders, resolved); err != nil || folder == "" {
		return "", ""
	}
	if inner := resolved[len(folder):]; Unreadable(inner) || isDisguised(inner) || inFolded(f.credentials, resolved) || g.checkOtherNames(resolved, Read) != nil {
		return "", ""
	}
	return resolved, folder
}

// ownFile returns where one of a program's own files lies, or nothing.
func (g *Guard) ownFile(path string) string {
	own := g.options.Packages.Own
	if len(own) == 0 {
		return ""
	}
	file, ok := own[filepath.Clean(Join(g.options.Dir, path))]
	if !ok || Real(file) != file || g.checkOtherNames(file, Read) != nil {
		return ""
	}
	return file
}

// InPackage says whether a path leads to something of the toolset's packages that it may read.
func (g *Guard) InPackage(path string) bool {
	_, folder := g.packageFile(path, true)
	return folder != ""
}

// Shown returns a path that has passed the guard as the tool knows it.
func (g *Guard) Shown(path string) string {
	for shown, file := range g.options.Packages.Own {
		if file == path {
			return shown
		}
	}
	if packages := g.options.Packages; packages.Store != "" && Within(packages.Store, path) {
		return packages.ShownStore + filepath.ToSlash(path[len(packages.Store):])
	}
	return path
}

// packageName goes by the folder, since a package.json could claim any name.
func packageName(folder string) string {
	return filepath.ToSlash(folder[strings.LastIndex(folder, modulesFolder+separator)+len(modulesFolder+separator):])
}

// addonOwners returns, for each package's folder, the names that a grant for it may have. The last is the one to propose.
// A package often has its addon in an optional dependency for each kind of machine, and a grant for it covers those.
func (g *Guard) addonOwners() map[string][]string {
	owners, parents := map[string][]string{}, map[string][]string{}
	perMachine := map[string]bool{}
	for _, folder := range g.options.Packages.Folders {
		var manifest struct {
			OS, CPU              any
			OptionalDependencies map[string]string
		}
		content, _ := os.ReadFile(filepath.Join(folder, "package.json")) // without one, it stands alone
		_ = json.Unmarshal(content, &manifest)
		name := packageName(folder)
		owners[folder], perMachine[name] = []string{name}, manifest.OS != nil || manifest.CPU != nil
		for optional := range manifest.OptionalDependencies {
			parents[optional] = append(parents[optional], name)
		}
	}
	for folder, names := range owners {
		for i := 0; i < len(names); i++ {
			for _, parent := range parents[names[i]] {
				if perMachine[names[i]] && !slices.Contains(names, parent) {
					names = append(names, parent)
				}
			}
		}
		owners[folder] = names
	}
	return owners
}

// Addons returns the folders from which native code may be loaded.
func (g *Guard) Addons() []string {
	granted := g.options.Toolset.Allow.Native
	if len(granted) == 0 || g.options.Upload != nil {
		return nil
	}
	owners := g.addonOwners()
	return slices.DeleteFunc(slices.Clone(g.options.Packages.Folders), func(folder string) bool {
		return !slices.ContainsFunc(owners[folder], func(name string) bool { return slices.Contains(granted, name) })
	})
}

// CheckAddon returns a [Denial] unless the native addon at path may be loaded.
func (g *Guard) CheckAddon(path string) error {
	resolved, folder := g.packageFile(path, true)
	switch {
	case g.options.Upload != nil:
		return &Denial{Action: "load the native addon " + filepath.Base(path), Hint: "An upload cannot run native code"}
	case folder == "" || g.ownFile(path) != "":
		return &Denial{Action: "load the native addon " + filepath.Base(path), Hint: "Only a package that the toolset imports can have one"}
	case covering(g.Addons(), resolved) != "":
		return nil
	}
	names := g.addonOwners()[packageHolding(g.options.Packages.Folders, resolved)]
	name := names[len(names)-1]
	return g.deny("load the native addon of "+name, "native", name)
}

// packageHolding returns the innermost of the folders that path is in.
func packageHolding(folders []string, path string) (inner string) {
	for _, folder := range folders {
		if Within(folder, path) && len(folder) > len(inner) {
			inner = folder
		}
	}
	return inner
}
