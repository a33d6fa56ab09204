//go:build unix

package sql

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const readOnly, notRun = "ERR_SQL_READ_ONLY", "ERR_SQL_STATEMENT"

// testCommon holds for every database. large is an expression for 200KB of text, and slow a query that does not end.
func testCommon(f fixture, large, slow string) {
	f.must("writer", "create table t (id integer primary key, name text)", "insert into t values (1, 'one'), (2, 'two'), (3, 'three')")

	f.run("composing", func(f fixture) {
		f.expect(f.call("compose", ""), `[[1,3],[],[1,2,3],[2],[],[],true,"string"]`)
		f.expect(f.call("uncaught", "reader", "-- one\r\n/* two */ select 1 as n; -- three"), `[{"n":1}]`)
		f.expect(f.call("each", "reader", "select 1 as n, 2 as n"), `two columns are named`)
		f.expect(f.call("uncaught", "reader", "select nothing_here from t"), "tool_error", "database reader: ", "nothing_here")
	})
	f.run("read-only", func(f fixture) {
		for statement, code := range map[string]string{
			"insert into t values (4, 'four')":           readOnly,
			"/* select */ drop table t":                  readOnly,
			"set transaction read write":                 notRun,
			"commit; delete from t":                      notRun,
			"/* /* */ select 1 */ commit":                notRun,
			"/*! delete from t where 1 in */ (select 1)": notRun,
			"-- x\rcommit --\nselect 1":                  notRun,
			"; commit":                                   notRun,
			"select 1; delete from t":                    "database reader: ",
		} {
			f.expect(f.call("each", "reader", statement), code)
			f.expect(f.call("together", "reader", statement, "delete from t"), "ERR_SQL_ROLLED_BACK")
		}
		f.expect(f.call("each", "writer", "select 1; delete from t", "begin"), "database writer: ", notRun)
		f.unchanged()
	})
	f.run("a table changes under a query", func(f fixture) {
		f.must("writer", "create table grows (a integer)", "insert into grows values (1)")
		f.must("reader", "select * from grows", "select * from grows")
		f.must("writer", "alter table grows add b integer")
		f.expect(f.call("uncaught", "reader", "select * from grows"), `[{"a":1,"b":null}]`)
		for i := range 150 {
			f.expect(f.call("uncaught", "reader", fmt.Sprint("select ", i, " as n")), fmt.Sprint(`[{"n":`, i, "}]"))
		}
	})
	f.run("limits", func(f fixture) {
		f.expect(f.call("each", "reader", "select a.id from t a, t b limit 5"), "!ERR")
		f.expect(f.call("each", "reader", "select a.id from t a, t b limit 6", "select 1 as n"), "ERR_SQL_LIMIT", "more than 5 rows", `[{"n":1}]`)
		f.expect(f.call("each", "reader", "select "+large+" as x", "select 1 as n"), "ERR_SQL_LIMIT", "65536 bytes", `[{"n":1}]`)
		f.expect(f.call("each", "writer", "delete from t returning id"), "ERR_SQL_LIMIT")
		f.unchanged()
	})
	f.run("transactions", func(f fixture) {
		f.expect(f.call("together", "writer", "insert into t values (4, 'four')", "select name from t where id = 4"), `[[],[{"name":"four"}]]`)
		f.expect(f.call("together", "reader", "select name from t where id = 4"), `[[{"name":"four"}]]`)
		f.expect(f.call("uncaught", "writer", "delete from t where id = 4 returning name"), `[{"name":"four"}]`)
		f.expect(f.call("together", "writer", "insert into t values (4, 'four')", "insert into t values (1, 'again')"), "ERR_SQL_ROLLED_BACK")
		f.expect(f.call("each", "writer", "insert into t values (1, 'again')"), `["23`)
		f.expect(f.call("throws", ""), "changed my mind")
		f.expect(f.call("abandons", ""), "1", "!error")
		f.expect(f.call("reuses", ""), "ERR_SQL_ROLLED_BACK")
		f.unchanged()
	})
	f.run("cancelling frees the connection", func(f fixture) {
		for _, name := range []string{"each", "together"} {
			ctx, cancel := context.WithTimeout(f.Context(), 300*time.Millisecond)
			text := map[string][]string{"each": {slow}, "together": {"insert into t values (4, 'four')", slow}}[name]
			f.expect(f.callWith(ctx, name, "writer", text...), "timeout")
			cancel()
			f.unchanged()
		}
	})
	f.run("many at once", func(f fixture) {
		var calls sync.WaitGroup
		for range 30 {
			calls.Go(f.unchanged)
		}
		calls.Wait()
	})
}

// testServer holds for PostgreSQL and MariaDB. running counts, as n, the sessions that are at work on slow.
func testServer(f fixture, slow, running string) {
	hidden := []string{"!" + password, "!" + f.server.Password, "!127.0.0.1", "!tester"}
	f.run("accounts", func(f fixture) {
		f.expect(f.call("each", "powerful", "select 1"), append(hidden, "ERR_SQL_SETTINGS", "superuser = true")...)
		f.expect(f.call("each", "wrong", "select 1"), append(hidden, "refused the user or password", "!tools")...)
	})
	f.run("cancelling stops the query", func(f fixture) {
		ctx, cancel := context.WithCancel(f.Context())
		var call sync.WaitGroup
		call.Go(func() { f.callWith(ctx, "each", "reader", slow) })
		f.eventually("admin", running, `[{"n":1}]`)
		cancel()
		call.Wait()
		f.eventually("admin", running, `[{"n":0}]`)
	})
	f.run("a command that is interrupted stops its query", func(f fixture) {
		input, _ := json.Marshal(map[string]any{"db": "reader", "text": []string{slow}})
		command := exec.CommandContext(f.Context(), testenv.Binary(f), "-C", f.dir, "call", "each", "--input", string(input))
		if err := command.Start(); err != nil {
			f.Fatal(err)
		}
		f.eventually("admin", running, `[{"n":1}]`)
		_ = command.Process.Signal(os.Interrupt)
		_ = command.Wait()
		f.eventually("admin", running, `[{"n":0}]`)
	})
	f.run("uploads", testUploads)
	f.run("down and back", func(f fixture) {
		f.must("reader", "select 1")
		f.unchanged()
		f.server.Restart()
		f.must("reader", "select 1")
		f.unchanged()
		f.server.Stop()
		f.expect(f.call("each", "reader", "select 1"), append(hidden, "ERR_SQL_UNAVAILABLE", "connection refused")...)
		f.server.Restart()
		f.must("reader", "select 1")
	})
}

func testUploads(f fixture) {
	store, err := cache.Open()
	if err != nil {
		f.Fatal(err)
	}
	url := strings.Replace(f.server.URL, "tester:"+f.server.Password, "tools:"+password, 1)
	f.Setenv("DB_URL", url)
	f.Setenv("PGPASSWORD", password)
	files := upload.Files{
		"toolrack.toml": []byte("allow.sql = ['db']\nsql.db.url = '${DB_URL}'"),
		"tools/one.ts": []byte("import { defineTool, sql } from 'toolrack';\n" +
			"export default defineTool({ description: 'Counts.', execute: () => sql('db')`select count(*) as n from t` });"),
	}
	allowed := []string{f.server.Addr}
	for _, test := range []struct {
		private []string
		secret  upload.Secret
		want    string
	}{
		{allowed, upload.Secret{Value: url, Hosts: allowed}, `[{"n":3}]`},
		{nil, upload.Secret{Value: url, Hosts: allowed}, "operator has not allowed it"},
		{allowed, upload.Secret{Value: url, Hosts: []string{"db.example.com"}}, "stored for other hosts"},
		{allowed, upload.Secret{}, "tenant has not stored"},
		{allowed, upload.Secret{Value: "sqlite:" + f.dir + "/x.db"}, "cannot use SQLite"},
		{allowed, upload.Secret{Value: strings.Replace(url, ":"+password, "", 1)}, "refused the user or password"},
	} {
		budget := workers.NewBudget(workers.Limits{})
		f.Cleanup(budget.Close)
		host := upload.NewHost(upload.Options{Workers: budget, Cache: store, PrivateHosts: test.private, Log: slog.New(slog.DiscardHandler)})
		f.Cleanup(host.Close)
		checked, err := host.Check(f.Context(), files)
		if err != nil {
			f.Fatal(err)
		}
		f.expect(strings.Join(checked.Summary.Secrets, " "), "DB_URL")
		live := host.Open(upload.Version{
			Tenant: "acme", Toolset: "set", Number: 1, Summary: checked.Summary,
			Source: func(context.Context) (upload.Files, []byte, error) { return files, checked.Lock, nil },
			Secrets: func(context.Context) (map[string]upload.Secret, error) {
				return map[string]upload.Secret{"DB_URL": test.secret}, nil
			},
		})
		call := tool.Call{ID: "1", Input: []byte("{}")}
		result, err := live.Tools()[0].Run(tool.WithCaller(f.Context(), tool.Caller{Tenant: "acme"}), call)
		got := string(result.Value)
		if err != nil {
			got = err.Error()
		}
		f.expect(got, test.want, "!127.0.0.1", "!"+password)
	}
}
