package tools

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

type files = map[string]string

// preamble lets a test write a tool on one line.
const preamble = `import { defineTool } from 'toolrack'; const make = (execute) => defineTool({ description: 'For a test.', execute }); const sleep = (ms) => new Promise((done) => setTimeout(done, ms));`

type fixture struct {
	*testing.T
	*toolrack.Rack
	dir string
	log *syncBuffer
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func open(t *testing.T, content files) *fixture {
	t.Helper()
	return openWith(t, toolrack.Options{Dir: testenv.Project(t, content)})
}

func openWith(t *testing.T, options toolrack.Options) *fixture {
	t.Helper()
	f := &fixture{T: t, dir: options.Dir, log: &syncBuffer{}}
	options.Log = slog.New(slog.NewTextHandler(f.log, nil))
	var err error
	if f.Rack, err = toolrack.Open(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

// outcome is a call's text, or its error and stack.
func (f *fixture) outcome(ctx context.Context, name, input string) string {
	result, err := f.Call(ctx, name, []byte(input))
	if err != nil {
		return strings.TrimSpace(err.Error() + "\n" + tool.AsError(err).Stack)
	}
	return result.Text()
}

func (f *fixture) expect(name, input, want string) {
	f.Helper()
	if got := f.outcome(f.Context(), name, input); got != want {
		f.Errorf("%s(%s) = %q, want %q\nproblems: %s", name, input, got, want, f.problems())
	}
}

func (f *fixture) expectParts(name, input string, parts ...string) {
	f.Helper()
	f.contains(f.outcome(f.Context(), name, input), parts...)
}

func (f *fixture) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is not in %q", part, text)
		}
	}
}

func (f *fixture) names() string {
	var names []string
	for _, t := range f.Tools(f.Context()) {
		names = append(names, t.Name)
	}
	return strings.Join(names, " ")
}

func (f *fixture) expectNames(want string) {
	f.Helper()
	if got := f.names(); got != want {
		f.Fatalf("the tools are %q, want %q\nproblems: %s", got, want, f.problems())
	}
}

func (f *fixture) problems() string {
	var lines []string
	for _, problem := range f.Problems() {
		lines = append(lines, problem.Error())
	}
	return strings.Join(lines, "\n")
}

func (f *fixture) write(name, content string) {
	f.Helper()
	path := filepath.Join(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(10*time.Millisecond); !holds(); <-tick {
		if time.Now().After(deadline) {
			f.Fatalf("never came about: %s\nproblems: %s", what, f.problems())
		}
	}
}

func (f *fixture) eventuallyGives(name, want string) {
	f.Helper()
	f.eventually(name+" gives "+want, func() bool { return f.outcome(f.Context(), name, "") == want })
}

func (f *fixture) eventuallyLogs(text string) {
	f.Helper()
	f.eventually("the log has "+text, func() bool { return strings.Contains(f.log.String(), text) })
}

// start begins a call, and returns what waits for its outcome.
func (f *fixture) start(ctx context.Context, name string) func() string {
	outcome := make(chan string, 1)
	go func() { outcome <- f.outcome(ctx, name, "") }()
	return func() string { return <-outcome }
}
