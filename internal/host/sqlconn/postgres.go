package sqlconn

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

var postgresDialect = dialect{
	connect:      connectPostgres,
	placeholder:  func(position int) string { return "$" + strconv.Itoa(position) },
	quote:        `"`,
	inNothing:    "= any('{}')",
	notInNothing: "<> all('{}')",
}

//go:embed postgres_files.sql
var postgresReachesFiles string

var (
	ownSetting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`set_config\s*\(\s*'\w+\.\w+'\s*,`) })
	// resetter finds the built-in ways to set_config: itself, a view over it, functions that run text, and escaped names.
	resetter = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`set_config|pg_settings|query_to_xml|\bts_(stat|rewrite)\b|u&"`)
	})
)

// mayReset gives the part of a statement that could change one of the server's settings, or "". The rollback would undo
// what it then wrote, except to a sequence. An application's own setting, whose name has a dot, is harmless.
func mayReset(text string) string {
	if !strings.ContainsAny(text, "_&") {
		return ""
	}
	return resetter().FindString(ownSetting().ReplaceAllString(strings.ToLower(text), " "))
}

// A postgres is a session that is reset after each use, in the same round trip. A reader's statements run in a
// read-only transaction that is never committed.
type postgres struct {
	conn     *pgconn.PgConn
	settings Settings
	types    *pgtype.Map
	inTx     bool
	wiped    bool
	// prepared has a reader's statements, by text and types. It is nil for a writer, and behind a pooler.
	prepared map[string]*postgresStatement
	// resettable is set for a reader before version 16, where set_config can reset transaction_read_only.
	resettable bool
}

func connectPostgres(ctx context.Context, db DB) (conn, error) {
	config, err := postgresConfig(db)
	if errors.Is(err, errUploadOption) {
		return nil, err
	} else if err != nil {
		return nil, errBadURL
	}
	config.DialFunc = db.dial
	maps.Copy(config.RuntimeParams, map[string]string{"client_encoding": "UTF8", "DateStyle": "ISO", "TimeZone": "UTC"})
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "toolrack")
	direct := config.Copy()
	maps.Copy(direct.RuntimeParams, map[string]string{"bytea_output": "hex", "extra_float_digits": "3"})
	session, err := pgconn.ConnectConfig(ctx, direct)
	// A pooler, such as PgBouncer, takes only a few parameters.
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	pooled := ok && refusal.Code == "08P01"
	if pooled {
		session, err = pgconn.ConnectConfig(ctx, config)
	}
	if err != nil {
		return nil, postgresRefusal(err)
	}
	c := &postgres{conn: session, settings: db.Settings, types: pgtype.NewMap(), wiped: true}
	if !db.Write && !pooled {
		c.prepared = map[string]*postgresStatement{}
	}
	var major int
	_, _ = fmt.Sscanf(session.ParameterStatus("server_version"), "%d", &major)
	c.resettable = !db.Write && major < 16
	// Bytes come in hexadecimal, which takes half as much again as they will in the result.
	session.Frontend().SetMaxBodyLen(2*db.Bytes + 1<<16)
	if !db.Superuser {
		if found := session.ExecParams(ctx, postgresReachesFiles, nil, nil, nil, nil).Read(); found.Err != nil || len(found.Rows) > 0 {
			c.close()
			if found.Err != nil {
				return nil, postgresRefusal(found.Err)
			}
			return nil, errPowerful
		}
	}
	return c, nil
}

func postgresConfig(db DB) (*pgconn.Config, error) {
	if db.Realm == "" {
		return pgconn.ParseConfig(db.URL)
	}
	// pgx fills in what a URL leaves out from this machine's variables and files, so here nothing is left out.
	given, err := url.Parse(db.URL)
	if err != nil || given.Hostname() == "" || given.User.Username() == "" {
		return nil, errBadURL
	}
	for name := range given.Query() {
		// Any other could change which data a query meets, as search_path does, so it must not be passed over.
		if !slices.Contains([]string{"sslmode", "application_name", "channel_binding", "connect_timeout"}, name) {
			return nil, errUploadOption
		}
	}
	options := url.Values{"sslmode": {cmp.Or(given.Query().Get("sslmode"), "prefer")}, "port": {cmp.Or(given.Port(), "5432")},
		"sslcert": {""}, "sslkey": {""}, "sslrootcert": {""}, "passfile": {""}}
	config, err := pgconn.ParseConfig((&url.URL{Scheme: "postgres", Host: given.Host, Path: "/", RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	config.User, config.Database = given.User.Username(), strings.TrimPrefix(given.Path, "/")
	config.Password, _ = given.User.Password()
	clear(config.RuntimeParams)
	// The dialler resolves the name, so that it can judge the name and its address together.
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	return config, nil
}

func postgresRefusal(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return unreachable(err)
	case strings.HasPrefix(refusal.Code, "28"):
		return errLogin
	case refusal.Code == "3D000" || refusal.Code == "42501":
		return errNoSuchDB
	}
	return turnedAway(refusal.Code)
}

func (c *postgres) ready(_ string, idle time.Duration) bool {
	// A write is not tried twice, so look first for a server's farewell. Unlike Ping, that takes no round trip.
	return !c.settings.Write || idle < 10*time.Millisecond || c.conn.CheckConn() == nil //nolint:staticcheck // see above
}

func (c *postgres) clean() bool { return c.wiped && !c.conn.IsClosed() }

func (c *postgres) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if !c.conn.IsClosed() && c.conn.IsBusy() {
		_ = c.conn.CancelRequest(ctx)
	}
	_ = c.conn.Close(ctx)
	// When a context ends, pgx sends the cancellation itself, in the background.
	select {
	case <-c.conn.CleanupDone():
	case <-ctx.Done():
	}
}

func (c *postgres) begin(ctx context.Context) error {
	c.inTx, c.wiped = true, false
	if c.settings.Write {
		return c.exec(ctx, "BEGIN")
	}
	return c.exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

func (c *postgres) end(ctx context.Context, commit bool) error {
	verb := "ROLLBACK"
	if commit {
		verb = "COMMIT"
	}
	err := c.exec(ctx, verb, "DISCARD ALL")
	c.inTx, c.wiped = false, err == nil
	clear(c.prepared)
	return err
}

func (c *postgres) exec(ctx context.Context, statements ...string) error {
	batch := &pgconn.Batch{}
	for _, statement := range statements {
		batch.ExecParams(statement, nil, nil, nil, nil)
	}
	return c.failure(c.conn.ExecBatch(ctx, batch).Close())
}

func (c *postgres) run(ctx context.Context, q *query, result *Result) error {
	if c.resettable {
		if word := mayReset(q.text); word != "" {
			return refused("a read-only connection cannot use %s before PostgreSQL 16, where it could lift the protection", word)
		}
	}
	values, types, err := postgresValues(q.values)
	if err != nil {
		return err
	}
	c.wiped = false
	own := postgresStep{text: q.text, values: values, types: types, result: result}
	switch {
	case c.inTx:
		return c.failure(c.exchange(ctx, own))
	case c.settings.Write:
		own.commit = true
		err = c.exchange(ctx, own, postgresStep{text: "DISCARD ALL"})
	default:
		// The rollback undoes all that a reader can do to its session, but for these locks.
		steps := []postgresStep{{text: "BEGIN READ ONLY"}, own, {text: "SELECT pg_catalog.pg_advisory_unlock_all()"}, {text: "ROLLBACK"}}
		err = c.exchange(ctx, steps...)
		// A prepared statement is refused once its table has other columns.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Routine == "RevalidateCachedQuery" && c.end(ctx, false) == nil {
			err = c.exchange(ctx, steps...)
		}
	}
	if c.wiped = err == nil; !c.wiped || len(c.prepared) > maxPrepared {
		_ = c.end(ctx, false)
	}
	return c.failure(err)
}

func (c *postgres) failure(err error) error {
	if _, ours := errors.AsType[*Error](err); ours || err == nil {
		return err
	}
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return tooLarge(c.settings.Bytes)
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.SeverityUnlocalized == "FATAL" {
		return errLost
	}
	if refusal.Routine == "exec_parse_message" && refusal.Code == "42601" {
		return errSeveral
	}
	message := refusal.Message
	for _, more := range []string{refusal.Detail, refusal.Hint} {
		if more != "" {
			message = strings.TrimSuffix(message, ".") + ". " + more
		}
	}
	return rejected(refusal.Code, message, c.settings.Write)
}
