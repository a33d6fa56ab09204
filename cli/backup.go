package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Write the whole database to a new file", Args: takes(1, 1),
		Long: "Write the whole database to a new file, or with - to standard output. A server may go on running.\n\n" +
			"Secrets stay encrypted, and their key is not in the file: keep it separately.",
	}
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		name := args[0]
		if name == "-" {
			return c.do(ctx, http.MethodGet, "/v1/backup", nil, os.Stdout)
		}
		return writeNewFile(name, func(part *os.File) error { return c.do(ctx, http.MethodGet, "/v1/backup", nil, part) })
	})
}

// writeNewFile gives a file its name only once it is whole, and never replaces one.
func writeNewFile(name string, write func(part *os.File) error) error {
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way. Choose a new name", name)
	}
	part, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*.part")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	if err := errors.Join(write(part), part.Sync(), part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), name)
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Fill an empty database from a backup", Args: takes(1, 1),
		Long:    "Fill an empty database from a backup, or with - from standard input. With --db, this moves a registry between SQLite and PostgreSQL.",
		PreRunE: refuseServer("name the server's database with --db"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			archive := os.Stdin
			if args[0] != "-" {
				if archive, err = os.Open(args[0]); err != nil {
					return err
				}
				defer archive.Close()
			}
			location, err := a.options.Database()
			if err != nil {
				return err
			}
			if location == "" {
				return usagef("name the database to fill, with --db")
			}
			return store.Restore(command.Context(), location, archive)
		},
	}
}
