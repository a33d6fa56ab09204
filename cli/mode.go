package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
)

// A modeValue is a flag that takes a mode.
type modeValue toolrack.Mode

func (m *modeValue) String() string { return string(*m) }

func (m *modeValue) Type() string { return "mode" }

func (m *modeValue) Set(text string) error {
	if !toolrack.Mode(text).Known() {
		return errors.New("expected search or code")
	}
	*m = modeValue(text)
	return nil
}

func modeFlag(command *cobra.Command, mode *toolrack.Mode) {
	command.Flags().Var((*modeValue)(mode), "mode", "offer the model a search in place of the list of tools; `MODE` is search, or code to run scripts too")
	choices := []string{string(toolrack.SearchMode), string(toolrack.CodeMode)}
	_ = command.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}
