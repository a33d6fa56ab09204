package upload_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func newHost(t testing.TB, options upload.Options) *upload.Host {
	t.Helper()
	testenv.Long(t)
	var err error
	if options.Cache, err = cache.Open(); err != nil {
		t.Fatal(err)
	}
	options.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	if options.Workers == nil {
		options.Workers = workers.NewBudget(workers.Limits{})
	}
	t.Cleanup(options.Workers.Close)
	host := upload.NewHost(options)
	t.Cleanup(host.Close)
	return host
}

// source is a file whose default export is a tool that runs body.
func source(prelude, body string) string {
	return "import { defineTool } from 'toolrack';\n" + prelude +
		"\nexport default defineTool({ description: 'Tries.', input: { type: 'object' }, execute: async (input, ctx) => { " + body + " } });\n"
}

// filesOf takes names and contents in turn.
func filesOf(pairs ...string) upload.Files {
	files := upload.Files{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = []byte(pairs[i+1])
	}
	return files
}

// stored checks files, and returns them as a version that has been through a database.
func stored(t testing.TB, host *upload.Host, files upload.Files) upload.Version {
	t.Helper()
	checked, err := host.Check(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	v := upload.Version{Tenant: "acme", Toolset: "set", Number: 1}
	v.Source = func(context.Context) (upload.Files, []byte, error) { return files, checked.Lock, nil }
	encoded, err := json.Marshal(checked.Summary)
	if err := errors.Join(err, json.Unmarshal(encoded, &v.Summary)); err != nil {
		t.Fatal(err)
	}
	return v
}

// call runs the first tool, and gives its result or its error as text.
func call(ctx context.Context, live *upload.Live, input string, namespaces ...string) string {
	ctx = tool.WithCaller(ctx, tool.Caller{Tenant: "acme", Namespaces: namespaces})
	result, err := live.Tools()[0].Run(ctx, tool.Call{ID: "1", Input: []byte(input)})
	if err != nil {
		return err.Error() + "\n" + tool.AsError(err).Stack
	}
	return string(result.Value)
}

func mustHave(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from: %s", want, got)
		}
	}
}

func mustLack(t testing.TB, got string, unwanted ...string) {
	t.Helper()
	for _, text := range unwanted {
		if strings.Contains(got, text) {
			t.Errorf("%q shows in: %s", text, got)
		}
	}
}

func refusal(t testing.TB, err error) string {
	t.Helper()
	if err == nil || tool.AsError(err).Code != tool.InvalidInput {
		t.Fatalf("got %v, want a refusal", err)
	}
	return err.Error()
}
