package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/team/audit"
)

func (a *app) callsCommand() *cobra.Command {
	command := &cobra.Command{Use: "calls", Short: "Read the audit log of calls"}
	show := &cobra.Command{Use: "show ID", Short: "Show a call, with its input and result", Args: takes(1, 1)}
	a.administer(show, func(ctx context.Context, c *client, args []string) error {
		var call json.RawMessage
		if err := c.do(ctx, http.MethodGet, pathf("/v1/calls/%s", args[0]), nil, &call); err != nil {
			return err
		}
		return printJSON(call)
	})
	prune := &cobra.Command{Use: "prune --before TIME", Short: "Delete every tenant's old calls", Args: takes(0, 0)}
	var before moment
	prune.Flags().Var(&before, "before", "delete the calls before this time, such as 30d or 2027-01-31")
	a.administer(prune, func(ctx context.Context, c *client, _ []string) error {
		if before.IsZero() {
			return usagef("say which calls to delete, with --before")
		}
		return c.do(ctx, http.MethodDelete, "/v1/calls?before="+url.QueryEscape(before.String()), nil, nil)
	})
	command.AddCommand(a.listCallsCommand(), show, prune)
	return command
}

// pageFlags adds the flags that choose a stretch of the log, and one for each filter. It returns their query.
func pageFlags(command *cobra.Command, filters ...string) (query func() string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(new(moment), "since", "from this time on, such as 2h, 30d or 2027-01-31")
	flags.Var(new(moment), "until", "before this time")
	flags.Int("limit", 50, "list at most `N`, up to 1000")
	flags.String("cursor", "", "go on from the `CURSOR` that an earlier page gave")
	for _, filter := range filters {
		flags.String(filter, "", "only those with this "+filter)
	}
	command.Flags().AddFlagSet(flags)
	return func() string {
		values := url.Values{}
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				values.Set(flag.Name, flag.Value.String())
			}
		})
		return values.Encode()
	}
}

func tellOfMore(cursor string) {
	if cursor != "" {
		fmt.Fprintln(os.Stderr, "For older ones, add: --cursor", cursor)
	}
}

func (a *app) listCallsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List calls, newest first", Args: takes(0, 0)}
	query, asJSON := pageFlags(command, "tool", "user", "agent", "code"), jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var page rest.Calls
		if err := c.do(ctx, http.MethodGet, "/v1/calls?"+query(), nil, &page); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(page)
		}
		defer tellOfMore(page.Next)
		table := newTable()
		for _, call := range page.Calls {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%v\n", call.ID, timestamp(call.Time), printable(call.User), call.Tool,
				printable(string(cmp.Or(call.Code, audit.Succeeded))), call.Duration.Round(100*time.Microsecond))
		}
		return table.Flush()
	})
}

func (a *app) actsCommand() *cobra.Command {
	command := &cobra.Command{Use: "acts", Short: "List administrative acts, newest first", Args: takes(0, 0)}
	query, asJSON := pageFlags(command), jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var page rest.Acts
		if err := c.do(ctx, http.MethodGet, "/v1/acts?"+query(), nil, &page); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(page)
		}
		defer tellOfMore(page.Next)
		table := newTable()
		for _, act := range page.Acts {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", timestamp(act.Time), printable(act.User), act.Action, printable(act.Target))
		}
		return table.Flush()
	})
}
