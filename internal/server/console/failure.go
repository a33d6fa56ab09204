package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/server/throttle"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// An ending is a way in which a call can end, in plain words. Its tone is a class of a badge.
type ending struct {
	Code        tool.Code
	Label, Tone string
}

var endings = []ending{
	{audit.Succeeded, "OK", "good"},
	{tool.ToolError, "Failed", "bad"},
	{tool.InvalidInput, "Wrong input", "bad"},
	{tool.NotFound, "Not found", "bad"},
	{tool.Denied, "Not allowed", "bad"},
	{tool.Timeout, "Took too long", "bad"},
	{tool.MemoryLimit, "Out of memory", "bad"},
	{tool.RateLimited, "Too many calls", "bad"},
	{tool.Unavailable, "Unavailable", "bad"},
	{tool.ApprovalRequired, "Asked for approval", "warn"},
	{tool.ConnectionRequired, "Not connected", "warn"},
}

func endingOf(code tool.Code) ending {
	i := slices.IndexFunc(endings, func(e ending) bool { return e.Code == code })
	if i < 0 {
		return ending{code, "Failed", "bad"}
	}
	return endings[i]
}

// openers are words that start messages. Any other first word may be a name, whose case must stay.
var openers = strings.Fields("a an choose expected give it no nobody nothing only pages that the there these this you your")

// sentence gives an error's message a capital letter.
func sentence(message string) string {
	if first, _, _ := strings.Cut(message, " "); slices.Contains(openers, first) {
		return strings.ToUpper(message[:1]) + message[1:]
	}
	return message
}

func statusOf(code tool.Code) int {
	return cmp.Or(map[tool.Code]int{
		tool.NotFound: http.StatusNotFound, tool.InvalidInput: http.StatusUnprocessableEntity, tool.Denied: http.StatusForbidden,
		tool.Conflict: http.StatusConflict, tool.RateLimited: http.StatusTooManyRequests,
	}[code], http.StatusServiceUnavailable)
}

// fail answers a form in plain text, which the script shows beside it so that nothing typed is lost.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	failure := tool.AsError(err)
	status, message := statusOf(failure.Code), sentence(failure.Message)
	throttle.SetRetryAfter(w, failure)
	if r.Method == http.MethodPost {
		http.Error(w, message, status)
		return
	}
	if err := respond(w, r, status, "failure", view{"Title": endingOf(failure.Code).Label, "Message": message}); err != nil {
		http.Error(w, message, status)
	}
}
