package mcpserver

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/telemetry"
)

// statelessRevision is the one revision without a handshake that the direct path knows.
const statelessRevision = "2026-07-28"

// handshakeRevisions are the older ones that it knows. The first clients sent no header.
var handshakeRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", ""}

// An envelope is what the HTTP handler needs to know of a message. Arguments stay bytes.
type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Error   jsontext.Value `json:"error"`
	Params  struct {
		Name           string                  `json:"name"`
		Arguments      jsontext.Value          `json:"arguments"`
		InputResponses jsontext.Value          `json:"inputResponses"`
		RequestState   jsontext.Value          `json:"requestState"`
		Cursor         jsontext.Value          `json:"cursor"`
		RequestID      jsontext.Value          `json:"requestId"`
		Level          string                  `json:"level"`
		Capabilities   *mcp.ClientCapabilities `json:"capabilities"`
		Meta           struct {
			Traceparent   jsontext.Value          `json:"traceparent"`
			Tracestate    jsontext.Value          `json:"tracestate"`
			LogLevel      jsontext.Value          `json:"io.modelcontextprotocol/logLevel"`
			ProgressToken jsontext.Value          `json:"progressToken"`
			Revision      string                  `json:"io.modelcontextprotocol/protocolVersion"`
			Client        jsontext.Value          `json:"io.modelcontextprotocol/clientInfo"`
			Capabilities  *mcp.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

// readEnvelope gives an empty envelope for a batch or a faulty message, which are the SDK's to judge.
func readEnvelope(body []byte) *envelope {
	message := new(envelope)
	if jsonv2.Unmarshal(body, message) != nil {
		*message = envelope{}
	}
	return message
}

// isPlainCall reports whether the SDK would certainly accept the message as a tools/call, and answer it with one body.
func (e *envelope) isPlainCall(header http.Header) bool {
	return e.Method == "tools/call" && e.isPlain(header) &&
		(e.Params.Meta.Revision == "" || has(header, "Mcp-Name", e.Params.Name))
}

// isPlain is the part of that which holds for any method.
func (e *envelope) isPlain(header http.Header) bool {
	params := &e.Params
	if e.JSONRPC != "2.0" || !isPlainID(e.ID) || e.Error != nil ||
		params.InputResponses != nil || params.RequestState != nil || e.wantsEvents() {
		return false
	}
	accept := header.Get("Accept")
	if !has(header, "Content-Type", "application/json") || header["Last-Event-Id"] != nil ||
		!accepts(accept, "application/json") || !accepts(accept, "text/event-stream") {
		return false
	}
	if params.Meta.Revision == "" {
		return len(header[revisionHeader]) <= 1 && slices.Contains(handshakeRevisions, header.Get(revisionHeader))
	}
	return params.Meta.Revision == statelessRevision && params.Meta.Capabilities != nil && isPlainClient(params.Meta.Client) &&
		has(header, revisionHeader, statelessRevision) && has(header, "Mcp-Method", e.Method)
}

// traced puts a call into the trace that its _meta names.
func (e *envelope) traced(ctx context.Context) context.Context {
	if e.Params.Meta.Traceparent == nil {
		return ctx
	}
	// What is not a string gives none.
	parent, _ := jsontext.AppendUnquote(nil, e.Params.Meta.Traceparent)
	state, _ := jsontext.AppendUnquote(nil, e.Params.Meta.Tracestate)
	return telemetry.WithParent(ctx, string(parent), string(state))
}

// wantsEvents reports whether the message asks for notifications before its answer.
func (e *envelope) wantsEvents() bool {
	return e.Params.Meta.ProgressToken != nil || e.Params.Meta.LogLevel != nil
}

func isPlainClient(info jsontext.Value) bool {
	return info == nil || info.Kind() == '{' && jsonv2.Unmarshal(info, new(mcp.Implementation)) == nil
}

// isPlainID reports whether the SDK would send an id back as it came: a string, or a whole number that a float holds.
func isPlainID(id jsontext.Value) bool {
	if id.Kind() == '"' {
		return true
	}
	_, err := strconv.ParseUint(string(id), 10, 53)
	return err == nil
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

// askedKey holds, in a context, the answer of a call that the direct path found to need a person.
type askedKey struct{}

// answerDirectly writes the answer to a plain call, without the session, goroutines
// and repeated decoding that the SDK spends on each request.
func (s *Server) answerDirectly(w http.ResponseWriter, r *http.Request, message *envelope, a answer) {
	var info []byte
	if message.Params.Meta.Revision != "" {
		info = s.info
	}
	const framing = 192
	text := len(a.Text) + len(a.Text)/4 // with room for escapes
	out := make([]byte, 0, framing+len(info)+text+len(a.Structured)+len(a.meta))
	out = append(append(out, `{"jsonrpc":"2.0","id":`...), message.ID...)
	out = append(a.appendTo(append(out, `,"result":`...), info, r.Header.Get(revisionHeader)), '}')
	setContentType(w, "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(out)))
	w.Write(out) //nolint:errcheck // A client that has left cannot be told.
}
