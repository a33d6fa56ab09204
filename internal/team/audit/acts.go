package audit

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// An Act is something administrative that a person did.
type Act struct {
	// Tenant is the one acted on.
	Tenant string `json:"tenant"`
	// Action is a noun and a verb, such as "token.create".
	Action string `json:"action"`
	Target string `json:"target"`
	// Detail must hold no secret.
	Detail map[string]any `json:"detail,omitempty"`

	// [RecordAct] sets these.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	User string    `json:"user"`
	Role tool.Role `json:"role"`
}

// RecordAct logs an act of the context's caller in the act's own transaction, so that neither stands without the other.
func RecordAct(ctx context.Context, tx *store.Tx, act Act) error {
	caller := tool.CallerFrom(ctx)
	_, err := tx.Exec(ctx, queries.Get("insert_act"), act.Tenant, NewID(), caller.User, caller.Role, act.Action, act.Target, store.JSON(act.Detail))
	return err
}

// Acts lists the acts in a manager's tenant. Next is empty on the last page.
func (l *Log) Acts(ctx context.Context, page Page) (acts []Act, next string, err error) {
	if err := tool.CallerFrom(ctx).Require(tool.RoleManager, "read administrative acts"); err != nil {
		return nil, "", err
	}
	s, err := page.idRange()
	if err != nil {
		return nil, "", err
	}
	acts, err = store.All(ctx, l.db, queries.Get("acts"), func(a *Act) []any {
		return []any{&a.Tenant, &a.ID, &a.User, &a.Role, &a.Action, &a.Target, store.JSON(&a.Detail)}
	}, tool.CallerFrom(ctx).Tenant, s.first, s.below, s.limit+1)
	if len(acts) > s.limit {
		acts, next = acts[:s.limit], acts[s.limit-1].ID
	}
	for i := range acts {
		acts[i].Time = timeOf(acts[i].ID)
	}
	return acts, next, err
}
