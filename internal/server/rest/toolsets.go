package rest

import (
	"context"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/tool"
)

// Toolsets is a tenant's toolsets and stored functions.
type Toolsets struct {
	Toolsets []registry.Toolset `json:"toolsets"`
}

// A VersionSource is a version with its files.
type VersionSource struct {
	registry.Version
	Files map[string]string `json:"files"`
}

// A Comparison says what the reviewer of a version compared it with.
type Comparison struct {
	Live *int `json:"live,omitempty" minimum:"0" doc:"The version that was live, or 0 for none. The approval fails if another is live by now. Without this, it fails if a later version is live."`
}

// A Rejection says why a version is turned down.
type Rejection struct {
	Reason string `json:"reason,omitempty"`
}

// A Rollback names the version to go back to.
type Rollback struct {
	Version int `json:"version,omitempty" minimum:"1" doc:"One that has been live. By default, the one that the live version replaced."`
}

type byName struct {
	Name string `path:"name"`
}

type byVersion struct {
	Name   string `path:"name"`
	Number int    `path:"n" doc:"The version's number."`
}

type namedBody[T any] struct {
	Name string `path:"name"`
	Body T
}

type versionBody[T any] struct {
	Name   string `path:"name"`
	Number int    `path:"n" doc:"The version's number."`
	Body   T
}

func (a *api) toolsetRoutes() {
	route(a, tool.RoleDeveloper, op("GET /v1/toolsets", "listToolsets", "List the toolsets and stored functions"),
		func(ctx context.Context, _ *struct{}) (*response[Toolsets], error) {
			toolsets, err := a.Registry.Toolsets(ctx)
			return respond(Toolsets{toolsets}, err)
		})
	route(a, tool.RoleDeveloper, op("GET /v1/toolsets/{name}", "getToolset", "Get a toolset and its versions"),
		func(ctx context.Context, in *byName) (*response[registry.Toolset], error) {
			return respond(a.Registry.Toolset(ctx, in.Name))
		})
	route(a, tool.RoleDeveloper, op("GET /v1/toolsets/{name}/versions/{n}", "getVersion", "Read a version's source"),
		func(ctx context.Context, in *byVersion) (*response[VersionSource], error) {
			version, files, err := a.Registry.Source(ctx, in.Name, in.Number)
			source := VersionSource{version, map[string]string{}}
			for path, content := range files {
				source.Files[path] = string(content)
			}
			return respond(source, err)
		})
	route(a, tool.RoleDeveloper, op("GET /v1/toolsets/{name}/versions/{n}/changes", "getChanges", "Compare a version with the live one"),
		func(ctx context.Context, in *byVersion) (*response[registry.Changes], error) {
			return respond(a.Registry.Changes(ctx, in.Name, in.Number))
		})
	a.submitRoutes()
	a.reviewRoutes()
	a.replayRoutes()
}

func (a *api) submitRoutes() {
	submit := created(op("POST /v1/toolsets/{name}/versions", "submitVersion", "Submit a version"))
	submit.MaxBodyBytes = maxUploadBytes
	route(a, tool.RoleDeveloper, submit, func(ctx context.Context, in *uploadRequest) (*response[registry.Submitted], error) {
		submission, err := in.submission()
		if err != nil {
			return nil, err
		}
		return respond(a.Registry.Submit(ctx, in.Name, submission))
	})
	// This is added afterwards so that huma documents the body, and leaves the reading of it alone.
	document := a.huma.OpenAPI()
	document.Paths[submit.Path].Post.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/json": {Schema: document.Components.Schemas.Schema(reflect.TypeFor[Upload](), true, "")},
		"multipart/form-data": {Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
			"file":       {Type: huma.TypeString, Format: "binary", Description: "A source file, or a .zip, .tar or .tgz. It may be repeated."},
			"namespaces": {Type: huma.TypeString, Description: "Names with commas between them."},
			"message":    {Type: huma.TypeString, Description: "What has changed, and why."},
			"commit":     {Type: huma.TypeString, Description: "The commit that the source is from."},
		}}},
	}}

	route(a, tool.RoleDeveloper, created(op("PUT /v1/functions/{name}", "putFunction", "Submit a version of a stored function")),
		func(ctx context.Context, in *namedBody[registry.Function]) (*response[registry.Submitted], error) {
			return respond(a.Registry.PutFunction(ctx, in.Name, in.Body))
		})
}

func (a *api) reviewRoutes() {
	route(a, tool.RoleManager, op("POST /v1/toolsets/{name}/versions/{n}/approve", "approveVersion", "Approve a version"),
		func(ctx context.Context, in *versionBody[*Comparison]) (*response[registry.Version], error) {
			return respond(a.Registry.Approve(ctx, in.Name, in.Number, orZero(in.Body).Live))
		})
	route(a, tool.RoleManager, op("POST /v1/toolsets/{name}/versions/{n}/reject", "rejectVersion", "Reject a version"),
		func(ctx context.Context, in *versionBody[*Rejection]) (*response[registry.Version], error) {
			return respond(a.Registry.Reject(ctx, in.Name, in.Number, orZero(in.Body).Reason))
		})
	route(a, tool.RoleManager, op("POST /v1/toolsets/{name}/rollback", "rollBack", "Put an earlier version live"),
		func(ctx context.Context, in *namedBody[*Rollback]) (*response[registry.Version], error) {
			return respond(a.Registry.Rollback(ctx, in.Name, orZero(in.Body).Version))
		})
	route(a, tool.RoleManager, op("POST /v1/toolsets/{name}/disable", "disableToolset", "Stop serving a toolset"),
		func(ctx context.Context, in *byName) (*response[registry.Toolset], error) {
			return respond(a.Registry.SetDisabled(ctx, in.Name, true))
		})
	route(a, tool.RoleManager, op("POST /v1/toolsets/{name}/enable", "enableToolset", "Serve a disabled toolset again"),
		func(ctx context.Context, in *byName) (*response[registry.Toolset], error) {
			return respond(a.Registry.SetDisabled(ctx, in.Name, false))
		})
	route(a, tool.RoleManager, op("DELETE /v1/toolsets/{name}", "deleteToolset", "Delete a toolset or stored function"),
		func(ctx context.Context, in *byName) (*struct{}, error) {
			return nil, a.Registry.DeleteToolset(ctx, in.Name)
		})
	route(a, tool.RoleManager, op("DELETE /v1/toolsets/{name}/versions/{n}", "deleteVersion", "Delete a version that is not live"),
		func(ctx context.Context, in *byVersion) (*struct{}, error) {
			return nil, a.Registry.DeleteVersion(ctx, in.Name, in.Number)
		})
}

// orZero reads a body that may be left out.
func orZero[T any](body *T) (value T) {
	if body != nil {
		return *body
	}
	return value
}
