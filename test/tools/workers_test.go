package tools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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
