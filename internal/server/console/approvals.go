package console

import (
	"net/http"
	"strings"

	"github.com/toolrack/toolrack/internal/team/approvals"
	"github.com/toolrack/toolrack/tool"
)

// A petition is a request for approval, as it stands for the person who is looking.
type petition struct {
	approvals.Request
	Own bool
	// Barred says why they may not approve it.
	Barred string
}

func petitionOf(r approvals.Request, caller tool.Caller) petition {
	p := petition{Request: r, Own: r.IsOf(caller)}
	if err := r.CheckApprover(caller); err != nil {
		p.Barred = tool.AsError(err).Message
	}
	return p
}

func (c *console) approvalsPage(w http.ResponseWriter, r *http.Request) error {
	waiting, ended, err := c.Approvals.Overview(r.Context())
	if err != nil {
		return err
	}
	caller := tool.CallerFrom(r.Context())
	var yours, others, recent []petition
	for _, request := range waiting {
		if p := petitionOf(request, caller); p.Barred == "" {
			yours = append(yours, p)
		} else {
			others = append(others, p)
		}
	}
	for _, request := range ended {
		recent = append(recent, petitionOf(request, caller))
	}
	return show(w, r, "approvals", view{"Title": "Approvals", "Yours": yours, "Others": others, "Recent": recent})
}

func (c *console) approvalPage(w http.ResponseWriter, r *http.Request) error {
	request, err := c.Approvals.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return show(w, r, "approval-request", view{"Title": "Approve " + request.Tool, "Request": petitionOf(request, tool.CallerFrom(r.Context()))})
}

func (c *console) approveCall(w http.ResponseWriter, r *http.Request) error {
	request, err := c.Approvals.Approve(r.Context(), r.PathValue("id"))
	return goTo(w, request.Page(), err)
}

func (c *console) denyCall(w http.ResponseWriter, r *http.Request) error {
	request, err := c.Approvals.Deny(r.Context(), r.PathValue("id"), strings.TrimSpace(field(r, "reason")))
	return goTo(w, request.Page(), err)
}
