package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/team/connections"
	"github.com/toolrack/toolrack/tool"
)

// OwnSecrets are the caller's own credentials, without their values.
type OwnSecrets struct {
	Secrets []connections.Connection `json:"secrets" nullable:"false"`
}

// An OwnValue is a credential of the caller's own to store.
type OwnValue struct {
	Value string   `json:"value"`
	Hosts []string `json:"hosts,omitempty" maxItems:"1000" doc:"The hosts that the list shows for it. Needed where tools send one name to different hosts, or an earlier value was for others."`
}

func (a *api) connectionRoutes() {
	route(a, tool.RoleCaller, op("GET /v1/me/secrets", "listOwnSecrets", "List your own credentials"),
		func(ctx context.Context, _ *struct{}) (*response[OwnSecrets], error) {
			list, err := a.Connections.List(ctx)
			return respond(OwnSecrets{list}, err)
		})
	route(a, tool.RoleCaller, op("PUT /v1/me/secrets/{name}", "putOwnSecret", "Store a credential of your own"),
		func(ctx context.Context, in *namedBody[OwnValue]) (*struct{}, error) {
			return nil, a.Connections.Put(ctx, in.Name, in.Body.Hosts, in.Body.Value)
		})
	route(a, tool.RoleCaller, op("DELETE /v1/me/secrets/{name}", "deleteOwnSecret", "Delete your own credentials of one name"),
		func(ctx context.Context, in *byName) (*struct{}, error) {
			return nil, a.Connections.Remove(ctx, func(c connections.Connection) bool { return c.Name == in.Name })
		})
}
