package testrun_test

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"-C", dir, "test"}, args...)...)
}

// expect runs the tests, and checks their exit status and what they print.
func expect(t *testing.T, run *exec.Cmd, status int, parts ...string) {
	t.Helper()
	output, _ := run.CombinedOutput()
	if run.ProcessState.ExitCode() != status {
		t.Fatalf("want exit status %d, got %v:\n%s", status, run.ProcessState, output)
	}
	for _, part := range parts {
		if !strings.Contains(string(output), part) {
			t.Fatalf("want %q in:\n%s", part, output)
		}
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Each test in testdata/parity is named for what Vitest makes of it. To see that, run there: npx vitest@4 run --globals
func TestParity(t *testing.T) {
	report := filepath.Join(t.TempDir(), "report.xml")
	expect(t, command(t, "testdata/parity", "--junit", report), 1, "mocks.test.mts:39:")
	text, err := os.ReadFile(report)
	if err != nil {
		t.Fatal(err)
	}
	var got struct {
		Cases []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
			Skipped *string `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(text, &got); err != nil || len(got.Cases) < 35 {
		t.Fatalf("%d cases, %v:\n%s", len(got.Cases), err, text)
	}
	for _, c := range got.Cases {
		outcome, why := "passes: ", ""
		if c.Failure != nil {
			outcome, why = "fails: ", *c.Failure
		} else if c.Skipped != nil {
			outcome = "skips: "
		}
		if !strings.Contains(c.Name, outcome) {
			t.Errorf("%q %s%s", c.Name, outcome, why)
		}
	}
}

func TestOnlyTestsFetchVitest(t *testing.T) {
	dir := testenv.Project(t, map[string]string{
		"tools/a.ts": "import { defineTool } from 'toolrack'; export default defineTool({ description: 'Knows vitest well.', execute: () => 1 });",
	})
	cache := t.TempDir()
	run := exec.CommandContext(t.Context(), testenv.Binary(t), "-C", dir, "call", "a")
	run.Env = append(os.Environ(), "TOOLRACK_CACHE="+cache)
	expect(t, run, 0, "1")
	err := fs.WalkDir(os.DirFS(cache), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.Contains(name, "vitest") {
			return fmt.Errorf("%s was fetched", name)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestExample(t *testing.T) {
	expect(t, command(t, "../../../examples/ops"), 0, "10 passed")
}

func TestRecordAndReplay(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, requests.Add(1)) }))
	defer server.Close()
	source := `import { defineTool } from 'toolrack';
		let token;
		const get = async (path) => (await fetch('` + server.URL + `' + path, { headers: { key: process.env.KEY } })).text();
		export default defineTool({ description: 'Gets.', execute: async () => [token ??= await get('/token'), await get('/v1'), Math.random()] });`
	tests := `import { callTool } from 'toolrack/test';
		test.concurrent.each(['one', 'two'])('%s', async () => expect(await callTool('get')).toHaveLength(3));`
	dir := testenv.Project(t, map[string]string{
		"toolrack.toml": fmt.Sprintf("[secrets]\nKEY = [%q]\n", server.Listener.Addr()), ".env": "KEY=a-very-secret-value\n",
		"tools/get.ts": source, "tools/get.test.ts": tests,
	})
	recordings := func() []string {
		files, _ := filepath.Glob(filepath.Join(dir, "tools/__recordings__/get.test.ts/*"))
		return files
	}
	expect(t, command(t, dir), 0, "2 passed\n")
	expect(t, command(t, dir, "--record"), 0, "calls recorded: 2")
	for _, file := range recordings() {
		if text, err := os.ReadFile(file); err != nil || strings.Contains(string(text), "a-very-secret-value") {
			t.Errorf("%s has the secret, or cannot be read: %v", file, err)
		}
	}
	requests.Store(0)
	expect(t, command(t, dir), 0, "calls replayed: 2")
	expect(t, command(t, dir, "-t", "two"), 0, "calls replayed: 1")

	for _, change := range []struct{ file, was, old, now, want string }{
		{"tools/get.ts", source, "/v1", "/v2", "/v2"},
		{"tools/get.ts", source, "Math.random()", "1", "differs from its recording"},
		{"tools/get.test.ts", tests, "two", "three", "is not in the test's recording"},
		{"tools/get.test.ts", tests, "await callTool('get')", "'abc'", "the test no longer makes it"},
	} {
		write(t, filepath.Join(dir, change.file), strings.Replace(change.was, change.old, change.now, 1))
		expect(t, command(t, dir), 1, change.want)
		write(t, filepath.Join(dir, change.file), change.was)
	}
	write(t, recordings()[0], `{"toolrackRecording": 1, "calls": [`)
	expect(t, command(t, dir), 1, "is damaged", "1 failed, 1 passed")
	if requests.Load() != 0 {
		t.Errorf("%d requests reached the server in a replay", requests.Load())
	}

	write(t, filepath.Join(dir, "tools/get.test.ts"), strings.Replace(tests, ", 'two'", "", 1))
	expect(t, command(t, dir, "--record"), 0, "calls recorded: 1")
	if left := recordings(); len(left) != 1 {
		t.Errorf("want one recording, got %v", left)
	}
}

func TestRecordsAToolThatIsImported(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "n", requests.Add(1)) }))
	defer server.Close()
	source := `export default { description: 'Gets.', parameters: { type: 'object' }, async execute({ path }) {
		return (await fetch('` + server.URL + `/v1/' + path, { headers: { key: process.env.KEY } })).text();
	} };`
	tests := `import get from './get';
		const check = async (path) => expect(await get.execute({ path })).toMatch(/^n\d/);
		beforeAll(() => check('before'));
		afterAll(() => check('after'));
		test('chance', async () => { await check(Date.now()); await check([Date.now(), Math.random(), crypto.randomUUID()]); });
		test('fake time', () => { vi.useFakeTimers({ now: 5 }); expect(new Date().getTime()).toBe(5); vi.useRealTimers(); });
		test.concurrent.each(['one', 'two'])('%s', check);`
	dir := testenv.Project(t, map[string]string{
		"toolrack.toml": fmt.Sprintf("[secrets]\nKEY = [%q]\n", server.Listener.Addr()), ".env": "KEY=a-very-secret-value\n",
		"tools/get.js": source, "tools/get.test.js": tests,
	})
	expect(t, command(t, dir, "--record"), 0, "4 passed; calls recorded: 2")
	requests.Store(0)
	write(t, filepath.Join(dir, ".env"), "")
	expect(t, command(t, dir), 0, "4 passed; calls replayed: 2")
	expect(t, command(t, dir, "-t", "two"), 0, "1 passed")
	write(t, filepath.Join(dir, "tools/get.test.js"), tests+`test('swallows', () => check('new').catch(() => {}));`)
	expect(t, command(t, dir), 1, "What the test itself asked for is not in the test's recording", "/v1/new", "1 failed, 4 passed")
	write(t, filepath.Join(dir, "tools/get.js"), strings.Replace(source, "/v1", "/v2", 1))
	expect(t, command(t, dir), 1, "differs from its recording", "/v2/before")
	if requests.Load() != 0 {
		t.Errorf("%d requests reached the server in a replay", requests.Load())
	}
}

func TestWatch(t *testing.T) {
	dir := testenv.Project(t, map[string]string{
		"lib.ts": "export default 1;", "a.test.ts": "import n from './lib'; test('one', () => expect(n).toBe(1));",
	})
	run := command(t, dir, "--watch")
	output, err := run.StdoutPipe()
	if run.Stderr = run.Stdout; err != nil || run.Start() != nil {
		t.Fatal("the command did not start", err)
	}
	t.Cleanup(func() { _ = run.Wait() })
	lines := bufio.NewScanner(output)
	for _, step := range []struct{ want, file, content string }{
		{"1 passed in", "lib.ts", "export default 2;"},
		{"1 failed in", "b.test.ts", "test('two', () => {});"},
		{"1 failed, 1 passed in", "toolrack.toml", "wrong = 1"},
		{"toolrack.toml:1", "toolrack.toml", ""},
		{"1 failed, 1 passed in", "notes.txt", ""},
	} {
		for !strings.HasPrefix(lines.Text(), step.want) {
			if !lines.Scan() {
				t.Fatalf("the command ended before it printed %q", step.want)
			}
		}
		write(t, filepath.Join(dir, step.file), step.content)
	}
}
