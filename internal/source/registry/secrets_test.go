package registry_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

// withSecret gives acme a tool, ask, that answers with the length of the secret that a server received.
func (p *process) withSecret(value string) (hosts []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%d bytes", len(r.Header.Get("Key")))
	}))
	p.t.Cleanup(server.Close)
	hosts = []string{server.Listener.Addr().String()}
	p.expect("", p.PutSecret(manager, "KEY", value, hosts))
	p.submit(manager, "set", fetching(server, "{ key: process.env.KEY ?? '' }", "[secrets]\nKEY = [%q]"))
	return hosts
}

func (p *process) exec(statement string) {
	p.t.Helper()
	storetest.Must(p.t, errOf(p.db.ExecUnsynced(p.t.Context(), store.SQL(statement))))
}

func TestSecrets(t *testing.T) {
	both(t, func(t *testing.T, p *process) {
		hosts := p.withSecret("made-up-1")
		p.answers(caller, "ask", "9 bytes")
		p.expect("", p.PutSecret(manager, "KEY", "made-up-again", hosts))
		p.answers(caller, "ask", "13 bytes")

		listed, _ := p.Secrets(manager)
		sealed, _ := store.All(t.Context(), p.db, store.SQL("SELECT sealed FROM secrets"), store.Column[[]byte])
		logged, _ := store.All(t.Context(), p.db, store.SQL("SELECT detail FROM acts WHERE action = 'secret.put'"), store.Column[string])
		if len(listed) != 1 || len(logged) != 2 || strings.Contains(fmt.Sprint(listed, logged, string(sealed[0])), "made-up") {
			t.Error(listed, logged, sealed)
		}
		p.expect("", p.PutSecret(manager, "KEY", "made-up-1", []string{"api.example.com"}))
		if got := p.call(caller, "ask"); got == "9 bytes" {
			t.Error("the secret went to a host that it is not for")
		}
		p.expect("", p.PutSecret(manager, "KEY", "made-up-1", hosts))
		p.answers(caller, "ask", "9 bytes")
		p.expect("", p.DeleteSecret(manager, "KEY"))
		if got := p.call(caller, "ask"); got == "9 bytes" {
			t.Error("a deleted secret is still sent")
		}

		p.expect(tool.InvalidInput, p.PutSecret(manager, "a b", "x", nil))
		p.expect(tool.InvalidInput, p.PutSecret(manager, "KEY", "", nil))
		p.expect(tool.InvalidInput, p.PutSecret(manager, "KEY", "x", []string{"https://example.com/"}))
	})
}

func TestRotationIsAllOrNothing(t *testing.T) {
	both(t, func(t *testing.T, p *process) {
		p.withSecret("made-up-1")
		p.expect("", p.PutSecret(stranger, "KEY", "made-up-2", nil))
		// What was sealed for one tenant does not open for another.
		p.exec("UPDATE secrets SET sealed = (SELECT sealed FROM secrets WHERE tenant = 'acme') WHERE tenant = 'birch'")
		p.expect(tool.Unavailable, errOf(p.secrets.RotateKey(operator, secondKey)))
		start(t, p.location, firstKey, "").answers(caller, "ask", "9 bytes")

		p.expect("", p.PutSecret(stranger, "KEY", "made-up-2", nil))
		p.expect(tool.InvalidInput, errOf(p.secrets.RotateKey(operator, "")))
		if rotation, err := p.secrets.RotateKey(operator, secondKey); err != nil || rotation.Secrets != 2 {
			t.Fatal(rotation, err)
		}
		p.answers(caller, "ask", "9 bytes")
		start(t, p.location, secondKey, "").answers(caller, "ask", "9 bytes")

		behind := start(t, p.location, firstKey, "")
		for _, got := range []string{behind.call(caller, "ask"), fmt.Sprint(behind.PutSecret(manager, "OTHER", "x", nil))} {
			if !strings.Contains(got, "TOOLRACK_KEY") {
				t.Errorf("with the wrong key: %s", got)
			}
		}
	})
}

func TestTheKeyFile(t *testing.T) {
	location, dir := storetest.SQLite(t), t.TempDir()
	keyFile := filepath.Join(dir, "key")
	p, other := start(t, location, "", keyFile), start(t, location, "", keyFile)
	files := func() int {
		entries, _ := os.ReadDir(dir)
		return len(entries)
	}
	if files() != 0 {
		t.Error("a key was made before it was needed")
	}
	p.expect("", errOf(p.access.CreateTenant(operator, "acme")))
	p.withSecret("made-up-1")
	old, _ := os.ReadFile(keyFile)
	p.expect("", errOf(other.secrets.RotateKey(operator, "")))
	if now, _ := os.ReadFile(keyFile); len(now) != 65 || bytes.Equal(old, now) || files() != 1 {
		t.Errorf("after a rotation the key has %d bytes, among %d files", len(now), files())
	}
	p.answers(caller, "ask", "9 bytes")

	// This is what a rotation leaves when it is killed just after its commit.
	id, _, _ := store.One(t.Context(), p.db, store.SQL("SELECT key_id FROM secrets"), store.Column[string])
	storetest.Must(t, os.Rename(keyFile, keyFile+"."+id))
	storetest.Must(t, os.WriteFile(keyFile, old, 0o600))
	other.answers(caller, "ask", "9 bytes")

	storetest.Must(t, os.RemoveAll(dir))
	p.expect(tool.Unavailable, p.PutSecret(manager, "OTHER", "x", nil))
}
