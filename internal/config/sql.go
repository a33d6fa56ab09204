package config

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// A Database is a [sql.NAME] table.
type Database struct {
	// URL may contain ${NAME}.
	URL              string
	Write, Superuser bool
	// Rows and Size bound one result, and Connections the pool.
	Rows, Size, Connections int
}

// Variables lists each NAME that the URL has as ${NAME}.
func (db Database) Variables() (names []string) {
	db.Resolve(func(name string) (string, bool) {
		names = append(names, name)
		return "", true
	})
	return names
}

// Resolve gives the URL with its variables filled in, and the name of one that is unset or empty, if any is.
// One that stands for the user or the password is percent-encoded.
func (db Database) Resolve(lookup func(name string) (string, bool)) (resolved, unset string) {
	done := 0
	for _, at := range reference().FindAllStringIndex(db.URL, -1) {
		name := db.URL[at[0]+len("${") : at[1]-len("}")]
		value, _ := lookup(name)
		if value == "" {
			unset = name
		}
		if strings.Contains(db.URL[:at[0]], "://") && strings.Contains(db.URL[at[1]:], "@") {
			value = url.User(value).String()
		}
		resolved, done = resolved+db.URL[done:at[0]]+value, at[1]
	}
	return resolved + db.URL[done:], unset
}

// Shown gives the URL as it was written, up to its options, and without a user and password unless they have a variable.
func (db Database) Shown() string {
	shown := db.URL
	if at := strings.LastIndexByte(shown, '@'); at >= 0 && len(db.credentials()) == 0 {
		scheme, _, _ := strings.Cut(shown, ":")
		shown = scheme + "://" + shown[at+1:]
	}
	shown, _, _ = strings.Cut(shown, "?")
	return shown
}

// DatabaseVariables lists, sorted, the variables in the URLs of the toolset's databases.
func (t Toolset) DatabaseVariables() (names []string) {
	for _, db := range t.Databases {
		names = append(names, db.Variables()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func parseDatabaseName(text string) (string, error) {
	if !isWord(text, "_-") || len(text) > 64 {
		// The text is left out, as it may be a URL with a password.
		return "", errors.New("a database goes by the NAME of its [sql.NAME] table, which is up to 64 letters, digits, _ and -")
	}
	return text, nil
}

// databases reads the [sql.NAME] tables, and hands each toolset those that it is granted.
func (d *decoder) databases(n *node, config *Config) {
	for _, entry := range d.table(n) {
		db := d.database(entry)
		for _, toolset := range config.toolsets() {
			if slices.Contains(toolset.Allow.SQL, entry.name) {
				if toolset.Databases == nil {
					toolset.Databases = map[string]Database{}
				}
				toolset.Databases[entry.name] = db
			}
			for _, name := range db.Variables() {
				if toolset.Secrets[name].PerUser && slices.Contains(toolset.Allow.SQL, entry.name) {
					d.fail(entry, "%s is per_user, and a database has one set of connections for all callers. Give it a variable of its own", name)
				}
			}
			for _, name := range db.credentials() {
				if slices.ContainsFunc(toolset.Allow.Env, func(grant string) bool { return coversVariable(grant, name) }) {
					d.fail(entry, "an env grant covers %s, by name or prefix, which would show a tool the password. Narrow the grant", name)
				}
			}
		}
	}
}

// credentials are the variables that stand for the whole URL, or in its user or password.
func (db Database) credentials() []string {
	if at := strings.LastIndexByte(db.URL, '@'); at >= 0 {
		return Database{URL: db.URL[:at]}.Variables()
	} else if strings.HasPrefix(db.URL, "${") {
		return db.Variables()[:1]
	}
	return nil
}

func (d *decoder) database(n *node) Database {
	if _, err := parseDatabaseName(n.name); err != nil {
		d.fail(n, "%v", err)
	}
	if !d.onlyKeys(n, "url", "write", "superuser", "rows", "size", "connections") {
		return Database{}
	}
	var address string
	if given := n.get("url"); given != nil {
		address, _ = given.value.(string)
	}
	scheme, _, _ := strings.Cut(address, ":")
	if at := reference().FindStringIndex(address); (at == nil || at[0] > 0) && !slices.Contains([]string{"postgres", "postgresql", "mysql", "mariadb", "sqlite"}, scheme) {
		d.fail(cmp.Or(n.get("url"), n), `it needs a url that starts with postgres://, mysql:// or sqlite:, or a variable such as "${DATABASE_URL}"`)
		address = ""
	}
	return Database{
		URL:         address,
		Write:       d.boolean(n.get("write")),
		Superuser:   d.boolean(n.get("superuser")),
		Rows:        cmp.Or(d.count(n.get("rows"), 10_000_000), 10_000),
		Connections: cmp.Or(d.count(n.get("connections"), 1000), 10),
		Size: cmp.Or(scalar(d, n.get("size"), `a size up to 32MB, such as "1MB"`, func(text string) (int, bool) {
			size, ok := ParseSize(text)
			return int(size), ok && size <= 32<<20
		}), 16<<20),
	}
}

func (d *decoder) count(n *node, most int64) int {
	if n == nil {
		return 0
	}
	value, ok := n.value.(int64)
	if !ok || value < 1 || value > most {
		d.fail(n, "expected a whole number from 1 to %d", most)
	}
	return int(value)
}
