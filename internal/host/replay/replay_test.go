package replay_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const hidden, revealed = "hidden-value/0451", "revealed-value-7734"

// These are credentials that no setting lists.
const fetched, cookie, signature = "fetched/token+0123456789", "cookie-0123456789", "c2lnbmF0dXJlLTAxMjM0NTY3ODk"

// An upstream gives each request another answer, so that one which is sent again shows.
type upstream struct {
	*httptest.Server
	requests atomic.Int64
}

func newUpstream(t *testing.T) *upstream {
	testenv.Long(t)
	u := &upstream{}
	second, rest := make(chan struct{}, 1), make(chan struct{}, 1)
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := u.requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/never":
			<-r.Context().Done()
		case "/first":
			<-second
		case "/second":
			second <- struct{}{}
		case "/binary":
			fmt.Fprint(w, "\xff\x00\xfe")
		case "/large":
			fmt.Fprint(w, strings.Repeat("large ", 100_000))
		case "/token":
			w.Header().Set("Set-Cookie", "session="+cookie+"; Path=/")
			fmt.Fprintf(w, `{"access_token":%q,"id_token":"eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbHBoYSJ9.%s","token_type":"Bearer"}`, fetched, signature)
			return
		case "/split-token":
			fmt.Fprint(w, `{"access_token":"`, fetched[:9])
			w.(http.Flusher).Flush()
			<-rest
			fmt.Fprint(w, fetched[9:], `"}`)
			return
		case "/rest":
			rest <- struct{}{}
		case "/split":
			fmt.Fprint(w, revealed[:9])
			w.(http.Flusher).Flush()
			<-rest
			fmt.Fprint(w, revealed[9:])
		}
		fmt.Fprint(w, number, " ", r.URL, " ", string(body), " ", r.Header.Get("X-Key"))
	}))
	t.Cleanup(u.Close)
	return u
}

// open makes a project in a new folder. Its tool, probe, has body in an async function that is given the input.
func (u *upstream) open(ctx context.Context, t *testing.T, body string, more map[string]string) (*toolrack.Rack, string) {
	t.Helper()
	files := map[string]string{
		"toolrack.toml": fmt.Sprintf(`[allow]
write = ["out"]
run = ["git hash-object"]
sql = ["db"]
items = ["notes"]
[secrets]
KEY = [%q]
SIGNING = { reveal = true }
[sql.db]
url = "sqlite:db.sqlite"
write = true
[limits]
timeout = "10s"
[tools.probe]
rate = "2/min"`, u.Listener.Addr()),
		"db.sqlite": "",
		"out/.keep": "",
		"tools/probe.js": fmt.Sprintf(`import * as toolrack from 'toolrack'; import fs from 'node:fs'; import child from 'node:child_process';
const url = %q, get = async (path, init) => (await fetch(url + path, init)).text();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let calls = 0;
export default toolrack.defineTool({ description: 'Probes.', input: { type: 'object' }, async execute(input, ctx) { %s } });`, u.URL, body),
	}
	maps.Copy(files, more)
	dir := testenv.Project(t, files)
	rack, err := toolrack.Open(ctx, toolrack.Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { rack.Close() })
	return rack, dir
}

var secrets = map[string]string{".env": "KEY=" + hidden + "\nSIGNING=" + revealed}

// record returns the file of one call.
func (u *upstream) record(t *testing.T, body string, more map[string]string) string {
	t.Helper()
	rack, _ := u.open(t.Context(), t, body, more)
	ctx, recorder := replay.Record(t.Context())
	_, _ = rack.Call(ctx, "probe", json.RawMessage(`{"n":1}`)) // The outcome is in the recording.
	recording, err := recorder.Recording()
	if err != nil || len(recording.Calls) != 1 {
		t.Fatalf("recorded %v, %v; problems: %v", recording, err, rack.Problems())
	}
	file, err := recording.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []string{hidden[:9], revealed[:9], fetched[:7], fetched[14:], cookie, signature} {
		if strings.Contains(string(file), value) {
			t.Errorf("the recording holds %s: %s", value, file)
		}
	}
	return string(file)
}

// replay runs a file in another folder, with no secrets set, and checks that it has no effects.
func (u *upstream) replay(t *testing.T, file, body string, more map[string]string) replay.Verdict {
	t.Helper()
	recording, err := replay.Decode([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	before := u.requests.Load()
	sealed, _ := replay.Play(t.Context(), recording)
	rack, dir := u.open(sealed, t, body, more)
	verdicts := replay.Run(t.Context(), recording, func(ctx context.Context, call *replay.Call) error {
		_, err := rack.Call(ctx, call.Tool, call.Input)
		return err
	})
	written, _ := os.ReadDir(filepath.Join(dir, "out"))
	database, _ := os.ReadFile(filepath.Join(dir, "db.sqlite"))
	if sent := u.requests.Load() - before; sent > 0 || len(written) > 1 || len(database) > 0 {
		t.Errorf("the replay sent %d requests, and left %v and a database of %d bytes", sent, written, len(database))
	}
	return verdicts[0]
}

func TestACallIsReproduced(t *testing.T) {
	testenv.Program(t, "git")
	for _, test := range []struct{ name, body, has string }{
		{"http", `return [await get('/a'), await get('/a'), await get('/b', { method: 'POST', body: 'é <text>' })]`, `"body": "é <text>"`},
		{"binary", `return [...(await (await fetch(url + '/binary')).bytes())]`, `"base64"`},
		{"large", `return (await get('/large')).length`, `http.read`},
		{"upload", `return get('/a', { method: 'POST', body: new Blob(['streamed']).stream(), duplex: 'half' })`, `http.write`},
		{"form", `const body = new FormData(); body.set('a', 'b'); return get('/a', { method: 'POST', body })`, `formdata`},
		{"order", `const got = []; await Promise.all(['/first', '/second', '/a', '/a'].map(async (p) => got.push(await get(p)))); return got`, `/first`},
		{"abort", `return get('/never', { signal: AbortSignal.timeout(120) }).catch((error) => error.name)`, `TimeoutError`},
		{"race", `return Promise.race([get('/never', { signal: ctx.signal }), sleep(50).then(() => 'late')])`, `"result": "late"`},
		{"failure", `throw new Error(await get('/a'))`, `"code": "tool_error"`},
		{"denial", `return fs.readFileSync('toolrack.toml', 'utf8')`, `"code": "denied"`},
		{"secrets", `const { KEY, SIGNING } = process.env;
			const echoed = await get('/a?key=' + KEY, { headers: { 'x-key': SIGNING, authorization: 'Basic ' + btoa('me:' + KEY) } });
			return [echoed.includes(SIGNING), echoed.includes(KEY), echoed]`, `Basic base64(me:{{secret:KEY}})`},
		{"fetched token", `const response = await fetch(url + '/token'), { access_token: token, id_token: id } = await response.json();
			const headers = { authorization: 'Basic ' + btoa('me:' + token), 'x-key': id, cookie: response.headers.get('set-cookie').split(';')[0] };
			return [token, JSON.parse(atob(id.split('.')[1])).sub, await get('/a?t=' + encodeURIComponent(token), { headers })]`, `"alpha"`},
		{"token in two pieces", `const response = await fetch(url + '/split-token'); let text = '';
			for await (const piece of response.body) { if (!text) await get('/rest'); text += Buffer.from(piece) }
			return get('/a', { headers: { 'x-key': JSON.parse(text).access_token } })`, `access_token`},
		{"token in the code", `return get('/a', { headers: { authorization: 'Bearer ` + fetched + `' } })`, `Bearer redacted`},
		{"files", `fs.writeFileSync('out/a', String(Math.random())); return [process.cwd(), await fs.promises.readFile(process.cwd() + '/out/a', 'utf8')]`, `{{dir}}/out/a`},
		{"program", `return child.execFileSync('git', ['hash-object', '--stdin'], { input: 'text' }).toString()`, `program.run`},
		{"sql", "const db = toolrack.sql('db'); await db`create table t (n)`; return db`select random() % 1000 as n`", `"result": [`},
		{"items", `return toolrack.items.collection('notes').find({})`, `items.call`},
		{"knowledge", `return toolrack.knowledge.search('anything')`, `knowledge.call`},
		{"random", `return [Math.random(), crypto.randomUUID(), crypto.randomUUID(), ctx.callId]`, `"seed"`},
		{"clock", `const seen = [Date.now(), performance.now()]; await sleep(20); await get('/a?at=' + Date.now()); return [...seen, new Date(), performance.now(), process.hrtime()]`, `"steps"`},
		{"waiting", `let turns = 0; for (const end = Date.now() + 30; Date.now() < end; ) turns++;
			for (const end = Date.now() + 30; Date.now() < end; turns++) await sleep(3); return turns`, `"steps"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			u := newUpstream(t)
			file := u.record(t, test.body, secrets)
			if !strings.Contains(file, test.has) {
				t.Errorf("no %s in %.3000s", test.has, file)
			}
			if v := u.replay(t, file, test.body, nil); v.Status != replay.Same {
				t.Errorf("%s\n%s\n%s\n%.3000s", v.Status, v.Result, v.Requests, file)
			}
		})
	}
}

func TestAFunctionWithFreshGlobalsIsReproduced(t *testing.T) {
	u, function := newUpstream(t), map[string]string{"tools/probe.js": "function execute() { return [Date.now(), new Date(), Math.random()]; }"}
	if v := u.replay(t, u.record(t, "", function), "", function); v.Status != replay.Same {
		t.Error(v.Result)
	}
}

func TestASecretAcrossTwoPiecesIsNotRecorded(t *testing.T) {
	newUpstream(t).record(t, `const reader = (await fetch(url + '/split')).body.getReader();
		await reader.read(); await get('/rest'); while (!(await reader.read()).done);`, map[string]string{".env": "SIGNING=" + revealed})
}

func TestAShortValueIsReplayedAsTheCallSawIt(t *testing.T) {
	u, files := newUpstream(t), map[string]string{".env": "KEY=orange", "out/.keep": "an orange"}
	const body = `return [...fs.readFileSync('out/.keep', 'utf8')].reverse().join('')`
	file := u.record(t, body, files)
	if v := u.replay(t, file, body, files); v.Status != replay.Same || strings.Contains(file, "orange") || !strings.Contains(file, "egnaro") {
		t.Error(v.Result, file)
	}
}

func TestAPasswordInAnInputIsNotRecorded(t *testing.T) {
	u := newUpstream(t)
	const body = `return get('/a', { method: 'POST', body: new URLSearchParams(input), headers: { authorization: 'Basic ' + btoa('me:' + input.password) } })`
	for _, password := range []string{"Tr0ub4dor&3", "password", "correct horse battery staple"} {
		input := fmt.Appendf(nil, `{"password":%q,"pin":7319}`, password)
		rack, _ := u.open(t.Context(), t, body, nil)
		ctx, recorder := replay.Record(t.Context())
		if _, err := rack.Call(ctx, "probe", input); err != nil {
			t.Fatal(err)
		}
		recording, _ := recorder.Recording()
		file, _ := recording.Encode()
		for _, form := range []string{`: "` + password + `"`, "=" + password[:5], "=7319", ": 7319", base64.RawStdEncoding.EncodeToString([]byte("me:" + password))} {
			if strings.Contains(string(file), form) {
				t.Errorf("the recording holds %s: %s", form, file)
			}
		}
		if v := u.replay(t, string(file), body, nil); v.Status != replay.Same {
			t.Error(v.Result, v.Requests)
		}
		// A test passes the real password each time.
		ctx, player := replay.Play(t.Context(), recording)
		_, err := rack.Call(ctx, "probe", input)
		if v := player.Finish(); err != nil || v[0].Status != replay.Same {
			t.Errorf("got %+v, %v", v, err)
		}
	}
}

func TestATokenThatIsKeptBetweenCallsIsNotRecorded(t *testing.T) {
	rack, _ := newUpstream(t).open(t.Context(), t, `globalThis.kept ??= JSON.parse(await get('/token')).access_token;
		return get('/a', { headers: { 'x-key': kept } })`, nil)
	twice := func(ctx context.Context) {
		for range 2 {
			if _, err := rack.Call(ctx, "probe", nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	ctx, recorder := replay.Record(t.Context())
	twice(ctx)
	recording, _ := recorder.Recording()
	file, _ := recording.Encode()
	ctx, player := replay.Play(t.Context(), recording)
	twice(ctx)
	if v := player.Finish(); strings.Contains(string(file), fetched) || v[1].Status != replay.Same {
		t.Errorf("got %+v from %s", v, file)
	}
}

func TestARecordingWithRealCredentialsReplays(t *testing.T) {
	u := newUpstream(t)
	const body = `const { access_token } = await (await fetch(url + '/token')).json();
		return [access_token, await get('/a', { headers: { authorization: 'Bearer ' + access_token } })]`
	file := u.record(t, body, nil)
	standIn := regexp.MustCompile(`Bearer (redacted\w+)`).FindStringSubmatch(file)[1]
	if v := u.replay(t, strings.ReplaceAll(file, standIn, fetched), body, nil); v.Status != replay.Same {
		t.Error(v.Result, v.Requests)
	}
}

func TestChanges(t *testing.T) {
	u := newUpstream(t)
	file := u.record(t, `const a = await get('/a'), b = await get('/b', { headers: { x: '1', y: '2' } }); return { a, b }`, nil)
	const both = `const [b, a] = await Promise.all([get('/b', { headers: { Y: '2', x: '1' }, signal: ctx.signal }), get('/a')]);`
	for _, test := range []struct{ name, body, result, requests string }{
		{"only the manner", both + `return { b, a }`, "", ""},
		{"a wait that was not recorded", both + `for (let end = Date.now() + 20; Date.now() < end; ); for (let end = Date.now() + 20; Date.now() < end; ) await sleep(5); return { a, b }`, "", ""},
		{"the result", both + `return { a, b: 7 }`, `+  "b": 7`, ""},
		{"a request less", `return { a: await get('/a'), b: '2 /b  ' }`, "", "-GET " + u.URL + "/b"},
		{"a header", `await get('/a'); return get('/b', { headers: { x: '1', y: '3' } })`, "not in the recording", "-y: 2\n+y: 3"},
		{"a write", both + `try { fs.writeFileSync('out/new', '') } catch {} return { a, b }`, "", "+file.writeFile"},
		{"after the call", both + `setTimeout(() => get('/late').catch(() => {}), 30); return { a, b }`, "", "+GET " + u.URL + "/late"},
		{"while loading", both + `return { a, b } } }); await get('/load').catch(() => {}); ({ f() {`, "", "+GET " + u.URL + "/load"},
	} {
		t.Run(test.name, func(t *testing.T) {
			v := u.replay(t, file, test.body, nil)
			for _, part := range [][2]string{{v.Result, test.result}, {v.Requests, test.requests}} {
				if got, want := part[0], part[1]; !strings.Contains(got, want) || want == "" && got != "" {
					t.Errorf("got %q, want %q", got, want)
				}
			}
			if same := test.result+test.requests == ""; same != (v.Status == replay.Same) {
				t.Errorf("the status is %s", v.Status)
			}
		})
	}
}

func TestPlayKeepsApartFromRealCalls(t *testing.T) {
	u := newUpstream(t)
	rack, _ := u.open(t.Context(), t, `return [++calls, await get('/' + input.n)].join()`, nil)
	call := func(ctx context.Context, n int, want string) {
		t.Helper()
		result, err := rack.Call(ctx, "probe", fmt.Appendf(nil, `{"n":%d}`, n))
		if got := fmt.Sprint(result.Text(), err); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	ctx, recorder := replay.Record(t.Context())
	call(ctx, 1, "1,1 /1")
	recording, err := recorder.Recording()
	if err != nil {
		t.Fatal(err)
	}
	ctx, player := replay.Play(t.Context(), recording)
	call(ctx, 1, "1,1 /1")
	call(ctx, 5, "not in the recording")
	if err := rack.Add(tool.New("native", "Has effects.", func(context.Context, struct{}) (int, error) { return 1, nil })); err != nil {
		t.Fatal(err)
	}
	if _, err := rack.Call(ctx, "native", nil); err == nil {
		t.Error("a Go tool ran in a replay")
	}
	if v := player.Finish(); len(v) != 2 || v[0].Status != replay.Same || v[1].Status != replay.Unrecorded {
		t.Errorf("got %+v", v)
	}
	call(t.Context(), 2, "2,2 /2")
}

func TestACallPastTheLimitRunsAndIsNotRecorded(t *testing.T) {
	rack, _ := newUpstream(t).open(t.Context(), t, `return (await get('/large')).length > 600000`, nil)
	ctx, recorder := replay.Record(t.Context())
	recorder.Limit = 100 << 10
	if result, err := rack.Call(ctx, "probe", nil); err != nil || result.Text() != "true" {
		t.Fatal(result.Text(), err)
	}
	if _, err := recorder.Recording(); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

func TestFormat1(t *testing.T) {
	sample, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	file := strings.ReplaceAll(string(sample), "\r\n", "\n")
	const body = `const { KEY } = process.env, response = await fetch('https://api.example.com/rates?key=' + KEY);
		return { rate: (await response.json()).rate, at: new Date(), luck: Math.random(), id: crypto.randomUUID() }`
	if v := newUpstream(t).replay(t, "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n"), body, nil); v.Status != replay.Same {
		t.Error(v.Result, v.Requests)
	}
	for _, test := range []struct{ old, new, want string }{
		{`"toolrackRecording": 1`, `"toolrackRecording": 2, "more": 1`, "has format 2"},
		{`"toolrackRecording": 1`, `"name": "x"`, "is not a recording"},
		{file, `[]`, "is not a recording"},
		{file, ``, "is damaged"},
		{file, `{"toolrackRecording": 1}`, "no list of calls"},
		{file[len(file)/2:], ``, "is damaged: line "},
		{`"exchanges"`, `"exchange"`, `unknown field "exchange"`},
		{`"seed": "`, `"seed": "x`, "call 1 has no valid seed"},
		{`"id": "`, `"id": " `, "call 1 has no valid id"},
		{`"steps": "`, `"steps": "x`, "call 1 has no valid clock"},
		{`"op": "http.send"`, `"op": ""`, "no valid exchange 1"},
	} {
		if _, err := replay.Decode([]byte(strings.Replace(file, test.old, test.new, 1))); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
