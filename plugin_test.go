package toolrack_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// A plugin is made of whichever steps a test gives it.
type plugin struct {
	register func(*toolrack.Setup)
	start    func(*toolrack.Rack) error
	stop     func() error
}

func (p plugin) Register(setup *toolrack.Setup) error {
	if p.register != nil {
		p.register(setup)
	}
	return nil
}

func (p plugin) Start(_ context.Context, rack *toolrack.Rack) error {
	if p.start == nil {
		return nil
	}
	return p.start(rack)
}

func (p plugin) Stop(context.Context) error {
	if p.stop == nil {
		return nil
	}
	return p.stop()
}

func TestPluginsStopInReverseOrder(t *testing.T) {
	const all = "register a, register b, register c, start a, start b, start c, stop c, stop b, stop a"
	for failing, want := range map[string]string{"": all, "stop b": all, "start c": strings.Replace(all, "stop c, ", "", 1)} {
		var steps []string
		fault := errors.New("as asked")
		step := func(name string) error {
			if steps = append(steps, name); name == failing {
				return fault
			}
			return nil
		}
		var plugins []toolrack.Plugin
		for _, name := range []string{"a", "b", "c"} {
			plugins = append(plugins, plugin{
				register: func(*toolrack.Setup) { _ = step("register " + name) },
				start:    func(*toolrack.Rack) error { return step("start " + name) },
				stop:     func() error { return step("stop " + name) },
			})
		}
		rack, err := toolrack.Open(t.Context(), toolrack.Options{Plugins: plugins, Log: slog.New(slog.DiscardHandler)})
		if err == nil {
			err = errors.Join(rack.Close(), rack.Close())
		}
		if got := strings.Join(steps, ", "); got != want || errors.Is(err, fault) != (failing != "") {
			t.Errorf("failing %q: %s, with %v", failing, got, err)
		}
	}
}

func TestPluginsShareServicesByType(t *testing.T) {
	user := plugin{start: func(rack *toolrack.Rack) error {
		service, err := toolrack.Service[fmt.Stringer](rack)
		if err != nil {
			return err
		}
		return rack.Add(constant("level", service.String()))
	}}
	provider := plugin{register: func(s *toolrack.Setup) { toolrack.Provide[fmt.Stringer](s, slog.LevelWarn) }}
	expectCall(t.Context(), t, openRack(t, toolrack.Options{Plugins: []toolrack.Plugin{user, provider}}), "level", "", "WARN")

	exposing := func(path string, function any) toolrack.Plugin {
		return plugin{register: func(s *toolrack.Setup) { s.Expose(path, function) }}
	}
	ping := func(context.Context) error { return nil }
	for want, plugins := range map[string][]toolrack.Plugin{
		"no plugin provides a service of the type fmt.Stringer": {user},
		"fmt.Stringer is already provided":                      {provider, provider},
		"already a Go tool":                                     {provider, user, user},
		"must be a func(context.Context":                        {exposing("a.b", strings.ToUpper)},
		"the path must be":                                      {exposing("a.b.c", ping)},
		`"a.b" is already exposed`:                              {exposing("a.b", ping), exposing("a", ping)},
	} {
		if _, err := toolrack.Open(t.Context(), toolrack.Options{Plugins: plugins}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestJavaScriptCallsServices(t *testing.T) {
	released := make(chan struct{})
	services := plugin{register: func(s *toolrack.Setup) {
		s.Expose("who", func(ctx context.Context) (string, error) {
			return tool.CallerFrom(ctx).User + " in " + tool.CallFrom(ctx).Tool, nil
		})
		s.Expose("shop.next", func(_ context.Context, n int64) ([]int64, error) { return []int64{1, n + 1}, nil })
		s.Expose("shop.refuse", func(context.Context) error { return tool.Errorf(tool.NotFound, "no such order") })
		s.Expose("shop.crash", func(context.Context) error { panic("as asked") })
		s.Expose("shop.hang", func(ctx context.Context) error {
			<-ctx.Done()
			close(released)
			return ctx.Err()
		})
	}}
	rack := openRack(t, toolrack.Options{Plugins: []toolrack.Plugin{services}, Dir: testenv.Project(t, map[string]string{
		"toolrack.toml": "[tools.hang]\nlimits = { timeout = '300ms' }",
		"tools/t.ts": `import { defineTool } from 'toolrack';
			import { AbstractTool } from '@dtplatform/agent-core';
			const make = (run) => defineTool({ description: 'For a test.', execute: (_, ctx) => run(ctx.context) });
			const input = { type: 'object' };
			export const own = make(({ who }) => who());
			export const ai = { description: 'd', inputSchema: input, execute: (_, { context }) => context.who() };
			export const assistant = { description: 'd', parameters: input, context: { who: () => 'unset' }, execute: (_, { context }) => context.who() };
			export class Twin extends AbstractTool { name = 'twin'; description = 'd'; schema = input; _call() { return this.requestContext.who(); } }
			export const big = make(({ shop }) => shop.next(9007199254740992n));
			export const mistyped = make(({ shop }) => shop.next('one'));
			export const lost = make(({ shop }) => shop.next(new Date('never')));
			export const refused = make(({ shop }) => shop.refuse().catch((error) => error.code + ', ' + error.message));
			export const crash = make(({ shop }) => shop.crash());
			export const hang = make(({ shop }) => shop.hang());
			let resume, late;
			export const leave = make(({ who }) => { late = new Promise((done) => { resume = done; }).then(() => who()).catch((error) => error.message); return 'left'; });
			export const later = make(() => { resume(); return late; });`,
	})})
	ctx := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "ops"})
	for _, test := range [][2]string{
		{"own", "ops in own"}, {"ai", "ops in ai"}, {"assistant", "ops in assistant"}, {"twin", "ops in twin"},
		{"big", `[1,"9007199254740993"]`},
		{"mistyped", "shop.next: argument 1"},
		{"lost", "cannot pass Invalid Date"},
		{"refused", "not_found, no such order"},
		{"crash", "as asked"},
		{"hang", "timeout: "},
		{"leave", "left"}, {"later", "may not use who outside a call"},
	} {
		expectCall(ctx, t, rack, test[0], "", test[1])
	}
	<-released
}
