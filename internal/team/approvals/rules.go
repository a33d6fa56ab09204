package approvals

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const mostRules, mostPatternBytes = 200, 128

// An Approver is who must agree to a call. Without one, nobody must.
type Approver string

// The approvers.
const (
	ByCaller  Approver = "caller"
	ByManager Approver = "manager"
)

// A Rule is what a tenant's managers ask of the tools that match a pattern.
type Rule struct {
	Tool      string    `json:"tool" doc:"A tool's name, or a pattern such as delete_*."`
	Approval  Approver  `json:"approval,omitempty" enum:"caller,manager"`
	Rate      string    `json:"rate,omitempty" doc:"For each caller and tool, such as 30/min."`
	Updated   time.Time `json:"updated"`
	UpdatedBy string    `json:"updatedBy"`
}

func readRules(ctx context.Context, from store.Reader, tenant string) ([]Rule, error) {
	return store.All(ctx, from, queries.Get("rules"), func(r *Rule) []any {
		return []any{&r.Tool, &r.Approval, &r.Rate, store.Time(&r.Updated), &r.UpdatedBy}
	}, tenant)
}

// tables gives a tenant's rules as the catalog takes them.
func (in *Inbox) tables(ctx context.Context, tenant string) (config.Tools, error) {
	rules, err := readRules(ctx, in.db, tenant)
	tables := config.Tools{}
	for _, rule := range rules {
		table := config.Tool{Approval: rule.Approval != "", ByManager: rule.Approval == ByManager}
		table.Rate, _ = config.ParseRate(rule.Rate) // It is valid, or else empty.
		tables[rule.Tool] = table
	}
	return tables, err
}

// Rules lists the rules of a manager's tenant.
func (in *Inbox) Rules(ctx context.Context) ([]Rule, error) {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "list the rules"); err != nil {
		return nil, err
	}
	return readRules(ctx, in.db, caller.Tenant)
}

func (r Rule) check() error {
	if r.Tool == "" || len(r.Tool) > mostPatternBytes || strings.ContainsFunc(r.Tool, func(c rune) bool { return c == ',' || c == ' ' || !unicode.IsPrint(c) }) {
		return tool.Errorf(tool.InvalidInput, "tool: expected one tool's name or one pattern, such as delete_*, of at most %d bytes", mostPatternBytes)
	}
	if err := config.CheckPattern(r.Tool); err != nil {
		return tool.Errorf(tool.InvalidInput, "tool: %v", err)
	}
	if !slices.Contains([]Approver{"", ByCaller, ByManager}, r.Approval) {
		return tool.Errorf(tool.InvalidInput, `approval: expected "caller" or "manager", not %.40q`, r.Approval)
	}
	if _, err := config.ParseRate(r.Rate); err != nil && r.Rate != "" {
		return tool.Errorf(tool.InvalidInput, "rate: %v", err)
	}
	if r.Approval == "" && r.Rate == "" {
		return tool.Errorf(tool.InvalidInput, "a rule needs an approval, a rate or both. To have neither, delete it")
	}
	return nil
}

// PutRule sets a rule. It refuses to replace that for the same pattern, unless replace is set.
func (in *Inbox) PutRule(ctx context.Context, rule Rule, replace bool) (Rule, error) {
	caller := tool.CallerFrom(ctx)
	rule.Updated, rule.UpdatedBy = time.Now().UTC(), caller.User
	act := audit.Act{Action: "rule.put", Target: rule.Tool, Detail: map[string]any{"approval": rule.Approval, "rate": rule.Rate}}
	return rule, in.editRules(ctx, act, func(tx *store.Tx) error {
		if err := rule.check(); err != nil {
			return err
		}
		rules, err := readRules(ctx, tx, caller.Tenant)
		switch exists := slices.ContainsFunc(rules, func(other Rule) bool { return other.Tool == rule.Tool }); {
		case err != nil:
			return err
		case exists && !replace:
			return tool.Errorf(tool.Conflict, "there is already a rule for %s. Edit that one", rule.Tool)
		case !exists && len(rules) >= mostRules:
			return tool.Errorf(tool.Denied, "a tenant may have %d rules. Delete one, or cover several tools with a pattern", mostRules)
		}
		_, err = tx.Exec(ctx, queries.Get("put_rule"), caller.Tenant, rule.Tool, rule.Approval, rule.Rate, rule.Updated, rule.UpdatedBy)
		return err
	})
}

// DeleteRule removes the rule for a pattern.
func (in *Inbox) DeleteRule(ctx context.Context, pattern string) error {
	return in.editRules(ctx, audit.Act{Action: "rule.delete", Target: pattern}, func(tx *store.Tx) error {
		deleted, err := tx.Exec(ctx, queries.Get("delete_rule"), tool.CallerFrom(ctx).Tenant, pattern)
		if err == nil && deleted == 0 {
			return tool.Errorf(tool.NotFound, "there is no rule for %.80q. Those in %s are the operator's to change", pattern, config.FileName)
		}
		return err
	})
}

func (in *Inbox) editRules(ctx context.Context, act audit.Act, edit func(*store.Tx) error) error {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "change the rules"); err != nil {
		return err
	}
	act.Tenant = caller.Tenant
	return in.db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "rules "+caller.Tenant); err != nil {
			return err
		}
		if err := edit(tx); err != nil {
			return err
		}
		tx.Announce(topicRules, caller.Tenant)
		return audit.RecordAct(ctx, tx, act)
	})
}
