package hostapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// shownPath is the path of the present hop, fit for a log. A redirect can put a secret's value in it.
func (o *outgoing) shownPath() string {
	if o.checkSecretURL != nil {
		return "[redacted]"
	}
	return o.guard.RedactString(o.url.Pathname())
}

// noteAnswer keeps only the code of an error, since its message may quote the address.
func noteAnswer(trail *guard.Trail, number int, response *http.Response, err error) {
	if err == nil {
		trail.Answered(number, response.StatusCode, "")
		return
	}
	var code string
	if known, ok := errors.AsType[*Error](networkError(err)); ok {
		code = known.Code
	} else if _, ok := errors.AsType[*guard.Denial](err); ok {
		code = CodeDenied
	} else if errors.Is(err, context.Canceled) {
		code = errAborted.Code
	}
	trail.Answered(number, 0, cmp.Or(code, "ERR_OPERATION_FAILED"))
}
