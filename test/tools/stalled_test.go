package tools

import (
	"context"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestWaitingForAStoppedCallFailsSoon(t *testing.T) {
	for name, stop := range map[string]string{
		"cpu":    `for (;;);`,
		"memory": `for (const all = []; ;) all.push(new Uint8Array(8 << 20));`,
		"exit":   `setTimeout(() => process.exit(1)); await sleep(60_000);`,
	} {
		t.Run(name, func(t *testing.T) {
			if name != "exit" {
				testenv.Embedded(t) // On V8, a limit ends the worker and every call that it has begun.
			}
			f := open(t, files{"toolrack.toml": "[limits]\ncpu = '300ms'\nmemory = '64MB'", "tools/t.js": preamble + `
				const gate = Promise.withResolvers();
				let token;
				setInterval(() => {}, 50).unref();
				export const first = make(() => (token = (async () => { console.log('begun'); await gate.promise; ` + stop + ` })()));
				export const second = make(() => { console.log('sharing'); return token; });
				export const bystander = make(async () => { gate.resolve(); await sleep(100); return 'unharmed'; });`})
			first := f.start(t.Context(), "first")
			f.eventuallyLogs("begun")
			second := f.start(t.Context(), "second")
			f.eventuallyLogs("sharing")
			f.expect("bystander", "", "unharmed")
			first()
			f.contains(second(), "unavailable", "the work of another call")
		})
	}
}

func TestDroppedPollingDoesNotHoldUpEveryLaterCall(t *testing.T) {
	f := open(t, files{"toolrack.toml": "[tools.hasty]\nlimits = { timeout = '200ms' }", "tools/t.js": preamble + `
		let ready;
		export const first = make(() => (ready = new Promise(() => { setInterval(() => {}, 1); console.log('polling'); })));
		export const hasty = make(() => ready ?? 'afresh');`})
	ctx, cancel := context.WithCancel(t.Context())
	first := f.start(ctx, "first")
	f.eventuallyLogs("polling")
	cancel()
	first()
	f.eventuallyGives("hasty", "afresh")
}

func TestAFrameThatACauseSharesIsShownOnce(t *testing.T) {
	f := open(t, files{"tools/t.js": "async function execute() {\n  await fetch('http://127.0.0.1:1/');\n}"})
	if got := f.outcome(t.Context(), "t", ""); strings.Count(got, "at execute") != 1 {
		t.Error(got)
	}
}
