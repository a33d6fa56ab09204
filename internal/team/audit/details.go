package audit

import (
	"slices"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

const maxNotices = 10

// usualMethods need no redacting.
var usualMethods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"}

// Details say what happened in a call. They are kept for as long as its input and result are.
type Details struct {
	Logs []tool.Log `json:"logs,omitempty"`
	// Stack has the places in the author's source at which the call failed.
	Stack string `json:"stack,omitempty"`
	// Notices are the denials that the tool caught.
	Notices  []string        `json:"notices,omitempty"`
	Requests []guard.Request `json:"requests,omitempty"`
	// EarlierLogs and EarlierRequests count those that came before the ones that were kept.
	EarlierLogs     int `json:"earlierLogs,omitempty"`
	EarlierRequests int `json:"earlierRequests,omitempty"`
}

func (d Details) empty() bool {
	return len(d.Logs) == 0 && d.Stack == "" && len(d.Notices) == 0 && len(d.Requests) == 0
}

// detailsOf redacts the outcome's logs and requests in place.
func detailsOf(outcome core.Outcome, r redaction) Details {
	d := Details{Logs: outcome.Logs, Requests: outcome.Requests, EarlierLogs: outcome.EarlierLogs, EarlierRequests: outcome.EarlierRequests}
	notices := outcome.Notices
	if failure := outcome.Failure; failure != nil {
		d.Stack, notices = r.text(failure.Stack, MaxText), failure.Notices
	}
	for _, notice := range notices[:min(len(notices), maxNotices)] {
		d.Notices = append(d.Notices, r.text(notice, guard.LongestLog))
	}
	for i, entry := range d.Logs {
		d.Logs[i].Text = guard.BlankPrinted(r.text(entry.Text, guard.LongestLog))
	}
	for i, request := range d.Requests {
		d.Requests[i].Path = r.text(request.Path, guard.LongestPath)
		if !slices.Contains(usualMethods, request.Method) {
			d.Requests[i].Method = r.text(request.Method, guard.LongestPath)
		}
	}
	return d
}
