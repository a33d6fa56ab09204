package access

import (
	"cmp"
	"context"
	"regexp"
	"sync"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// A Tenant is a team whose tools, tokens and calls no other can see.
type Tenant struct {
	Name string `json:"name"`
	// SecondApprover means that even a manager's version must be approved by someone else.
	SecondApprover bool   `json:"secondApprover"`
	Quotas         Quotas `json:"quotas"`
}

// Quotas bound a tenant's share of a server. To set one to zero gives it its default.
type Quotas struct {
	CallsInFlight  int64 `json:"callsInFlight,omitempty"`
	CallsPerSecond int64 `json:"callsPerSecond,omitempty"`
	Workers        int64 `json:"workers,omitempty"`
	StorageBytes   int64 `json:"storageBytes,omitempty"`
}

// DefaultQuotas hold until the operator sets others.
var DefaultQuotas = Quotas{CallsInFlight: 256, CallsPerSecond: 50_000, Workers: 16, StorageBytes: 1 << 30}

// fields starts from the defaults, which a stored tenant overrides only where it has a quota of its own.
func (t *Tenant) fields() []any {
	t.Quotas = DefaultQuotas
	return []any{&t.Name, &t.SecondApprover, store.JSON(&t.Quotas)}
}

var (
	namePattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`) })
	tenantPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`) })
)

// CheckName returns an invalid_input error for the field unless name suits a namespace or an agent.
func CheckName(field, name string) error {
	if namePattern().MatchString(name) {
		return nil
	}
	return tool.Errorf(tool.InvalidInput, "%s: expected up to 64 letters, digits, _, . and -, with no . or - first, not %.80q", field, name)
}

// requireTenant returns a tenant in which the caller has the role. The operator has it in all of them.
func requireTenant(ctx context.Context, from store.Reader, name string, role tool.Role, action string) (Tenant, error) {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(role, action); err != nil {
		return Tenant{}, err
	}
	if name = cmp.Or(name, caller.Tenant); name == caller.Tenant || caller.Role == tool.RoleOperator {
		if tenant, found, err := store.One(ctx, from, queries.Get("tenant"), (*Tenant).fields, name); found || err != nil {
			return tenant, err
		}
	}
	return Tenant{}, tool.Errorf(tool.NotFound, "there is no tenant %.80q", name)
}

// Tenant returns a tenant to any of its members. It reads the database, so keep the answer until [TopicTenants].
func (c *Control) Tenant(ctx context.Context, name string) (Tenant, error) {
	return requireTenant(ctx, c.db, name, tool.RoleCaller, "read a tenant")
}

// Tenants lists all tenants for the operator, and its own for anyone else.
func (c *Control) Tenants(ctx context.Context) ([]Tenant, error) {
	if caller := tool.CallerFrom(ctx); caller.Role != tool.RoleOperator {
		return store.All(ctx, c.db, queries.Get("tenant"), (*Tenant).fields, caller.Tenant)
	}
	return store.All(ctx, c.db, queries.Get("tenants"), (*Tenant).fields)
}

// CreateTenant is for the operator.
func (c *Control) CreateTenant(ctx context.Context, name string) (Tenant, error) {
	if err := tool.CallerFrom(ctx).Require(tool.RoleOperator, "create a tenant"); err != nil {
		return Tenant{}, err
	}
	if !tenantPattern().MatchString(name) {
		return Tenant{}, tool.Errorf(tool.InvalidInput, "name: expected up to 64 lower-case letters, digits, _ and -, with a letter or digit first, not %.80q", name)
	}
	err := c.db.Write(ctx, func(tx *store.Tx) error {
		return changeTenant(ctx, tx, audit.Act{Tenant: name, Action: "tenant.create"}, "insert_tenant")
	})
	if store.IsUnique(err) {
		return Tenant{}, tool.Errorf(tool.Conflict, "there is already a tenant %q", name)
	}
	return Tenant{Name: name, Quotas: DefaultQuotas}, err
}

// SetQuotas replaces a tenant's quotas. It is for the operator.
func (c *Control) SetQuotas(ctx context.Context, name string, quotas Quotas) error {
	return c.db.Write(ctx, func(tx *store.Tx) error {
		tenant, err := requireTenant(ctx, tx, name, tool.RoleOperator, "set quotas")
		if err != nil {
			return err
		}
		if min(quotas.CallsInFlight, quotas.CallsPerSecond, quotas.Workers, quotas.StorageBytes) < 0 {
			return tool.Errorf(tool.InvalidInput, "quotas: expected positive numbers, or 0 for the default")
		}
		act := audit.Act{Tenant: tenant.Name, Action: "tenant.quotas", Detail: map[string]any{"quotas": quotas}}
		return changeTenant(ctx, tx, act, "set_quotas", store.JSON(quotas))
	})
}

// SetSecondApprover is for a manager to turn on. It binds managers, so only the operator may turn it off.
func (c *Control) SetSecondApprover(ctx context.Context, name string, required bool) error {
	return c.db.Write(ctx, func(tx *store.Tx) error {
		tenant, err := requireTenant(ctx, tx, name, tool.RoleManager, "change who must approve")
		if err != nil || tenant.SecondApprover == required {
			return err
		}
		if !required {
			if err := tool.CallerFrom(ctx).Require(tool.RoleOperator, "do without a second approver"); err != nil {
				return err
			}
		}
		act := audit.Act{Tenant: tenant.Name, Action: "tenant.second_approver", Detail: map[string]any{"required": required}}
		return changeTenant(ctx, tx, act, "set_second_approver", required)
	})
}

func changeTenant(ctx context.Context, tx *store.Tx, act audit.Act, query string, args ...any) error {
	if _, err := tx.Exec(ctx, queries.Get(query), append([]any{act.Tenant}, args...)...); err != nil {
		return err
	}
	tx.Announce(TopicTenants, act.Tenant)
	act.Target = act.Tenant
	return audit.RecordAct(ctx, tx, act)
}
