package toolset

import (
	"context"
	"errors"
	"maps"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A TestWorker runs one test file with a toolset's grants and limits.
type TestWorker struct {
	in     *instance
	worker *sandbox.Worker
}

// BuildTest is [Build] for a test file. Its engine follows from its own imports.
func BuildTest(ctx context.Context, spec Spec, file string) (*bundle.Bundle, error) {
	b, _, err := Build(ctx, spec, Builder{
		Survey: func() (string, error) { return spec.Compiler.Survey(ctx, []string{file}) },
		Build:  func(engine config.Engine) (*bundle.Bundle, error) { return spec.Compiler.BuildTest(ctx, file, engine) },
	})
	return b, err
}

// StartTest starts a worker for the bundle of a test file. The runtime reports to the spec's services.
// tap, if set, is given all its requests. Each of the named secrets that has no value gets a stand-in.
func StartTest(ctx context.Context, spec Spec, b *bundle.Bundle, tap hostapi.Tap, secrets []string) (*TestWorker, error) {
	in := &instance{spec: spec, bundle: b, guard: spec.guard(b).WithStandIns(secrets).ForLocalUser(), testTap: tap}
	worker, err := in.startWorker(ctx, b, tap != nil)
	return &TestWorker{in: in, worker: worker}, err
}

// Environment is what a recording of the worker's requests has by name.
func (w *TestWorker) Environment() replay.Environment { return w.in.environment(context.Background()) }

// Step runs the file up to the start of its next test, as one call, and says whether there is a next one.
// plan is the runtime's Plan. After a failure the worker is of no more use.
func (w *TestWorker) Step(ctx context.Context, plan []byte, log func(tool.Log)) (more bool, denials []string, err error) {
	job := w.in.loadJob("test", w.in.bundle.Files[0], "it")
	job.CallID, job.Input, job.Timeout = "test", plan, w.in.spec.Config.Limits.Timeout
	job.Log = func(entry tool.Log) { log(w.in.log(entry)) }
	outcome, err := w.worker.Do(ctx, job)
	if err != nil {
		return false, nil, errors.New("work that was left running passed a limit")
	}
	for _, denial := range outcome.Denials {
		denials = append(denials, w.Redact(denial.Message("the test")))
	}
	if outcome.Failure != nil {
		return false, denials, outcome.Failure
	}
	return string(outcome.Body) == "true", denials, nil
}

// Redact makes text from the worker fit to be shown.
func (w *TestWorker) Redact(text string) string { return string(w.in.guard.Redact([]byte(text))) }

// Close ends the worker.
func (w *TestWorker) Close() { w.worker.Close() }

type overlayKey struct{}

// WithOverlay returns a context whose calls have values laid over their tool's configured context.
func WithOverlay(ctx context.Context, values map[string]any) context.Context {
	return context.WithValue(ctx, overlayKey{}, values)
}

func overlaid(ctx context.Context, configured map[string]any) map[string]any {
	values, _ := ctx.Value(overlayKey{}).(map[string]any)
	if len(values) == 0 {
		return configured
	}
	merged := map[string]any{}
	maps.Copy(merged, configured)
	maps.Copy(merged, values)
	return merged
}
