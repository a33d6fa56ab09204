package toolrack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/store"
)

const (
	// DefaultDB is where, inside its folder, a project's database is unless [Options.DB] names another.
	DefaultDB = ".toolrack/toolrack.db"
	// NoDB is the [Options.DB] that opens a project without a database.
	NoDB = "none"
)

// openDatabase returns nil for a rack that has none.
func openDatabase(ctx context.Context, options Options) (*store.DB, error) {
	location, err := options.Database()
	switch {
	case err != nil && !options.NeedDB && !errors.Is(err, fs.ErrNotExist):
		options.Log.Warn("calls are not audited, and the registry's tools are missing: " + err.Error())
		return nil, nil
	case err != nil:
		return nil, err
	case location != "":
		return store.Open(ctx, location)
	case options.NeedDB || options.OIDC != nil:
		return nil, errors.New("this needs a database. Name one with --db, or in Go with Options.DB")
	}
	return nil, nil
}

// Database returns the location of the database that [Open] would use, or "" for none.
// For a project's own, it makes the folder, which ignores itself in git, and fails if that cannot be written.
func (o Options) Database() (string, error) {
	switch {
	case o.DB == NoDB:
		return "", nil
	case o.DB != "" || o.Dir == "":
		return o.DB, nil
	}
	location := filepath.Join(o.Dir, DefaultDB)
	if err := prepareDataDir(filepath.Dir(location)); err != nil {
		return "", fmt.Errorf("the project's database cannot be written (%w). Name another with --db", err)
	}
	return location, nil
}

// keyFile is where the key of stored secrets is kept when none is given: beside a SQLite file, and nowhere for PostgreSQL.
func keyFile(options Options, db *store.DB) string {
	if db.IsPostgres() {
		return ""
	}
	return options.dataFiles().Key
}

// dataFiles names a SQLite database and its key, which no grant covers.
func (o Options) dataFiles() guard.DataFiles {
	if o.DB == NoDB || strings.Contains(o.DB, "://") {
		return guard.DataFiles{}
	}
	// Where this fails, so does opening the database.
	path, _ := filepath.Abs(strings.TrimPrefix(cmp.Or(o.DB, filepath.Join(o.Dir, DefaultDB)), "sqlite:"))
	return guard.DataFiles{Database: path, Key: strings.TrimSuffix(path, ".db") + ".key"}
}

// prepareDataDir opens .gitignore for writing every time, which is how it learns that the folder is read-only.
func prepareDataDir(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	ignore, err := os.OpenFile(filepath.Join(dir, ".gitignore"), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	info, err := ignore.Stat()
	if err == nil && info.Size() == 0 {
		_, err = ignore.WriteString("*\n")
	}
	return errors.Join(err, ignore.Close())
}
