package toolrack

import (
	"context"
	"net/http"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/server/console"
	"github.com/toolrack/toolrack/tool"
)

// An OIDCClient is the console's registration with the identity provider.
// Its redirect address is /console/oidc/callback under [Options.PublicURL].
type OIDCClient struct {
	// Secret is empty for a public client.
	ID, Secret string
	// Scopes are asked for beside openid, profile and email.
	Scopes []string
}

// console returns nil for a rack without a database.
func (r *Rack) console(g *gate) http.Handler {
	f := r.opened()
	if f.DB == nil {
		return nil
	}
	options := console.Options{
		Core: r.core, Access: f.Access, Audit: f.Audit, Registry: f.Registry, Assistant: f.Assistant, Base: g.base, Listening: r.listening,
		Project: console.Project{Dir: r.options.Dir, Problems: r.Problems, Config: func() *config.Config {
			if r.project == nil {
				return nil
			}
			return r.project.Config()
		}},
		Admit: func(request *http.Request, token string) (context.Context, func(), error) {
			if token == "" && r.options.NoAuth && isLocal(request) {
				return tool.WithCaller(request.Context(), operator("local")), func() {}, nil
			}
			return g.admit(request, token)
		},
	}
	if oidc, client := r.options.OIDC, r.options.OIDCClient; oidc != nil {
		options.Provider = console.Provider{
			Issuer: oidc.Issuer, Audience: oidc.Audience, ClientID: client.ID, ClientSecret: client.Secret, Scopes: client.Scopes,
		}
	}
	return console.New(options)
}
