package modes

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxScriptBytes = 64 << 10
	// Each script is a process. These bound those that run at once.
	maxScripts       = 32
	maxTenantScripts = 8

	subject = "the script"
)

// slots counts the scripts that are running.
type slots struct {
	mu      sync.Mutex
	all     int
	tenants map[string]int
}

func (s *slots) take(tenant string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.tenants[tenant] >= maxTenantScripts:
		return tool.Errorf(tool.RateLimited, "the script has not run: %s has %d running already. Try again when one has ended", tenant, maxTenantScripts)
	case s.all >= maxScripts:
		return tool.Errorf(tool.Unavailable, "the script has not run: the server has %d running already. Try again later", maxScripts)
	case s.tenants == nil:
		s.tenants = map[string]int{}
	}
	s.all++
	s.tenants[tenant]++
	return nil
}

func (s *slots) free(tenant string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all--
	if s.tenants[tenant]--; s.tenants[tenant] == 0 {
		delete(s.tenants, tenant)
	}
}

const (
	// entry is a bundle of one file, whose loading is the library's running of the script.
	entry     = `(function (module, require) { module.exports = { script: () => require("toolrack:script").run() }; })`
	entryHead = `{"op":"import","target":"script","caller":{}}`
	// settings tell a script nothing of this computer.
	settings = `{"dir":"/","worktree":"/","env":{},"withheld":[],"context":{},"services":[],
"machine":{"platform":"linux","arch":"x64","home":"/","temp":"/tmp","hostname":"toolrack","cpus":1,"timeZone":"UTC"}}`
)

func newCompiler() (*bundle.Compiler, error) {
	store, err := cache.Open()
	if err != nil {
		return nil, err
	}
	return &bundle.Compiler{Dir: store.Dir(), Cache: store}, nil
}

// start returns a worker whose every request goes to the script's own [run.Pass], and none to the host's operations.
func (m *Modes) start(r *run, limits config.Limits) (*sandbox.Worker, error) {
	compiler, err := m.compiler()
	if err != nil {
		return nil, err
	}
	key := "script " + entry
	bytecode, cached := compiler.Cache.Get(key)
	if !cached {
		if bytecode, err = sandbox.Compile(m.life, "toolrack:entry", []byte(entry)); err != nil {
			return nil, err
		}
		_ = compiler.Cache.Put(key, bytecode) // Without it the next script compiles this again.
	}
	worker, err := sandbox.Start(sandbox.Options{
		Memory: limits.Memory, CPU: limits.CPU, Tap: r, Log: r.report.print,
		Link:    func(unit string) ([]byte, error) { return compiler.Unit(m.life, unit, config.Embedded) },
		Session: hostapi.NewSession(guard.New(guard.Options{Dir: bundle.SealedDir, Upload: &guard.Upload{Offline: true}})),
	})
	if err != nil {
		return nil, err
	}
	if err := worker.Load(bytecode, []byte(settings)); err != nil {
		worker.Close()
		return nil, err
	}
	return worker, nil
}

type scriptInput struct {
	Script string `json:"script"`
}

func (m *Modes) runScript(ctx context.Context, in scriptInput) (tool.Result, error) {
	if len(in.Script) > maxScriptBytes {
		return tool.Result{}, tool.Errorf(tool.InvalidInput, "script: may have at most %d KB, and has %d bytes", maxScriptBytes>>10, len(in.Script))
	}
	tenant, limits := tool.CallerFrom(ctx).Tenant, m.limits(ctx)
	if err := m.slots.take(tenant); err != nil {
		return tool.Result{}, err
	}
	defer m.slots.free(tenant)

	r := newRun(ctx, m.core, in.Script)
	defer r.abort(nil)
	defer context.AfterFunc(m.life, func() { r.abort(tool.Errorf(tool.Unavailable, "the script was ended: toolrack is shutting down")) })()
	worker, err := m.start(r, limits)
	if err != nil {
		return tool.Result{}, &tool.Error{Code: tool.Unavailable, Message: fmt.Sprintf("the script has not run: %v", err), Cause: err}
	}
	// The first script of a machine has the library compiled, which is no fault of its own. So its time starts when it asks for its source.
	r.clock.set(limits.Timeout, func() {
		r.abort(tool.Errorf(tool.Timeout, "the script did not finish within %s. Have it do less, and go on in another", duration.Text(limits.Timeout)))
	})
	defer r.clock.pause()
	outcome, err := worker.Do(r.ctx, sandbox.Job{
		Subject: subject, Head: []byte(entryHead), Log: r.report.print,
		CPU: limits.CPU, Timeout: limits.Timeout + core.ApprovalLifetime,
	})
	worker.Close()
	r.finish()
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.Unavailable, "the script has not run: its worker ended")
	}
	if outcome.Failure == nil {
		return r.report.result(outcome.Body), nil
	}
	failure := outcome.Failure
	if reason, ok := errors.AsType[*tool.Error](context.Cause(r.ctx)); ok && failure.Cause != nil {
		failure = reason
	}
	return tool.Result{}, r.report.failure(failure)
}
