package tools

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestStoredDataIsNotWrittenBackWithoutItsSecret(t *testing.T) {
	const key = "a-long-key-for-this-test"
	for name, stored := range map[string]string{"plain": key, "base64": base64.StdEncoding.EncodeToString([]byte("user:" + key))} {
		t.Run(name, func(t *testing.T) {
			f := open(t, files{
				".env":          "KEY=" + key,
				"toolrack.toml": "[allow]\nitems = ['kept']\n[secrets]\nKEY = ['127.0.0.1:1']",
				"tools/t.js": preamble + `
					import { items } from 'toolrack';
					const kept = items.collection('kept');
					export const put = make(() => kept.insertOne({ _id: 'a', key: '` + stored + `' }));
					export const resave = make(async () => kept.replaceOne({}, { ...(await kept.findOne({})), seen: true }));
					export const mark = make(async () => (await kept.updateOne({ key: '` + stored + `' }, { $set: { seen: true } })).modified);`,
			})
			f.expect("put", "", "a")
			f.expectParts("resave", "", "denied", "the secret KEY", "only the fields that change")
			f.expect("mark", "", "1")
		})
	}
}

func TestDataWithAnEncodedSecretIsRefusedAndNotAltered(t *testing.T) {
	const key = "a-long-key-for-this-test"
	testenv.Program(t, "cat")
	encoded := base64.StdEncoding.EncodeToString([]byte("KEY=" + key + "\n"))
	answers := map[string]string{
		"/base64": `{"content":"` + encoded + `"}`, "/hex": hex.EncodeToString([]byte(key + " and more")),
		"/echo": "bad key (" + hex.EncodeToString([]byte(key)) + ") " + base64.StdEncoding.EncodeToString([]byte(key)) + " given",
		"/late": strings.Repeat("word ", 200_000) + encoded, "/plain": "it is " + key,
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, answers[r.URL.Path]) }))
	defer api.Close()
	f := open(t, files{
		".env": "KEY=" + key, "kept.txt": encoded + strings.Repeat("\nline", 100_000),
		"toolrack.toml": fmt.Sprintf("[allow]\nrun = ['cat']\n[secrets]\nKEY = [%q]", api.Listener.Addr()),
		"tools/t.js": preamble + `
			import { execFile, execFileSync } from 'node:child_process';
			import { promisify } from 'node:util';
			const get = (path) => make(async () => (await fetch('` + api.URL + `' + path)).text());
			export const base64 = get('/base64'), hex = get('/hex'), late = get('/late'), plain = get('/plain'), echo = get('/echo');
			export const run = make(() => execFileSync('cat', ['kept.txt']).length);
			export const stream = make(async () => (await promisify(execFile)('cat', ['kept.txt'])).stdout.length);`,
	})
	f.expectParts("echo", "", "bad key ("+hex.EncodeToString([]byte("redacted")), ") redacted", " given")
	for _, name := range []string{"base64", "hex", "late", "run", "stream"} {
		f.expectParts(name, "", "denied", "holds the secret KEY in base64 or hex", "reveal = true")
	}
	f.expect("plain", "", "it is [redacted]")
}

func TestAProgramIsNotRunWithRightsThatTheToolGaveUp(t *testing.T) {
	f := open(t, files{"toolrack.toml": "[allow]\nrun = ['id']", "tools/t.js": preamble + `
		import { execSync } from 'node:child_process';
		export const run = make(() => execSync('id', { uid: 65534 }).toString());`})
	f.expectParts("run", "", "cannot be given another uid")
}
