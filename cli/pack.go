package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/build/share"
)

func (a *app) packCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pack",
		Short: "Make an npm package of the project's tools",
		Long:  "Write NAME-VERSION.tgz, which npm publish accepts, another project can add, and plain Node can import.",
		Args:  takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := a.dir()
			if err != nil {
				return err
			}
			archive, err := share.Pack(command.Context(), dir, a.options.Progress)
			if err != nil {
				return err
			}
			// An earlier archive stays whole if this one cannot be written.
			file := filepath.Join(dir, archive.FileName())
			if err = os.WriteFile(file+".new", archive.Data, 0o644); err == nil {
				err = os.Rename(file+".new", file)
			}
			if err != nil {
				return errors.Join(err, os.RemoveAll(file+".new"))
			}
			for _, warning := range archive.Warnings {
				warn(warning)
			}
			printOffer(archive.Name, archive.Version, archive.Offer.Tools, archive.Offer.Grants)
			fmt.Println(archive.FileName())
			return nil
		},
	}
}
