package tools

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// longAnswer does not fit in the reply that brings a response's head.
const longAnswer = 1 << 20

// A tardy server holds each request until it is released or its client leaves. As a plugin, it is a service that does the same.
type tardy struct {
	arrived, left, release chan struct{}
	requests               atomic.Int32
}

func (s *tardy) hold(ctx context.Context) (string, error) {
	s.arrived <- struct{}{}
	select {
	case <-s.release:
		return strings.Repeat("t", longAnswer), nil
	case <-ctx.Done():
		s.left <- struct{}{}
		return "", ctx.Err()
	}
}

func (s *tardy) Start(context.Context, *toolrack.Rack) error { return nil }

func (s *tardy) Stop(context.Context) error { return nil }

func (s *tardy) Register(setup *toolrack.Setup) error {
	setup.Expose("slowly", s.hold)
	return nil
}

func (s *tardy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	if r.URL.Path == "/endless" {
		s.arrived <- struct{}{}
		_, _ = io.Copy(io.Discard, r.Body)
		s.left <- struct{}{}
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	answer, _ := s.hold(r.Context())
	_, _ = io.WriteString(w, answer)
}

// openSharing has the tools first and second wait for one promise, which begin makes. The tool idle only runs.
func openSharing(t *testing.T, begin string) (*fixture, *tardy) {
	s := &tardy{arrived: make(chan struct{}, 8), left: make(chan struct{}, 8), release: make(chan struct{})}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	f := openWith(t, toolrack.Options{Plugins: []toolrack.Plugin{s}, Dir: testenv.Project(t, files{
		"toolrack.toml": fmt.Sprintf("[limits]\ntimeout = '25s'\n[allow]\nnet = [%q]\n", server.Listener.Addr()),
		"tools/t.js": preamble + `
			import http from 'node:http';
			import net from 'node:net';
			import { text } from 'node:stream/consumers';
			const url = '` + server.URL + `';
			let token, quit;
			const shared = (ctx) => (token ??= (` + begin + `)(ctx));
			export const first = make((_, ctx) => Promise.race([shared(ctx), new Promise((resolve) => { quit = resolve; })]));
			export const second = make(async (_, ctx) => { console.log('sharing'); return (await shared(ctx)).length; });
			export const hurry = make(() => quit('left early'));
			export const idle = make(() => new Promise(() => console.log('idling')));`,
	})})
	return f, s
}

// share starts both calls, and ends the first once its request has arrived.
func share(f *fixture, s *tardy, returnsEarly bool) (second func() string) {
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	first := f.start(ctx, "first")
	<-s.arrived
	second = f.start(f.Context(), "second")
	f.eventuallyLogs("sharing")
	if returnsEarly {
		f.expect("hurry", "", "")
		f.contains(first(), "left early")
	} else {
		cancel()
		f.contains(first(), "cancelled")
	}
	return second
}

func TestASharedRequestOutlastsTheCallThatBeganIt(t *testing.T) {
	for name, begin := range map[string]string{
		"fetch":            `async () => (await fetch(url, { method: 'POST', body: 'grant' })).text()`,
		"its own deadline": `async () => (await fetch(url, { signal: AbortSignal.timeout(60_000) })).text()`,
		"a stream":         `async () => text((await fetch(url)).body)`,
		"node:http":        `() => new Promise((resolve, reject) => http.get(url, (answer) => resolve(text(answer))).on('error', reject))`,
		"then a timer":     `async () => { const answer = await fetch(url); await sleep(1); return answer.text(); }`,
		"a service":        `(ctx) => ctx.context.slowly()`,
	} {
		for _, returnsEarly := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", returnsEarly), func(t *testing.T) {
				f, s := openSharing(t, begin)
				second := share(f, s, returnsEarly)
				close(s.release)
				if got := second(); got != fmt.Sprint(longAnswer) {
					t.Errorf("the second call got %q", got)
				}
			})
		}
	}
}

func TestWhatEndsWithACancelledCallAtOnce(t *testing.T) {
	for name, begin := range map[string]string{
		"its signal":        `(ctx) => fetch(url, { signal: ctx.signal })`,
		"a streamed upload": `() => fetch(url + '/endless', { method: 'PUT', duplex: 'half', body: new ReadableStream({ start: (c) => c.enqueue(new Uint8Array(9)) }) })`,
		"a large upload":    `() => fetch(url, { method: 'PUT', body: new Uint8Array(1 << 20) })`,
		"a socket":          `() => new Promise((_, reject) => net.connect(new URL(url).port, '127.0.0.1').on('error', reject).write('GET / HTTP/1.1\r\nHost: x\r\n\r\n'))`,
	} {
		t.Run(name, func(t *testing.T) {
			f, s := openSharing(t, begin)
			second := share(f, s, false)
			// A grace would outlast the second call's timeout.
			f.contains(second(), "tool_error")
			<-s.left
		})
	}
}

func TestACancelledCallStartsNothingNew(t *testing.T) {
	f, s := openSharing(t, `async () => { await (await fetch(url)).text(); return (await fetch(url)).text(); }`)
	second := share(f, s, false)
	close(s.release)
	if f.contains(second(), "The call was cancelled"); s.requests.Load() != 1 {
		t.Errorf("the server had %d requests", s.requests.Load())
	}
}

func TestGraceEndsWithTheLastCall(t *testing.T) {
	f, s := openSharing(t, `() => fetch(url)`)
	firstCtx, cancelFirst := context.WithCancel(t.Context())
	idleCtx, cancelIdle := context.WithCancel(t.Context())
	first, idle := f.start(firstCtx, "first"), f.start(idleCtx, "idle")
	<-s.arrived
	f.eventuallyLogs("idling")
	cancelFirst()
	first()
	cancelIdle()
	idle()
	close(s.release)
	f.expectParts("second", "", "AbortError")
}

func TestTimersOfACancelledCall(t *testing.T) {
	f := open(t, files{"tools/t.js": preamble + `
		let ticks = 0, done;
		export const first = make((_, ctx) => {
			setInterval(() => ctx.signal.aborted && ticks++, 1);
			done = new Promise((resolve) => ctx.signal.addEventListener('abort', resolve)).then(() => sleep(20));
			return new Promise(() => console.log('waiting'));
		});
		export const second = make(() => done.then(() => ticks));`})
	ctx, cancel := context.WithCancel(t.Context())
	first := f.start(ctx, "first")
	f.eventuallyLogs("waiting")
	cancel()
	first()
	f.expect("second", "", "0")
}

func TestLeavingDuringLongWorkKeepsTheWorker(t *testing.T) {
	for name, work := range map[string]string{
		// The engine cannot be interrupted inside this search, as it cannot inside a sort.
		"one operation":   `Array.prototype.lastIndexOf.call({ length: 5e7 }, 1)`,
		"much JavaScript": `for (const end = Date.now() + 1500; Date.now() < end;);`,
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, files{"toolrack.toml": "[limits]\ncpu = \"1m\"", "tools/t.js": preamble + `
				const gate = Promise.withResolvers();
				let calls = 0;
				export const count = make(() => ++calls);
				export const bystander = make(() => { console.log('waiting'); return gate.promise; });
				export const work = make(() => { console.log('working'.repeat(1e4)); ` + work + `; gate.resolve('unharmed'); });`})
			f.expect("count", "", "1")
			bystander := f.start(t.Context(), "bystander")
			f.eventuallyLogs("waiting")
			ctx, cancel := context.WithCancel(t.Context())
			f.start(ctx, "work")
			f.eventuallyLogs("working")
			cancel()
			f.contains(bystander(), "unharmed")
			f.expect("count", "", "2")
		})
	}
}

func TestTooLargeAnOutcomeFailsItsCallAlone(t *testing.T) {
	f := open(t, files{"toolrack.toml": "[limits]\nmemory = \"1GB\"\ncpu = \"1m\"", "tools/t.js": preamble + `
		let calls = 0;
		const huge = () => 'x'.repeat(65 << 20);
		export const count = make(() => ++calls);
		export const result = make(huge);
		export const wide = make(() => 'ü'.repeat(33 << 20));
		export const attached = make(() => new Blob([new Uint8Array(50 << 20)]));
		export const afterRejection = make(() => { const text = huge(), p = Promise.reject(1); queueMicrotask(() => p.catch(() => {})); return text; });
		export const thrown = make(() => { throw new Error('x'.repeat(9 << 20)); });
		export const thrownInTimer = make(() => new Promise(() => setTimeout(() => { throw huge(); })));`})
	f.expect("count", "", "1")
	for _, name := range []string{"result", "wide", "attached", "afterRejection"} {
		f.expectParts(name, "", "tool_error: the tool has run, but its result is larger than 64 MB")
	}
	for _, name := range []string{"thrown", "thrownInTimer"} {
		f.expectParts(name, "", "tool_error: the tool failed with an error of more than 8 MB")
	}
	f.expect("count", "", "2")
}
