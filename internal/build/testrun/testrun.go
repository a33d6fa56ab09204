// Package testrun runs a project's test files in the sandbox, and reports what came of them.
package testrun

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/tool"
)

// Options say which tests to run, and how.
type Options struct {
	Dir string
	// Filters keep the files whose path contains one of them. Pattern is a JavaScript regular expression for tests' names.
	Filters []string
	Pattern string
	// Record makes the tests' calls for real, and saves them.
	Record bool
	// Open opens the project's tools inside middleware. db is a SQLite file that lasts as long as one test file runs.
	Open func(ctx context.Context, db string, middleware tool.Middleware) (Rack, error)
	// Finished is given each file's results, in the order of the files.
	Finished func(*File)
	// Progress is a terminal for the line that shows downloads, or nil.
	Progress io.Writer
}

// A Rack is the tools that a test calls.
type Rack interface {
	Do(context.Context, core.Request) (tool.Result, error)
	Problems() []diag.Problem
	Close() error
}

// A Report is what came of one run.
type Report struct {
	Files    []*File
	Duration time.Duration

	tests *project.Tests
}

// A File is the results of one test file.
type File struct {
	Path string
	// Cases are in the order they were declared, after one that stands for the file itself.
	Cases    []*Case
	Duration time.Duration
	// Recorded and Replayed count calls.
	Recorded, Replayed int

	inputs bundle.Inputs
}

// A Case is a test, or a suite. What goes wrong in a suite's own hooks is the suite's failure.
type Case struct {
	// Names are those of its suites and then its own. The file itself has none.
	Names    []string
	Suite    bool
	Status   Status
	Failures []Failure
	// Output is what it printed, and what the tools that it called did.
	Output string
	// Denials are the grants that it lacked.
	Denials  []string
	Duration time.Duration
}

// A Status is how a case ended.
type Status string

// The statuses of a [Case].
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	Todo    Status = "todo"
)

// A Failure is an error at its place in the author's source.
type Failure struct {
	diag.Problem
	// Diff compares what was expected with what came, and Source is the line of the place.
	Diff, Source string
}

// Name is the case's names in one.
func (c *Case) Name() string { return strings.Join(c.Names, " > ") }

func (c *Case) fail(failure Failure) {
	c.Status, c.Failures = Failed, append(c.Failures, failure)
}

// reported are the tests, and the suites that failed by themselves.
func (f *File) reported() []*Case {
	return slices.DeleteFunc(slices.Clone(f.Cases), func(c *Case) bool { return c.Suite && c.Status != Failed })
}

// Count says how many cases ended so.
func (r *Report) Count(status Status) int { return tally(r.Files...)[status] }

func tally(files ...*File) map[Status]int {
	counts := map[Status]int{}
	for _, file := range files {
		for _, c := range file.reported() {
			counts[c.Status]++
		}
	}
	return counts
}

// Current says whether all that the run was made from is as it was.
func (r *Report) Current() bool {
	return r.tests.Current() && !slices.ContainsFunc(r.Files, func(f *File) bool { return !f.inputs.Current() })
}

// Run runs test files side by side, each in a worker of its own. Tests that fail are not an error.
func Run(ctx context.Context, options Options) (*Report, error) {
	started := time.Now()
	tests, err := project.FindTests(ctx, project.Options{Dir: options.Dir, Progress: options.Progress})
	if err != nil {
		return nil, err
	}
	report := &Report{tests: tests}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	earlier := make(chan struct{})
	close(earlier)
	for _, name := range tests.Files {
		if !selected(tests.Compiler.Dir, name, options.Filters) {
			continue
		}
		file, previous, finished := &File{Path: name}, earlier, make(chan struct{})
		report.Files, earlier = append(report.Files, file), finished
		group.Go(func() error {
			runFile(ctx, tests, options, file)
			// The wait for its turn is not to keep the next file from starting.
			go func() {
				defer close(finished)
				if <-previous; ctx.Err() == nil {
					options.Finished(file)
				}
			}()
			return nil
		})
	}
	<-earlier
	report.Duration = time.Since(started)
	return report, ctx.Err()
}

func selected(dir, file string, filters []string) bool {
	return len(filters) == 0 || slices.ContainsFunc(filters, func(filter string) bool {
		if relative, err := filepath.Rel(dir, filter); err == nil {
			filter = relative
		}
		filter = path.Clean(filepath.ToSlash(filter))
		return filter == "." || strings.Contains(file, filter)
	})
}

// Emptiness says why no test ran, or is nil if one did.
func (r *Report) Emptiness(options Options) error {
	switch {
	case len(r.tests.Files) == 0:
		return fmt.Errorf("there are no tests in %s. A test file has a name such as tools/weather.test.ts", r.tests.Compiler.Dir)
	case len(r.Files) == 0:
		return fmt.Errorf("no test file has %s in its path", strings.Join(options.Filters, " or "))
	case options.Pattern != "" && r.Count(Passed)+r.Count(Failed) == 0:
		return fmt.Errorf("no test that runs has a name that matches %q", options.Pattern)
	}
	return nil
}
