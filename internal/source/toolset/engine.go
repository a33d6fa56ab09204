package toolset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/deno"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A Choice is the engine that a toolset's workers start on, and why.
type Choice struct {
	// Toolset is empty for the project's own.
	Toolset string        `json:"toolset,omitempty"`
	Engine  config.Engine `json:"engine"`
	Reason  string        `json:"reason"`

	// fallback is set when the toolset would be on V8 if that could be had.
	fallback bool
}

// A Builder compiles one toolset or test file.
type Builder struct {
	// Survey says why the code needs V8, or returns "".
	Survey func() (string, error)
	Build  func(config.Engine) (*bundle.Bundle, error)
}

// Builder compiles the spec's files.
func (s Spec) Builder(ctx context.Context) Builder {
	return Builder{
		Survey: func() (string, error) { return s.Compiler.Survey(ctx, s.Files) },
		Build:  func(engine config.Engine) (*bundle.Bundle, error) { return s.Compiler.Build(ctx, s.Files, engine) },
	}
}

// choose picks an engine from the settings and the code. It does not look whether V8 can be had.
func choose(settings config.Toolset, survey func() (string, error)) (Choice, error) {
	engine, err := settings.Engine.OrFromEnvironment()
	choice := Choice{Toolset: settings.Name, Engine: engine}
	switch {
	case err != nil:
	case settings.Engine != config.Auto:
		choice.Reason = config.FileName + " says so"
	case engine != config.Auto:
		choice.Reason = "TOOLRACK_ENGINE says so"
	case len(settings.Allow.Native) > 0:
		choice.Engine, choice.Reason = config.V8, "it is allowed native addons"
	default:
		choice.Engine = config.V8
		if choice.Reason, err = survey(); choice.Reason == "" {
			choice.Engine, choice.Reason = config.Embedded, "it is small, and uses nothing that only V8 has"
		}
	}
	return choice, err
}

// Build compiles for the engine that suits the code. Where that is V8 and it cannot be had, the bundle has a problem
// that says so: a warning if the embedded engine stands in, and an error, with no files, if the settings demand V8.
func Build(ctx context.Context, spec Spec, builder Builder) (*bundle.Bundle, Choice, error) {
	choice, err := choose(spec.Config, builder.Survey)
	if err != nil {
		return nil, choice, err
	}
	if choice.Engine != config.V8 {
		b, err := builder.Build(choice.Engine)
		return b, choice, err
	}
	cause := spec.tryV8(ctx)
	if ctx.Err() != nil {
		return nil, choice, ctx.Err()
	}
	if cause == nil {
		b, err := builder.Build(config.V8)
		return b, choice, err
	}
	if spec.Upload != nil {
		spec.Log.Error("V8 cannot be had", "error", cause)
		cause = errors.New("the server's log says why")
	}
	if !spec.choosesEngine() {
		problem := diag.Problem{Transient: true, Message: fmt.Sprintf("the engine is set to v8, but V8 cannot be had: %v", cause)}
		return &bundle.Bundle{Engine: config.V8, Problems: []diag.Problem{problem}}, choice, nil
	}
	warning := fmt.Sprintf("%s runs on the embedded engine, where it may be slow or fail. It is meant for V8 because %s, but V8 cannot be had: %v",
		spec.subject(), choice.Reason, cause)
	choice.Engine, choice.Reason, choice.fallback = config.Embedded, "V8 cannot be had, though "+choice.Reason, true
	b, err := builder.Build(config.Embedded)
	if err == nil {
		b.Problems = append(b.Problems, diag.Problem{Warning: true, Message: warning})
	}
	return b, choice, err
}

// build is [Build] for a reload. A fallback lasts until the files change, since another engine would cost its module state.
func (s Spec) build(ctx context.Context, previous *Toolset) (*bundle.Bundle, Choice, error) {
	if previous != nil && previous.choice.fallback && s.choosesEngine() && !slices.ContainsFunc(previous.Problems, isTransient) &&
		slices.Equal(previous.Bundle.Files, s.Files) && previous.Bundle.Inputs.Current() {
		return previous.Bundle, previous.choice, nil
	}
	return Build(ctx, s, s.Builder(ctx))
}

func (s Spec) choosesEngine() bool {
	engine, err := s.Config.Engine.OrFromEnvironment()
	return err == nil && engine == config.Auto
}

func (s Spec) subject() string {
	if s.Config.Name == "" {
		return "the toolset"
	}
	return "the toolset " + s.Config.Name
}

// tryV8 gets Deno and, the first time, sees that a worker starts in it.
func (s Spec) tryV8(ctx context.Context) error {
	program, err := s.Compiler.Deno(ctx)
	if err != nil {
		return err
	}
	key := "starts " + deno.Stamp(program)
	if _, known := s.Compiler.Cache.Get(key); known {
		return nil
	}
	// The toolset's own limits say nothing about Deno.
	s.Config.Limits, s.MaxMemory = config.DefaultLimits, 0
	b := bundle.EmptyOnV8()
	in := &instance{spec: s, bundle: b, guard: s.guard(b)}
	worker, err := in.startWorker(ctx, b, false)
	if err != nil {
		return err
	}
	defer worker.Close()
	outcome, err := worker.Do(ctx, in.loadJob("turn", "", "its start"))
	if err != nil {
		return fmt.Errorf("%s does not start", program)
	}
	if f := outcome.Failure; f != nil && (f.Code == tool.Unavailable || f.Code == tool.Timeout) {
		return fmt.Errorf("%s does not start: %s", program, f.Message)
	}
	_ = s.Compiler.Cache.Put(key, []byte(program))
	return nil
}

// Memory is the limit of a worker on an engine.
func (s Spec) Memory(engine config.Engine) int64 {
	memory := s.Config.Limits.MemoryOn(engine)
	if s.MaxMemory > 0 {
		return min(memory, s.MaxMemory)
	}
	return memory
}

// v8 says how to start a worker for b. It is nil on the embedded engine.
func (in *instance) v8(ctx context.Context, b *bundle.Bundle) (*sandbox.V8, error) {
	if b.Engine != config.V8 {
		return nil, nil
	}
	program, err := in.spec.Compiler.Deno(ctx)
	if err != nil {
		return nil, fmt.Errorf("V8 cannot be had: %w", err)
	}
	return &sandbox.V8{Deno: program, TimeZone: timeZone(), Addons: in.guard.Addons()}, nil
}
