package rest

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

// Tenants is a list of them.
type Tenants struct {
	Tenants []access.Tenant `json:"tenants" nullable:"false"`
}

// NewTenant asks for one.
type NewTenant struct {
	Name string `json:"name" doc:"Lower-case letters, digits, _ and -."`
}

// TenantSettings are what a tenant's managers decide.
type TenantSettings struct {
	SecondApprover bool `json:"secondApprover" doc:"Even a manager's version must be approved by someone else. Only the operator turns this off."`
}

// NewToken asks for one.
type NewToken struct {
	Tenant     string    `json:"tenant,omitempty" doc:"By default, the caller's own."`
	User       string    `json:"user"`
	Role       tool.Role `json:"role" enum:"caller,developer,manager,operator"`
	Namespaces []string  `json:"namespaces,omitempty"`
	Label      string    `json:"label,omitempty" doc:"What the token is for."`
	Agent      string    `json:"agent,omitempty" doc:"Gives a caller's token the tools of this agent alone."`
	Expires    time.Time `json:"expires,omitzero" required:"false" doc:"By default, never."`
}

// IssuedToken is the one answer that holds a token's secret.
type IssuedToken struct {
	access.Token
	Secret string `json:"token" doc:"The bearer token. It cannot be read again."`
}

// Tokens is a list of them.
type Tokens struct {
	Tokens []access.Token `json:"tokens" nullable:"false"`
}

// Self is who a request acts as.
type Self struct {
	Tenant     string    `json:"tenant"`
	User       string    `json:"user"`
	Role       tool.Role `json:"role"`
	Namespaces []string  `json:"namespaces,omitempty"`
	Agent      string    `json:"agent,omitempty"`
}

type tenantChange[T any] struct {
	Tenant string `path:"tenant"`
	Body   T
}

func (a *api) tenantRoutes() {
	route(a, tool.RoleOperator, created(op("POST /v1/tenants", "createTenant", "Create a tenant")),
		func(ctx context.Context, in *struct{ Body NewTenant }) (*response[access.Tenant], error) {
			return respond(a.Access.CreateTenant(ctx, in.Body.Name))
		})
	route(a, tool.RoleCaller, op("GET /v1/tenants", "listTenants", "List the tenants: all for the operator, and otherwise one's own"),
		func(ctx context.Context, _ *struct{}) (*response[Tenants], error) {
			tenants, err := a.Access.Tenants(ctx)
			return respond(Tenants{tenants}, err)
		})
	route(a, tool.RoleCaller, op("GET /v1/tenants/{tenant}", "getTenant", "Get a tenant's settings and quotas"),
		func(ctx context.Context, in *struct {
			Tenant string `path:"tenant"`
		}) (*response[access.Tenant], error) {
			return respond(a.Access.Tenant(ctx, in.Tenant))
		})
	route(a, tool.RoleManager, op("PUT /v1/tenants/{tenant}/settings", "putTenantSettings", "Change a tenant's settings"),
		func(ctx context.Context, in *tenantChange[TenantSettings]) (*response[access.Tenant], error) {
			if err := a.Access.SetSecondApprover(ctx, in.Tenant, in.Body.SecondApprover); err != nil {
				return nil, err
			}
			return respond(a.Access.Tenant(ctx, in.Tenant))
		})
	route(a, tool.RoleOperator, op("PUT /v1/tenants/{tenant}/quotas", "putTenantQuotas", "Replace a tenant's quotas"),
		func(ctx context.Context, in *tenantChange[access.Quotas]) (*response[access.Tenant], error) {
			if err := a.Access.SetQuotas(ctx, in.Tenant, in.Body); err != nil {
				return nil, err
			}
			return respond(a.Access.Tenant(ctx, in.Tenant))
		})
}

func (a *api) tokenRoutes() {
	route(a, tool.RoleCaller, op("GET /v1/me", "getSelf", "Tell who the token stands for"),
		func(ctx context.Context, _ *struct{}) (*response[Self], error) {
			caller := tool.CallerFrom(ctx)
			return respond(Self{caller.Tenant, caller.User, caller.Role, caller.Namespaces, caller.Agent}, nil)
		})
	route(a, tool.RoleManager, created(op("POST /v1/tokens", "createToken", "Create a token")),
		func(ctx context.Context, in *struct{ Body NewToken }) (*response[IssuedToken], error) {
			asked := in.Body
			token, secret, err := a.Access.CreateToken(ctx, access.Token{
				Tenant: asked.Tenant, User: asked.User, Role: asked.Role, Namespaces: asked.Namespaces, Agent: asked.Agent, Expires: asked.Expires,
				Label: asked.Label,
			})
			return respond(IssuedToken{token, secret}, err)
		})
	route(a, tool.RoleManager, op("GET /v1/tokens", "listTokens", "List tokens"),
		func(ctx context.Context, in *struct {
			Tenant string `query:"tenant" doc:"By default, the caller's own."`
		}) (*response[Tokens], error) {
			tokens, err := a.Access.Tokens(ctx, in.Tenant)
			return respond(Tokens{tokens}, err)
		})
	route(a, tool.RoleManager, op("DELETE /v1/tokens/{token}", "revokeToken", "Revoke a token"),
		func(ctx context.Context, in *struct {
			ID string `path:"token" doc:"The token's id, not its secret."`
		}) (*struct{}, error) {
			return nil, a.Access.RevokeToken(ctx, in.ID)
		})
}
