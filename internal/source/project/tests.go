package project

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/toolset"
)

// Tests are a project's test files, and its settings, as they were at one moment.
type Tests struct {
	Compiler *bundle.Compiler
	// Files are relative to the project, with forward slashes.
	Files []string

	settings   *config.Config
	env        *config.Env
	layout     layout
	protection *protection
	// inputs are those of the tools.
	inputs []bundle.Inputs
}

// FindTests reads a project's settings and finds its test files. It compiles the tools, whose files no test may write, and runs nothing.
func FindTests(ctx context.Context, options Options) (*Tests, error) {
	compiler, err := newCompiler(options.Dir, options.Progress)
	if err != nil {
		return nil, err
	}
	t := &Tests{Compiler: compiler, protection: &protection{dir: compiler.Dir, cache: compiler.Cache.Dir()}}
	if err := t.look(); err != nil {
		return nil, err
	}
	scan := t.protection.begin(t.layout, 0)
	for name := range t.layout.files {
		b, err := t.build(ctx, name)
		if err != nil {
			return nil, err
		}
		scan.add(b)
		t.inputs = append(t.inputs, b.Inputs)
	}
	return t, nil
}

// build compiles a toolset as a load would.
func (t *Tests) build(ctx context.Context, name string) (*bundle.Bundle, error) {
	spec := toolset.Spec{Compiler: t.Compiler, Files: t.layout.files[name], Config: t.settings.Project, Env: t.env, Log: slog.Default()}
	if i := slices.IndexFunc(t.settings.Toolsets, func(named config.Toolset) bool { return named.Name == name }); i >= 0 {
		spec.Config = t.settings.Toolsets[i]
	}
	b, _, err := toolset.Build(ctx, spec, spec.Builder(ctx))
	return b, err
}

func (t *Tests) look() (err error) {
	dir := t.Compiler.Dir
	if t.settings, err = config.Load(dir); err != nil {
		return err
	}
	if t.env, err = config.LoadEnv(dir); err != nil {
		return err
	}
	t.layout = findLayout(dir, t.settings)
	return fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return nil //nolint:nilerr // a folder that cannot be read has no tests to run
		}
		name := entry.Name()
		hidden := name[0] == '.' && !slices.Contains(t.layout.folders, file)
		if entry.IsDir() && (hidden || name == "node_modules") {
			return fs.SkipDir
		}
		if !entry.IsDir() && !hidden && subjectOf(file) != "" {
			t.Files = append(t.Files, file)
		}
		return nil
	})
}

// subjectOf gives the file that a test file is named after, or "" for any other file.
func subjectOf(file string) string {
	ending := path.Ext(file)
	for _, kind := range []string{".test", ".spec"} {
		if stem, ok := strings.CutSuffix(file, kind+ending); ok && bundle.IsSource(file) {
			return stem + ending
		}
	}
	return ""
}

// Current says whether the settings, the tools and the list of test files are as they were.
func (t *Tests) Current() bool {
	now := &Tests{Compiler: t.Compiler}
	return now.look() == nil && slices.Equal(now.Files, t.Files) &&
		reflect.DeepEqual([]any{now.settings, now.env, now.layout.files}, []any{t.settings, t.env, t.layout.files}) &&
		!slices.ContainsFunc(t.inputs, func(in bundle.Inputs) bool { return !in.Current() })
}

// Spec gives a test file the grants of the named toolset that includes it, or the file that it is named after,
// and otherwise the project's own.
func (t *Tests) Spec(file string) (toolset.Spec, error) {
	spec := toolset.Spec{Compiler: t.Compiler, Config: t.settings.Project, Env: t.env, Protected: t.protection}
	includes := func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern, subjectOf(file)) ||
			strings.HasPrefix(file, path.Clean(pattern)+"/")
	}
	for _, named := range t.settings.Toolsets {
		if !slices.ContainsFunc(named.Include, includes) {
			continue
		}
		if spec.Config.Name != "" {
			return spec, fmt.Errorf("the toolsets %s and %s both include this file, so it has the grants of neither", spec.Config.Name, named.Name)
		}
		spec.Config = named
	}
	return spec, nil
}
