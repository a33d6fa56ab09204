package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/toolrack/toolrack/internal/config"
)

// A Database is one that the toolset is granted. Its URL is filled in, and is for the host alone.
type Database struct {
	config.Database
	// Dir is where a relative path starts.
	Dir string
	// Bounds is set for an upload, and differs whenever what Dial allows does.
	Bounds string

	name, unset string
	upload      *Upload
	variables   []string
	endpoints   []Endpoint
}

func (g *Guard) addDatabases() {
	g.databases = map[string]*Database{}
	for name, settings := range g.options.Toolset.Databases {
		db := &Database{Database: settings, Dir: g.options.Dir, name: name, upload: g.options.Upload, variables: settings.Variables()}
		db.URL, db.unset = settings.Resolve(g.options.Env.Lookup)
		db.endpoints = endpointsOf(db.URL)
		if db.upload != nil {
			db.Dir, db.Bounds = "", fmt.Sprintf("%#v", *db.upload)
		}
		g.databases[name] = db
	}
}

// endpointsOf gives the servers that a URL names. It is none for a file or a local socket.
func endpointsOf(address string) (endpoints []Endpoint) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	usual := map[string]string{"postgres": "5432", "postgresql": "5432", "mysql": "3306", "mariadb": "3306"}[parsed.Scheme]
	options := parsed.Query()
	for host := range strings.SplitSeq(cmp.Or(options.Get("host"), parsed.Host), ",") {
		server := url.URL{Host: host}
		port, err := strconv.Atoi(cmp.Or(options.Get("port"), server.Port(), usual))
		if err == nil && host != "" && host[0] != '/' {
			endpoints = append(endpoints, NewEndpoint(server.Hostname(), port))
		}
	}
	return endpoints
}

// Reached adds the database's servers to the [Trail] of a call.
func (db *Database) Reached(call context.Context) {
	for _, e := range db.endpoints {
		Reached(call, e)
	}
}

// Database returns a database by its name, or a [Denial] if it is not granted.
func (g *Guard) Database(name string) (*Database, error) {
	db := g.databases[name]
	if _, err := config.ParseGrant("sql", name); err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains(g.options.Toolset.Allow.SQL, name):
		return nil, g.deny("use the database "+name, "sql", name)
	case db == nil:
		return nil, fmt.Errorf("%s has no database %s. Add [sql.%[2]s] with its url", config.FileName, name)
	case db.unset != "" && db.upload != nil:
		return nil, fmt.Errorf("the url of the database %s needs the secret %s, which the tenant has not stored", name, db.unset)
	case db.unset != "":
		return nil, fmt.Errorf("the url of the database %s needs %s, which is not set. Put it in %s", name, db.unset, config.EnvFileName)
	}
	return db, nil
}

// Dial connects an upload to its database: at a host that each secret in the URL was stored for, and at a private
// address only if the operator allows it. A [Denial] leaves the host out, since that is part of the URL.
func (db *Database) Dial(ctx context.Context, address string) (net.Conn, error) {
	host, digits, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(digits)
	if err != nil || db.upload.Offline {
		return nil, errors.New("the database cannot be dialled")
	}
	e, action := NewEndpoint(host, port), "reach the database "+db.name
	for _, name := range db.variables {
		if hosts := db.upload.SecretHosts[name]; len(hosts) > 0 && !e.matchedBy(parseHosts(hosts)) {
			return nil, &Denial{Action: action, Hint: "The secret " + name + " is stored for other hosts"}
		}
	}
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		if space := spaceOf(resolved.Addr()); space != public && !db.upload.admits(e, endpointAt(resolved.Addr(), port), space) {
			return &Denial{Action: action, Hint: denyPrivate(e).Hint}
		}
		return nil
	}}
	return dialer.DialContext(ctx, "tcp", address)
}
