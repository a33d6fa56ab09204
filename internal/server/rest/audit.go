package rest

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// Calls is a page of the audit log's calls, newest first.
type Calls struct {
	Calls []audit.Call `json:"calls" nullable:"false"`
	Next  string       `json:"next,omitempty" doc:"The cursor of the following page."`
}

// Acts is a page of the audit log's administrative acts, newest first.
type Acts struct {
	Acts []audit.Act `json:"acts" nullable:"false"`
	Next string      `json:"next,omitempty" doc:"The cursor of the following page."`
}

// A WholeCall has its input and result as JSON values. One that was cut, or was no JSON, is a string of its text.
type WholeCall struct {
	audit.Call
	Standing
	Input  json.RawMessage `json:"input,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

func asValue(text string) json.RawMessage {
	if text == "" || json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // Any string can be.
	return quoted
}

// Paging chooses a part of the log. It is exported so that huma reads it where it is embedded.
type Paging struct {
	Since  time.Time `query:"since" doc:"From this time on."`
	Until  time.Time `query:"until" doc:"Before this time."`
	Cursor string    `query:"cursor" doc:"What the page before gave as next."`
	Limit  int       `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

type callsRequest struct {
	Tool  string `query:"tool"`
	User  string `query:"user"`
	Agent string `query:"agent"`
	Code  string `query:"code" doc:"Only the calls that failed with this code, or with ok those that succeeded."`
	Paging
}

func (a *api) auditRoutes() {
	route(a, tool.RoleCaller, op("GET /v1/calls", "listCalls", "List calls: the tenant's for a manager, and otherwise one's own, with the toolsets' failures for a developer"),
		func(ctx context.Context, in *callsRequest) (*response[Calls], error) {
			filter := audit.Filter{Tool: in.Tool, User: in.User, Agent: in.Agent, Code: tool.Code(in.Code), Page: audit.Page(in.Paging)}
			calls, next, err := a.Audit.Calls(ctx, filter)
			return respond(Calls{calls, next}, err)
		})
	route(a, tool.RoleCaller, op("GET /v1/calls/{call}", "getCall", "Get a call, with its state, input, result, logs, stack and requests"),
		func(ctx context.Context, in *struct {
			ID string `path:"call"`
		}) (*response[WholeCall], error) {
			return respond(a.wholeCall(ctx, in.ID))
		})
	route(a, tool.RoleOperator, op("DELETE /v1/calls", "pruneCalls", "Delete every tenant's old calls"),
		func(ctx context.Context, in *struct {
			Before time.Time `query:"before" required:"true"`
		}) (*struct{}, error) {
			return nil, a.Audit.Prune(ctx, in.Before)
		})
	route(a, tool.RoleManager, op("GET /v1/acts", "listActs", "List administrative acts"),
		func(ctx context.Context, in *Paging) (*response[Acts], error) {
			acts, next, err := a.Audit.Acts(ctx, audit.Page(*in))
			return respond(Acts{acts, next}, err)
		})
}

func (a *api) backupRoute() {
	const path, mediaType = "/v1/backup", "application/octet-stream"
	route(a, tool.RoleOperator, op("GET "+path, "backUp", "Download a backup of the whole database"),
		func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
			err := a.DB.Write(ctx, func(tx *store.Tx) error {
				return audit.RecordAct(ctx, tx, audit.Act{Tenant: tool.DefaultTenant, Action: "database.backup"})
			})
			return &huma.StreamResponse{Body: func(answer huma.Context) {
				answer.SetHeader("Content-Type", mediaType)
				if err := a.DB.Backup(ctx, answer.BodyWriter()); err != nil {
					slog.ErrorContext(ctx, "a backup failed", "error", err)
					// Breaking off is the only way left to keep the client from taking a part for the whole.
					panic(http.ErrAbortHandler)
				}
			}}, err
		})
	a.huma.OpenAPI().Paths[path].Get.Responses["200"].Content = map[string]*huma.MediaType{mediaType: {}}
}
