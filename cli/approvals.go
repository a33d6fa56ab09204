package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/team/approvals"
)

func (a *app) approvalsCommand() *cobra.Command {
	command := &cobra.Command{Use: "approvals", Short: "List, approve and deny the calls that wait for a manager"}
	command.AddCommand(a.listApprovalsCommand(), a.approveCallCommand(), a.denyCallCommand())
	return command
}

func (a *app) listApprovalsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the requests that wait, each with its whole input", Args: takes(0, 0)}
	asJSON := jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var list rest.Approvals
		if err := c.do(ctx, http.MethodGet, "/v1/approvals", nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(list)
		}
		if len(list.Approvals) == 0 {
			fmt.Println("No call waits for approval.")
			return nil
		}
		table := newTable()
		fmt.Fprintln(table, "ID\tUSER\tTOOL\tINPUT")
		for _, r := range list.Approvals {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable(r.ID), printable(r.User), printable(r.Tool), jsonvalue.Legible(r.Input))
		}
		return table.Flush()
	})
}

func (a *app) approveCallCommand() *cobra.Command {
	command := &cobra.Command{Use: "approve ID", Short: "Let a call run once", Args: takes(1, 1)}
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		var r approvals.Request
		if err := c.do(ctx, http.MethodPost, pathf("/v1/approvals/%s/approve", args[0]), nil, &r); err != nil {
			return err
		}
		fmt.Println(printable(fmt.Sprintf("Approved. %s runs when %s makes the same call again.", r.Tool, r.User)))
		return nil
	})
}

func (a *app) denyCallCommand() *cobra.Command {
	command := &cobra.Command{Use: "deny ID", Short: "Deny a call, or withdraw your own request", Args: takes(1, 1)}
	var denial rest.Denial
	command.Flags().StringVar(&denial.Reason, "reason", "", "tell the caller this `TEXT`")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		var r approvals.Request
		if err := c.do(ctx, http.MethodPost, pathf("/v1/approvals/%s/deny", args[0]), denial, &r); err != nil {
			return err
		}
		fmt.Println(printable(fmt.Sprintf("The request to run %s is %s.", r.Tool, r.State)))
		return nil
	})
}
