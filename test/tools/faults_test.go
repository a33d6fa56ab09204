package tools

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

const tightLimits = "[limits]\ncpu = \"400ms\"\nmemory = \"48MB\"\n"

// Each fault gets its code, a call that was waiting meanwhile still finishes, and the next call works.
// V8 cannot be interrupted, so there a limit ends the worker, and with it the call that was waiting.
func TestFaults(t *testing.T) {
	overflow := "InternalError: stack overflow"
	if testenv.OnV8() {
		overflow = "RangeError: Maximum call stack size exceeded"
	}
	for _, c := range []struct {
		name, execute, want string
		killsWorker         bool
	}{
		{name: "loop", execute: `() => { for (;;); }`, want: "timeout: bad ran JavaScript for more than 400ms"},
		{name: "loop in an executor", execute: `() => { for (;;) new Promise(() => { for (;;); }); }`, want: "timeout"},
		{name: "loop that catches an awaited loop", execute: `async () => { for (;;) try { await (async () => { await 0; for (;;); })(); } catch {} }`, want: "timeout"},
		{name: "loop of ticks", execute: `() => new Promise(() => { const go = () => process.nextTick(go); go(); })`, want: "timeout"},
		{name: "loop in many short turns", execute: `async () => { for (;;) { await new Promise(setImmediate); for (let i = 0; i < 1e4; i++); } }`, want: "timeout"},
		{name: "backtracking pattern", execute: `() => /^(a+)+$/.test('a'.repeat(60) + '!')`, want: "timeout"},
		{name: "one endless operation", execute: `() => Array.prototype.lastIndexOf.call({ length: 2 ** 50 }, 1) + (7n ** 300000n).toString()`, want: "timeout", killsWorker: true},
		{name: "hoarding", execute: `() => { const kept = []; for (;;) try { kept.push({ n: kept.length }); } catch {} }`, want: "memory_limit: bad needed more than its toolset's 48 MB"},
		{name: "one huge string", execute: `() => { const text = 'x'.repeat(2 ** 28).toUpperCase(); for (;;) text.length; }`, want: "memory_limit"},
		{name: "hoarding buffers", execute: `() => { const kept = []; for (;;) try { kept.push(new Uint8Array(1 << 20).fill(1)); } catch {} }`, want: "memory_limit"},
		{name: "hoarding between waits", execute: `async () => { for (const kept = []; ; await sleep(120)) kept.push(new Uint8Array(12 << 20).fill(1)); }`, want: "memory_limit"},
		{name: "recursion", execute: `function again() { return 1 + again(); }`, want: "tool_error: " + overflow},
		{name: "exit", execute: `() => { try { process.exit(3); } catch {} return 'went on'; }`, want: "tool_error: the tool called process.exit(3)"},
		{name: "rejection left behind", execute: `() => { Promise.reject(new Error('stray')); return 'left'; }`, want: "tool_error: stray"},
		{name: "throwing timer", execute: `() => new Promise(() => setTimeout(() => { throw new Error('late'); }))`, want: "tool_error: late"},
		{name: "hostile error", execute: `() => { throw new Proxy({}, { get() { throw 1; } }); }`, want: "tool_error"},
		{name: "revoked error", execute: `() => { const p = Proxy.revocable({}, {}); p.revoke(); throw p.proxy; }`, want: "tool_error"},
		{name: "cause", execute: `() => { throw new Error('outer', { cause: new RangeError('inner') }); }`, want: "tool_error: outer: RangeError: inner"},
		{name: "cyclic result", execute: `() => { const m = new Map(); return m.set('m', m); }`, want: "tool_error: the result cannot be written as JSON"},
	} {
		t.Run(c.name, func(t *testing.T) {
			// On a busy machine, a short cpu limit could come before the fault that is meant.
			limits := tightLimits
			if !strings.HasPrefix(c.want, "timeout") {
				limits = strings.Replace(limits, "400ms", "1m", 1)
			}
			f := open(t, files{"toolrack.toml": limits, "tools/t.js": preamble + `
				let release;
				export const bad = make(() => { release(); return (` + c.execute + `)(); });
				export const bystander = make(async () => { await new Promise((r) => { release = r; console.log('waiting'); }); await sleep(5); return 'unharmed'; });
				export const ping = make(() => 'pong');`})
			bystander := f.start(t.Context(), "bystander")
			f.eventuallyLogs("waiting")
			if got := f.outcome(t.Context(), "bad", ""); !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			f.expect("ping", "", "pong")
			killsWorker := c.killsWorker || testenv.OnV8() && !strings.HasPrefix(c.want, "tool_error")
			if got := bystander(); got != "unharmed" && (!killsWorker || !strings.HasPrefix(got, "unavailable")) {
				t.Errorf("the bystander got %q", got)
			}
		})
	}
}

func TestCallsThatWaitBehindALoopRunOnceInTheNextWorker(t *testing.T) {
	f := open(t, files{"toolrack.toml": tightLimits, "tools/t.js": preamble + `
		let runs = 0;
		export const spin = make(() => { console.log('spinning'); for (;;); });
		export const count = make(() => ++runs);`})
	spin := f.start(t.Context(), "spin")
	f.eventuallyLogs("spinning")
	first, second := f.start(t.Context(), "count"), f.start(t.Context(), "count")
	if got := first() + second(); got != "12" && got != "21" {
		t.Errorf("got %q", got)
	}
	f.contains(spin(), "timeout")
}

func TestLoopAfterItsCallCostsOnlyTheWorker(t *testing.T) {
	f := open(t, files{"toolrack.toml": tightLimits, "tools/t.js": preamble + `
		export const leave = make(() => { setTimeout(() => { console.log('spinning'); for (;;); }); return 'left'; });
		export const ping = make(() => 'pong');`})
	f.expect("leave", "", "left")
	f.eventuallyLogs("spinning")
	f.expect("ping", "", "pong")
}

func TestCancellationReachesTheSignalAndKeepsModuleState(t *testing.T) {
	f := open(t, files{"tools/t.js": preamble + `
		let heard = 0;
		export const wait = make((_, ctx) => new Promise(() => { ctx.signal.addEventListener('abort', () => heard++); console.log('waiting'); }));
		export const count = make(() => heard);`})
	ctx, cancel := context.WithCancel(t.Context())
	wait := f.start(ctx, "wait")
	f.eventuallyLogs("waiting")
	cancel()
	f.contains(wait(), "unavailable: wait was cancelled after it had started")
	f.expect("count", "", "1")
}

func TestCancellationEndsALoopLongBeforeItsLimit(t *testing.T) {
	f := open(t, files{"toolrack.toml": "[limits]\ncpu = \"1h\"\ntimeout = \"1h\"", "tools/t.js": preamble + `
		export const spin = make(() => { console.log('spinning'); for (;;); });
		export const ping = make(() => 'pong');`})
	ctx, cancel := context.WithCancel(t.Context())
	spin := f.start(ctx, "spin")
	f.eventuallyLogs("spinning")
	cancel()
	f.contains(spin(), "cancelled")
	f.expect("ping", "", "pong")
}

func TestTimeIsChargedToTheCallThatSpendsIt(t *testing.T) {
	f := open(t, files{"toolrack.toml": tightLimits, "tools/t.js": preamble + `
		const gate = Promise.withResolvers();
		export const spinner = make(async () => { console.log('waiting'); await gate.promise; for (;;); });
		export const opener = make(async () => { gate.resolve(); await sleep(5); return 'opened'; });`})
	spinner := f.start(t.Context(), "spinner")
	f.eventuallyLogs("waiting")
	if testenv.OnV8() {
		f.expectParts("opener", "", "unavailable", "other work passed the cpu limit")
	} else {
		f.expect("opener", "", "opened")
	}
	f.contains(spinner(), "timeout")
}

func TestEachOfManyCallsGetsItsOwnAnswer(t *testing.T) {
	f := open(t, files{"tools/t.js": preamble + `
		const shared = sleep(20);
		export const echo = make(async ({ n }, ctx) => { await shared; await sleep(n % 7); return n + ' ' + ctx.signal.aborted; });`})
	var calls sync.WaitGroup
	for n := range 500 {
		calls.Go(func() { f.expect("echo", fmt.Sprintf(`{"n":%d}`, n), fmt.Sprint(n, " false")) })
	}
	calls.Wait()
}
