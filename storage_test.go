package toolrack_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
)

func TestOldestInputsMakeRoomAndTheirCallsStay(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		const quota, calls = 200_000, 100
		m, db := newTeam(t, toolrack.Options{Tools: goTools(), DB: location}), storetest.Open(t, location)
		_, err := db.ExecUnsynced(t.Context(), store.SQL("UPDATE tenants SET quotas = $1"), fmt.Sprintf(`{"storageBytes":%d}`, quota))
		storetest.Must(t, err)
		text := strings.Repeat("x", 4000)
		failed := member(t, m.expect(rackToken, "POST /v1/tools/fail", `{"code":"tool_error","message":"`+text+`"}`, 502), "id")
		var ids []string
		for range calls {
			ids = append(ids, member(t, m.expect(rackToken, "POST /v1/tools/echo", `{"text":"`+text+`"}`, 200), "id"))
		}
		if listed := strings.Count(m.expect(rackToken, "GET /v1/calls?limit=1000", "", 200), `"id"`); listed != calls+1 {
			t.Errorf("%d calls are listed, want %d", listed, calls+1)
		}
		m.expect(rackToken, "GET /v1/calls/"+ids[calls-1], "", 200, text)
		for _, id := range []string{failed, ids[0]} {
			storetest.Eventually(t, "the oldest input is dropped", func() bool {
				call := m.expect(rackToken, "GET /v1/calls/"+id, "", 200)
				return strings.Contains(call, `"dropped":true`) && len(call) < 1000
			})
		}
		number := func(query string) int64 {
			n, _, err := store.One(t.Context(), db, store.SQL(query), store.Column[int64])
			storetest.Must(t, err)
			return n
		}
		storetest.Eventually(t, "what is kept fills most of the quota, and is counted exactly", func() bool {
			kept := number("SELECT sum(length(heads) + length(bodies)) FROM call_runs WHERE length(bodies) > 0")
			return kept <= quota && kept > quota/2 && kept == number("SELECT bytes FROM call_storage")
		})
	})
}

func TestDeletedDatabaseTakesNoWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	m := newTeam(t, toolrack.Options{Tools: goTools(), DB: filepath.Join(dir, "x.db")})
	m.expect(rackToken, "POST /v1/tools/echo", "{}", 200)
	storetest.Must(t, os.RemoveAll(dir))
	for range 2 {
		m.expect(rackToken, "POST /v1/tenants", `{"name":"acme"}`, 503, "deleted or replaced")
		awaitReadiness(t, m.url, 503)
		m.expect(rackToken, "POST /v1/tools/echo", "{}", 503, "has not run", "Restart toolrack")
		if _, err := m.rack.Call(t.Context(), "echo", json.RawMessage("{}")); err == nil {
			t.Error("a local call succeeded")
		}
		// Another process then makes a new one in its place.
		storetest.Open(t, m.db)
	}
}
