package toolset

import (
	"cmp"
	"context"
	"fmt"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox"
)

// EngineOf is the engine that a toolset is compiled for.
func EngineOf(settings config.Toolset) (config.Engine, error) {
	engine, err := settings.Engine.OrFromEnvironment()
	return cmp.Or(engine, config.Embedded), err
}

// v8 says how to start the instance's workers. It is nil on the embedded engine.
func (in *instance) v8(ctx context.Context) (*sandbox.V8, error) {
	if in.bundle.Engine != config.V8 {
		return nil, nil
	}
	deno, err := in.spec.Compiler.Deno(ctx)
	if err != nil {
		return nil, fmt.Errorf("the engine V8 cannot be had: %w", err)
	}
	return &sandbox.V8{Deno: deno, TimeZone: timeZone()}, nil
}
