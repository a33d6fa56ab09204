package rest

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/toolrack/toolrack/tool"
)

const problemType = "application/problem+json"

// Unauthorized is the code for a request without a valid token. No call fails with it.
const Unauthorized tool.Code = "unauthorized"

// A Problem is a failure in the form of RFC 9457.
type Problem struct {
	Title    string    `json:"title" doc:"The name of the HTTP status."`
	Status   int       `json:"status"`
	Code     tool.Code `json:"code" doc:"The kind of failure, for programs."`
	Detail   string    `json:"detail" doc:"What went wrong, for people and models."`
	ID       string    `json:"id,omitempty" doc:"The id of the call that failed, in the audit log."`
	Notices  []string  `json:"notices,omitempty" doc:"Denials that the tool caught before it failed."`
	URL      string    `json:"url,omitempty" doc:"The page on which a person connects an account or approves the call."`
	Approval string    `json:"approval,omitempty" doc:"Once a person has agreed, repeat the request with this as the header Toolrack-Approval. Never show it to a model."`
}

// NewProblem returns a problem whose title is that of its status.
func NewProblem(status int, code tool.Code, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

// TooLarge is the problem of a request whose body has more than limit bytes.
func TooLarge(limit int64) *Problem {
	return NewProblem(http.StatusRequestEntityTooLarge, tool.InvalidInput,
		fmt.Sprintf("the body of a request may have at most %d MB", limit>>20))
}

// ProblemOf describes a failed call.
func ProblemOf(failure *tool.Error) *Problem {
	problem := NewProblem(statusOf(failure.Code), failure.Code, failure.Message)
	problem.ID, problem.Notices, problem.URL = failure.CallID, failure.Notices, failure.URL
	return problem
}

// refusal is the answer to a request whose call failed.
func refusal(err error) error {
	failure := tool.AsError(err)
	problem := ProblemOf(failure)
	if failure.Approval != nil {
		problem.Approval = failure.Approval.Token
	}
	if failure.RetryAfter > 0 {
		seconds := int(math.Ceil(failure.RetryAfter.Seconds()))
		return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {strconv.Itoa(seconds)}})
	}
	return problem
}

func statusOf(code tool.Code) int {
	switch code {
	case tool.NotFound:
		return http.StatusNotFound
	case tool.InvalidInput:
		return http.StatusUnprocessableEntity
	case tool.Denied:
		return http.StatusForbidden
	case tool.Conflict:
		return http.StatusConflict
	case tool.ApprovalRequired, tool.ConnectionRequired:
		return http.StatusPreconditionRequired
	case tool.Timeout:
		return http.StatusGatewayTimeout
	case tool.MemoryLimit:
		return http.StatusInsufficientStorage
	case tool.RateLimited:
		return http.StatusTooManyRequests
	case tool.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadGateway
	}
}

func (p *Problem) Error() string { return string(p.Code) + ": " + p.Detail }

// GetStatus gives huma the status to answer with.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType gives huma the media type to answer with.
func (p *Problem) ContentType(string) string { return problemType }

// Write answers a request with the problem.
func (p *Problem) Write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	json.NewEncoder(w).Encode(p) //nolint:errcheck // A client that has left cannot be told.
}
