package share

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/build/share/draft"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
)

// ServerOptions are what a person may say of a server that is being added.
type ServerOptions struct {
	// Name is that of its table, and URL the address of an OpenAPI file's API.
	Name, URL string
	// Headers are each "Name: value".
	Headers []string
}

// A ServerChange is what adding one server comes to. Its draft has the name that the table got, and only what is new.
type ServerChange struct {
	*draft.Draft
	// Existed says that the project had the server, whose settings then stay. Granted says that it got its Wanted grants.
	Existed, Granted bool
}

// An Imported is one entry of a client's file. It has a Server unless it was skipped or has a fault.
type Imported struct {
	draft.Entry
	Server *ServerChange
}

func isAddress(spec string) bool {
	return (strings.HasPrefix(spec, "http://") || strings.HasPrefix(spec, "https://")) && !strings.HasSuffix(spec, ".tgz") && !strings.HasSuffix(spec, ".git")
}

// shownSpec leaves out the parts of an address that may hold a key.
func shownSpec(spec string) string {
	if address, err := url.Parse(spec); err == nil && isAddress(spec) {
		return address.Host
	}
	return spec
}

// addSource adds the server at an address or in a file. It gives nil for a spec that is neither, such as the package chart.js.
func (e *edit) addSource(spec string) (*ServerChange, error) {
	file := spec
	if !filepath.IsAbs(file) {
		file = filepath.Join(e.dir, file)
	}
	info, err := os.Stat(file)
	isFile := err == nil && info.Mode().IsRegular()
	isAPI := draft.IsDescription(spec) && (isFile || isPath(spec) || filepath.Ext(spec) != ".json")
	isEntry := isFile && slices.Contains([]string{".ts", ".mts", ".js", ".mjs", ".cjs"}, filepath.Ext(spec)) && (isPath(spec) || filepath.Ext(spec) != ".js")
	if !isAddress(spec) && !isAPI && !isEntry {
		return nil, nil
	}
	drafts, err := draft.Open(e.dir)
	if err != nil {
		return nil, err
	}
	var d *draft.Draft
	switch options := e.Server; {
	case isAddress(spec):
		d, err = drafts.Remote(options.Name, spec, options.Headers)
	case isAPI:
		d, err = drafts.API(options.Name, file, options.URL, options.Headers)
	default:
		d, err = drafts.File(options.Name, file)
	}
	if err != nil {
		return nil, err
	}
	return e.addServer(d)
}

// addProgram adds the server of a package that has been fetched. have are the servers that run it already.
func (e *edit) addProgram(name string, pkg npm.Package, have []config.Server) (*ServerChange, error) {
	drafts, err := draft.Open(e.dir)
	if err != nil {
		return nil, err
	}
	table := e.Server.Name
	if len(have) > 0 && table == "" {
		table = have[0].Name
	}
	return e.addServer(drafts.Package(table, name, pkg.Dir))
}

// serversOf returns the servers that run a package.
func (e *edit) serversOf(name string) ([]config.Server, error) {
	settings, err := config.Load(e.dir)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(settings.Servers, func(s config.Server) bool { return s.Package == "" || npm.NameOf(s.Package) != name }), nil
}

// sameSource says whether two tables stand for one server, whatever keys they have.
func sameSource(a, b config.Server) bool {
	if a.Kind == config.ServerRemote {
		return b.Kind == a.Kind && strings.Split(a.URL, "?")[0] == strings.Split(b.URL, "?")[0]
	}
	return a.File == b.File && a.OpenAPI == b.OpenAPI && npm.NameOf(a.Package) == npm.NameOf(b.Package) && slices.Equal(a.Command, b.Command)
}

// addServer writes a draft's table. It overwrites none: where the name stands for something else, it takes the next one.
func (e *edit) addServer(d *draft.Draft) (*ServerChange, error) {
	if problem, ok := errors.AsType[diag.Problem](config.CheckServer(d.Server, slices.Concat(d.Given, d.Wanted))); ok {
		// Its place is in a table that was never written.
		return nil, errors.New(problem.Message)
	}
	settings, err := config.Load(e.dir)
	if err != nil {
		return nil, err
	}
	wanted := d.Name
	for n := 2; slices.ContainsFunc(settings.AllToolsets(), func(t config.Toolset) bool { return t.Name == d.Name }); n++ {
		if i := slices.IndexFunc(settings.Servers, func(s config.Server) bool { return s.Name == d.Name && sameSource(s, d.Server) }); i >= 0 {
			return e.keepServer(d, settings.Servers[i])
		}
		d.Name = fmt.Sprint(wanted, n)
	}
	c := &ServerChange{Draft: d, Granted: len(d.Wanted) == 0 || e.ConsentToServer(d)}
	grants := d.Given
	if c.Granted {
		grants = slices.Concat(grants, d.Wanted)
	}
	if err := e.addValues(d.Values); err != nil {
		return nil, err
	}
	if err := config.AddServer(e.dir, d.Server, grants); err != nil || d.Folder == "" {
		return c, err
	}
	return c, os.MkdirAll(d.Folder, 0o755)
}

// keepServer leaves a table as it is, but for the grants that it lacks and that are consented to.
func (e *edit) keepServer(d *draft.Draft, have config.Server) (*ServerChange, error) {
	if len(d.Values) > 0 || len(d.Args) > 0 && !slices.Equal(d.Args, have.Args) {
		d.Notes = append(d.Notes, "its keys or arguments differ from those in the project, and were not copied. To replace the server, remove it first")
	}
	d.Wanted, d.Given, d.Values = without(d.Wanted, have.Grants()), nil, nil
	if !maps.Equal(d.Env, have.Env) {
		// It keeps its data elsewhere.
		d.Wanted = slices.DeleteFunc(d.Wanted, func(g config.Grant) bool { return filepath.Join(e.dir, g.Value) == d.Folder })
	}
	c := &ServerChange{Draft: d, Existed: true, Granted: len(d.Wanted) == 0 || e.ConsentToServer(d)}
	if !c.Granted {
		return c, nil
	}
	return c, config.GrantServer(e.dir, d.Name, d.Wanted)
}

// addValues puts in .env those of the variables that an earlier draft has not.
func (e *edit) addValues(values map[string]string) error {
	env, err := config.LoadEnv(e.dir)
	if err != nil {
		return err
	}
	values = maps.Clone(values)
	if maps.DeleteFunc(values, func(name, _ string) bool { return env.InFile(name) }); len(values) == 0 {
		return nil
	}
	if err := errors.Join(e.HideEnvFile(), e.note(config.EnvFileName)); err != nil {
		return err
	}
	return config.AddVariables(e.dir, values)
}

// Import adds the servers of a client's settings, each whole or not at all. It leaves the client's file as it is.
// report is given each entry as it is done.
func (p Project) Import(ctx context.Context, file string, report func(Imported)) error {
	var drafts *draft.Project
	var entries []draft.Entry
	err := p.edit(func(e *edit) (err error) {
		if drafts, err = draft.Open(e.dir); err == nil {
			entries, err = drafts.Client(file)
		}
		return err
	})
	for _, entry := range entries {
		done := Imported{Entry: entry}
		if entry.Draft != nil {
			done.Err = p.edit(func(e *edit) (err error) {
				if entry.Draft.Kind == config.ServerPackage {
					drafts.Examine(entry.Draft, e.programDir(ctx, entry.Draft))
				}
				if err = ctx.Err(); err == nil {
					done.Server, err = e.addServer(entry.Draft)
				}
				return err
			})
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		report(done)
	}
	return err
}

// programDir fetches a draft's package. One that cannot be had now is imported all the same.
func (e *edit) programDir(ctx context.Context, d *draft.Draft) string {
	var pkg npm.Package
	err := e.packages(func(r *npm.Resolver) (err error) {
		pkg, err = r.Resolve(ctx, filepath.Join(e.dir, config.FileName), d.Package)
		return err
	})
	if err != nil {
		d.Notes = append(d.Notes, fmt.Sprintf("its package could not be fetched, so what it needs is not known: %v", err))
	}
	return pkg.Dir
}

// removeServers takes out the server of that name, or else those of that package. It returns the package that none runs any more.
func (e *edit) removeServers(name string) (pkg string, removed bool, err error) {
	settings, err := config.Load(e.dir)
	if err != nil {
		return "", false, err
	}
	pkg = name
	gone, _ := e.serversOf(name) // the settings have just been read
	if i := slices.IndexFunc(settings.Servers, func(s config.Server) bool { return s.Name == name }); i >= 0 {
		gone, pkg = settings.Servers[i:i+1], npm.NameOf(settings.Servers[i].Package)
	}
	for _, s := range gone {
		if err := config.RemoveServer(e.dir, s.Name); err != nil {
			return "", false, err
		}
	}
	if left, _ := e.serversOf(pkg); len(left) > 0 {
		pkg = ""
	}
	return pkg, len(gone) > 0, nil
}
