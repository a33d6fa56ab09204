package rest

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/toolrack/toolrack/internal/server/backend"
	"github.com/toolrack/toolrack/tool"
)

const (
	// MaxRequestBytes bounds a body, unless its route says otherwise.
	MaxRequestBytes = 8 << 20
	// RoleExtension is the member of an operation, in the OpenAPI document, that names the least role it needs.
	RoleExtension = "x-toolrack-role"
)

// An api is what a feature adds its routes to.
type api struct {
	backend.Services
	huma huma.API
}

type response[T any] struct{ Body T }

// respond makes a handler's answer of what a service returned.
func respond[T any](body T, err error) (*response[T], error) { return &response[T]{body}, err }

// op describes a route from a pattern such as "GET /v1/tools". The id is in lower camel case.
func op(pattern, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary}
}

// created makes an operation answer 201.
func created(operation huma.Operation) huma.Operation {
	operation.DefaultStatus = http.StatusCreated
	return operation
}

// notForAgents closes an operation to a token that is bound to an agent, which reaches data through that agent's tools alone.
func notForAgents(operation huma.Operation) huma.Operation {
	operation.Middlewares = append(operation.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		if agent := tool.CallerFrom(r.Context()).Agent; agent != "" {
			ProblemOf(tool.Errorf(tool.Denied, "this token has only the tools of the agent %s. Use a token that is bound to no agent", agent)).Write(w)
			return
		}
		next(ctx)
	})
	return operation
}

// route adds an operation for callers that have at least the role, which is checked before the request is read.
// The handler finds the caller in its context, and may fail with a [tool.Error] or a [Problem].
// An output without a body answers 204. The operation's MaxBodyBytes, if set, replaces [MaxRequestBytes].
func route[I, O any](a *api, role tool.Role, operation huma.Operation, handler func(context.Context, *I) (*O, error)) {
	if operation.MaxBodyBytes == 0 {
		operation.MaxBodyBytes = MaxRequestBytes
	}
	limit, action := operation.MaxBodyBytes, strings.ToLower(operation.Summary[:1])+operation.Summary[1:]
	// Huma refuses a body that only reaches its limit.
	operation.MaxBodyBytes++
	operation.BodyReadTimeout = 5 * time.Minute
	operation.Extensions = map[string]any{RoleExtension: role}
	problem := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Problem](), true, "")
	operation.Responses = map[string]*huma.Response{
		"default": {Description: "A failure.", Content: map[string]*huma.MediaType{problemType: {Schema: problem}}},
	}
	operation.Middlewares = append(huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		if err := tool.CallerFrom(r.Context()).Require(role, action); err != nil {
			ProblemOf(tool.AsError(err)).Write(w)
		} else if LimitBody(w, r, limit) {
			next(ctx)
		}
	}}, operation.Middlewares...)
	huma.Register(a.huma, operation, func(ctx context.Context, input *I) (*O, error) {
		output, err := handler(ctx, input)
		if err != nil {
			return nil, explain(ctx, operation.OperationID, err)
		}
		return output, nil
	})
}

// LimitBody bounds a request's body. If the request says that it is longer, LimitBody answers it and returns false.
func LimitBody(w http.ResponseWriter, r *http.Request, limit int64) bool {
	if r.ContentLength > limit {
		TooLarge(limit).Write(w)
		return false
	}
	if r.ContentLength < 0 {
		r.Body = http.MaxBytesReader(w, r.Body, limit)
	}
	return true
}

// explain makes an answer of a handler's error. One that was not written for callers goes to the log instead.
func explain(ctx context.Context, id string, err error) error {
	if _, ok := errors.AsType[*tool.Error](err); ok {
		return refusal(err)
	}
	if _, ok := errors.AsType[huma.StatusError](err); ok {
		return err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return TooLarge(tooLarge.Limit)
	}
	if ctx.Err() == nil {
		slog.ErrorContext(ctx, "a request failed", "operation", id, "error", err)
	}
	return NewProblem(http.StatusInternalServerError, tool.Unavailable, "the request failed. The server's log says why")
}

// ownProblems gives huma's complaints about a request the form of every other failure.
func ownProblems(_ huma.Context, _ string, body any) (any, error) {
	failure, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	var faults []string
	for _, fault := range failure.Errors {
		place := strings.TrimPrefix(fault.Location, "body.")
		faults = append(faults, strings.TrimPrefix(place+": "+fault.Message, ": "))
	}
	if faults == nil {
		faults = []string{failure.Detail}
	}
	code := tool.InvalidInput
	if failure.Status >= http.StatusInternalServerError {
		code = tool.Unavailable
	}
	return NewProblem(failure.Status, code, strings.Join(faults, "; ")), nil
}
