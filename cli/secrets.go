package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/team/secrets"
)

const newKeyVariable = "TOOLRACK_NEW_KEY"

func (a *app) secretsCommand() *cobra.Command {
	newKey := func() any { return rest.NewKey{Key: os.Getenv(newKeyVariable)} }
	group := &cobra.Command{Use: "secrets", Short: "Manage the secrets of the registry's toolsets"}
	group.AddCommand(
		exchange[rest.Secrets]{"list", "List the secrets, without their values", http.MethodGet, "/v1/secrets", nil, printSecrets}.command(a),
		exchange[secrets.Rotation]{
			"rotate", "Encrypt all secrets with the key in " + newKeyVariable + ", or with a new key file", http.MethodPost, "/v1/key/rotate", newKey, printRotation,
		}.command(a),
		a.setSecretCommand(), a.deleteCommand("secret", "Delete a secret"),
	)
	return group
}

func (a *app) setSecretCommand() *cobra.Command {
	command := &cobra.Command{Use: "set NAME", Short: "Store a secret, whose value is read from standard input", Args: takes(1, 1)}
	hosts := command.Flags().StringSlice("host", []string{}, "let the value be sent to `HOST`; may be repeated")
	unbound := command.Flags().Bool("unbound", false, "let each toolset say where the value goes, or reveal it")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		if *unbound == (len(*hosts) > 0) {
			return usagef("give either --host, for each host that the secret may be sent to, or --unbound")
		}
		value, err := readSecret(ctx, args[0])
		if err != nil {
			return err
		}
		if err := c.do(ctx, http.MethodPut, pathf("/v1/secrets/%s", args[0]), rest.SecretValue{Value: value, Hosts: *hosts}, nil); err != nil {
			return err
		}
		fmt.Printf("Stored the secret %s.\n", args[0])
		return nil
	})
}

// readSecret keeps the value out of the command line, which other users and the shell's history can see.
func readSecret(ctx context.Context, name string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, 2*registry.MaxSecretBytes)) }
	descriptor := int(os.Stdin.Fd())
	if state, err := term.GetState(descriptor); err == nil {
		defer term.Restore(descriptor, state) //nolint:errcheck // It is for a read that Ctrl-C has left unfinished.
		fmt.Fprintf(os.Stderr, "The value of %s: ", name)
		defer fmt.Fprintln(os.Stderr)
		read = func() ([]byte, error) { return term.ReadPassword(descriptor) }
	}
	value, err := interruptibly(ctx, read)
	if err == nil && !utf8.Valid(value) {
		err = errors.New("the value is not UTF-8 text. Encode it, with base64 for example")
	}
	text := strings.TrimPrefix(string(value), "\uFEFF")
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"), err
}

func printSecrets(listing rest.Secrets) {
	var rows [][]string
	for _, s := range listing.Secrets {
		rows = append(rows, []string{s.Name, cmp.Or(strings.Join(s.Hosts, ", "), "(unbound)"), timestamp(s.Updated), s.UpdatedBy})
	}
	printRows("NAME HOSTS UPDATED BY", rows)
}

func printRotation(rotation secrets.Rotation) {
	fmt.Printf("Encrypted %s with the new key.\n", count(rotation.Secrets, "secret"))
	if !rotation.KeyInFile {
		fmt.Println("Now set TOOLRACK_KEY to it, and restart every server.")
	}
}
