package console

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	spoken "github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/team/approvals"
	"github.com/toolrack/toolrack/tool"
)

const rulesPath = prefix + "settings/rules"

// A ruleRow is a rule with the tools that it covers now.
type ruleRow struct {
	approvals.Rule
	Covered []string
	More    int
}

func ruleRowOf(rule approvals.Rule, entries []*core.Entry) ruleRow {
	const mostNamed = 6
	row := ruleRow{Rule: rule}
	for _, entry := range entries {
		switch {
		case !entry.CoveredBy(rule.Tool):
		case len(row.Covered) < mostNamed:
			row.Covered = append(row.Covered, entry.Name)
		default:
			row.More++
		}
	}
	return row
}

// operatorsRules gives the tables of toolrack.toml that ask for approval or set a rate. Those for other tenants' tools are left out.
func (c *console) operatorsRules(caller tool.Caller, entries []*core.Entry) (rows []ruleRow) {
	settings := c.Project.Config()
	if settings == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(settings.Tools)) {
		table, rule := settings.Tools[key], approvals.Rule{Tool: key}
		if table.ByManager {
			rule.Approval = approvals.ByManager
		} else if table.Approval {
			rule.Approval = approvals.ByCaller
		}
		if table.Rate != (config.Rate{}) {
			rule.Rate = strconv.Itoa(table.Rate.Calls) + " " + spoken.Per(table.Rate.Period)
		}
		if row := ruleRowOf(rule, entries); (rule.Approval != "" || rule.Rate != "") && (row.Covered != nil || caller.Role == tool.RoleOperator) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (c *console) rulesPage(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	rules, err := c.Approvals.Rules(ctx)
	if err != nil {
		return err
	}
	secrets, err := c.Registry.Secrets(ctx)
	if err != nil {
		return err
	}
	entries := c.Core.List(ctx)
	v := view{"Title": "Rules", "Tools": entries, "Imposed": c.operatorsRules(tool.CallerFrom(ctx), entries), "Edited": approvals.Rule{Approval: approvals.ByManager}}
	var rows []ruleRow
	for _, rule := range rules {
		if rows = append(rows, ruleRowOf(rule, entries)); rule.Tool == word(r, "edit") {
			v["Edited"] = rule
		}
	}
	for _, secret := range secrets {
		if secret.Name == approvals.WebhookSecret {
			v["Webhook"] = secret
		}
	}
	v["Rules"] = rows
	return show(w, r, "rules", v)
}

func (c *console) changeRule(w http.ResponseWriter, r *http.Request) error {
	if pattern := word(r, "delete"); pattern != "" {
		return goTo(w, rulesPath, c.Approvals.DeleteRule(r.Context(), pattern))
	}
	rule := approvals.Rule{Tool: word(r, "tool"), Approval: approvals.Approver(word(r, "approval")), Rate: word(r, "rate")}
	_, err := c.Approvals.PutRule(r.Context(), rule, r.PostForm.Has("replace"))
	return goTo(w, rulesPath+"?saved", err)
}

func (c *console) changeWebhook(w http.ResponseWriter, r *http.Request) error {
	switch ctx := r.Context(); {
	case r.PostForm.Has("delete"):
		return goTo(w, rulesPath, c.Approvals.DeleteWebhook(ctx))
	case r.PostForm.Has("test"):
		v := view{}
		if err := c.Approvals.TestWebhook(ctx); err != nil {
			v["Failure"] = tool.AsError(err).Message
		}
		return show(w, r, "webhook-tested", v)
	default:
		return goTo(w, rulesPath+"?saved", c.Approvals.SetWebhook(ctx, word(r, "url")))
	}
}
