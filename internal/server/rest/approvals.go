package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/team/approvals"
	"github.com/toolrack/toolrack/tool"
)

// Approvals are the requests that wait.
type Approvals struct {
	Approvals []approvals.Request `json:"approvals" nullable:"false"`
}

// A Denial is a no to a request for approval.
type Denial struct {
	Reason string `json:"reason,omitempty" doc:"For the caller."`
}

// Rules are those that a tenant's managers have set.
type Rules struct {
	Rules []approvals.Rule `json:"rules" nullable:"false"`
}

// RuleSettings are what a rule asks of its tools.
type RuleSettings struct {
	Approval approvals.Approver `json:"approval,omitempty" doc:"Who must agree to each call: caller or manager."`
	Rate     string             `json:"rate,omitempty" doc:"For each caller and tool, such as 30/min."`
}

// A Webhook is where requests for a manager's approval are announced.
type Webhook struct {
	URL string `json:"url" doc:"It is kept as the secret APPROVAL_WEBHOOK_URL, and never read back."`
}

type byRequest struct {
	ID string `path:"id"`
}

func (a *api) approvalRoutes() {
	route(a, tool.RoleCaller, op("GET /v1/approvals", "listApprovals", "List the requests that wait for approval"),
		func(ctx context.Context, _ *struct{}) (*response[Approvals], error) {
			waiting, err := a.Approvals.Waiting(ctx)
			return respond(Approvals{waiting}, err)
		})
	route(a, tool.RoleCaller, op("GET /v1/approvals/{id}", "getApproval", "Get a request for approval"),
		func(ctx context.Context, in *byRequest) (*response[approvals.Request], error) {
			return respond(a.Approvals.Get(ctx, in.ID))
		})
	route(a, tool.RoleCaller, op("POST /v1/approvals/{id}/approve", "approveCall", "Approve a call"),
		func(ctx context.Context, in *byRequest) (*response[approvals.Request], error) {
			return respond(a.Approvals.Approve(ctx, in.ID))
		})
	route(a, tool.RoleCaller, op("POST /v1/approvals/{id}/deny", "denyCall", "Deny a call, or withdraw your own request"),
		func(ctx context.Context, in *struct {
			ID   string `path:"id"`
			Body *Denial
		}) (*response[approvals.Request], error) {
			return respond(a.Approvals.Deny(ctx, in.ID, orZero(in.Body).Reason))
		})

	route(a, tool.RoleManager, op("GET /v1/rules", "listRules", "List the tenant's rules for tools"),
		func(ctx context.Context, _ *struct{}) (*response[Rules], error) {
			rules, err := a.Approvals.Rules(ctx)
			return respond(Rules{rules}, err)
		})
	route(a, tool.RoleManager, op("PUT /v1/rules/{name}", "putRule", "Set the rule for a tool's name or a pattern"),
		func(ctx context.Context, in *namedBody[RuleSettings]) (*response[approvals.Rule], error) {
			return respond(a.Approvals.PutRule(ctx, approvals.Rule{Tool: in.Name, Approval: in.Body.Approval, Rate: in.Body.Rate}, true))
		})
	route(a, tool.RoleManager, op("DELETE /v1/rules/{name}", "deleteRule", "Delete a rule"),
		func(ctx context.Context, in *byName) (*struct{}, error) {
			return nil, a.Approvals.DeleteRule(ctx, in.Name)
		})

	route(a, tool.RoleManager, op("PUT /v1/approvals/webhook", "putWebhook", "Set the webhook that announces requests"),
		func(ctx context.Context, in *struct{ Body Webhook }) (*struct{}, error) {
			return nil, a.Approvals.SetWebhook(ctx, in.Body.URL)
		})
	route(a, tool.RoleManager, op("DELETE /v1/approvals/webhook", "deleteWebhook", "Delete the webhook"),
		func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, a.Approvals.DeleteWebhook(ctx) })
	route(a, tool.RoleManager, op("POST /v1/approvals/webhook/test", "testWebhook", "Send the webhook a test message"),
		func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, a.Approvals.TestWebhook(ctx) })
}
