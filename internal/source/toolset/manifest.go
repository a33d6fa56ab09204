package toolset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A manifest is what loading a bundle showed. While it is cached, listing the tools runs no JavaScript.
type manifest struct {
	// Files are those that loaded.
	Files []string
	Tools []listing
	// Servers are the MCP servers that the files export. Of each, only the key and the place are known.
	Servers  []listing `json:",omitempty"`
	Problems []diag.Problem

	// repeatable is set when another load would show the same: this one did no I/O, read no clock and passed no limit.
	repeatable bool
	// interrupted are the files whose tools are missing because of a time limit, or for want of a worker or a unit.
	interrupted []string
}

// A listing is one tool, as the runtime's describe unit gives it, with its place.
type listing struct {
	Key, Name, Style, Description, ClassName string
	InputSchema, FullSchema                  json.RawMessage
	OutputSchema, PlainSchema                json.RawMessage `json:",omitempty"`
	ChecksInput, ChecksOutput                bool
	Title                                    string           `json:",omitempty"`
	Annotations                              tool.Annotations `json:",omitzero"`
	// MayAsk says that the tool's own code decides whether a call needs approval, and AlwaysAsks that each one does.
	Idempotent, MayAsk, AlwaysAsks bool `json:",omitempty"`

	File string
	Line int
	// Namespaces are those of a Twinit descriptor.
	Namespaces []string `json:",omitempty"`
}

type described struct {
	listing
	Exports []export
	Problem *struct {
		Message, Stack string
		Warning        bool
	}
}

type export struct {
	File string
	Path []string
}

// discover runs the bundle's files and asks what tools they export. It returns the worker, ready for calls.
func (in *instance) discover(ctx context.Context) (*manifest, *sandbox.Worker, error) {
	l, err := in.load(ctx, in.bundle.Files, true)
	if err != nil {
		return nil, nil, err
	}
	m := &manifest{Files: l.files, Problems: l.warnings, interrupted: l.interrupted}
	for _, file := range slices.Sorted(maps.Keys(l.failures)) {
		m.Problems = append(m.Problems, l.failures[file])
	}
	var answer struct {
		ReadClock bool
		Tools     []described
		Strays    []stray
	}
	outcome, err := l.worker.Do(ctx, in.loadJob("describe", "", "listing the tools"))
	if err == nil && outcome.Failure != nil {
		err = outcome.Failure
	}
	if err == nil {
		err = json.Unmarshal(in.guard.Redact(outcome.Body), &answer)
	}
	if err != nil {
		problem := diag.Problem{Message: in.redact(fmt.Sprintf("the tools of %v cannot be listed: %v", l.files, err))}
		if problem.Transient = !l.worker.Usable() || outcome.Failure != nil && in.interrupted(outcome.Failure.Code); problem.Transient {
			m.interrupted = append(m.interrupted, l.files...)
		}
		m.Problems = append(m.Problems, problem)
		return m, l.worker, nil
	}
	m.repeatable = !l.disturbed && !in.linkFailed.Load() && !l.worker.AskedForIO() && !answer.ReadClock
	sources := map[string][]byte{}
	sourceOf := func(file string) []byte {
		if _, ok := sources[file]; !ok {
			sources[file], _ = os.ReadFile(filepath.Join(in.spec.Compiler.Dir, file)) // one that has gone has no line
		}
		return sources[file]
	}
	m.Problems = append(m.Problems, hints(l.files, answer.Tools, answer.Strays, sourceOf)...)
	for _, found := range answer.Tools {
		found.File, found.Line = locate(found.Exports, l.files, sourceOf)
		if found.Style == "mcp" {
			m.Servers = append(m.Servers, found.listing)
			continue
		}
		if problem := in.problemOf(&found); problem != nil {
			// A schema may have failed for want of a unit that could not be downloaded.
			problem.Transient = !problem.Warning && in.linkFailed.Load()
			m.Problems = append(m.Problems, *problem)
			m.repeatable = m.repeatable && problem.Warning
			continue
		}
		m.Tools = append(m.Tools, found.listing)
	}
	return m, l.worker, nil
}

func (in *instance) problemOf(found *described) *diag.Problem {
	problem := diag.Problem{File: found.File, Line: found.Line}
	switch {
	case found.Problem != nil:
		if problem = in.latestBundle().Problem(found.Problem.Message, found.Problem.Stack); problem.File == "" {
			problem.File, problem.Line = found.File, found.Line
		}
		problem.Warning = found.Problem.Warning
	case found.Name == "":
		problem.Message = "a tool has an empty name"
	default:
		if problem.Message = found.makePortable(); problem.Message == "" {
			return nil
		}
	}
	return &problem
}

// makePortable turns the InputSchema that was written into the one that is listed, so that a start from
// the cached manifest need not. It says what is wrong with the schemas, if anything.
func (l *listing) makePortable() string {
	t, err := core.Listable(tool.Tool{
		Name: l.Name, InputSchema: l.InputSchema, OutputSchema: l.OutputSchema, ChecksInput: l.ChecksInput, ChecksOutput: l.ChecksOutput,
	})
	if err != nil {
		return err.Error()
	}
	l.InputSchema, l.FullSchema = t.InputSchema, t.FullSchema
	return ""
}

// locate finds where a tool is written: the first of its exports that is a definition, and not one that passes it on.
func locate(exports []export, files []string, sourceOf func(file string) []byte) (file string, line int) {
	for _, e := range exports {
		if len(e.Path) == 0 || !slices.Contains(files, e.File) {
			continue
		}
		source := sourceOf(e.File)
		at := definitionOf(e.Path[len(e.Path)-1], source)
		if at < 0 && len(e.Path) > 1 && len(exports) == 1 {
			at = definitionOf(e.Path[0], source)
		}
		if at >= 0 {
			return e.File, 1 + bytes.Count(source[:at], []byte("\n"))
		}
		file = cmp.Or(file, e.File)
	}
	return file, 0
}

var defaultExport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bexport default\b|\bmodule\.exports\s*=|\bfunction execute\b`)
})

func definitionOf(name string, source []byte) int {
	expression := defaultExport()
	if name != "default" {
		const named = `\b(?:const|let|var|class|function) %s\b|\bexports\.%[1]s\s*=|\b%[1]s['"]?\s*:\s*(?:\{|new |[\w.]+[(<])`
		var err error
		if expression, err = regexp.Compile(fmt.Sprintf(named, regexp.QuoteMeta(name))); err != nil {
			return -1
		}
	}
	if at := expression.FindIndex(source); at != nil {
		return at[0]
	}
	return -1
}
