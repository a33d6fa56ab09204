package mcp

import (
	"context"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/jsonindex"
	"github.com/toolrack/toolrack/internal/telemetry"
)

// An envelope is what a transport needs to know of a message. Arguments stay bytes.
type envelope struct {
	id     jsontext.Value
	method string
	// unusual is set by whatever only the SDK can judge or answer.
	unusual bool

	// These are of params.
	name, level                  string
	arguments, cursor, requestID jsontext.Value
	// capabilities are those of initialize, or those in _meta.
	capabilities *mcp.ClientCapabilities

	// These are of _meta. wantsEvents says that the message asks for notifications before its answer.
	revision, traceparent, tracestate string
	wantsEvents                       bool
}

// readEnvelope gives an empty envelope for a batch or a faulty message, which are the SDK's to judge.
func readEnvelope(body []byte) *envelope {
	r := envelopeReader{Index: jsonindex.Get(), envelope: new(envelope)}
	defer r.Release()
	if r.Read(body, jsonindex.MaxDepth) == nil && !r.BadUnicode {
		r.message()
		if !r.faulty {
			return r.envelope
		}
	}
	return new(envelope)
}

type envelopeReader struct {
	*jsonindex.Index
	*envelope
	faulty bool
}

// isObject marks anything else as a fault, but for null.
func (r *envelopeReader) isObject(v int32) bool {
	kind := r.Values[v].Kind
	r.faulty = r.faulty || kind != jsonindex.Null && (kind != jsonindex.Object || r.RepeatedIn(v) != 0)
	return kind == jsonindex.Object
}

// text gives a string, and nothing for any other value.
func (r *envelopeReader) text(v int32) string {
	if r.Values[v].Kind != jsonindex.String {
		return ""
	}
	return string(r.Text(v))
}

// word is text for a member that must be a string.
func (r *envelopeReader) word(v int32) string {
	r.faulty = r.faulty || r.Values[v].Kind&(jsonindex.String|jsonindex.Null) == 0
	return r.text(v)
}

func (r *envelopeReader) message() {
	if !r.isObject(0) {
		return
	}
	var version string
	var params int32
	for _, v := range r.Children(0) {
		switch string(r.Text(v - 1)) {
		case "jsonrpc":
			version = r.word(v)
		case "id":
			r.id = r.Raw(v)
		case "method":
			r.method = r.word(v)
		case "error":
			r.unusual = true
		case "params":
			params = v
		}
	}
	r.unusual = r.unusual || version != "2.0" || !isPlainID(r.id)
	if params != 0 && r.isObject(params) {
		r.params(params)
	}
}

func (r *envelopeReader) params(params int32) {
	for _, v := range r.Children(params) {
		switch string(r.Text(v - 1)) {
		case "name":
			r.name = r.word(v)
		case "level":
			r.level = r.word(v)
		case "arguments":
			r.arguments = r.Raw(v)
		case "cursor":
			r.cursor = r.Raw(v)
		case "requestId":
			r.requestID = r.Raw(v)
		case "inputResponses", "requestState":
			r.unusual = true
		case "capabilities":
			if r.method == "initialize" {
				r.readCapabilities(v)
			}
		case "_meta":
			if r.isObject(v) {
				r.meta(v)
			}
		}
	}
}

func (r *envelopeReader) meta(meta int32) {
	for _, v := range r.Children(meta) {
		switch string(r.Text(v - 1)) {
		case "traceparent":
			r.traceparent = r.text(v)
		case "tracestate":
			r.tracestate = r.text(v)
		case "progressToken", "io.modelcontextprotocol/logLevel":
			r.wantsEvents = true
		case mcp.MetaKeyProtocolVersion:
			r.revision = r.word(v)
		case mcp.MetaKeyClientCapabilities:
			if r.method != "initialize" {
				r.readCapabilities(v)
			}
		case mcp.MetaKeyClientInfo:
			r.unusual = r.unusual || !r.isClient(v)
		}
	}
}

func (r *envelopeReader) readCapabilities(v int32) {
	r.faulty = r.faulty || jsonv2.Unmarshal(r.Raw(v), &r.capabilities) != nil
}

// isClient reports whether the SDK takes a value for a client's description. Most have only a name and a version.
func (r *envelopeReader) isClient(info int32) bool {
	if r.Values[info].Kind != jsonindex.Object {
		return false
	}
	for _, v := range r.Children(info) {
		if r.Values[v].Kind != jsonindex.String || !slices.Contains([]string{"name", "title", "version"}, string(r.Text(v-1))) {
			return jsonv2.Unmarshal(r.Raw(info), new(mcp.Implementation)) == nil
		}
	}
	return true
}

// isPlainID reports whether the SDK would send an id back as it came: a string, or a whole number that a float holds.
func isPlainID(id jsontext.Value) bool {
	if id.Kind() == '"' {
		return true
	}
	_, err := strconv.ParseUint(string(id), 10, 53)
	return err == nil
}

// isPlain reports whether the SDK would certainly accept the message, as far as its body goes, and send only an answer.
func (e *envelope) isPlain() bool {
	return !e.unusual && !e.wantsEvents && (e.revision == "" || e.revision == statelessRevision && e.capabilities != nil)
}

// traced puts a call into the trace that its _meta names.
func (e *envelope) traced(ctx context.Context) context.Context {
	if e.traceparent == "" {
		return ctx
	}
	return telemetry.WithParent(ctx, e.traceparent, e.tracestate)
}
