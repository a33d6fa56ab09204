package tool

import (
	"context"
	"slices"
)

// DefaultTenant owns a project's folder.
const DefaultTenant = "default"

// A Caller is on whose behalf a tool runs.
type Caller struct {
	Tenant     string   `json:"tenant"`
	User       string   `json:"user"`
	Agent      string   `json:"agent"`
	Namespaces []string `json:"namespaces"`
	// Role is what the caller may administer. Without one it is [RoleCaller].
	Role Role `json:"-"`
	// IssuedBy names the managers who could be acting under this name: the one who made the caller's token, the one who
	// made that manager's, and so on. The operator is never among them.
	IssuedBy []string `json:"-"`
	// Person is whose credentials the caller's calls use. It is the same for each of one person's tokens and clients,
	// and a manager cannot get it by making a token in that person's name. It is empty for the local user.
	Person string `json:"-"`
	// Local marks the user of this machine, whom no quota binds.
	Local bool `json:"-"`
}

// A Role is what a caller may do in its tenant. Each role may do all that those before it may.
type Role string

// The roles, from the least to the most powerful.
const (
	RoleCaller    Role = "caller"
	RoleDeveloper Role = "developer"
	RoleManager   Role = "manager"
	// RoleOperator runs the server, and is a manager of [DefaultTenant].
	RoleOperator Role = "operator"
)

// AtLeast reports whether r may do all that other may.
func (r Role) AtLeast(other Role) bool {
	above := []Role{RoleDeveloper, RoleManager, RoleOperator}
	return slices.Index(above, r) >= slices.Index(above, other)
}

// Require returns a [Denied] error unless the caller has at least the role. The action completes "to ...".
func (c Caller) Require(role Role, action string) error {
	if c.Role.AtLeast(role) {
		return nil
	}
	return Errorf(Denied, "%s needs the role %s to %s", c.User, role, action)
}

type callerKey struct{}

// WithCaller returns a context in which tools run on behalf of caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerFrom returns the context's caller. Without one, it is the local user, a manager of the default tenant.
func CallerFrom(ctx context.Context) Caller {
	if caller, ok := ctx.Value(callerKey{}).(Caller); ok {
		return caller
	}
	return Caller{Tenant: DefaultTenant, User: "local", Role: RoleManager, Local: true}
}
