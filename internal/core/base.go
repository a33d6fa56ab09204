package core

import "context"

type baseKey struct{}

// WithBase returns a context that knows the server's address as the request's client does, such as https://tools.example.com.
func WithBase(ctx context.Context, base string) context.Context {
	return context.WithValue(ctx, baseKey{}, base)
}

// BaseFrom returns what a link to the console starts with. It is empty for a call that did not come over HTTP.
func BaseFrom(ctx context.Context) string {
	base, _ := ctx.Value(baseKey{}).(string)
	return base
}
