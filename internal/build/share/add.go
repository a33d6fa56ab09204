package share

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/build/share/draft"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/tool"
)

// A Project is where packages are added, updated and removed. Each method changes all that it is asked to, or nothing.
type Project struct {
	Dir string
	// Progress is a terminal for the line that shows downloads, or nil.
	Progress io.Writer
	// Tools returns the tools that the project has.
	Tools func() ([]tool.Tool, error)
	// Consent is shown each package that has tools, and says whether it may have its Wanted grants.
	Consent func(Change) bool
	// ConsentToServer says whether a server may have its Wanted grants.
	ConsentToServer func(*draft.Draft) bool
	// HideEnvFile is called before a key is written to .env.
	HideEnvFile func() error
	Server      ServerOptions
}

// A Change is what adding or updating one package comes to.
type Change struct {
	Name, Version string
	// Previous is the version that the project had, if any.
	Previous string
	Offer
	// Toolset runs the package's tools. It is empty if there are none.
	Toolset string
	// Wanted are the grants that need consent, and Granted says whether they got it.
	Wanted  []config.Grant
	Granted bool
	// Revoked are the grants that only the previous version asked for.
	Revoked  []config.Grant
	Warnings []string
	// IsServer says that the package's program is an MCP server.
	IsServer bool
	// Server is set if a server was added. Name is empty unless that is a package.
	Server *ServerChange
}

// An edit is one transaction on a project.
type edit struct {
	Project
	*journal
	compiler *bundle.Compiler
}

func (p Project) edit(change func(*edit) error) error {
	compiler, err := project.Compiler(p.Dir, p.Progress)
	if err != nil {
		return err
	}
	return transact(compiler.Dir, func(j *journal) error { return change(&edit{p, j, compiler}) })
}

// Add makes packages importable and serves their tools. A spec is name, name@range, name@tag, or the path of an archive or folder.
// A package that is an MCP server, an address, an OpenAPI file and an entry file each get a [servers] table.
func (p Project) Add(ctx context.Context, specs []string) ([]Change, error) {
	return p.install(ctx, specs, false)
}

// Update is [Project.Add] for packages that the project has. A name alone means its latest version, and no spec
// means all packages with tools that came from a registry.
func (p Project) Update(ctx context.Context, specs []string) ([]Change, error) {
	return p.install(ctx, specs, true)
}

func (p Project) install(ctx context.Context, specs []string, update bool) (changes []Change, err error) {
	verb := map[bool]string{false: "adding", true: "updating"}[update]
	err = p.edit(func(e *edit) (err error) {
		if len(specs) == 0 {
			if specs, err = e.updatable(); err != nil {
				return err
			}
		}
		for _, spec := range specs {
			change, err := e.install(ctx, spec, update)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return fmt.Errorf("%s %s: %w", verb, shownSpec(spec), err)
			}
			changes = append(changes, change)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

func (e *edit) packages(use func(*npm.Resolver) error) error {
	resolver, err := e.compiler.Packages()
	if err != nil {
		return err
	}
	return errors.Join(use(resolver), resolver.Close())
}

// declared returns the range that package.json gives name, and whether it has one.
func (e *edit) declared(name string) (text string, ok bool, err error) {
	err = e.packages(func(r *npm.Resolver) error {
		declaration, found, err := r.Declared(filepath.Join(e.dir, "package.json"), name)
		text, ok = declaration.Range, found && !declaration.Implied
		return err
	})
	return text, ok, err
}

// toolsetOf returns the toolset that runs a package's tools, or nil. taken says that its name or file serves something else.
func (e *edit) toolsetOf(name string) (t *config.Toolset, taken bool, err error) {
	settings, err := config.Load(e.dir)
	if err != nil {
		return nil, false, err
	}
	i := slices.IndexFunc(settings.Toolsets, func(t config.Toolset) bool { return t.Name == toolsetName(name) })
	ours := addedPackage(e.dir, linkFile(name)) == name
	if i < 0 {
		_, err := os.Stat(filepath.Join(e.dir, linkFile(name)))
		return nil, err == nil && !ours, nil
	}
	// Grants that were given to other files, or to another package, must not pass to this one.
	if !ours || !slices.Equal(settings.Toolsets[i].Include, []string{linkFile(name)}) {
		return nil, true, nil
	}
	return &settings.Toolsets[i], false, nil
}

func (e *edit) updatable() (names []string, err error) {
	settings, err := config.Load(e.dir)
	if err != nil {
		return nil, err
	}
	var added []string
	for _, t := range settings.Toolsets {
		added = append(added, addedPackage(e.dir, t.Include[0]))
	}
	for _, s := range settings.Servers {
		if s.Package != "" && !slices.Contains(added, s.Package) {
			added = append(added, s.Package)
		}
	}
	for _, name := range added {
		text, ok, err := e.declared(name)
		if err != nil {
			return nil, err
		}
		if ok && npm.FromRegistry(name, text) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (e *edit) install(ctx context.Context, spec string, update bool) (c Change, err error) {
	if !update {
		if c.Server, err = e.addSource(spec); c.Server != nil || err != nil {
			return c, err
		}
	}
	var local *Archive
	if c.Name = npm.NameOf(spec); isPath(spec) {
		if !filepath.IsAbs(spec) {
			spec = filepath.Join(e.Dir, spec)
		}
		if local, err = openLocal(ctx, spec, e.Progress); err != nil {
			return c, err
		}
		c.Name, c.Warnings = local.Name, local.Warnings
	}
	existing, taken, err := e.toolsetOf(c.Name)
	if err != nil {
		return c, err
	}
	// The project is loaded before the new version is in it, which would run that with the old one's grants.
	var others []tool.Tool
	if existing != nil {
		if others, err = e.Tools(); err != nil {
			return c, err
		}
	}
	servers, err := e.serversOf(c.Name)
	if err != nil {
		return c, err
	}
	old, pkg, err := e.fetch(ctx, c.Name, spec, local, update, existing != nil || len(servers) > 0)
	if err != nil {
		return c, err
	}
	var asked Offer
	if c.Version, c.Previous = pkg.Version, old.Version; old.Dir != "" {
		asked, _ = readOffer(old) // then all that the new one asks for is new
	}
	if c.Offer, err = readOffer(pkg); err != nil {
		return c, err
	}
	var installed struct{ Version string }
	if readManifest(filepath.Join(e.dir, "node_modules", c.Name), &installed) == nil && installed.Version != "" && installed.Version != pkg.Version {
		c.Warnings = append(c.Warnings, "version "+installed.Version+" is in node_modules, and is what runs until your package manager installs the new one")
	}
	var manifest draft.Manifest
	_ = readManifest(pkg.Dir, &manifest) // fields of another type say nothing
	isServer := existing == nil && c.Format == 0 && manifest.IsServer()
	var note string
	// A server with no library has no tools to export.
	if !isServer || manifest.Main != nil || manifest.Exports != nil {
		note, err = findTools(ctx, e.compiler, c.Name, &c.Offer)
	}
	if c.IsServer = isServer && len(c.Tools) == 0; c.IsServer {
		if update {
			return c, nil
		}
		c.Server, err = e.addProgram(c.Name, pkg, servers)
		return c, err
	}
	if note != "" {
		c.Warnings = append(c.Warnings, note)
	}
	switch {
	case err != nil:
		return c, err
	case len(c.Tools) == 0 && existing != nil:
		return c, fmt.Errorf("version %s has no tools, so the project keeps the one it has", c.Version)
	case len(c.Tools) == 0:
		return c, nil
	case taken:
		return c, fmt.Errorf("its tools would go in [toolsets.%s] and %s, and the project uses that name for something else. Rename that first", toolsetName(c.Name), linkFile(c.Name))
	case existing == nil:
		if others, err = e.Tools(); err != nil {
			return c, err
		}
	}
	c.Toolset = toolsetName(c.Name)
	if err := c.clash(others); err != nil {
		return c, err
	}
	return c, e.serve(&c, existing, asked, update)
}

// fetch puts a package into package.json and the lock. It also returns the version that was there, if it can be had.
func (e *edit) fetch(ctx context.Context, name, spec string, local *Archive, update, served bool) (old, pkg npm.Package, err error) {
	text, declared, err := e.declared(name)
	fromRegistry := npm.FromRegistry(name, text)
	switch {
	case err != nil:
		return old, pkg, err
	case update && !declared:
		return old, pkg, errors.New("the project does not have it. To add it: toolrack add " + spec)
	case update && spec == name && !fromRegistry:
		return old, pkg, errors.New("it did not come from a registry. Give its new archive or folder")
	case local != nil && !update && !served && (declared && fromRegistry || npm.IsFramework(name)):
		return old, pkg, fmt.Errorf("it is named %s, as is a package that the project gets from a registry", name)
	case update && spec == name:
		spec += "@latest"
	}
	if declared && (update || served) {
		_ = e.packages(func(r *npm.Resolver) (err error) { // a version that cannot be had can still be replaced
			old, err = r.Resolve(ctx, filepath.Join(e.dir, "package.json"), name)
			return err
		})
	}
	if local != nil || spec != name {
		if err := e.dropArchive(text); err != nil {
			return old, pkg, err
		}
	}
	err = e.packages(func(r *npm.Resolver) (err error) {
		if local != nil {
			file := folder + "/" + local.FileName()
			if _, err := os.Stat(filepath.Join(e.dir, file)); err == nil && filepath.Join(e.Dir, file) != spec {
				return fmt.Errorf("%s is in the way. Move it first", file)
			}
			if err = e.write(file, local.Data); err == nil {
				pkg, err = r.AddArchive(ctx, name, file)
			}
			return err
		}
		if update {
			err = r.Refresh(ctx, name)
		}
		if err == nil {
			pkg, err = r.Add(ctx, spec)
		}
		return err
	})
	return old, pkg, err
}

// dropArchive removes the archive that a range of package.json names, if it is a copy that was added.
func (e *edit) dropArchive(text string) error {
	if file, ok := strings.CutPrefix(text, "file:"); ok && path.Dir(file) == folder && path.Ext(file) == ".tgz" {
		return e.write(file, nil)
	}
	return nil
}

func (c *Change) clash(others []tool.Tool) error {
	for i, t := range c.Tools {
		if slices.ContainsFunc(c.Tools[:i], func(other Summary) bool { return other.Name == t.Name }) {
			return fmt.Errorf("it has two tools named %s", t.Name)
		}
		for _, other := range others {
			if other.Name == t.Name && other.Origin.Toolset != c.Toolset {
				if other.Origin.IsGo() {
					return fmt.Errorf("it has a tool named %s, as is one that this program comes with", t.Name)
				}
				return fmt.Errorf("it has a tool named %s, and so has %s. Rename or remove that one first", t.Name, other.Origin.File)
			}
		}
	}
	return nil
}

func without(grants, others []config.Grant) []config.Grant {
	return slices.DeleteFunc(slices.Clone(grants), func(g config.Grant) bool { return slices.Contains(others, g) })
}

// serve gives a package's tools their toolset, with the grants that are consented to. before is the previous version's offer.
func (e *edit) serve(c *Change, existing *config.Toolset, before Offer, update bool) error {
	var held []config.Grant
	if existing != nil {
		held = existing.Grants()
	}
	kept := without(held, without(before.Grants, c.Grants))
	// per_user narrows a secret, so it lasts just as long as that does. Without it, every caller would act with the value in .env.
	grants := slices.DeleteFunc(slices.Clone(held), func(g config.Grant) bool {
		if g.Kind != config.SecretPerUser {
			return !slices.Contains(kept, g)
		}
		return !slices.ContainsFunc(slices.Concat(kept, c.Grants), func(to config.Grant) bool { return to.Kind == config.SecretToHost && to.Value == g.Value })
	})
	c.Revoked, c.Wanted = without(held, grants), without(c.Grants, held)
	// What the user refused or took away before is not asked for again by an update.
	more := without(c.Wanted, before.Grants)
	if update && existing != nil {
		c.Wanted = more
	}
	if c.Granted = e.Consent(*c); c.Granted {
		grants = append(grants, c.Wanted...)
	} else if existing != nil && len(more) > 0 {
		return fmt.Errorf("version %s asks for more grants, so the project keeps the one it has. To consent, run the command on a terminal or with --yes", c.Version)
	}
	// The toolset comes before its file, which the project's own include could otherwise claim for a moment.
	if existing == nil || !slices.Equal(grants, held) {
		if err := config.SetToolset(e.dir, c.Toolset, linkFile(c.Name), grants); err != nil {
			return err
		}
	}
	// The user may have edited the file, to give a tool its context or to leave one out.
	if existing != nil && (c.Previous == "" || before.Format == c.Format) {
		return nil
	}
	return e.write(linkFile(c.Name), linkSource(c.Name, c.Offer))
}

// Remove takes packages and servers out of the project, with their tools and grants.
func (p Project) Remove(names []string) error {
	return p.edit(func(e *edit) error {
		for _, name := range names {
			if err := e.remove(name); err != nil {
				return fmt.Errorf("removing %s: %w", name, err)
			}
		}
		return nil
	})
}

func (e *edit) remove(name string) error {
	name, wasServer, err := e.removeServers(name)
	if err != nil || name == "" && wasServer {
		return err
	}
	text, declared, declaredErr := e.declared(name)
	existing, _, err := e.toolsetOf(name)
	if err := errors.Join(declaredErr, err); err != nil {
		return err
	}
	if !declared && existing == nil && !wasServer {
		return errors.New("the project has no such package. Give a name from package.json, or that of a server")
	}
	if addedPackage(e.dir, linkFile(name)) == name {
		err = e.write(linkFile(name), nil)
	}
	if err == nil && existing != nil {
		err = config.RemoveToolset(e.dir, existing.Name)
	}
	if err != nil || !declared {
		return err
	}
	return errors.Join(e.dropArchive(text), e.packages(func(r *npm.Resolver) error { return r.Remove(name) }))
}
