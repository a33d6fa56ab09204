package bundle

import (
	"context"
	"errors"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox"
)

// A scriptCompiler makes a script ready for an engine. The error for one that the engine refuses is a [sandbox.SyntaxError].
type scriptCompiler func(ctx context.Context, name string, code []byte) ([]byte, error)

// errUnchecked comes with a script that V8 could not be asked about. The start of a worker will show why, and the
// script is not cached, so that the next build asks again.
var errUnchecked = errors.New("the script has not been checked")

func (c *Compiler) scriptCompiler(ctx context.Context, engine config.Engine) scriptCompiler {
	if engine != config.V8 {
		return sandbox.Compile
	}
	deno := sync.OnceValues(func() (string, error) { return c.Deno(ctx) })
	return func(ctx context.Context, name string, code []byte) ([]byte, error) {
		program, err := deno()
		if err == nil {
			code, err = sandbox.CompileForV8(ctx, program, func(unit string) ([]byte, error) { return c.Unit(ctx, unit, engine) }, name, code)
		}
		if _, refused := errors.AsType[*sandbox.SyntaxError](err); err != nil && !refused && !errors.Is(err, sandbox.ErrTooLarge) {
			err = errUnchecked
		}
		return code, err
	}
}

// assemble makes a linked script ready for its engine.
func (c *Compiler) assemble(ctx context.Context, out *output, compile scriptCompiler) []diag.Problem {
	var err error
	if out.compiled, err = c.compiled(ctx, compile, "code "+out.id, out.name, out.code); err == nil || errors.Is(err, errUnchecked) {
		return nil
	}
	if syntax, ok := errors.AsType[*sandbox.SyntaxError](err); ok {
		return []diag.Problem{parseMaps(out.maps).syntaxProblem(syntax)}
	}
	return []diag.Problem{{Message: err.Error(), Transient: true}}
}

// compiled compiles a script, or finds it in the cache.
func (c *Compiler) compiled(ctx context.Context, compile scriptCompiler, key, name string, code []byte) ([]byte, error) {
	if ready, ok := c.Cache.Get(key); ok {
		return ready, nil
	}
	ready, err := compile(ctx, name, code)
	if err == nil {
		_ = c.Cache.Put(key, ready)
	}
	return ready, err
}
