package tool

import "context"

// DefaultTenant owns a project's folder.
const DefaultTenant = "default"

// A Caller is on whose behalf a tool runs.
type Caller struct {
	Tenant     string   `json:"tenant"`
	User       string   `json:"user"`
	Agent      string   `json:"agent"`
	Namespaces []string `json:"namespaces"`
}

type callerKey struct{}

// WithCaller returns a context in which tools run on behalf of caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerFrom returns the context's caller. Without one, it is the local user of the default tenant.
func CallerFrom(ctx context.Context) Caller {
	if caller, ok := ctx.Value(callerKey{}).(Caller); ok {
		return caller
	}
	return Caller{Tenant: DefaultTenant, User: "local"}
}
