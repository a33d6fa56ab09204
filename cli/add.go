package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/npm"
)

func (a *app) addCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "add PACKAGE...",
		Short:   "Make npm packages importable",
		Long:    "Fetch packages from your npm registry, and record them in package.json and toolrack.lock. No install script is run.",
		Example: fmt.Sprintf("  %s add date-fns yaml@2", a.name),
		Args:    takes(1, -1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, specs []string) error {
			var added []npm.Package
			err := a.withPackages(func(resolver *npm.Resolver) error {
				for _, spec := range specs {
					pkg, err := resolver.Add(command.Context(), spec)
					if err != nil {
						return fmt.Errorf("adding %s: %w", spec, err)
					}
					added = append(added, pkg)
				}
				return nil
			})
			var names []string
			for _, pkg := range added {
				fmt.Printf("Added %s %s\n", pkg.Name, pkg.Version)
				names = append(names, pkg.Name)
			}
			if err != nil {
				return err
			}
			return a.equipEditor(command.Context(), names)
		},
	}
}
