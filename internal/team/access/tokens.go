package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const (
	tokenPrefix   = "trk_"
	maxUser       = 254
	maxNamespaces = 256
)

var tenantRoles = []tool.Role{tool.RoleCaller, tool.RoleDeveloper, tool.RoleManager}

// A Token describes a stored token. Its secret is not kept.
type Token struct {
	Tenant     string    `json:"tenant"`
	User       string    `json:"user"`
	Role       tool.Role `json:"role"`
	Namespaces []string  `json:"namespaces,omitempty"`
	// Label says what the token is for.
	Label string `json:"label,omitempty"`
	// Agent binds a caller's token to one agent.
	Agent string `json:"agent,omitempty"`
	// Expires is zero for never.
	Expires time.Time `json:"expires,omitzero"`

	// [Control.CreateToken] sets these.
	ID        string    `json:"id"`
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"createdBy"`
	// LastUsed may be up to ten minutes behind. It is zero if no use is known.
	LastUsed time.Time `json:"lastUsed,omitzero" required:"false"`

	// issuedBy is kept with each token, so that to revoke one in the middle of a chain hides nobody.
	issuedBy []string
	// maker is the person who made the token. See [makerOf].
	maker string
}

func (t *Token) fields() []any {
	return []any{
		&t.ID, &t.Tenant, &t.User, &t.Role, store.JSON(&t.Namespaces), &t.Agent,
		store.Time(&t.Created), &t.CreatedBy, store.Time(&t.Expires), store.JSON(&t.issuedBy), &t.maker, &t.Label, store.Time(&t.LastUsed),
	}
}

func (t *Token) caller() tool.Caller {
	return tool.Caller{
		Tenant: t.Tenant, User: t.User, Agent: t.Agent, Namespaces: t.Namespaces, Role: t.Role,
		IssuedBy: t.issuedBy, Person: tokenPerson(t.Tenant, t.User, t.maker),
	}
}

func validUser(name string) bool {
	return name != "" && len(name) <= maxUser && utf8.ValidString(name) && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (t *Token) check() error {
	problem := ""
	switch {
	case !validUser(t.User):
		problem = "user: expected a name of up to 254 bytes, without control characters or spaces around it"
	case t.Label != "" && !validUser(t.Label):
		problem = "label: expected up to 254 bytes, without control characters or spaces around them"
	case t.Role == tool.RoleOperator && t.Tenant != tool.DefaultTenant:
		problem = "tenant: an operator belongs to the tenant default"
	case t.Role != tool.RoleOperator && !slices.Contains(tenantRoles, t.Role):
		problem = "role: expected caller, developer or manager"
	case t.Agent != "" && t.Role != tool.RoleCaller:
		problem = "agent: only a token with the role caller can be bound to an agent"
	case !t.Expires.IsZero() && (t.Expires.Before(time.Now()) || t.Expires.Year() > 9999):
		problem = "expires: expected a time in the future"
	case len(t.Namespaces) > maxNamespaces:
		problem = "namespaces: expected at most 256"
	}
	if problem != "" {
		return tool.Errorf(tool.InvalidInput, "%s", problem)
	}
	for _, namespace := range t.Namespaces {
		if err := CheckName("namespaces", namespace); err != nil {
			return err
		}
	}
	if t.Agent != "" {
		return CheckName("agent", t.Agent)
	}
	return nil
}

// CreateToken is for a manager of the tenant, and for the operator. The secret can never be read again.
func (c *Control) CreateToken(ctx context.Context, token Token) (created Token, secret string, err error) {
	err = c.db.Write(ctx, func(tx *store.Tx) error {
		created, secret, err = createToken(ctx, tx, token)
		return err
	})
	if err != nil {
		return Token{}, "", err
	}
	return created, secret, nil
}

func createToken(ctx context.Context, tx *store.Tx, t Token) (Token, string, error) {
	caller := tool.CallerFrom(ctx)
	tenant, err := requireTenant(ctx, tx, t.Tenant, tool.RoleManager, "create a token")
	if err != nil {
		return Token{}, "", err
	}
	t.Tenant, t.Namespaces = tenant.Name, slices.Compact(slices.Sorted(slices.Values(t.Namespaces)))
	if err := cmp.Or(caller.Require(t.Role, "create a token with that role"), t.check()); err != nil {
		return Token{}, "", err
	}
	t.ID, t.Created, t.CreatedBy = audit.NewID(), time.Now().UTC().Truncate(time.Microsecond), caller.User
	// The operator makes every tenant's first tokens, and may do without a second approver anyway.
	if t.issuedBy = nil; caller.Role != tool.RoleOperator {
		t.issuedBy = slices.Compact(slices.Sorted(slices.Values(append([]string{caller.User}, caller.IssuedBy...))))
	}
	t.maker = makerOf(caller)
	secret := tokenPrefix + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	if _, err := tx.Exec(ctx, queries.Get("insert_token"),
		t.ID, t.Tenant, t.User, t.Role, store.JSON(t.Namespaces), t.Agent, t.Created, t.CreatedBy, t.Expires, store.JSON(t.issuedBy), t.maker, hash[:], t.Label); err != nil {
		return Token{}, "", err
	}
	return t, secret, audit.RecordAct(ctx, tx, t.act("token.create"))
}

func (t *Token) act(action string) audit.Act {
	detail := map[string]any{"user": t.User, "role": t.Role, "namespaces": t.Namespaces, "agent": t.Agent}
	return audit.Act{Tenant: t.Tenant, Action: action, Target: t.ID, Detail: detail}
}

// EnsureOperator makes a token for the operator and returns its secret, or "" if there already is one.
// It checks no role: it is for the start of a server.
func (c *Control) EnsureOperator(ctx context.Context) (secret string, err error) {
	if c.operator != (digest{}) {
		return "", nil
	}
	ctx = tool.WithCaller(ctx, operatorCaller())
	err = c.db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "operator"); err != nil {
			return err
		}
		_, found, err := store.One(ctx, tx, queries.Get("has_operator"), store.Column[int], time.Now())
		if !found && err == nil {
			_, secret, err = createToken(ctx, tx, Token{User: operatorName, Role: tool.RoleOperator})
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// hiddenFrom keeps other tenants' tokens, and the operator's, from a manager.
func (t *Token) hiddenFrom(caller tool.Caller) bool {
	return caller.Role != tool.RoleOperator && (t.Tenant != caller.Tenant || t.Role == tool.RoleOperator)
}

// Tokens lists a tenant's tokens, oldest first, for its managers and the operator.
func (c *Control) Tokens(ctx context.Context, tenant string) ([]Token, error) {
	found, err := requireTenant(ctx, c.db, tenant, tool.RoleManager, "list tokens")
	if err != nil {
		return nil, err
	}
	tokens, err := store.All(ctx, c.db, queries.Get("select_tokens", "by_tenant"), (*Token).fields, found.Name)
	return slices.DeleteFunc(tokens, func(t Token) bool { return t.hiddenFrom(tool.CallerFrom(ctx)) }), err
}

// RevokeToken ends a token: in this process before it returns, and in others within a fraction of a second.
func (c *Control) RevokeToken(ctx context.Context, id string) error {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "revoke a token"); err != nil {
		return err
	}
	return c.db.Write(ctx, func(tx *store.Tx) error {
		token, found, err := store.One(ctx, tx, queries.Get("delete_token"), (*Token).fields, id)
		if err != nil {
			return err
		}
		if !found || token.hiddenFrom(caller) {
			// The id is not repeated, in case it is a secret given by mistake.
			return tool.Errorf(tool.NotFound, "there is no token with that id")
		}
		tx.Announce(TopicTokens, token.Tenant)
		act := token.act("token.revoke")
		if removed, err := removeIfGone(ctx, tx, token); err != nil {
			return err
		} else if removed > 0 {
			act.Detail["connectionsRemoved"] = removed
		}
		return audit.RecordAct(ctx, tx, act)
	})
}

// removeIfGone deletes the own credentials of a person who has no token left, so that the next holder of their name does not get them.
func removeIfGone(ctx context.Context, tx *store.Tx, revoked Token) (removed int64, err error) {
	person := revoked.caller().Person
	if person == operatorCaller().Person {
		return 0, nil // The operator also has a token that is not stored.
	}
	if err := tx.Lock(ctx, "person "+person); err != nil {
		return 0, err
	}
	if _, found, err := store.One(ctx, tx, queries.Get("has_token"), store.Column[int], revoked.Tenant, revoked.User, revoked.maker, time.Now()); found || err != nil {
		return 0, err
	}
	tx.Announce(TopicConnections, revoked.Tenant)
	return tx.Exec(ctx, queries.Get("delete_connections"), revoked.Tenant, person)
}
