package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const dataKey = "toolrack/data"

// An answer is the outcome of a call as MCP shows it, before it is encoded.
type answer struct {
	text             string
	notices          []string
	structured, data json.RawMessage
	failed           bool
}

// call runs a tool. A failure is an answer, which a model can read and act on; only an unknown tool is an error.
func (s *Server) call(ctx context.Context, request core.Request) (answer, error) {
	entry, err := s.core.Lookup(ctx, request.Tool)
	if err != nil {
		return answer{}, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	result, err := s.core.Call(ctx, request)
	if err != nil {
		failure := tool.AsError(err)
		return answer{text: failure.Error(), notices: failure.Notices, failed: true}, nil
	}
	structured := result.Value
	if result.ForModel != nil {
		result.Value = result.ForModel
		// Clients show structuredContent to models too, but reject a result where it breaks the listed schema.
		if !describesObject(entry.OutputSchema) {
			structured = result.ForModel
		}
	}
	a := answer{text: result.Text(), notices: result.Notices}
	// A Go tool's bytes are not checked on their way here, and must not be able to break the message around them.
	if bytes.HasPrefix(bytes.TrimSpace(structured), []byte("{")) && isJSON(structured) {
		a.structured = structured
	}
	if len(result.Data) > 0 && isJSON(result.Data) {
		a.data = result.Data
	}
	return a, nil
}

func isJSON(value []byte) bool {
	return jsontext.Value(value).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (a answer) forSDK() *mcp.CallToolResult {
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: a.text}}, IsError: a.failed}
	for _, notice := range a.notices {
		result.Content = append(result.Content, &mcp.TextContent{Text: notice})
	}
	if a.structured != nil {
		result.StructuredContent = a.structured
	}
	if a.data != nil {
		result.Meta = mcp.Meta{dataKey: a.data}
	}
	return result
}

// appendTo writes what the SDK makes of [answer.forSDK]. info is nil under the older revisions.
func (a answer) appendTo(out, info []byte) []byte {
	out = appendText(append(out, `{"content":[`...), a.text)
	for _, notice := range a.notices {
		out = appendText(append(out, ','), notice)
	}
	out = append(out, ']')
	if a.structured != nil {
		out = append(append(out, `,"structuredContent":`...), a.structured...)
	}
	if a.failed {
		out = append(out, `,"isError":true`...)
	}
	if info != nil {
		out = append(out, `,"resultType":"complete"`...)
	}
	if info != nil || a.data != nil {
		out = append(append(out, `,"_meta":{`...), info...)
		if info != nil && a.data != nil {
			out = append(out, ',')
		}
		if a.data != nil {
			out = append(append(out, `"`+dataKey+`":`...), a.data...)
		}
		out = append(out, '}')
	}
	return append(out, '}')
}

func serverInfo(version string) []byte {
	info := []byte(`"` + mcp.MetaKeyServerInfo + `":{"name":"` + serverName + `","version":`)
	return append(appendString(info, version), '}')
}

func appendText(out []byte, text string) []byte {
	return append(appendString(append(out, `{"type":"text","text":`...), text), '}')
}

func appendString(out []byte, text string) []byte {
	// The only error is for bytes that are not UTF-8, and those have been replaced.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
