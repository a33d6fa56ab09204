package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const (
	// linkKey names the one question of an input_required result that has a link, and linkPrefix starts its state.
	linkKey, linkPrefix = "link", "link."
	// linkPatience is how long a call waits for a page to be finished. Many clients give up a request after a minute.
	linkPatience, linkInterval = 50 * time.Second, 500 * time.Millisecond
	// mostLinks bounds the pages that one request leads its person through.
	mostLinks = 8
)

// opensLinks reports whether a client has URL elicitation.
func opensLinks(capabilities *mcp.ClientCapabilities) bool {
	return capabilities != nil && capabilities.Elicitation != nil && capabilities.Elicitation.URL != nil
}

func isLink(state string) bool { return strings.HasPrefix(state, linkPrefix) }

// linkState tells a page that the person has been shown from the next. It grants nothing, so it is not signed.
func linkState(failure *tool.Error) string {
	digest := sha256.Sum256([]byte(strings.ReplaceAll(failure.Message, failure.URL, "")))
	return fmt.Sprintf("%s%x", linkPrefix, digest[:8])
}

// A linker is how a client is sent a link: by elicit under the older revisions, and as a result under the newest.
type linker struct {
	elicit   elicitor
	finished func(context.Context, *mcp.ElicitationCompleteParams) error
	byResult bool
}

func linkerOf(ctx context.Context, r request) linker {
	switch old, _ := ctx.Value(oldClientKey{}).(*oldClient); {
	case old != nil && old.streamed && old.session.opensLinks():
		return linker{elicit: old.elicit, finished: func(_ context.Context, params *mcp.ElicitationCompleteParams) error {
			return old.send("", "notifications/elicitation/complete", params)
		}}
	case old != nil || !opensLinks(r.ClientCapabilities()):
		return linker{}
	case r.ProtocolVersion() < statelessRevision:
		session := r.GetSession().(*mcp.ServerSession)
		return linker{elicit: session.Elicit, finished: session.NotifyElicitationComplete}
	}
	return linker{byResult: true}
}

// callLinking is [Server.callApproved], and also sends the client's person to any page that the call waits for.
// It returns the result that asks, if there is to be one. Otherwise a failure's own text has the link.
func (s *Server) callLinking(ctx context.Context, request *mcp.CallToolRequest, entry *core.Entry, call core.Request) (answer, mcp.Result) {
	shown := request.Params.RequestState
	if reply, ok := request.Params.InputResponses[linkKey].(*mcp.ElicitResult); ok && isLink(shown) && reply.Action != "accept" {
		return answer{Handout: s.core.ForModel(ctx, entry, tool.Result{}, notOpened(entry))}, nil
	}
	a, via := s.callApproved(ctx, request, entry, call), linkerOf(ctx, request)
	elicit, byResult := askingOf(ctx, request)
	for range mostLinks {
		// A form is the shorter way to an approval.
		if a.link == nil || a.approval != nil && (elicit != nil || byResult) || via.elicit == nil && !via.byResult {
			break
		}
		link := &mcp.ElicitParams{Mode: "url", Message: a.link.Message, URL: a.link.URL}
		if via.byResult && shown != linkState(a.link) {
			return a, &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{linkKey: link}, RequestState: linkState(a.link)}
		}
		if via.elicit != nil {
			link.ElicitationID = rand.Text()
			if reply, answered := s.elicit(ctx, via.elicit, link); !answered {
				break
			} else if reply.Action != "accept" {
				return answer{Handout: s.core.ForModel(ctx, entry, tool.Result{}, notOpened(entry))}, nil
			}
		}
		if !s.awaitPage(ctx, a.link) {
			break
		}
		if via.finished != nil {
			_ = via.finished(ctx, &mcp.ElicitationCompleteParams{ElicitationID: link.ElicitationID}) // the result tells as much
		}
		a = s.callApproved(context.WithValue(ctx, askedKey{}, nil), request, entry, call)
	}
	return a, nil
}

func notOpened(entry *core.Entry) *tool.Error {
	return tool.Errorf(tool.Denied, "the person declined to open the page that %s needs, so it has not run. Do not call it again unless they ask", entry.Name)
}

// awaitPage reports whether a failure's page was finished in time. To accept a link is only to open it.
func (s *Server) awaitPage(ctx context.Context, failure *tool.Error) bool {
	if failure.Settled == nil {
		return false
	}
	waiting, stop := s.awaitingPerson(ctx)
	defer stop()
	for deadline := time.Now().Add(linkPatience); !failure.Settled(waiting); {
		select {
		case <-waiting.Done():
			return false
		case now := <-time.After(linkInterval):
			if now.After(deadline) {
				return false
			}
		}
	}
	return waiting.Err() == nil
}
