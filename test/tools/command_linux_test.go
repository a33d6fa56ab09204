package tools

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

//go:embed testdata/python_server.py
var pythonServer string

func pythonProject(t *testing.T, settings string, more files) files {
	testenv.Program(t, "python3")
	testenv.Namespaces(t)
	content := files{"server.py": pythonServer, "toolrack.toml": "[servers.py]\ncommand = ['python3', 'server.py']\n" + settings}
	maps.Copy(content, more)
	return content
}

func pythonInput(code string) string {
	input, _ := json.Marshal(map[string]string{"code": "import os, shutil, socket, subprocess, sys, urllib.request\n" + code})
	return string(input)
}

func (f *fixture) python(code string, parts ...string) {
	f.Helper()
	f.expectParts("py_run", pythonInput(code), parts...)
}

func TestCommandHasOnlyItsFiles(t *testing.T) {
	outside := filepath.Join(testenv.Project(t, files{"note.txt": "private"}), "note.txt")
	f := open(t, pythonProject(t, "allow = { read = ['in', 'helper.py'], write = ['out'] }", files{
		"in/a.txt": "granted", "helper.py": "word = 'imported'", "other.txt": "private", ".env": "KEY=private",
	}))
	f.python("import helper; print(helper.word, open('in/a.txt').read(), os.listdir('in'))", "imported granted ['a.txt']")
	f.python("open('other.txt')", "denied: py_run may not read other.txt", "toolrack allow read other.txt --toolset py")
	f.python(fmt.Sprintf("open(%q)", outside), "denied: ")
	f.python(fmt.Sprintf("print(os.path.exists(%q), os.path.exists('.env'))", outside), "False False")
	f.python("print('others:', [p for p in ('/sys/fs/cgroup/cgroup.procs', '/sys/fs/cgroup/memory/cgroup.procs') if os.path.exists(p)])", "others: []")
	f.python("open('in/a.txt', 'w')", "denied: py_run may not write in/a.txt")
	f.python("os.chmod('in/a.txt', 0o600)", "denied: ")
	f.python("os.fchmod(os.open('in/a.txt', os.O_RDONLY), 0o600)", "Read-only file system")
	f.python("open(os.__file__, 'a')", "Read-only file system")
	f.python("print(subprocess.run(['cat', 'in/a.txt', 'other.txt'], capture_output=True).stdout)", "b'granted'")

	f.python(`os.makedirs('out/a/b'); shutil.copy2('in/a.txt', 'out/a/b/c'); os.replace('out/a/b/c', 'out/kept'); os.symlink('../kept', 'out/a/link')
print(open('out/a/link').read(), os.stat('out/kept').st_mtime_ns == os.stat('in/a.txt').st_mtime_ns, os.access('out', os.W_OK))
shutil.rmtree('out/a'); print(os.listdir('out'))`, "granted True True\n['kept']")
	f.python(`import sqlite3; db = sqlite3.connect('out/db'); db.execute('pragma journal_mode=wal'); db.execute('create table t as select 7'); db.commit()
print(db.execute('select * from t').fetchall())`, "[(7,)]")
	f.python(`import tempfile; made = tempfile.mkstemp()[1]; open(made, 'w').write('moved'); shutil.move(made, 'out/moved'); print('done')`, "done")
	if moved, err := os.ReadFile(filepath.Join(f.dir, "out/moved")); string(moved) != "moved" {
		t.Errorf("the host finds %q, %v", moved, err)
	}
}

func TestCommandKeepsOffProtectedFiles(t *testing.T) {
	f := open(t, pythonProject(t, "allow.write = ['.']", files{".env": "KEY=private", "data/a.txt": "granted", "data/package.json": "{}"}))
	f.python("print(open('data/a.txt').read(), open('data/package.json').read())", "granted {}")
	f.write("data/.env.local", "KEY=private")
	for _, code := range []string{
		"open('.env')", "open('data/.env.local')", "open('toolrack.toml', 'a')", "open('server.py', 'a')", "os.remove('data/package.json')",
		"open('.mcp.json', 'w')", "os.mkdir('data/.git')", "os.rename('data/a.txt', 'tsconfig.json')", "os.rename('data', 'moved')",
		"os.symlink('.env', 'link')", "os.link('.env', 'link')", "os.makedirs('tools', exist_ok=True); open('tools/new.ts', 'w')",
	} {
		f.python(code, "denied: ", "No grant covers it")
	}
}

func TestCommandReachesOnlyItsHosts(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello ", r.URL) })
	plain, secure := httptest.NewServer(hello), httptest.NewTLSServer(hello)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a host with no grant was reached") }))
	for _, server := range []*httptest.Server{plain, secure, other} {
		t.Cleanup(server.Close)
	}
	f := open(t, pythonProject(t, fmt.Sprintf("allow = { read = ['.'], net = [%q, %q] }", plain.Listener.Addr(), secure.Listener.Addr()), nil))
	f.python(fmt.Sprintf("print(urllib.request.urlopen('%s/a?b=c;d').read())", plain.URL), "hello /a?b=c;d")
	f.python(fmt.Sprintf("import ssl; print(urllib.request.urlopen('%s/a', context=ssl._create_unverified_context()).read())", secure.URL), "hello /a")
	address := other.Listener.Addr().(*net.TCPAddr)
	advice := fmt.Sprintf("toolrack allow net %s --toolset py", address)
	for _, scheme := range []string{"http", "https"} {
		f.python(fmt.Sprintf("urllib.request.urlopen('%s://%s')", scheme, address), "denied: py_run may not reach", advice)
	}
	result, err := f.Call(t.Context(), "py_run", []byte(pythonInput(fmt.Sprintf("try: urllib.request.urlopen(%q)\nexcept OSError: pass", other.URL))))
	if err != nil || len(result.Notices) != 1 || !strings.Contains(result.Notices[0], advice) {
		t.Errorf("a denial that was caught gave the notices %q, %v", result.Notices, err)
	}
	f.python(fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", address.Port), "Connection refused")
	f.python("socket.socket(socket.AF_UNIX)", "Operation not permitted")
	f.python("socket.socketpair(type=socket.SOCK_DGRAM)", "Operation not permitted")
	f.python(fmt.Sprintf("os.kill(%d, 0)", os.Getpid()), "No such process")
}

func TestCommandGoesThroughTheHostsProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%s %s", r.Method, r.RequestURI)
	}))
	t.Cleanup(proxy.Close)
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}
	f := open(t, pythonProject(t, "allow.net = ['api.example.test']", nil))
	f.python("print(urllib.request.urlopen('http://api.example.test/a').read())", "GET http://api.example.test/a")
	f.python(`tunnel = socket.create_connection(os.environ['HTTPS_PROXY'].removeprefix('http://').split(':'))
tunnel.sendall(b'CONNECT api.example.test:443 HTTP/1.1\r\nHost: api.example.test\r\n\r\n'); print(tunnel.makefile().read())`, "CONNECT api.example.test:443")
	f.python("urllib.request.urlopen('https://other.example.test')", "denied: py_run may not reach other.example.test")
}

func TestCommandInAVirtualEnvironment(t *testing.T) {
	content := pythonProject(t, "allow.write = ['.']", nil)
	content["toolrack.toml"] = strings.Replace(content["toolrack.toml"], "python3", ".venv/bin/python", 1)
	dir := testenv.Project(t, content)
	if output, err := exec.CommandContext(t.Context(), "python3", "-m", "venv", "--without-pip", filepath.Join(dir, ".venv")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	f := openWith(t, toolrack.Options{Dir: dir})
	f.python("print(sys.prefix)", filepath.Join(dir, ".venv"))
	f.python("open('.venv/pyvenv.cfg', 'a')", "Read-only file system")
	f.python("os.rename('.venv', 'moved')", "denied: ")
}

func TestCommandEnvironmentAndLog(t *testing.T) {
	t.Setenv("OF_THE_HOST", "private")
	f := open(t, pythonProject(t, "env = { MODE = 'in ${REGION}' }\nallow.env = ['REGION']\nsecrets = { KEY = ['api.example.com'] }", files{
		".env": "REGION=north\nOTHER=private\nKEY=\"first-line-of-key\\nsecond-line-of-key\"",
	}))
	f.python("e = os.environ; print(e['MODE'], e['KEY'].startswith('first-line'), 'private' in str(e), e['KEY'])", "in north True False [redacted]")
	f.python("print('a word', os.environ['KEY'], 'x' * 100000, 'chatter\\n' * 5000, sep='\\n', file=sys.stderr); sys.exit(3)", "unavailable: ", "exit status 3")
	log := f.log.String()
	f.contains(log, "a word", "writes too much")
	if strings.Contains(log, "line-of-key") || len(log) > 50<<10 {
		t.Errorf("the log has a secret, or is too long at %d bytes: %.500s", len(log), log)
	}
	f.python("print('started again')", "started again")
}

// The call after an exit races with the end of the session, so one round would seldom show a fault.
func TestCommandServesTheCallRightAfterItExits(t *testing.T) {
	f := open(t, pythonProject(t, "", nil))
	for range 40 {
		f.python("sys.exit(3)", "exit status 3")
		f.python("print('started', 'again')", "started again")
	}
}

func TestCommandKeepsToItsLimits(t *testing.T) {
	f := open(t, pythonProject(t, "limits.memory = '100MB'", nil))
	// Neither process passes the limit by itself.
	f.python("import time; os.fork(); held = b'x' * (60 << 20); time.sleep(600)", "memory_limit: the server py passed its memory limit", "limits.memory under [servers.py]")
	f.python(`import time; held = b'x' * (60 << 20)
if not os.fork(): time.sleep(1); os._exit(0)
os.wait(); print('shared pages count once')`, "shared pages count once")

	f = open(t, pythonProject(t, "[tools.py_run]\nlimits.cpu = '500ms'", nil))
	f.python("subprocess.run([sys.executable, '-c', 'while True: pass'])", "timeout: the server py passed its cpu limit")
	for range 4 {
		f.python("import time; end = time.process_time() + 0.2\nwhile time.process_time() < end: pass\nprint('each call has its own')", "each call has its own")
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	f := open(t, pythonProject(t, "[servers.gone]\ncommand = ['no-such-program']", files{"server.py": "import helper", "helper.py": ""}))
	f.contains(f.problems(), "No module named 'helper'", "toolrack allow read helper.py --toolset py", "the server gone", "no-such-program")
}

func TestCommandThatCannotBeConfined(t *testing.T) {
	content := pythonProject(t, "", files{"other.txt": "not granted"})
	// Each confined program has its own scratch folder at this place.
	dir, err := os.MkdirTemp("/dev/shm", "toolrack-test-")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.CopyFS(dir, os.DirFS(testenv.Project(t, content))); err != nil {
		t.Fatal(err)
	}
	f := openWith(t, toolrack.Options{Dir: dir})
	f.contains(f.problems(), "cannot be confined", "confine = false")
	f.write("toolrack.toml", content["toolrack.toml"]+"confine = false")
	openWith(t, toolrack.Options{Dir: dir}).python("print(open('other.txt').read())", "not granted")
}

func TestCommandDiesWithItsHost(t *testing.T) {
	for _, confine := range []bool{true, false} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		dir := testenv.Project(t, pythonProject(t, fmt.Sprintf("confine = %t\nallow.net = [%q]", confine, listener.Addr()), nil))
		// The lock is held for as long as the program or its child lives.
		code := fmt.Sprintf(`import fcntl; held = open('server.py'); fcntl.flock(held, fcntl.LOCK_EX)
subprocess.Popen(['sleep', '600'], pass_fds=[held.fileno()], start_new_session=%s)
urllib.request.urlopen('http://%s')`, map[bool]string{true: "True", false: "False"}[confine], listener.Addr())
		host := exec.CommandContext(t.Context(), testenv.Binary(t), "-C", dir, "call", "py_run", "--input", pythonInput(code))
		host.Stdout, host.Stderr = t.Output(), t.Output()
		if err := host.Start(); err != nil {
			t.Fatal(err)
		}
		go func() {
			_ = host.Wait()
			_ = listener.Close()
		}()
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		_ = host.Process.Kill()
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
		if output, err := exec.CommandContext(t.Context(), testenv.Program(t, "flock"), "--wait", "30", filepath.Join(dir, "server.py"), "true").CombinedOutput(); err != nil {
			t.Errorf("with confine = %t, a process outlived its host: %v %s", confine, err, output)
		}
	}
}
