//go:build unix

package sql

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// These are what the tool named values reads back.
const (
	scalars  = `[1,{"big":"bigint -9007199254740993","exact":"12345678901234567890.0123456789","ratio":0.1,"words":"it's \\ ? $1 😀",`
	document = `"doc":{"id":"bigint 9007199254740993","tags":["é",null]},`
	binary   = `"data":"bytes 0 255 39","vacant":"bytes ",`
)

func TestPostgres(t *testing.T) {
	f := openServer(t, testenv.Postgres(t))
	f.must("admin", "create role tools login password '"+password+"'", "grant all on schema public to tools")
	const slow = "select pg_sleep(600)"
	testCommon(f, "repeat('x', 200000)", slow)
	f.run("values", func(f fixture) {
		f.must("writer", "create table kinds (big int8, exact numeric, ratio float8, words text, doc jsonb, data bytea, vacant bytea, at timestamptz, nil int)")
		f.expect(f.call("values", ""), scalars+document+binary+`"at":"2026-03-04T05:06:07.089Z","nil":null}]`)
		f.expect(f.call("arrays", ""), `[{"a":["a\"b",null,"NULL","\\{,"],"b":[[1],["bigint 1152921504606846976"]],"c":[],"d":["bytes 1"],"e":"number NaN","f":true,"g":[1]}]`)
		f.expect(f.call("uncaught", "reader", "select '2026-01-02 03:04:05.123456'::timestamp as a, '2026-01-02'::date as b"), `"2026-01-02T03:04:05.123456","b":"2026-01-02"`)
	})
	f.run("the server refuses", func(f fixture) {
		f.must("writer", "create sequence s", "create function wipe() returns void language sql as 'delete from t'")
		for _, statement := range []string{"with d as (delete from t returning id) select * from d", "select wipe()", "explain analyze delete from t", "select 1 into u"} {
			f.expect(f.call("each", "reader", statement), readOnly)
		}
		for _, lift := range []string{"'transaction_read_only', 'off'", "'transaction_read_only', null", "'default_transaction_read_only', 'off'"} {
			f.expect(f.call("each", "reader", "select set_config("+lift+", false), nextval('s')", "select nextval('s')"), `!"nextval"`)
			f.expect(f.call("together", "reader", "select set_config("+lift+", false)", "select nextval('s')"), "ERR_SQL_ROLLED_BACK")
		}
		for _, statement := range []string{
			`select U&"set\005fconfig"('transaction_read_only', null, true), nextval('s')`,
			`select query_to_xml('select set_' || 'config(''transaction_read_only'', null, true)', true, true, ''), nextval('s')`,
		} {
			f.expect(f.call("each", "reader", statement), `!"nextval"`)
		}
		f.expect(f.call("together", "reader", "select set_config('app.user', 'alpha', true)", "select current_setting('app.user') as who"), `"who":"alpha"`)
		f.expect(f.call("each", "writer", "select nextval('s')", "select pg_read_file('PG_VERSION')", "copy t to stdout"), `"nextval":1`, "permission denied", notRun)
		f.unchanged()
	})
	f.run("no state is left", func(f fixture) {
		f.must("writer", "create temporary table scratch (n int)")
		f.expect(f.call("each", "writer", "select * from scratch"), "does not exist")
		for _, db := range []string{"reader", "writer"} {
			for _, name := range []string{"each", "together"} {
				for _, tail := range []string{"", ", 1 / (random() * 0)::int as c"} {
					session := f.call("uncaught", db, "select pg_backend_pid()")
					f.call(name, db, "select set_config('app.left', 'behind', false) as a, pg_advisory_lock(1) as b"+tail)
					f.expect(f.call("each", db, "select current_setting('app.left')", "select count(*) as n from pg_locks where locktype = 'advisory'", "select pg_backend_pid()"), `"current_setting":""`, `"n":0`, session)
				}
			}
		}
	})
	testServer(f, slow, "select count(*) as n from pg_stat_activity where state = 'active' and query = '"+slow+"'")
}

func TestMariaDB(t *testing.T) {
	f := openServer(t, testenv.MariaDB(t))
	f.must("admin", "create user tools identified by '"+password+"'", "grant all on test.* to tools")
	const slow = "select benchmark(1000000000000, md5(1))"
	testCommon(f, "repeat('x', 200000)", slow)
	f.run("values", func(f fixture) {
		f.must("writer", "create table kinds (big bigint, exact decimal(30, 10), ratio double, words text, doc json, data blob, vacant varbinary(9), at timestamp(3), nil int)")
		f.expect(f.call("values", ""), scalars+`"doc":"{\"id\":9007199254740993,\"tags\":[\"é\",null]}",`+binary+`"at":"2026-03-04T05:06:07.089Z","nil":null}]`)
		f.expect(f.call("uncaught", "reader", "select 18446744073709551615 as n"), "bigint 18446744073709551615")
		f.expect(f.call("each", "reader", "select repeat('x', 4000000)"), "ERR_SQL_LIMIT")
	})
	f.run("the server refuses", func(f fixture) {
		f.must("writer", "create function wipe() returns int begin delete from t; return 1; end", "create procedure one() select 1 as n")
		f.expect(f.call("each", "reader", "select wipe()"), readOnly)
		f.expect(f.call("uncaught", "writer", "call one()"), `[{"n":1}]`)
		f.expect(f.call("each", "writer", "select 1 into outfile 'out.txt'"), "lacks a privilege", "!tools")
		f.expect(f.call("each", "writer", "load data local infile '"+f.dir+"/.env' into table t"), notRun)
		f.expect(f.call("together", "writer", "delete from t", "create table u (n int)"), "ERR_SQL_ROLLED_BACK")
		f.unchanged()
	})
	f.run("no state is left", func(f fixture) {
		f.must("writer", "create temporary table scratch (n int)",
			"create function keep() returns int return @kept := 5", "create function kept() returns int return @kept")
		f.expect(f.call("each", "writer", "select * from scratch"), "doesn't exist")
		f.expect(f.call("each", "reader", "select @x := 1 as n", "select @x as x"), `"x":null`)
		f.expect(f.call("each", "reader", "select keep() as n", "select kept() as x"), `"x":5`)
		other := tool.WithCaller(f.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "other"})
		f.expect(f.callWith(other, "each", "reader", "select kept() as x"), `"x":null`)
	})
	testServer(f, slow, "select count(*) as n from information_schema.processlist where info = '"+slow+"'")
}

func TestSQLite(t *testing.T) {
	f := open(t, map[string]string{"toolrack.toml": settings, ".env": "READER_URL=sqlite:shop.db"})
	f.expect(f.call("each", "reader", "select 1"), "ERR_SQL_UNAVAILABLE", "no such file", "!shop.db")
	testCommon(f, "hex(zeroblob(100000))", "with recursive n as (select 1 union all select 1 from n) select count(*) from n")
	f.run("values", func(f fixture) {
		f.must("writer", "create table kinds (big integer, exact text, ratio real, words text, doc json, data blob, vacant blob, at datetime, nil int)")
		f.expect(f.call("values", ""), scalars+document+binary+`"at":"2026-03-04T05:06:07.089Z","nil":null}]`)
		f.expect(f.call("arrays", ""), "tool_error")
		f.expect(f.call("uncaught", "reader", "select name from pragma_table_info('t')"), `[{"name":"id"},{"name":"name"}]`)
		f.must("writer", "create virtual table notes using fts5(body)", "insert into notes values ('hello')")
		f.expect(f.call("uncaught", "reader", "select body from notes('hello')"), `[{"body":"hello"}]`)
	})
	f.run("SQLite refuses", func(f fixture) {
		f.expect(f.call("each", "reader", "with x as (select 1) delete from t"), readOnly)
		other := filepath.Join(f.dir, "other.db")
		for _, statement := range []string{"pragma query_only = off", "explain pragma query_only = off", "select 1; pragma foreign_keys = off",
			"attach '" + other + "' as o", "vacuum into '" + other + "'", "create temp table x (n)", "create table temp.x (n)",
			"create temp trigger x after insert on t begin select 1; end"} {
			f.expect(f.call("each", "writer", statement), notRun)
		}
		if _, err := os.Stat(other); err == nil {
			f.Error("a file was made")
		}
		f.unchanged()
	})
	f.run("grants", func(f fixture) {
		f.expect(f.call("uncaught", "ungranted", "select 1"), "denied", "toolrack allow sql ungranted")
		f.expect(f.call("uncaught", "undeclared", "select 1"), "Add [sql.undeclared]")
		f.expect(f.call("uncaught", "wrong", "select 1"), "WRONG_URL, which is not set")
		f.expect(f.call("leaves", ""), "outside a call", "unset")
		f.expect(f.call("late", ""), "outside a call")
	})
	f.expect(f.call("misuse", ""), "tagged template", "pass null", "cannot take a Promise", "separator as a template", "must be awaited",
		"cannot take an invalid Date", "an invalid Date for due", "NaN for sum")
}

func TestScriptIsLoadedAgainWhenItChanges(t *testing.T) {
	f := open(t, map[string]string{"toolrack.toml": settings, ".env": "READER_URL=sqlite:shop.sql"})
	for _, step := range [][2]string{
		{"\uFEFFcreate table t (n);\r\ninsert into t values (1);\r\n", `[{"n":1}]`},
		{"create tabel t (n);", "does not load"},
		{"create table t (n); insert into t values (22);", `[{"n":22}]`},
	} {
		if err := os.WriteFile(filepath.Join(f.dir, "shop.sql"), []byte(step[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		f.expect(f.call("uncaught", "reader", "select n from t"), step[1])
	}
	f.expect(f.call("each", "reader", "with x as (select 1) delete from t"), readOnly)
	f.expect(f.call("each", "writer", "delete from t"), "changes would be lost")
}
