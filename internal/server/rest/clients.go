package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/tool"
)

// Clients is the MCP clients that a person has allowed.
type Clients struct {
	Clients []oauth.Client `json:"clients"`
}

func (a *api) clientRoutes() {
	route(a, tool.RoleCaller, op("GET /v1/me/clients", "listClients", "List the MCP clients that you have allowed"),
		func(ctx context.Context, _ *struct{}) (*response[Clients], error) {
			clients, err := a.OAuth.Clients(ctx)
			return respond(Clients{clients}, err)
		})
	route(a, tool.RoleCaller, op("DELETE /v1/me/clients/{id}", "revokeClient", "Sign one of your MCP clients out"),
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
		}) (*struct{}, error) {
			return nil, a.OAuth.Revoke(ctx, in.ID)
		})
}
