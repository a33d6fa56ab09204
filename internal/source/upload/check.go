package upload

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/source/personal"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// longestLoad bounds the first loading of all an upload's files together.
const longestLoad = time.Minute

// A Checked is an upload that loads. Both parts are to be stored with its source.
type Checked struct {
	// Lock pins its packages. It is empty if there are none.
	Lock    []byte
	Summary Summary

	settings *config.Config
}

// HasRemotes says whether the upload has remote servers, whose tools it lacks until [Host.AskRemotes] has been called.
func (c *Checked) HasRemotes() bool { return len(remotesOf(c.settings)) > 0 }

// A program is what the cache keeps of an upload: enough to run it without its source.
type program struct {
	// Prepared is nil for an upload that has only servers.
	*toolset.Prepared
	// Servers has those that run here, by name.
	Servers map[string]*servers.Built
	// Settings is the text of its toolrack.toml.
	Settings []byte
}

// restore says whether a program from the cache still has all that it needs.
func (p *program) restore(library *bundle.Compiler) bool {
	for _, built := range p.Servers {
		if built.Bundle != nil && !library.Restore(built.Bundle) {
			return false
		}
	}
	return p.Prepared == nil || library.Restore(p.Bundle)
}

func programKey(digest string) string { return "upload " + digest }

// Check bundles an upload and loads it, with placeholders for its secrets and no I/O.
// A refusal is a [tool.InvalidInput] that lists the problems. It takes turns with the other builds of the caller's tenant.
func (h *Host) Check(ctx context.Context, files Files) (*Checked, error) {
	if err := files.validate(); err != nil {
		return nil, err
	}
	checked, p, err := h.build(ctx, tool.CallerFrom(ctx).Tenant, files, config.Auto)
	if err != nil {
		return nil, err
	}
	checked.Summary.Digest = files.digest(checked.Lock)
	_ = h.options.Cache.PutJSON(programKey(checked.Summary.Digest), p)
	return checked, nil
}

// build waits its turn, and gives the files a folder for as long as it takes. An engine other than Auto replaces theirs.
func (h *Host) build(ctx context.Context, tenant string, files Files, engine config.Engine) (*Checked, *program, error) {
	h.mu.Lock()
	if h.life.Err() != nil {
		h.mu.Unlock()
		return nil, nil, errClosed()
	}
	h.busy.Add(1)
	if h.buildingFor[tenant] == nil {
		h.buildingFor[tenant] = make(chan struct{}, cap(h.building)/2)
	}
	own := h.buildingFor[tenant]
	h.mu.Unlock()
	defer h.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.life, cancel)()
	for _, turns := range []chan struct{}{own, h.building} {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			return nil, nil, h.fault(ctx.Err())
		}
	}

	h.swept.Do(func() { sweep(homeIn(h.options.Cache)) })
	dir, store, err := layOut(h.options.Cache, files)
	defer func() { _ = os.RemoveAll(dir) }()
	if err != nil {
		return nil, nil, h.fault(err)
	}
	j := &job{Host: h, files: files, store: store, dir: dir, engine: engine}
	checked, p, err := j.run(ctx)
	switch {
	case err != nil:
		return nil, nil, h.fault(err)
	case len(j.problems) > 0:
		return nil, nil, refuse(j.problems...)
	}
	return checked, p, nil
}

const sourcePrefix = "source-"

func homeIn(c *cache.Cache) string { return filepath.Join(c.Dir(), "uploads") }

// layOut writes files into a new folder, which the caller removes even after an error.
// Uploads have a store of their own, since the user's may hold packages that took a token to fetch.
// With the source beside it, the paths between the two show nothing of the server.
func layOut(c *cache.Cache, files Files) (dir, store string, err error) {
	dir, store = filepath.Join(homeIn(c), sourcePrefix+rand.Text()), filepath.Join(homeIn(c), "packages")
	return dir, store, errors.Join(os.MkdirAll(store, 0o700), os.Mkdir(dir, 0o700), files.write(dir))
}

// sweep removes the source that a killed server has left. No build lasts for an hour.
func sweep(home string) {
	entries, _ := os.ReadDir(home) // at first there is no such folder
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), sourcePrefix) && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(filepath.Join(home, entry.Name()))
		}
	}
}

func errClosed() error { return tool.Errorf(tool.Unavailable, "the server is shutting down") }

// fault keeps from a tenant the words of an error that is the server's own.
func (h *Host) fault(err error) error {
	if !errors.Is(err, context.Canceled) {
		h.options.Log.Error("an upload could not be built", "error", err)
	}
	message := "the server could not build the toolset. Its log says why"
	if errors.Is(err, syscall.ENOSPC) {
		message = "the server could not build the toolset, because its cache's disk is full. Try again when it has room"
	}
	return &tool.Error{Code: tool.Unavailable, Message: message, Cause: err}
}

// A job is one build of an upload.
type job struct {
	*Host
	files              Files
	engine             config.Engine
	dir, store         string
	problems, warnings []diag.Problem
}

// note takes problems, and the server's paths out of them. It says whether the upload is still sound.
func (j *job) note(problems ...diag.Problem) bool {
	hide := strings.NewReplacer(
		j.dir+string(filepath.Separator), "", j.dir, ".", filepath.Base(j.dir), ".", j.store, "packages", j.options.Cache.Dir(), "cache",
	).Replace
	for _, p := range problems {
		if p.File, p.Message, p.Detail = hide(p.File), hide(p.Message), hide(p.Detail); p.Warning {
			j.warnings = append(j.warnings, p)
		} else {
			j.problems = append(j.problems, p)
		}
	}
	return len(j.problems) == 0
}

// run stops, with no result and no error, at the first step that finds a problem.
func (j *job) run(ctx context.Context) (*Checked, *program, error) {
	settings, err := j.settings(j.files[config.FileName])
	if err != nil {
		j.note(diag.Problem{Message: err.Error()})
		return nil, nil, nil //nolint:nilerr // it is the upload's problem
	}
	files, problems := project.ToolFiles(j.dir, settings)
	if len(files)+len(settings.Servers) == 0 {
		problems = append(problems, diag.Problem{Message: "it has no tool file. Put TypeScript or JavaScript under tools/, or name the files with include in " + config.FileName})
	}
	if !j.note(problems...) {
		return nil, nil, nil
	}
	compiler, own := &bundle.Compiler{Dir: j.dir, Cache: j.options.Cache}, settings.Project
	p := &program{Settings: j.files[config.FileName], Servers: map[string]*servers.Built{}}
	checked := &Checked{settings: settings}
	summary, engine := &checked.Summary, own.Engine
	summary.addGrants(own)
	summary.Credentials = personal.Credentials(own)
	if len(files) > 0 {
		sealed, err := j.compile(ctx, compiler, own, files)
		if err != nil || !j.note(sealed.Bundle.Problems...) {
			return nil, nil, err
		}
		var tools []tool.Tool
		if p.Prepared, tools, err = j.load(ctx, compiler, settings, sealed); p.Prepared == nil {
			return nil, nil, err
		}
		summary.Packages, summary.Namespaces, engine = sealed.Packages, p.Namespaces(), sealed.Bundle.Engine
		for _, t := range tools {
			summary.Tools = append(summary.Tools, summarizeTool(t))
		}
	}
	if err := j.listServers(ctx, compiler, settings, summary, p); err != nil || !j.note(checkRates(summary.Tools, settings)...) {
		return nil, nil, err
	}
	if !checked.HasRemotes() && !j.note(checkNames(summary.Tools, settings)...) {
		if len(summary.Tools) == 0 {
			// These may say why.
			j.problems = append(j.warnings, j.problems...)
		}
		return nil, nil, nil
	}
	if checked.Lock, err = os.ReadFile(filepath.Join(j.dir, lockName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	own.Limits.Memory = min(own.Limits.MemoryOn(engine), j.options.Limits.Memory)
	summary.Limits, summary.Warnings = summarizeLimits(own.Limits), describe(j.warnings)
	return checked, p, nil
}

func (j *job) compile(ctx context.Context, compiler *bundle.Compiler, own config.Toolset, files []string) (sealed *bundle.Sealed, err error) {
	spec, err := j.spec(&config.Config{Project: own}, nil, j.options.Log)
	if err != nil {
		return nil, err
	}
	spec.Config.Engine = cmp.Or(j.engine, spec.Config.Engine)
	b, _, err := toolset.Build(ctx, spec, toolset.Builder{
		Survey: func() (string, error) { return compiler.SurveySealed(ctx, j.store, files) },
		Build: func(engine config.Engine) (b *bundle.Bundle, err error) {
			if sealed, err = compiler.BuildSealed(ctx, j.store, files, engine); err != nil {
				return nil, err
			}
			return sealed.Bundle, nil
		},
	})
	// There was no build if V8 is demanded and cannot be had.
	return cmp.Or(sealed, &bundle.Sealed{Bundle: b}), err
}

func (j *job) load(ctx context.Context, compiler *bundle.Compiler, settings *config.Config, sealed *bundle.Sealed) (*toolset.Prepared, []tool.Tool, error) {
	spec, err := j.spec(settings, standIns(settings.Project), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, nil, err
	}
	spec.Compiler, spec.Upload.Offline, spec.MaxMemory = compiler, true, j.options.Limits.Memory
	limited, cancel := context.WithTimeout(ctx, longestLoad)
	defer cancel()
	prepared, problems, err := toolset.Prepare(limited, spec, sealed)
	if ctx.Err() == nil && limited.Err() != nil {
		problems, err = []diag.Problem{{Message: fmt.Sprintf("its files took more than %v to load", longestLoad)}}, nil
	}
	if err != nil || !j.note(problems...) {
		return nil, nil, err
	}
	return prepared, prepared.Open(limited, spec).Tools, nil
}

// checkNames says what is wrong with an upload's tools as a whole.
func checkNames(tools []ToolSummary, settings *config.Config) []diag.Problem {
	if len(tools) == 0 {
		return []diag.Problem{{Message: "its files export no tool"}}
	}
	problems, stray := clashes(tools), maps.Clone(settings.Tools)
	for _, t := range tools {
		maps.DeleteFunc(stray, func(key string, _ config.Tool) bool { return config.Covers(key, t.Name) })
	}
	for _, name := range slices.Sorted(maps.Keys(stray)) {
		problems = append(problems, diag.Problem{Warning: true, File: config.FileName, Line: stray[name].Line, Message: fmt.Sprintf("the upload has no tool %q for these settings", name)})
	}
	return problems
}

func clashes(tools []ToolSummary) (problems []diag.Problem) {
	first := map[string]ToolSummary{}
	for _, t := range tools {
		name := tool.ListedName(t.Name)
		if other, taken := first[name]; taken {
			problems = append(problems, diag.Problem{File: t.File, Line: t.Line, Message: fmt.Sprintf("%s:%d also has a tool named %s. Rename one of them", other.File, other.Line, name)})
		}
		first[name] = t
	}
	return problems
}
