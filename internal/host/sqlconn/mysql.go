package sqlconn

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
)

var mysqlDialect = dialect{
	connect:      connectMySQL,
	placeholder:  questionMark,
	quote:        "`",
	inNothing:    "in (select null from dual where false)",
	notInNothing: "not in (select null from dual where false)",
	commits:      []string{"CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "ANALYZE", "GRANT", "REVOKE"},
}

var (
	leavesState = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)@|get_lock|last_insert_id`) })
	grantsFiles = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^GRANT .*\b(FILE|ALL PRIVILEGES)\b.* ON \*\.\* TO `) })
)

// mysqlDriver is what the driver's connections can do.
type mysqlDriver interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

// A mysqlConn is a session. The driver cannot wipe one, so it serves a single caller, and is closed after any
// statement that may leave something behind.
type mysqlConn struct {
	db       DB
	driver   mysqlDriver
	socket   *meteredConn
	id       string
	prepared map[string]driver.Stmt
	inTx     bool
	tainted  bool
	// running means that the server may still be at work on a statement.
	running bool
}

// A meteredConn ends a reply that is too large, which the driver would gather whole.
type meteredConn struct {
	*net.TCPConn
	left int
}

func (m *meteredConn) Read(buffer []byte) (int, error) {
	if m.left <= 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := m.TCPConn.Read(buffer)
	m.left -= n
	return n, err
}

func connectMySQL(ctx context.Context, db DB) (conn, error) {
	c, err := dialMySQL(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := c.setUp(ctx); err != nil {
		c.close()
		return nil, mysqlRefusal(err)
	}
	return c, nil
}

func dialMySQL(ctx context.Context, db DB) (*mysqlConn, error) {
	given, err := url.Parse(db.URL)
	if err != nil || given.Hostname() == "" {
		return nil, errBadURL
	}
	// Only the option for TLS is passed on: others would allow local files, or several statements in one.
	options := given.Query()
	security := cmp.Or(options.Get("tls"), "preferred")
	if options.Del("tls"); len(options) > 0 || !slices.Contains([]string{"true", "false", "preferred", "skip-verify"}, security) {
		return nil, misconfigured("a MySQL url has one option, tls, which is true, false, preferred or skip-verify")
	}
	c := &mysqlConn{db: db, prepared: map[string]driver.Stmt{}}
	config := mysql.NewConfig()
	config.User, config.DBName = given.User.Username(), strings.TrimPrefix(given.Path, "/")
	config.Passwd, _ = given.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(given.Hostname(), cmp.Or(given.Port(), "3306"))
	config.TLSConfig, config.Logger, config.ClientFoundRows = security, &mysql.NopLogger{}, true
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := db.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c.socket = &meteredConn{socket.(*net.TCPConn), 1 << 20}
		return c.socket, nil
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errBadURL
	}
	session, err := connector.Connect(ctx)
	if err != nil {
		return nil, mysqlRefusal(err)
	}
	c.driver = session.(mysqlDriver)
	return c, nil
}

func (c *mysqlConn) setUp(ctx context.Context) error {
	statements := []string{"SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, completion_type = 0"}
	if !c.db.Write {
		statements = append(statements, "SET SESSION TRANSACTION READ ONLY")
	}
	for _, statement := range statements {
		if _, err := c.driver.ExecContext(ctx, statement, nil); err != nil {
			return err
		}
	}
	ids, err := c.column(ctx, "SELECT CAST(CONNECTION_ID() AS CHAR)")
	if c.id = strings.Join(ids, ""); err != nil || c.db.Superuser {
		return err
	}
	grants, err := c.column(ctx, "SHOW GRANTS")
	if slices.ContainsFunc(grants, grantsFiles().MatchString) {
		return errPowerful
	}
	return err
}

// column runs a statement that gives one column of text.
func (c *mysqlConn) column(ctx context.Context, statement string) (values []string, err error) {
	rows, err := c.driver.QueryContext(ctx, statement, nil)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for cells := make([]driver.Value, len(rows.Columns())); ; {
		if err := rows.Next(cells); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, fmt.Sprintf("%s", cells[0]))
	}
}

func mysqlRefusal(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return unreachable(err)
	}
	switch refusal.Number {
	case 1045, 1698:
		return errLogin
	case 1044, 1049:
		return errNoSuchDB
	}
	return turnedAway(refusal.Number)
}

func (c *mysqlConn) ready(caller string, _ time.Duration) bool {
	return caller == c.db.Caller && c.driver.ResetSession(context.Background()) == nil
}

func (c *mysqlConn) clean() bool { return !c.tainted && !c.running && !c.inTx && c.driver.IsValid() }

func (c *mysqlConn) close() {
	_ = c.driver.Close()
	if !c.running {
		return
	}
	// The server does not notice that a client has gone until it has something to send.
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if other, err := dialMySQL(ctx, c.db); err == nil {
		_, _ = other.driver.ExecContext(ctx, "KILL "+c.id, nil)
		other.close()
	}
}

func (c *mysqlConn) begin(ctx context.Context) error {
	c.inTx = true
	return c.exec(ctx, "START TRANSACTION")
}

func (c *mysqlConn) end(ctx context.Context, commit bool) error {
	verb := "ROLLBACK"
	if commit {
		verb = "COMMIT"
	}
	err := c.exec(ctx, verb)
	c.inTx = err != nil
	return err
}

func (c *mysqlConn) exec(ctx context.Context, statement string) error {
	c.socket.left = 1 << 20
	_, err := c.driver.ExecContext(ctx, statement, nil)
	return c.failure(err)
}

func (c *mysqlConn) run(ctx context.Context, q *query, result *Result) error {
	values, err := mysqlValues(q.values)
	if err != nil {
		return err
	}
	c.socket.left = 2*c.db.Bytes + 1<<20
	c.tainted = c.tainted || slices.Contains(schemaVerbs, q.verb) || leavesState().MatchString(q.text)
	statement, err := c.prepare(ctx, q.text)
	if err != nil {
		return c.failure(err)
	}
	if statement.NumInput() != len(values) {
		return miscounted(statement.NumInput(), len(values))
	}
	if slices.Contains(rowVerbs, q.verb) && !q.returns() {
		var done driver.Result
		if done, err = statement.(driver.StmtExecContext).ExecContext(ctx, values); err == nil {
			result.changed, _ = done.RowsAffected()
			result.insertID, _ = done.LastInsertId()
		}
	} else {
		err = c.read(ctx, statement, values, result)
	}
	_, answered := errors.AsType[*mysql.MySQLError](err)
	c.running = err != nil && !answered
	return c.failure(err)
}

func (c *mysqlConn) prepare(ctx context.Context, text string) (driver.Stmt, error) {
	if statement, ok := c.prepared[text]; ok {
		return statement, nil
	}
	if len(c.prepared) == maxPrepared {
		for _, statement := range c.prepared {
			_ = statement.Close()
		}
		clear(c.prepared)
	}
	statement, err := c.driver.PrepareContext(ctx, text)
	if err == nil {
		c.prepared[text] = statement
	}
	return statement, err
}

func (c *mysqlConn) read(ctx context.Context, statement driver.Stmt, values []driver.NamedValue, result *Result) error {
	rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, values)
	if err != nil {
		return err
	}
	result.setColumns(rows.Columns())
	cells, types := make([]driver.Value, len(result.columns)), make([]string, len(result.columns))
	for i := range types {
		types[i] = rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
	}
	for err == nil {
		if err = rows.Next(cells); err == nil {
			err = result.addRow(func(i int) { writeMySQL(result, types[i], cells[i]) })
		}
	}
	if errors.Is(err, io.EOF) {
		if err = rows.(driver.RowsNextResultSet).NextResultSet(); errors.Is(err, io.EOF) {
			return rows.Close()
		}
		err = cmp.Or(err, refused("the procedure gives several sets of rows, and a query can return only one"))
	}
	if _, ours := errors.AsType[*Error](err); ours {
		// The rest of the rows are not waited for.
		_ = c.socket.Close()
	}
	_ = rows.Close()
	return err
}

func (c *mysqlConn) failure(err error) error {
	if _, ours := errors.AsType[*Error](err); ours || err == nil {
		return err
	}
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case c.socket.left <= 0:
		return tooLarge(c.db.Bytes)
	case errors.Is(err, mysql.ErrPktTooLarge):
		return refused("the statement and its values are larger than the server takes")
	case !ok:
		return errLost
	}
	message := refusal.Message
	switch refusal.Number {
	case 1044, 1045, 1142, 1143, 1227, 1370:
		// These name the account.
		message = fmt.Sprintf("the connection's user lacks a privilege that the statement needs (error %d)", refusal.Number)
	}
	return rejected(string(refusal.SQLState[:]), message, c.db.Write)
}
