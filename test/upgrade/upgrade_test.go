//go:build unix

// Package upgrade tests that what earlier releases stored still opens, whole.
//
// Each folder in testdata was written by the release that it is named after, and never changes. It holds a project with
// its lock file and recordings, a SQLite database, a backup of that, and what the release's own server answered from it.
package upgrade

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

const operatorToken = "operator-token-of-the-fixture-0123456789"

var secretsKey = strings.Repeat("5a", 32)

func TestDatabase(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		unpacked, err := gzip.NewReader(bytes.NewReader(read(t, release, "toolrack.db.gz")))
		storetest.Must(t, err)
		content, err := io.ReadAll(unpacked)
		storetest.Must(t, err)
		db := storetest.SQLite(t)
		storetest.Must(t, os.WriteFile(db, content, 0o600))
		checkDatabase(t, release, db)
	})
}

func TestBackup(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		storetest.Both(t, func(t *testing.T, db string) {
			run(t, t.TempDir(), "restore", filepath.Join(release, "all.backup"), "--db", db)
			checkDatabase(t, release, db)
		})
	})
}

// The host that the recorded calls asked is not there, so only a replay can give their results.
func TestLockFileAndRecordings(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		project := t.TempDir()
		storetest.Must(t, os.CopyFS(project, os.DirFS(filepath.Join(release, "project"))))
		if output := run(t, project, "replay", filepath.Join(project, "price.json")); !strings.Contains(output, "1 the same") {
			t.Errorf("replay printed %s", output)
		}
		if output := run(t, project, "test"); !strings.Contains(output, "calls replayed: 1") {
			t.Errorf("test printed %s", output)
		}
		if lock := read(t, project, "toolrack.lock"); !bytes.Equal(lock, read(t, release, "project/toolrack.lock")) {
			t.Errorf("the lock file has become %s", lock)
		}
	})
}

func checkDatabase(t *testing.T, release, db string) {
	if items := run(t, t.TempDir(), "items", "export", "assets", "--db", db); items != string(read(t, release, "assets.jsonl")) {
		t.Errorf("the items have become %s", items)
	}
	var exchanges []struct {
		Request, Token string
		Body           json.RawMessage
		Answer         any
	}
	storetest.Must(t, json.Unmarshal(read(t, release, "answers.json"), &exchanges))
	rack, err := toolrack.Open(t.Context(), toolrack.Options{DB: db, Token: operatorToken, Key: secretsKey})
	storetest.Must(t, err)
	defer rack.Close()
	handler := rack.Handler()
	for _, exchange := range exchanges {
		method, path, _ := strings.Cut(exchange.Request, " ")
		request, response := httptest.NewRequest(method, path, bytes.NewReader(exchange.Body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+exchange.Token)
		request.Header.Set("Content-Type", "application/json")
		handler.ServeHTTP(response, request)
		var answer any
		if json.Unmarshal(response.Body.Bytes(), &answer) != nil || !contains(answer, exchange.Answer) {
			t.Errorf("%s answers %s\nand once answered %v", exchange.Request, response.Body, exchange.Answer)
		}
	}
}

// contains reports whether a JSON value is the old one, apart from members that have been added to its objects.
func contains(value, old any) bool {
	switch old := old.(type) {
	case map[string]any:
		members, isObject := value.(map[string]any)
		for name, member := range old {
			if !contains(members[name], member) {
				return false
			}
		}
		return isObject
	case []any:
		list, isList := value.([]any)
		return isList && slices.EqualFunc(list, old, contains)
	}
	return value == old
}

func eachRelease(t *testing.T, test func(t *testing.T, release string)) {
	testdata, err := filepath.Abs("testdata")
	storetest.Must(t, err)
	releases, err := os.ReadDir(testdata)
	storetest.Must(t, err)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { test(t, filepath.Join(testdata, release.Name())) })
	}
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	storetest.Must(t, err)
	return content
}

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"-C", dir}, args...)...)
	command.Env, command.Stderr = append(os.Environ(), "TOOLRACK_KEY="+secretsKey), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return string(output)
}
