package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/tool"
)

// Secrets is a tenant's secrets, without their values.
type Secrets struct {
	Secrets []registry.Secret `json:"secrets"`
}

// A SecretValue is a secret to store.
type SecretValue struct {
	Value string   `json:"value"`
	Hosts []string `json:"hosts" nullable:"false" doc:"All that the value may be sent to. An empty list leaves that to each toolset, which may then reveal it too."`
}

// A NewKey is the key to rotate to.
type NewKey struct {
	Key string `json:"key,omitempty" doc:"64 hex digits. Where the key is kept in a file, leave it out to have one made."`
}

func (a *api) secretRoutes() {
	route(a, tool.RoleManager, op("GET /v1/secrets", "listSecrets", "List the secrets"),
		func(ctx context.Context, _ *struct{}) (*response[Secrets], error) {
			list, err := a.Registry.Secrets(ctx)
			return respond(Secrets{list}, err)
		})
	route(a, tool.RoleManager, op("PUT /v1/secrets/{name}", "putSecret", "Store a secret"),
		func(ctx context.Context, in *namedBody[SecretValue]) (*struct{}, error) {
			return nil, a.Registry.PutSecret(ctx, in.Name, in.Body.Value, in.Body.Hosts)
		})
	route(a, tool.RoleManager, op("DELETE /v1/secrets/{name}", "deleteSecret", "Delete a secret"),
		func(ctx context.Context, in *byName) (*struct{}, error) {
			return nil, a.Registry.DeleteSecret(ctx, in.Name)
		})
	route(a, tool.RoleOperator, op("POST /v1/key/rotate", "rotateKey", "Encrypt all secrets with a new key"),
		func(ctx context.Context, in *struct{ Body *NewKey }) (*response[secrets.Rotation], error) {
			return respond(a.Secrets.RotateKey(ctx, orZero(in.Body).Key))
		})
}
