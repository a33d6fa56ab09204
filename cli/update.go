package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/build/share"
)

func (a *app) updateCommand() *cobra.Command {
	return a.installing(&cobra.Command{
		Use:   "update [PACKAGE...]",
		Short: "Move added packages to another version",
		Long: "Move packages to their latest version, or to the range, archive or folder that is given. With no argument, move all whose tools came from a registry.\n" +
			"A version that asks for more grants needs your consent again.",
		Example: fmt.Sprintf("  %[1]s update\n  %[1]s update weather-tools@2 --yes", a.name),
	}, share.Project.Update)
}
