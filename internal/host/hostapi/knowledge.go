package hostapi

import (
	"context"

	"github.com/toolrack/toolrack/internal/host/guard"
)

type knowledgeKey struct{}

// WithKnowledge returns the context of a call that may use its caller's documents, through these methods.
func WithKnowledge(call context.Context, methods Services) context.Context {
	return context.WithValue(call, knowledgeKey{}, methods)
}

func init() { register("knowledge.call", callKnowledge) }

func callKnowledge(s *Scope, args struct{ Method string }, body []byte) (reply, error) {
	// Loading a file is a job too, but its context has neither a caller nor the methods.
	var methods Services
	if s.call != nil {
		methods, _ = s.call.Value(knowledgeKey{}).(Services)
	}
	if methods == nil {
		return reply{}, &guard.Denial{Action: "use knowledge outside a call", Hint: "Documents belong to a caller, so use them inside execute, and await them"}
	}
	method, known := methods[args.Method]
	if !known {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: "knowledge has no such method"}
	}
	return s.invoke(method, body)
}
