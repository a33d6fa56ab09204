// Package sqlconn runs tools' statements on pooled connections to PostgreSQL, MySQL and SQLite.
//
// No error of this package holds any part of a connection's URL.
package sqlconn

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	// cleanupTimeout bounds a rollback, or telling a server to stop a query.
	cleanupTimeout = 2 * time.Second
	idleTimeout    = time.Minute
	// maxPrepared bounds the statements that a session keeps, so that the server need not compile them again.
	maxPrepared = 64
)

// Settings say which database is meant, and how it may be used. Equal settings share their connections.
type Settings struct {
	// URL starts with postgres://, mysql:// or sqlite:. A SQLite path is relative to Dir.
	URL, Dir string
	Write    bool
	// Superuser accepts an account that can reach the server's files.
	Superuser bool
	// Connections bounds the pool. Rows and Bytes bound one result.
	Connections, Rows, Bytes int
	// Realm is set when the URL is not the operator's, and keeps its connections apart from other realms'.
	// Such a URL gets nothing from this machine: no file, local socket, variable or stored password.
	Realm string
}

// A DB is a database as one caller uses it. It holds nothing open by itself.
type DB struct {
	Settings
	// Caller tells callers apart, for servers whose sessions cannot be wiped.
	Caller string
	// Dial opens the TCP connections of a Realm. Its errors stay in the chain of the [Error].
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// A conn is one session with a database. After an error it is closed, unless the server refused a statement and can go on.
type conn interface {
	// ready says whether an idle session may serve the caller.
	ready(caller string, idle time.Duration) bool
	begin(ctx context.Context) error
	// run runs one statement: in the transaction that was begun, or else by itself.
	run(ctx context.Context, q *query, result *Result) error
	end(ctx context.Context, commit bool) error
	// clean says whether the session is as good as new.
	clean() bool
	// close also stops what the server is still doing for the session.
	close()
}

type pool struct {
	settings Settings
	// slots has a token for each session in use.
	slots chan struct{}

	// These are guarded by the lock of pools.
	users int
	idle  []idleConn
}

type idleConn struct {
	conn
	since time.Time
}

// pools belongs to the process, so that connections outlast workers and reloads. One that nobody uses is swept away.
var pools struct {
	sync.Mutex
	open map[Settings]*pool
}

func enter(settings Settings) *pool {
	pools.Lock()
	defer pools.Unlock()
	p := pools.open[settings]
	if p == nil {
		if pools.open == nil {
			pools.open = map[Settings]*pool{}
		}
		p = &pool{settings: settings, slots: make(chan struct{}, settings.Connections)}
		pools.open[settings] = p
		time.AfterFunc(idleTimeout, p.sweep)
	}
	p.users++
	return p
}

func (p *pool) leave() {
	pools.Lock()
	defer pools.Unlock()
	p.users--
}

func (p *pool) sweep() {
	p.closeIdle(idleTimeout)
	pools.Lock()
	defer pools.Unlock()
	if p.users == 0 && len(p.idle) == 0 {
		delete(pools.open, p.settings)
	} else {
		time.AfterFunc(idleTimeout, p.sweep)
	}
}

func (p *pool) closeIdle(age time.Duration) {
	pools.Lock()
	old := 0
	for old < len(p.idle) && time.Since(p.idle[old].since) >= age {
		old++
	}
	closing := slices.Clone(p.idle[:old])
	p.idle = slices.Delete(p.idle, 0, old)
	pools.Unlock()
	for _, c := range closing {
		c.close()
	}
}

// reuse takes the newest idle session that suits the caller, and closes those that it passes over.
func (p *pool) reuse(caller string) conn {
	for {
		pools.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			pools.Unlock()
			return nil
		}
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		pools.Unlock()
		if c.ready(caller, time.Since(c.since)) {
			return c.conn
		}
		c.close()
	}
}

// release gives back a slot, and its session if there is one.
func (p *pool) release(c conn) {
	if c != nil && c.clean() {
		pools.Lock()
		p.idle = append(p.idle, idleConn{c, time.Now()})
		pools.Unlock()
	} else if c != nil {
		c.close()
	}
	<-p.slots
	p.leave()
}

// acquire takes a session and does first with it. If that is harmless to repeat, a session that turns out to have
// died while idle is replaced. Unless there is an error, the session must be released.
func (db DB) acquire(ctx context.Context, d *dialect, harmless bool, first func(conn) error) (*pool, conn, error) {
	p := enter(db.Settings)
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		p.leave()
		return nil, nil, ctx.Err()
	}
	var err error
	c := p.reuse(db.Caller)
	if c != nil {
		if err = first(c); errors.Is(err, errLost) && ctx.Err() == nil {
			p.closeIdle(0)
			if harmless {
				c.close()
				c = nil
			}
		}
	}
	if c == nil {
		connecting, cancel := context.WithTimeout(ctx, connectTimeout)
		c, err = d.connect(connecting, db)
		cancel()
		if err == nil {
			err = first(c)
		}
	}
	if err != nil {
		p.release(c)
		return nil, nil, orCancelled(ctx, err)
	}
	return p, c, nil
}

// Query runs one statement by itself. When ctx ends, the server is told to stop.
func (db DB) Query(ctx context.Context, statement Statement) (*Result, error) {
	d, err := db.dialect()
	if err != nil {
		return nil, err
	}
	q, err := d.compile(statement, db.Write)
	if err != nil {
		return nil, err
	}
	if db.Write && q.returns() && !slices.Contains(d.commits, q.verb) {
		return db.queryAndCommit(ctx, statement)
	}
	var result *Result
	p, c, err := db.acquire(ctx, d, !db.Write, func(c conn) error {
		result = newResult(db.Settings)
		return c.run(ctx, q, result)
	})
	if err != nil {
		return nil, err
	}
	p.release(c)
	return result, nil
}

// queryAndCommit keeps a change from being made when the rows that it returns pass a limit.
func (db DB) queryAndCommit(ctx context.Context, statement Statement) (*Result, error) {
	tx, err := db.Begin(ctx)
	if err != nil {
		return nil, err
	}
	result, err := tx.Query(statement)
	if err != nil {
		return nil, err
	}
	return result, tx.Commit()
}

func (db DB) dialect() (*dialect, error) {
	switch scheme, _, _ := strings.Cut(db.URL, ":"); scheme {
	case "postgres", "postgresql":
		return &postgresDialect, nil
	case "mysql", "mariadb":
		return &mysqlDialect, nil
	case "sqlite":
		if db.Realm != "" {
			return nil, misconfigured("an uploaded toolset cannot use SQLite. Give it a postgres:// or mysql:// URL")
		}
		return &sqliteDialect, nil
	}
	return nil, misconfigured("its url must start with postgres://, mysql:// or sqlite:")
}

func (db DB) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if db.Realm == "" {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	if network != "tcp" {
		return nil, misconfigured("its url must name a host")
	}
	return db.Dial(ctx, address)
}
