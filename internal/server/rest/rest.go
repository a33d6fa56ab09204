// Package rest offers the catalogue and its administration as a JSON API, described by an OpenAPI document.
package rest

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/toolrack/toolrack/internal/server/backend"
	"github.com/toolrack/toolrack/tool"
)

// These routes need no token. The server itself answers at ReadyPath.
const (
	HealthPath = "/healthz"
	ReadyPath  = "/readyz"
)

// addRoutes has a line for each feature, whose own file calls [route].
func (a *api) addRoutes() {
	a.toolRoutes()
	if a.DB == nil {
		return
	}
	a.documentRoutes()
	a.itemRoutes()
	a.tenantRoutes()
	a.tokenRoutes()
	a.clientRoutes()
	a.auditRoutes()
	a.durableRoutes()
	a.backupRoute()
	a.toolsetRoutes()
	a.agentRoutes()
	a.secretRoutes()
	a.approvalRoutes()
	a.connectionRoutes()
	a.chatRoutes()
}

type health struct {
	Status string `json:"status" enum:"ok"`
}

// New returns the API. Whoever serves it authenticates each request, and puts the caller into its context.
func New(services backend.Services, version string) http.Handler {
	mux := http.NewServeMux()
	a := &api{services, humago.New(mux, config(version))}

	liveness := op("GET "+HealthPath, "health", "Tell whether the server is running")
	liveness.Security = []map[string][]string{{}}
	route(a, tool.RoleCaller, liveness, func(context.Context, *struct{}) (*response[health], error) { return respond(health{"ok"}, nil) })
	a.addRoutes()

	fixed := sync.OnceValues(a.huma.OpenAPI().MarshalJSON)
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		body, err := fixed()
		if err == nil {
			body, err = document(r.Context(), a.Core, body)
		}
		if err != nil {
			NewProblem(http.StatusInternalServerError, tool.Unavailable, "writing the document: "+err.Error()).Write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Write(body) //nolint:errcheck // A client that has left cannot be told.
	})

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { noRoute(mux, w, r) })
	return mux
}

// noRoute answers with a problem where the mux would answer in plain text.
func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	status := http.StatusNotFound
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			status = http.StatusMethodNotAllowed
			w.Header().Add("Allow", method)
		}
	}
	detail := fmt.Sprintf("there is no route %s %s. The routes are in /openapi.json", r.Method, r.URL.Path)
	NewProblem(status, tool.NotFound, detail).Write(w)
}

func config(version string) huma.Config {
	config := huma.DefaultConfig("toolrack", version)
	// Huma's page of docs loads scripts from another site, and its hooks add a $schema member to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.OpenAPIPath = ""
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Transformers = []huma.Transformer{ownProblems}
	config.Components.Schemas = huma.NewMapRegistry(schemasPath, schemaNamer())
	return config
}

// schemaNamer tells types of one name apart by their packages, where huma would panic.
func schemaNamer() func(reflect.Type, string) string {
	owners := map[string]string{}
	return func(t reflect.Type, hint string) string {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		name := huma.DefaultSchemaNamer(t, hint)
		if owner, taken := owners[name]; taken && owner != t.PkgPath() {
			return path.Base(t.PkgPath()) + "." + name
		}
		owners[name] = t.PkgPath()
		return name
	}
}
