package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/build/share"
)

func (a *app) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME...",
		Short: "Take packages and servers out of the project, with their tools and grants",
		Args:  takes(1, -1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, names []string) error {
			dir, err := a.dir()
			if err != nil {
				return err
			}
			if err := (share.Project{Dir: dir}).Remove(names); err != nil {
				return err
			}
			for _, name := range names {
				fmt.Println("Removed", name)
			}
			if err := a.withPackages((*npm.Resolver).PruneTypes); err != nil {
				warn(fmt.Sprintf("unused types are left in node_modules/@types: %v", err))
			}
			return nil
		},
	}
}
