//go:build unix

package jslib_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestRunGrants(t *testing.T) {
	t.Setenv("NOT_GRANTED", "hidden")
	g := openGranted(t, `[allow]
write = ['out']
env = ['GIT_DIR']
run = ['printenv', 'cat', 'yes', 'head', 'touch out/made', "expr 'a b'", 'sh job.sh', 'not-installed']
[secrets]
KEY = ['api.example.com']`, map[string]string{
		".env": "KEY=made-up-value", "out/conf": "made-up-value", "out/cat": "", "job.sh": "echo granted", "out/job.sh": "echo other", "closed/a": "",
	})
	sh := func(line string) string { return "return cp.execSync(String.raw`" + line + "`, { encoding: 'utf8' })" }
	g.expect(t, [][]string{
		{sh(`touch out/made; ls`), denied, "toolrack allow run ls"},
		{sh(`touch out/made; cat $(git log)`), denied, "toolrack allow run 'git log'"},
		{sh(`touch out/made; printenv > closed/b`), denied, "toolrack allow write closed"},
		{sh(`c=ls; ($c) || touch out/made`), denied},
		{`return fs.existsSync('out/made')`, "ok false"},
		{sh(`touch out/other`), denied},
		{sh(`eval ls`), denied}, {sh(`command ls`), denied}, {sh(`exec ls`), denied}, {sh(`cat <(ls)`), denied},
		{sh(`f=closed/a; cat < $f`), denied}, {sh(`echo $(< .env)`), denied}, {sh(`. closed/a`), denied},
		{sh(`echo closed/*`), denied}, {sh(`test -f closed/a`), denied}, {sh(`cd closed`), denied}, {sh(`cd .. && cat`), denied},
		{sh(`out/cat`), denied}, {sh(`PATH=out type cat`), denied},
		{sh(`PATH=out cat <(echo real)`), "ok real"},
		{sh(`expr 'a b' && sh job.sh && echo out/*.sh`), "ok a b\ngranted\nout/job.sh\n", "!notice"},
		{sh(`cd out && sh job.sh`), denied},
		{sh(`not-installed 2>&1; echo $?`), "not found\n127"},
		{sh(`yes | head -n 1`), "ok y"},
		{sh(`yes`), "ENOBUFS"}, {sh(`x=$(yes)`), "error"}, {sh(`while :; do :; done`), "Write the loop in JavaScript"},
		{sh(`echo "unclosed`), "Command failed"},
		{sh(`printenv`), "PATH=", "!NOT_GRANTED", "!KEY", "!notice"},
		{sh(`LD_PRELOAD=x GIT_DIR=y MINE=z printenv`), "!LD_PRELOAD=", "GIT_DIR=y", "MINE=z", "toolrack allow env LD_PRELOAD"},
		{sh(`cat $KEY`), denied, "reveal = true"},
		{`return cp.execSync('cat out/conf') == process.env.KEY`, "ok true"},
		{`cp.execFileSync('cat', { input: process.env.KEY })`, denied, "reveal = true"},
		{`cp.execFileSync('printenv', { env: { KEY: process.env.KEY } })`, denied, "reveal = true"},
		{`return cp.execFileSync('printenv', { env: { ...process.env, A: 1 } }) + ''`, "A=1", "!KEY=", "reveal = true"},
		{`cp.execFileSync('cat', { cwd: 'closed' })`, denied, "toolrack allow read closed"},
		{`return cp.spawnSync('not-installed').error.message`, "ok spawnSync not-installed ENOENT"},
		{`return new Promise(() => cp.spawn('ls'))`, denied},
		{`return new Promise((resolve) => cp.exec('c=ls; $c', (error) => resolve(error.code)))`, "ok ERR_ACCESS_DENIED", "notice"},
		{`return [Bun.which('cat').endsWith('/cat'), Bun.which('ls')]`, "ok [true,null]"},
	})
}

func TestShellNeedsARunGrant(t *testing.T) {
	openGranted(t, "", nil).expect(t, [][]string{{`cp.execSync('echo hi')`, denied, "toolrack allow run echo"}})
}

func TestBunPrograms(t *testing.T) {
	g := openGranted(t, "[allow]\nwrite = ['out']\nrun = ['cat', 'tr', 'printenv', 'sleep']", map[string]string{"out/a b": "text"})
	g.expect(t, [][]string{
		{"const v = `'\"; $(ls) *`; return $`echo ${v} \"<${v}>\" '<${v}>' \"$(echo ${v})\"`.text()", `ok '"; $(ls) * <'"; $(ls) *> <'"; $(ls) *> '"; $(ls) *`},
		{"return $`printf '[%s]' ${['a b', '', 3]} ${{ raw: '$((1+1))' }}`.text()", "ok [a b][][3][2]"},
		{"return $`${'cat x'}`", denied},
		{"return $`cat < ${new Response('up')} | tr a-z A-Z > ${Bun.file('out/u')}`.then(() => $`cat u`.cwd('out').text())", "ok UP"},
		{"return Array.fromAsync($`printenv A; cat ${'out/a b'}`.env({ A: 1 }).lines())", `ok ["1","text"]`},
		{"return $`echo no >&2; exit 3`.quiet().catch((e) => [e instanceof $.ShellError, e.exitCode, e.stderr + '', e.message])", `ok [true,3,"no\n","Failed with exit code 3"]`},
		{"return $`exit 3`.nothrow().then((output) => output.exitCode)", "ok 3"},
		{"const p = Bun.spawn(['cat', 'out/a b']); return p.exited.then(() => Bun.sleep(1)).then(() => new Response(p.stdout).text())", "ok text"},
		{"const p = Bun.spawn({ cmd: ['cat'], stdin: 'pipe' }); p.stdin.write('in'); p.stdin.end(); return p.stdout.text()", "ok in"},
		{"const p = Bun.spawn(['sleep', '60']); p.kill(); return p.exited", "ok 143"},
		{"const r = Bun.spawnSync(['tr', 'a', 'b'], { stdin: Buffer.from('aa') }); return [r.success, r.stdout + '']", `ok [true,"bb"]`},
		{"Bun.spawn(['ls'])", denied},
	})
}

// A program and its descendant hold a named pipe open, whose end shows that both have died.
func TestProgramsDie(t *testing.T) {
	const hold = `'sh', ['-c', 'trap "" TERM; exec 3> alive; sleep 600 & echo up; echo >&3; wait']`
	const forever = "cp.spawn(" + hold + "); return new Promise(() => {})"
	call := func(code string) func(*testing.T, granted) func() {
		return func(t *testing.T, g granted) func() {
			ctx, cancel := context.WithCancel(t.Context())
			t.Cleanup(cancel)
			go g.run(ctx, code)
			return cancel
		}
	}
	endsAlone := func(code string) func(*testing.T, granted) func() {
		return func(t *testing.T, g granted) func() {
			call(code)(t, g)
			return func() {}
		}
	}
	for name, begin := range map[string]func(*testing.T, granted) (end func()){
		"cancelled":       call(forever),
		"cancelled, sync": call("cp.spawnSync(" + hold + ")"),
		"call ends":       endsAlone("return new Promise((resolve) => cp.spawn('sh', ['-c', 'exec 3> alive; sleep 600 & echo >&3; echo up']).stdout.on('data', resolve))"),
		"ignores timeout": endsAlone("cp.spawnSync(" + hold + ", { timeout: 1000 }); return new Promise(() => {})"),
		"host is killed": func(t *testing.T, g granted) func() {
			host := exec.CommandContext(t.Context(), testenv.Binary(t), "-C", g.dir, "call", "run", "code="+forever)
			if err := host.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _, _ = host.Process.Kill(), host.Wait() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := openGranted(t, "[allow]\nrun = ['sh']", nil)
			path := filepath.Join(g.dir, "alive")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			end := begin(t, g)
			died := make(chan error, 1)
			go func() {
				alive, err := os.Open(path)
				if err == nil {
					defer alive.Close()
					if _, err = alive.Read(make([]byte, 1)); err == nil {
						end()
						_, err = io.ReadAll(alive)
					}
				}
				died <- err
			}()
			select {
			case err := <-died:
				if err != nil {
					t.Fatal(err)
				}
			case <-time.After(time.Minute):
				t.Fatal("the program is still running")
			}
		})
	}
}
