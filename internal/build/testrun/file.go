package testrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const cutNote = "\n… the rest is left out\n"

// These bound what is kept of a case's output, and of each text in a failure.
const longestOutput, longestText = 64 << 10, 16 << 10

// A fileRun is one test file while it runs.
type fileRun struct {
	*File
	options Options
	dir     string
	bundle  *bundle.Bundle
	// ctx outlasts the worker's calls. scratch is a folder for the database.
	ctx     context.Context
	scratch string

	mu     sync.Mutex
	worker *toolset.TestWorker
	root   *task
	// tasks are by Vitest's ids, which are the same in every worker of a file.
	tasks map[string]*task
	// open have begun and not ended, outermost first. latest is the test that began last.
	open   []*task
	latest *task
	done   []string
}

// A task is a case while its file runs.
type task struct {
	*Case
	id    string
	began time.Time
	// recording is the name of its file, and tools are nil unless it is open.
	recording string
	tools     *tools
}

func runFile(ctx context.Context, tests *project.Tests, options Options, file *File) {
	started := time.Now()
	r := &fileRun{File: file, options: options, dir: tests.Compiler.Dir, ctx: ctx, tasks: map[string]*task{}}
	r.root = &task{Case: &Case{Suite: true, Status: Skipped}}
	r.Cases, r.latest = []*Case{r.root.Case}, r.root
	if err := r.run(tests); err != nil {
		r.root.fail(r.plain(err.Error()))
	}
	file.Duration = time.Since(started)
}

func (r *fileRun) run(tests *project.Tests) error {
	spec, err := tests.Spec(r.Path)
	if err != nil {
		return err
	}
	spec.Log = slog.New(slog.DiscardHandler)
	if r.bundle, err = toolset.BuildTest(r.ctx, spec, r.Path); err != nil {
		return err
	}
	r.inputs = r.bundle.Inputs
	for _, problem := range r.bundle.Problems {
		if problem.Warning {
			r.print(nil, tool.Log{Text: "warning: " + problem.Message})
		} else {
			r.root.fail(Failure{Problem: problem})
		}
	}
	if len(r.bundle.Files) == 0 {
		return nil
	}
	// A download must not count against a test's timeout.
	tests.Compiler.Prefetch(r.ctx, r.bundle)
	var remove func() error
	if r.scratch, remove, err = cache.Scratch(); err != nil {
		return err
	}
	defer remove() //nolint:errcheck // A later run deletes what is left.
	spec.Services = hostapi.Services{
		"list": r.hear(r.list), "begin": r.answer(r.begin), "end": r.hear(r.end), "uncaught": r.hear(r.uncaught), "call": r.call,
	}
	for again := true; again && r.ctx.Err() == nil; {
		if again, err = r.attempt(spec); err != nil {
			return err
		}
	}
	return r.pruneRecordings()
}

// attempt runs what is left of the file in a new worker, and says whether a test cost that worker its life.
func (r *fileRun) attempt(spec toolset.Spec) (again bool, err error) {
	tap, secrets := r.tap()
	worker, err := toolset.StartTest(r.ctx, spec, r.bundle, tap, secrets)
	if err != nil {
		return false, err
	}
	r.mu.Lock()
	r.worker = worker
	plan, _ := json.Marshal(map[string]any{"pattern": r.options.Pattern, "done": append([]string{}, r.done...)}) // it has only text
	r.mu.Unlock()
	for more := true; more; plan = nil {
		var denials []string
		more, denials, err = worker.Step(r.ctx, plan, func(entry tool.Log) { r.print(nil, entry) })
		r.mu.Lock()
		r.latest.Denials = append(r.latest.Denials, denials...)
		r.mu.Unlock()
	}
	worker.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.abandon(err), nil
}

// abandon fails what was running when a worker stopped, and says whether the rest of the file can still run.
func (r *fileRun) abandon(cause error) (again bool) {
	if cause != nil {
		message := cause.Error()
		if failure, ok := errors.AsType[*tool.Error](cause); ok {
			message = strings.Replace(failure.Message, "the tool called", "it called", 1)
		}
		blamed := slices.DeleteFunc(slices.Clone(r.open), func(t *task) bool { return t.Suite })
		if len(blamed) == 0 {
			blamed = []*task{r.innermost()}
		} else if len(blamed) > 1 {
			message += "\nThe cause may be in a test that ran at the same time."
		}
		for _, t := range blamed {
			t.fail(r.plain("Stopped: " + r.worker.Redact(message)))
			again = again || t != r.root && !slices.Contains(r.done, t.id)
			r.done = append(r.done, t.id)
		}
	}
	for len(r.open) > 0 {
		r.close(r.open[0], false)
	}
	return again
}

func (r *fileRun) innermost() *task {
	if len(r.open) == 0 {
		return r.root
	}
	return r.open[len(r.open)-1]
}

// print adds to a task's output, or for nil to that of the task which is running.
func (r *fileRun) print(t *task, entry tool.Log) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A call that was not awaited may outlast its task, whose results are then being read.
	if t != nil && t.tools == nil {
		return
	}
	if t = cmp.Or(t, r.innermost()); len(t.Output) < longestOutput {
		t.Output = truncate.Bytes(t.Output+entry.Text+"\n", longestOutput, cutNote)
	}
}

// news is what the runtime's run.ts tells.
type news struct {
	ID, State string
	// Alone says that no other test runs beside the one that begins.
	Alone   bool
	Entries []struct {
		ID          string
		Names       []string
		Suite, Todo bool
	}
	Failures []thrown
}

type thrown struct{ Message, Stack, Diff, ToolStack string }

func (r *fileRun) hear(handle func(news)) hostapi.Method {
	return r.answer(func(n news) any {
		handle(n)
		return nil
	})
}

func (r *fileRun) answer(handle func(news) (reply any)) hostapi.Method {
	return func(_ context.Context, body json.RawMessage) (json.RawMessage, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		var n news
		if err := json.Unmarshal([]byte(r.worker.Redact(string(body))), &n); err != nil {
			return nil, err
		}
		return json.Marshal(handle(n))
	}
}

func (r *fileRun) list(n news) {
	seen := map[string]int{}
	for _, entry := range n.Entries {
		t := r.root
		if len(entry.Names) > 0 {
			t = &task{Case: &Case{Names: entry.Names, Suite: entry.Suite, Status: Skipped}}
		}
		name := t.Name()
		seen[name]++
		if r.tasks[entry.ID] != nil {
			continue
		}
		if entry.Todo {
			t.Status = Todo
		}
		t.id, t.recording, r.tasks[entry.ID] = entry.ID, recordingName(name, seen[name]), t
		if t != r.root {
			r.Cases = append(r.Cases, t.Case)
		}
	}
}

// begin answers with the task's clock, if it has one.
func (r *fileRun) begin(n news) any {
	if t := r.tasks[n.ID]; t != nil && t.tools == nil {
		t.began, t.tools, r.open = time.Now(), r.toolsFor(t), append(r.open, t)
		if !t.Suite {
			r.latest = t
		}
		if n.Alone {
			return r.beginOwn(t)
		}
	}
	return nil
}

func (r *fileRun) end(n news) {
	t := r.tasks[n.ID]
	if t == nil || t.tools == nil {
		return
	}
	if n.State == "pass" && t.Status != Failed {
		t.Status = Passed
	}
	for _, failure := range n.Failures {
		t.fail(r.locate(failure))
	}
	if !t.Suite {
		r.done = append(r.done, t.id)
	}
	r.close(t, n.State != "skip")
}

func (r *fileRun) uncaught(n news) {
	for _, failure := range n.Failures {
		failure.Message = "Nothing caught this error: " + failure.Message
		r.innermost().fail(r.locate(failure))
	}
}

// close ends a task. whole says that it ran to its end.
func (r *fileRun) close(t *task, whole bool) {
	t.Duration += time.Since(t.began)
	r.open = slices.DeleteFunc(r.open, func(other *task) bool { return other == t })
	used := t.tools
	t.tools = nil
	r.release(t, used, whole)
}

func (r *fileRun) plain(message string) Failure {
	return Failure{Problem: diag.Problem{File: r.Path, Message: message}}
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[\d;]*m`) })

const longestSource = 200

func (r *fileRun) locate(t thrown) Failure {
	clean := func(text string) string {
		return truncate.Bytes(colours().ReplaceAllString(text, ""), longestText, cutNote)
	}
	failure := Failure{Problem: r.bundle.Problem(string(r.bundle.Relocate([]byte(clean(t.Message)))), t.Stack), Diff: clean(t.Diff)}
	failure.Detail = strings.Join(slices.Compact(strings.Split(failure.Detail, "\n")), "\n")
	if t.ToolStack != "" {
		failure.Detail = strings.TrimSpace(t.ToolStack) + "\n" + failure.Detail
	}
	failure.File = cmp.Or(failure.File, r.Path)
	source, _ := os.ReadFile(filepath.Join(r.dir, failure.File)) // the line is a help, and no more
	if lines := strings.Split(string(source), "\n"); failure.Line > 0 && failure.Line <= len(lines) && len(lines[failure.Line-1]) <= longestSource {
		failure.Source = strings.TrimSpace(r.worker.Redact(lines[failure.Line-1]))
	}
	return failure
}
