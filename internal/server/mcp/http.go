package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	revisionHeader = "Mcp-Protocol-Version"
	sessionHeader  = "Mcp-Session-Id"
)

func (s *Server) sdkHandler(whole bool) *mcp.StreamableHTTPHandler {
	return mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return s.sdkFor(r.Context()) }, &mcp.StreamableHTTPOptions{
		Stateless:    true,
		JSONResponse: whole,
		// These two are checked for every route, before a request comes here.
		DisableLocalhostProtection: true,
		MaxRequestBodyBytes:        -1,
	})
}

// ServeHTTP is the Streamable HTTP endpoint. Its caller has checked the token and the origin, and has limited the body.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handshakes := r.Header.Get(revisionHeader) < statelessRevision
	switch {
	case r.Method == http.MethodPost:
		s.post(w, r)
	case r.Method == http.MethodGet && handshakes && accepts(r.Header.Get("Accept"), "text/event-stream"):
		s.streamChanges(w, r)
	case r.Method == http.MethodDelete && handshakes && r.Header.Get(sessionHeader) != "":
		s.tell(r.Context(), sessionOf(r), note{End: true})
		w.WriteHeader(http.StatusNoContent)
	default:
		s.whole.ServeHTTP(w, r)
	}
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(r)
	if err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		http.Error(w, "reading the request: "+err.Error(), status)
		return
	}
	message, session := readEnvelope(body), r.Header.Get(sessionHeader)
	switch {
	case message.method == "initialize":
		// The id only ties a client's requests together. No call depends on what is stored under it, so any replica serves it.
		w.Header().Set(sessionHeader, newSessionID(message.capabilities))
	case message.method == "logging/setLevel":
		s.tell(r.Context(), sessionOf(r), note{Level: &message.level})
	case message.method == "" && s.answered(r, body):
		w.WriteHeader(http.StatusAccepted)
		return
	case (message.method == "tools/call" || isForwarded(message.method)) && session != "":
		ctx, done := s.running.add(r.Context(), sessionOf(r), message.id)
		defer done()
		r = r.WithContext(ctx)
	case message.method == "notifications/cancelled" && message.requestID != nil:
		s.tell(r.Context(), sessionOf(r), note{Cancel: message.requestID})
	case message.method == "subscriptions/listen":
		ctx, cancel := until(r.Context(), s.listening)
		defer cancel()
		r = r.WithContext(s.withListener(ctx))
	}
	switch {
	case message.method == "tools/call":
		s.postCall(w, r, body, message)
	case isForwarded(message.method):
		_, logs := s.old.level(sessionOf(r))
		s.postToSDK(w, r, body, logs || sessionOf(r).asks() || message.wantsEvents)
	case !s.listDirectly(w, r, message):
		s.postToSDK(w, r, body, message.wantsEvents)
	}
}

// isForwarded reports whether a mounted server may answer a request other than a call, and so may log or ask meanwhile.
func isForwarded(method string) bool { return method == "prompts/get" || method == "resources/read" }

// readBody makes room at once for a body of usual size. A longer one gets it as it arrives.
func readBody(r *http.Request) ([]byte, error) {
	const usual = 256 << 10
	if r.ContentLength <= 0 || r.ContentLength > usual {
		return io.ReadAll(r.Body)
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

// postCall takes the direct path unless the client is to be sent more than the answer.
func (s *Server) postCall(w http.ResponseWriter, r *http.Request, body []byte, message *envelope) {
	ctx, session := r.Context(), sessionOf(r)
	_, logs := s.old.level(session)
	if logs || !message.isPlainCall(r.Header) {
		s.postToSDK(w, r, body, logs || session.elicits() || message.wantsEvents)
		return
	}
	call := message.request()
	entry, err := s.core.Resolve(ctx, &call)
	asks := session.asks() || canAsk(message.capabilities)
	if err != nil || entry.Nests() && asks {
		s.postToSDK(w, r, body, err == nil && session.asks())
		return
	}
	a := s.callUntilAsked(message.traced(ctx), entry, call, asks)
	if a.needsPerson() && asks || a.link != nil && (session.opensLinks() || opensLinks(message.capabilities)) {
		asked := a
		s.postToSDK(w, r.WithContext(context.WithValue(ctx, askedKey{}, func(jsonrpc.ID) *answer { return &asked })), body, session.elicits())
		return
	}
	writeJSON(w, s.response(message, a, r.Header.Get(revisionHeader)))
}

func (s *Server) postToSDK(w http.ResponseWriter, r *http.Request, body []byte, stream bool) {
	if r.Header.Get(revisionHeader) < statelessRevision {
		old := &oldClient{ResponseWriter: w, all: &s.old, session: sessionOf(r), streamed: stream}
		defer old.close()
		w, r = old, r.WithContext(context.WithValue(r.Context(), oldClientKey{}, old))
	}
	r = r.WithContext(withClient(r.Context()))
	r.Body = io.NopCloser(bytes.NewReader(body))
	if stream {
		s.streamed.ServeHTTP(w, r)
	} else {
		s.whole.ServeHTTP(w, r)
	}
}

func setContentType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Cache-Control", "no-cache, no-transform")
}
