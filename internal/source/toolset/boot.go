package toolset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// longestLoad caps a file's time to load, since clients wait for the list of tools and soon give up.
const longestLoad = 20 * time.Second

// A loading is what came of running a toolset's files in a worker.
type loading struct {
	worker *sandbox.Worker
	// files loaded, and each of failures did not.
	files    []string
	failures map[string]diag.Problem
	warnings []diag.Problem
	// disturbed is set when a file passed a limit, which it may not do another time.
	disturbed bool
	// interrupted are the files that ran out of time, or failed for want of a worker or a unit of the library.
	interrupted []string
}

func (in *instance) boot(ctx context.Context) (*sandbox.Worker, error) {
	l, err := in.load(ctx, in.manifest.Files, false)
	if err != nil {
		return nil, err
	}
	l.worker.Unloaded = l.failures
	return l.worker, nil
}

// load starts a worker and imports files into it. A file that costs the worker its life is left out of the next one.
func (in *instance) load(ctx context.Context, files []string, watchClock bool) (*loading, error) {
	l := &loading{failures: map[string]diag.Problem{}}
	for {
		var err error
		if l.worker, err = in.startWorker(ctx, in.nextBundle(ctx), watchClock); err != nil {
			return nil, err
		}
		l.files, l.warnings = nil, nil
		survived, err := in.importFiles(ctx, l, files)
		if survived {
			return l, nil
		}
		l.worker.Close()
		if err != nil {
			return nil, err
		}
		l.disturbed = true
	}
}

func (in *instance) importFiles(ctx context.Context, l *loading, files []string) (survived bool, err error) {
	for _, file := range files {
		if _, failed := l.failures[file]; failed {
			continue
		}
		outcome, err := l.worker.Do(ctx, in.loadJob("import", file, "loading "+file))
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if err != nil {
			if len(l.files) == 0 {
				return false, errors.New("a worker ended before it had loaded anything")
			}
			// Nothing but work left running by the file before can have retired the worker.
			file = l.files[len(l.files)-1]
			outcome.Failure = tool.Errorf(tool.Unavailable, "work that it left running after loading passed a limit")
		}
		if outcome.Failure == nil {
			l.files = append(l.files, file)
			for _, denial := range outcome.Denials {
				l.warnings = append(l.warnings, diag.Problem{Warning: true, File: file, Message: in.redact(denial.Message("while loading, it"))})
			}
			continue
		}
		code, problem := outcome.Failure.Code, in.loadProblem(file, l.worker, outcome)
		if problem.Transient = in.interrupted(code); problem.Transient {
			l.interrupted = append(l.interrupted, file)
		}
		// The I/O may have been that of a module which an earlier file imported first.
		problem.Transient = problem.Transient || code != tool.Denied && l.worker.AskedForIO()
		l.failures[file] = problem
		if !l.worker.Usable() || code != tool.ToolError && code != tool.Denied {
			return false, nil
		}
	}
	return true, nil
}

// interrupted says whether a job that failed with code may have been stopped by something other than its files.
func (in *instance) interrupted(code tool.Code) bool {
	return code == tool.Timeout || code == tool.Unavailable || in.linkFailed.Load()
}

func (in *instance) loadJob(op, target, subject string) sandbox.Job {
	head, _ := json.Marshal(map[string]any{"op": op, "target": target, "caller": tool.Caller{}}) // it has only text
	limits := in.spec.Config.Limits
	return sandbox.Job{Subject: subject, Head: head, Timeout: min(limits.Timeout, longestLoad), CPU: limits.CPU}
}

// withDenials completes the message of code that did not load. It often fails for want of a variable
// that it was not granted, and then blames something else.
func withDenials(message string, denials []*guard.Denial) string {
	for _, denial := range denials {
		if !strings.Contains(message, denial.Action) {
			message += "\n    " + denial.Message("while loading, it")
		}
	}
	return message
}

func (in *instance) loadProblem(file string, worker *sandbox.Worker, outcome sandbox.Outcome) diag.Problem {
	message := withDenials(outcome.Failure.Message, outcome.Denials)
	problem := in.bundleOf(worker).Problem(in.redact(message), outcome.Failure.Stack)
	problem.Detail = in.redact(problem.Detail)
	if problem.File == "" {
		problem.File = file
	} else if problem.File != file {
		problem.Detail = strings.TrimPrefix(problem.Detail+"\nThis leaves out "+file+".", "\n")
	}
	return problem
}

func (in *instance) startWorker(ctx context.Context, b *bundle.Bundle, watchClock bool) (*sandbox.Worker, error) {
	limits, compiler := in.spec.Config.Limits, in.spec.Compiler
	v8, err := in.v8(ctx, b)
	if err != nil {
		return nil, err
	}
	session := hostapi.NewSession(in.guard.For(ctx))
	session.Offer(in.spec.Services)
	session.Connect(workerClient{instance: in, parted: ctx.Value(partedKey{}) != nil})
	if in.spec.program {
		session.KeepOpen()
	}
	if in.tap != nil || replay.Playing(ctx) {
		session.Seal()
		watchClock = true
	}
	var throttle *sandbox.Throttle
	if in.spec.Upload != nil {
		throttle = &in.throttle
	}
	var passedLimit func(string)
	if in.promotion != nil && v8 == nil {
		passedLimit = in.promotion.passedLimit
	}
	worker, err := sandbox.Start(sandbox.Options{
		V8:          v8,
		Throttle:    throttle,
		Memory:      in.spec.Memory(b.Engine),
		PassedLimit: passedLimit,
		CPU:         limits.CPU,
		Link: func(unit string) ([]byte, error) {
			if unit == bundle.PackagesUnit {
				return b.PackageCode, nil
			}
			bytecode, err := compiler.Unit(ctx, unit, b.Engine)
			if err != nil {
				in.linkFailed.Store(true)
			}
			return bytecode, err
		},
		Session: session,
		Tap:     cmp.Or(in.tap, in.testTap),
		Log:     func(entry tool.Log) { in.log(entry) },
	})
	if err != nil {
		return nil, err
	}
	env := in.guard.Env()
	worktree, computer := in.spec.surroundings()
	settings, err := json.Marshal(map[string]any{
		"dir":          in.spec.dir(),
		"worktree":     worktree,
		"machine":      computer,
		"env":          env,
		"withheld":     append([]string{}, in.guard.Withheld()...),
		"context":      expand(in.spec.Config.Context, env),
		"services":     append([]string{}, slices.Sorted(maps.Keys(in.spec.Services))...),
		"watchesClock": watchClock,
	})
	if err == nil {
		err = worker.Load(b.Code, settings)
	}
	if err != nil {
		worker.Close()
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	return worker, nil
}

// expand gives each ${NAME} of a context the value that process.env has for the tool.
func expand(context map[string]any, env map[string]string) map[string]any {
	return config.Expand(context, func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	})
}

func worktreeOf(dir string) string {
	for folder := range bundle.Ancestors(dir) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return dir
}

// machine describes this computer in Node's words.
func machine() map[string]any {
	nodeName := strings.NewReplacer("windows", "win32", "amd64", "x64", "ppc64le", "ppc64").Replace
	home, _ := os.UserHomeDir()  // empty where there is none
	hostname, _ := os.Hostname() // likewise
	return map[string]any{
		"platform": nodeName(runtime.GOOS), "arch": nodeName(runtime.GOARCH),
		"home": home, "temp": os.TempDir(), "hostname": hostname, "cpus": runtime.NumCPU(), "timeZone": timeZone(),
	}
}

// timeZone is the name of this computer's zone, or empty where it cannot be told.
func timeZone() string {
	zone, set := os.LookupEnv("TZ")
	if !set {
		zone, _ = os.Readlink("/etc/localtime")
	}
	if _, name, isPath := strings.Cut(zone, "zoneinfo/"); isPath {
		return name
	}
	return strings.TrimPrefix(zone, ":")
}

const longestLog = 64 << 10

// log writes what a tool printed to the host's log, and returns it as a caller may see it.
func (in *instance) log(entry tool.Log, attrs ...slog.Attr) tool.Log {
	entry.Text = strings.TrimSuffix(string(in.present([]byte(entry.Text))), "\n")
	entry.Text = truncate.Bytes(entry.Text, longestLog, "…")
	in.spec.Log.LogAttrs(context.Background(), entry.Severity(), entry.Text, attrs...)
	return entry
}

// present makes text from the worker fit to leave the host.
func (in *instance) present(text []byte) []byte {
	return in.latestBundle().Relocate(in.guard.Redact(text))
}

func (in *instance) redact(text string) string { return string(in.present([]byte(text))) }
