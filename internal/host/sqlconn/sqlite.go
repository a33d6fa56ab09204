package sqlconn

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // its init prepares the library on some systems
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/toolrack/toolrack/internal/textfile"
)

var sqliteDialect = dialect{
	connect:     connectSQLite,
	placeholder: questionMark,
	// A name in double quotes that matches no column would be taken for a string.
	quote:        "`",
	inNothing:    "in ()",
	notInNothing: "not in ()",
}

const (
	lockPatience = 5 * time.Second
	pointerSize  = int(unsafe.Sizeof(uintptr(0)))
	// transient tells SQLite to copy a value.
	transient = ^uintptr(0)
)

// A sqliteConn uses SQLite's own interface. The driver over it would run every statement in a text, and rewrite the
// text in columns that are declared as dates.
type sqliteConn struct {
	settings Settings
	tls      *libc.TLS
	db       uintptr
	path     string
	file     fs.FileInfo
}

// isScript says whether the database is built in memory from a file of statements.
func (c *sqliteConn) isScript() bool { return strings.EqualFold(filepath.Ext(c.path), ".sql") }

func connectSQLite(ctx context.Context, db DB) (conn, error) {
	c := &sqliteConn{settings: db.Settings, path: strings.TrimPrefix(strings.TrimPrefix(db.URL, "sqlite:"), "//")}
	if c.path == "" || c.path == ":memory:" {
		return nil, misconfigured("its url must name a file, as in sqlite:data/shop.db")
	}
	if !filepath.IsAbs(c.path) {
		c.path = filepath.Join(db.Dir, c.path)
	}
	c.tls = libc.NewTLS()
	if err := c.open(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *sqliteConn) open(ctx context.Context) error {
	name, flags, script := c.path, int32(sqlite3.SQLITE_OPEN_READONLY), []byte(nil)
	var err error
	switch c.file, err = os.Stat(c.path); {
	case c.isScript() && c.settings.Write:
		return misconfigured("a .sql file is loaded into memory, where changes would be lost. Remove write = true, or name a database file")
	case c.settings.Write:
		flags, err = sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_CREATE, nil
	case c.isScript():
		name, flags = ":memory:", sqlite3.SQLITE_OPEN_READWRITE
		script, err = os.ReadFile(c.path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &Error{Code: codeUnavailable, Message: "cannot open the file in its url: " + failure.Err.Error()}
	}
	text, out := c.copyIn(name), c.tls.Alloc(pointerSize)
	status := sqlite3.Xsqlite3_open_v2(c.tls, text, out, flags|sqlite3.SQLITE_OPEN_FULLMUTEX, 0)
	c.db = libc.AtomicLoadPUintptr(out)
	c.tls.Free(pointerSize)
	libc.Xfree(c.tls, text)
	if status != sqlite3.SQLITE_OK {
		return &Error{Code: codeUnavailable, Message: "cannot open the file in its url. Check that its folder exists, and its permissions"}
	}
	// VACUUM INTO attaches its target too.
	sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_LENGTH, int32(min(max(c.settings.Bytes, 64<<20), 1<<30)))
	sqlite3.Xsqlite3_busy_timeout(c.tls, c.db, int32(lockPatience.Milliseconds()))
	if err := c.exec(ctx, string(textfile.Decode(script))); err != nil {
		return misconfigured("the .sql file in its url does not load: " + err.Error())
	}
	if c.file == nil {
		c.file, _ = os.Stat(c.path)
	}
	err = c.exec(ctx, "PRAGMA foreign_keys = true; PRAGMA query_only = "+strconv.FormatBool(!c.settings.Write))
	// The translated library calls a function through the address of its value.
	callback := authorize
	sqlite3.Xsqlite3_set_authorizer(c.tls, c.db, *(*uintptr)(unsafe.Pointer(&callback)), 0)
	return err
}

// describing are the pragmas that only report, for pragma_table_info and its like.
var describing = []string{"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list", "data_version"}

// authorize is asked by SQLite as it compiles a statement. It refuses what would outlast the statement in the session.
func authorize(_ *libc.TLS, _ uintptr, action int32, first, second, database, _ uintptr) int32 {
	switch action {
	case sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH:
		return sqlite3.SQLITE_DENY
	case sqlite3.SQLITE_PRAGMA:
		// Full-text tables ask for the page size.
		if name := strings.ToLower(libc.GoString(first)); !slices.Contains(describing, name) && (name != "page_size" || second != 0) {
			return sqlite3.SQLITE_DENY
		}
	case sqlite3.SQLITE_INSERT:
		// Every temporary table, view and trigger starts as a row of that database's schema.
		if libc.GoString(database) == "temp" {
			return sqlite3.SQLITE_DENY
		}
	}
	return sqlite3.SQLITE_OK
}

// copyIn returns text in the library's memory, to be freed.
func (c *sqliteConn) copyIn(text string) uintptr {
	pointer, err := libc.CString(text)
	if err != nil {
		panic(err) // out of memory
	}
	return pointer
}

func (c *sqliteConn) ready(string, time.Duration) bool {
	sqlite3.Xsqlite3_set_last_insert_rowid(c.tls, c.db, 0)
	now, err := os.Stat(c.path)
	return err == nil && os.SameFile(now, c.file) && (!c.isScript() || now.ModTime().Equal(c.file.ModTime()) && now.Size() == c.file.Size())
}

func (c *sqliteConn) clean() bool { return sqlite3.Xsqlite3_get_autocommit(c.tls, c.db) != 0 }

func (c *sqliteConn) close() {
	sqlite3.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

func (c *sqliteConn) begin(ctx context.Context) error {
	if c.settings.Write {
		// A transaction that first reads and then writes would fail at once if another were writing, and not wait.
		return c.exec(ctx, "BEGIN IMMEDIATE")
	}
	return c.exec(ctx, "BEGIN")
}

func (c *sqliteConn) end(ctx context.Context, commit bool) error {
	if commit {
		return c.exec(ctx, "COMMIT")
	}
	return c.exec(ctx, "ROLLBACK")
}

func (c *sqliteConn) exec(ctx context.Context, script string) error {
	defer c.interruptOn(ctx)()
	text := c.copyIn(script)
	defer libc.Xfree(c.tls, text)
	return c.failure(sqlite3.Xsqlite3_exec(c.tls, c.db, text, 0, 0, 0))
}

// interruptOn stops the session's work when ctx ends, until the function that it returns is called.
func (c *sqliteConn) interruptOn(ctx context.Context) func() {
	finished, stopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		tls := libc.NewTLS()
		defer tls.Close()
		// SQLite forgets an interrupt that comes just before a statement starts.
		for again := time.Tick(5 * time.Millisecond); ; {
			sqlite3.Xsqlite3_interrupt(tls, c.db)
			select {
			case <-finished:
				return
			case <-again:
			}
		}
	})
	return func() {
		if close(finished); !stop() {
			<-stopped
		}
	}
}

// prepare compiles the first statement of text, which is 0 if there is none, and returns the rest.
func (c *sqliteConn) prepare(text uintptr) (statement, rest uintptr, err error) {
	out := c.tls.Alloc(2 * pointerSize)
	defer c.tls.Free(2 * pointerSize)
	tail := out + uintptr(pointerSize)
	status := sqlite3.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, 0, out, tail)
	return libc.AtomicLoadPUintptr(out), libc.AtomicLoadPUintptr(tail), c.failure(status)
}

func (c *sqliteConn) run(ctx context.Context, q *query, result *Result) error {
	defer c.interruptOn(ctx)()
	text := c.copyIn(q.text)
	defer libc.Xfree(c.tls, text)
	statement, rest, err := c.prepare(text)
	if err != nil {
		return err
	}
	defer sqlite3.Xsqlite3_finalize(c.tls, statement)
	if another, _, err := c.prepare(rest); another != 0 || err != nil {
		sqlite3.Xsqlite3_finalize(c.tls, another)
		return errSeveral
	}
	if err := c.bind(statement, q.values); err != nil {
		return err
	}
	before := sqlite3.Xsqlite3_total_changes64(c.tls, c.db)
	if err := c.read(statement, result); err != nil {
		return err
	}
	if sqlite3.Xsqlite3_total_changes64(c.tls, c.db) != before {
		result.changed = sqlite3.Xsqlite3_changes64(c.tls, c.db)
	}
	return nil
}

func (c *sqliteConn) bind(statement uintptr, values []Value) error {
	if places := int(sqlite3.Xsqlite3_bind_parameter_count(c.tls, statement)); places != len(values) {
		return miscounted(places, len(values))
	}
	for i, value := range values {
		plain, err := value.plain()
		if err != nil {
			return err
		}
		position, status := int32(i+1), int32(sqlite3.SQLITE_OK)
		switch plain := plain.(type) {
		case int64:
			status = sqlite3.Xsqlite3_bind_int64(c.tls, statement, position, plain)
		case float64:
			status = sqlite3.Xsqlite3_bind_double(c.tls, statement, position, plain)
		case string:
			text := c.copyIn(plain)
			status = sqlite3.Xsqlite3_bind_text(c.tls, statement, position, text, int32(len(plain)), transient)
			libc.Xfree(c.tls, text)
		case []byte:
			data := c.copyIn(string(plain))
			status = sqlite3.Xsqlite3_bind_blob(c.tls, statement, position, data, int32(len(plain)), transient)
			libc.Xfree(c.tls, data)
		}
		if err := c.failure(status); err != nil {
			return err
		}
	}
	return nil
}

func (c *sqliteConn) read(statement uintptr, result *Result) error {
	// The first step compiles the statement again if the schema has changed, and so comes before the columns.
	status := sqlite3.Xsqlite3_step(c.tls, statement)
	names := make([]string, sqlite3.Xsqlite3_column_count(c.tls, statement))
	for i := range names {
		names[i] = libc.GoString(sqlite3.Xsqlite3_column_name(c.tls, statement, int32(i)))
	}
	result.setColumns(names)
	for ; status == sqlite3.SQLITE_ROW; status = sqlite3.Xsqlite3_step(c.tls, statement) {
		if err := result.addRow(func(i int) { c.write(result, statement, int32(i)) }); err != nil {
			return err
		}
	}
	return c.failure(status)
}

func (c *sqliteConn) write(result *Result, statement uintptr, column int32) {
	content := func(data uintptr) []byte {
		return libc.GoBytes(data, int(sqlite3.Xsqlite3_column_bytes(c.tls, statement, column)))
	}
	switch sqlite3.Xsqlite3_column_type(c.tls, statement, column) {
	case sqlite3.SQLITE_INTEGER:
		result.integer(strconv.FormatInt(sqlite3.Xsqlite3_column_int64(c.tls, statement, column), 10))
	case sqlite3.SQLITE_FLOAT:
		result.float(sqlite3.Xsqlite3_column_double(c.tls, statement, column), 64)
	case sqlite3.SQLITE_BLOB:
		result.bytes(content(sqlite3.Xsqlite3_column_blob(c.tls, statement, column)))
	case sqlite3.SQLITE_TEXT:
		text := content(sqlite3.Xsqlite3_column_text(c.tls, statement, column))
		if strings.EqualFold(libc.GoString(sqlite3.Xsqlite3_column_decltype(c.tls, statement, column)), "json") {
			result.document(text)
		} else {
			result.text(string(text))
		}
	default:
		result.raw("null")
	}
}

func (c *sqliteConn) failure(status int32) error {
	switch status {
	case sqlite3.SQLITE_OK, sqlite3.SQLITE_DONE:
		return nil
	case sqlite3.SQLITE_AUTH:
		return refused("pragmas, temporary tables and other files cannot be used, since connections are shared")
	case sqlite3.SQLITE_BUSY:
		return &Error{Code: codeUnavailable, Message: "the database has been locked by another writer for " + lockPatience.String() + ". Try again"}
	}
	// The SQLSTATE classes for a broken constraint, a write by a reader, and anything else.
	state := "HY000"
	switch status {
	case sqlite3.SQLITE_CONSTRAINT:
		state = "23000"
	case sqlite3.SQLITE_READONLY:
		state = "25006"
	}
	return rejected(state, libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db)), c.settings.Write)
}
