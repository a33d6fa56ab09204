package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/tool"
)

func (a *app) tokensCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "tokens", Short: "Create, list and revoke tokens",
		Long: "Create, list and revoke tokens.\n\nTo replace a lost token of the operator, run this beside the database, and revoke the old one:\n\n  " +
			a.name + " tokens create operator --role operator",
	}
	revoke := &cobra.Command{Use: "revoke ID", Short: "End a token at once", Args: takes(1, 1)}
	command.AddCommand(a.createTokenCommand(), a.listTokensCommand(), a.administer(revoke, func(ctx context.Context, c *client, args []string) error {
		return c.do(ctx, http.MethodDelete, pathf("/v1/tokens/%s", args[0]), nil, nil)
	}))
	return command
}

func (a *app) createTokenCommand() *cobra.Command {
	command := &cobra.Command{Use: "create USER", Short: "Create a token and print it", Args: takes(1, 1)}
	var asked rest.NewToken
	var lifetime span
	flags := command.Flags()
	flags.StringVar(&asked.Tenant, "tenant", "", "for the `TENANT`, rather than your own")
	flags.StringVar((*string)(&asked.Role), "role", string(tool.RoleCaller), "the `ROLE`: caller, developer, manager or operator")
	flags.StringSliceVar(&asked.Namespaces, "namespace", nil, "open the `NAMESPACE` to it; may be repeated")
	flags.StringVar(&asked.Agent, "agent", "", "give it the tools of the `AGENT` alone")
	flags.StringVar(&asked.Label, "label", "", "say in a `TEXT` what it is for")
	flags.Var(&lifetime, "expires", "end it after this long, such as 30d")
	asJSON := jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		if asked.User = args[0]; lifetime > 0 {
			asked.Expires = time.Now().Add(time.Duration(lifetime))
		}
		var issued rest.IssuedToken
		if err := c.do(ctx, http.MethodPost, "/v1/tokens", asked, &issued); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(issued)
		}
		fmt.Fprintf(os.Stderr, "Copy the token now: only its hash is kept. Its id is %s.\n", issued.ID)
		_, err := fmt.Println(issued.Secret)
		return err
	})
}

func (a *app) listTokensCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List tokens", Args: takes(0, 0)}
	tenant := command.Flags().String("tenant", "", "of the `TENANT`, rather than your own")
	asJSON := jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var list rest.Tokens
		if err := c.do(ctx, http.MethodGet, "/v1/tokens?tenant="+url.QueryEscape(*tenant), nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(list)
		}
		table := newTable()
		fmt.Fprintln(table, "ID\tUSER\tROLE\tNAMESPACES\tAGENT\tEXPIRES\tLAST USED\tLABEL")
		for _, t := range list.Tokens {
			expires, used := "never", "-"
			if !t.Expires.IsZero() {
				expires = timestamp(t.Expires)
			}
			if !t.LastUsed.IsZero() {
				used = timestamp(t.LastUsed)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
				t.ID, printable(t.User), t.Role, cmp.Or(strings.Join(t.Namespaces, ","), "-"), cmp.Or(t.Agent, "-"), expires, used, cmp.Or(printable(t.Label), "-"))
		}
		return table.Flush()
	})
}
