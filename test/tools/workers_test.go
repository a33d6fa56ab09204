package tools

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestMoreWorkersStartAsCallsOverlap(t *testing.T) {
	f := open(t, files{
		"toolrack.toml": "[limits]\nworkers = 2\n",
		"tools/t.ts": preamble + `
			let calls = 0;
			export const count = defineTool({ execute: () => ++calls });
			export const block = defineTool({ execute() { console.log('blocking'); for (;;); } });`,
	})
	f.expect("count", "{}", "1")
	f.expect("count", "{}", "2")
	f.start(t.Context(), "block")
	f.eventuallyLogs("blocking")
	f.expect("count", "{}", "1")
	f.expect("count", "{}", "2")
}

func TestAFailureToLoadIsThatOfOneWorker(t *testing.T) {
	var down atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(service.Close)
	f := open(t, files{
		"toolrack.toml": fmt.Sprintf("[limits]\nworkers = 2\n[allow]\nnet = [%q]\n", service.Listener.Addr()),
		"tools/hold.ts": preamble + `export const hold = defineTool({ execute: () => new Promise(() => console.log('holding')) });`,
		"tools/pay.ts": preamble + `
			if (!(await fetch('` + service.URL + `')).ok) throw new Error('the service is down');
			export const pay = defineTool({ execute() { throw new Error('paid in part'); } });`,
	})
	ctx, release := context.WithCancel(t.Context())
	held := f.start(ctx, "hold")
	f.eventuallyLogs("holding")
	down.Store(true)
	f.expectParts("pay", "{}", "has not run", "the service is down")
	release()
	held()
	f.expectParts("pay", "{}", "paid in part")
}

func TestLimitOnAWorkersRequests(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(silent.Close)
	f := open(t, files{
		"toolrack.toml": fmt.Sprintf("[allow]\nnet = [%q]\n", silent.Listener.Addr()),
		"tools/t.ts": preamble + `export const many = defineTool({
			execute: () => Promise.race(Array.from({ length: 10001 }, (_, i) => fetch('` + silent.URL + `').catch((error) => i + error.cause.code))),
		});`,
	})
	f.expect("many", "{}", "10000ERR_TOO_MANY_REQUESTS")
}
