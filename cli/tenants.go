package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/team/access"
)

func (a *app) tenantsCommand() *cobra.Command {
	command := &cobra.Command{Use: "tenants", Short: "Create tenants, and set their quotas"}
	command.AddCommand(a.createTenantCommand(), a.listTenantsCommand(), a.setTenantCommand())
	return command
}

func (a *app) createTenantCommand() *cobra.Command {
	command := &cobra.Command{Use: "create NAME", Short: "Create a tenant", Args: takes(1, 1)}
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		if err := c.do(ctx, http.MethodPost, "/v1/tenants", rest.NewTenant{Name: args[0]}, nil); err != nil {
			return err
		}
		fmt.Printf("Created %[2]s. To give it a manager: %[1]s tokens create USER --tenant %[2]s --role manager\n", a.name, args[0])
		return nil
	})
}

func (a *app) listTenantsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tenants, with their settings and quotas", Args: takes(0, 0)}
	asJSON := jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var list rest.Tenants
		if err := c.do(ctx, http.MethodGet, "/v1/tenants", nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(list)
		}
		return printTenants(list.Tenants...)
	})
}

func printTenants(tenants ...access.Tenant) error {
	table := newTable()
	fmt.Fprintln(table, "TENANT\tIN FLIGHT\tA SECOND\tWORKERS\tSTORAGE\tSECOND APPROVER")
	for _, t := range tenants {
		q := t.Quotas
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%v\t%t\n",
			printable(t.Name), q.CallsInFlight, q.CallsPerSecond, q.Workers, (*size)(&q.StorageBytes), t.SecondApprover)
	}
	return table.Flush()
}

func (a *app) setTenantCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "set NAME", Short: "Change a tenant's settings and quotas", Args: takes(1, 1),
		Long: "Change a tenant's settings and quotas. What is not named stays, and a quota of 0 is its default.",
	}
	flags := command.Flags()
	var asked access.Quotas
	second := flags.Bool("second-approver", false, "have even a manager's version approved by someone else")
	flags.Int64Var(&asked.CallsInFlight, "calls-in-flight", 0, "run at most `N` calls at once")
	flags.Int64Var(&asked.CallsPerSecond, "calls-per-second", 0, "start at most `N` calls a second")
	flags.Int64Var(&asked.Workers, "workers", 0, "run at most `N` workers")
	flags.Var((*size)(&asked.StorageBytes), "storage", "store at most this much")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		var tenant access.Tenant
		path := pathf("/v1/tenants/%s", args[0])
		if err := c.do(ctx, http.MethodGet, path, nil, &tenant); err != nil {
			return err
		}
		quotas := tenant.Quotas
		for flag, field := range map[string][2]*int64{
			"calls-in-flight":  {&quotas.CallsInFlight, &asked.CallsInFlight},
			"calls-per-second": {&quotas.CallsPerSecond, &asked.CallsPerSecond},
			"workers":          {&quotas.Workers, &asked.Workers},
			"storage":          {&quotas.StorageBytes, &asked.StorageBytes},
		} {
			if flags.Changed(flag) {
				*field[0] = *field[1]
			}
		}
		if quotas != tenant.Quotas {
			if err := c.do(ctx, http.MethodPut, path+"/quotas", quotas, &tenant); err != nil {
				return err
			}
		}
		if flags.Changed("second-approver") {
			if err := c.do(ctx, http.MethodPut, path+"/settings", rest.TenantSettings{SecondApprover: *second}, &tenant); err != nil {
				return err
			}
		}
		return printTenants(tenant)
	})
}
