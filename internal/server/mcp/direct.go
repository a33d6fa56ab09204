package mcp

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolrack/toolrack/internal/core"
)

// statelessRevision is the one revision without a handshake that the direct path knows.
const statelessRevision = "2026-07-28"

// handshakeRevisions are the older ones that it knows. The first clients sent no header.
var handshakeRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", ""}

// isPlainCall reports whether the SDK would certainly accept the message as a tools/call, and answer it with one body.
func (e *envelope) isPlainCall(header http.Header) bool {
	return e.method == "tools/call" && e.isPlainPost(header) && (e.revision == "" || has(header, "Mcp-Name", e.name))
}

// isPlainPost is the part of that which holds for any method.
func (e *envelope) isPlainPost(header http.Header) bool {
	accept := header.Get("Accept")
	if !e.isPlain() || !has(header, "Content-Type", "application/json") || header["Last-Event-Id"] != nil ||
		!accepts(accept, "application/json") || !accepts(accept, "text/event-stream") {
		return false
	}
	if e.revision == "" {
		return len(header[revisionHeader]) <= 1 && slices.Contains(handshakeRevisions, header.Get(revisionHeader))
	}
	return has(header, revisionHeader, statelessRevision) && has(header, "Mcp-Method", e.method)
}

func (e *envelope) request() core.Request {
	return core.Request{Tool: e.name, Input: []byte(e.arguments)}
}

func has(header http.Header, name, value string) bool {
	return len(header[name]) == 1 && header[name][0] == value
}

func accepts(accept, mediaType string) bool {
	for offer := range strings.SplitSeq(accept, ",") {
		if strings.TrimSpace(offer) == mediaType {
			return true
		}
	}
	return false
}

// An askedFunc gives the answer of a call that the direct path found to need a person, or nil. A context holds it under askedKey.
type (
	askedFunc = func(jsonrpc.ID) *answer
	askedKey  struct{}
)

// response is the message that answers a plain call, made without the session, goroutines
// and repeated decoding that the SDK spends on each request.
func (s *Server) response(message *envelope, a answer, revision string) []byte {
	var info []byte
	if message.revision != "" {
		info = s.info
	}
	const framing = 144
	text := len(a.Text) + len(a.Text)/4 // with room for escapes
	out := make([]byte, 0, framing+len(info)+text+len(a.Structured)+len(a.meta))
	out = append(append(out, `{"jsonrpc":"2.0","id":`...), message.id...)
	return append(a.appendTo(append(out, `,"result":`...), info, revision), '}')
}

func writeJSON(w http.ResponseWriter, body []byte) {
	setContentType(w, "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Write(body) //nolint:errcheck // A client that has left cannot be told.
}
