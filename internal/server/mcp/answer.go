package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// The members of a result's _meta.
const (
	dataKey = "toolrack/data"
	callKey = "toolrack/call"
)

// An answer is the outcome of a call as MCP shows it, before it is encoded.
type answer struct {
	core.Handout
	// meta is what _meta has under metaKey: the application's data, or a failed call's id. Without a key it is a mounted server's whole _meta.
	metaKey string
	meta    json.RawMessage
	// approval is set when the call waits for a person. It is for the client's own use, and never in the content.
	approval *tool.Approval
	// link is the failure of a call that can be made again once its person has been to a page.
	link *tool.Error
	// pause is set, and nothing else, when the call has asked a question and is still running.
	pause *pause
	// err is the failure of a forwarded request, whose result is otherwise in Structured.
	err error
}

func (a answer) needsPerson() bool { return a.approval != nil || a.link != nil || a.pause != nil }

// blocksFor gives a mounted server's own content, unless the revision lacks some kinds of it.
func (a answer) blocksFor(revision string) json.RawMessage {
	const withLinks = "2025-06-18"
	if revision < withLinks || len(a.Blocks) <= len("[]") {
		return nil
	}
	return a.Blocks
}

// call runs a tool. A failure is an answer too, which a model can read and act on.
func (s *Server) call(ctx context.Context, entry *core.Entry, request core.Request) answer {
	result, err := s.core.Call(ctx, request)
	a := answer{Handout: s.core.ForModel(ctx, entry, result, err), metaKey: dataKey, meta: result.Data}
	if entry.Mounted() && bytes.HasPrefix(a.meta, []byte(`{"`)) {
		a.metaKey = ""
	}
	if !a.Failed && !entry.MeetsHandoutSchema(a.Structured) {
		// The client would throw, and the model would see nothing.
		a.Failed, a.Structured = true, nil
		a.Notices = append(slices.Clip(a.Notices), "tool_error: the tool ran and succeeded, but as JSON this result breaks its output schema.")
	}
	if err != nil {
		failure := tool.AsError(err)
		// A script has had its effects up to the call that failed, and no client can open a bare path.
		if a.approval = failure.Approval; strings.HasPrefix(failure.URL, "http") && !entry.Nests() {
			a.link = failure
		}
		if failure.CallID != "" {
			a.metaKey, a.meta = callKey, appendString(nil, failure.CallID)
		}
	}
	return a
}

func isJSON(value []byte) bool {
	return jsontext.Value(value).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (a answer) forSDK(revision string) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: a.Text}}, IsError: a.Failed}
	if blocks := a.blocksFor(revision); blocks != nil {
		var own mcp.CallToolResult
		if json.Unmarshal(slices.Concat([]byte(`{"content":`), blocks, []byte("}")), &own) == nil {
			result.Content, a.Attachments = own.Content, nil
		}
	}
	for _, notice := range a.Notices {
		result.Content = append(result.Content, &mcp.TextContent{Text: notice})
	}
	for i, file := range a.Attachments {
		result.Content = append(result.Content, blockOf(file, i, revision))
	}
	if a.Structured != nil {
		result.StructuredContent = a.Structured
	}
	if a.meta != nil {
		members := map[string]json.RawMessage{a.metaKey: a.meta}
		if a.metaKey == "" {
			clear(members)
			_ = json.Unmarshal(a.meta, &members) // It is an object.
		}
		result.Meta = mcp.Meta{}
		for key, value := range members {
			result.Meta[key] = value
		}
	}
	return result
}

// blockOf gives the block for a result's attachment at index.
func blockOf(file tool.Attachment, index int, revision string) mcp.Content {
	const withoutAudio = "2024-11-05"
	switch media := core.IsMedia(file); {
	case media && strings.HasPrefix(file.MediaType, "image/"):
		return &mcp.ImageContent{MIMEType: file.MediaType, Data: file.Data}
	case media && revision != withoutAudio:
		return &mcp.AudioContent{MIMEType: file.MediaType, Data: file.Data}
	}
	contents := &mcp.ResourceContents{URI: file.URI, MIMEType: file.MediaType}
	// Clients refuse a whole result over an address that is not absolute.
	if address, err := url.Parse(file.URI); err != nil || !address.IsAbs() {
		contents.URI = fmt.Sprintf("toolrack://attachments/%d/%s", index+1, url.PathEscape(file.Name))
	}
	if core.IsText(file) {
		contents.Text = string(file.Data)
	} else {
		contents.Blob = file.Data
	}
	return &mcp.EmbeddedResource{Resource: contents}
}

// appendTo writes what the SDK makes of [answer.forSDK]. info is nil under the older revisions.
func (a answer) appendTo(out, info []byte, revision string) []byte {
	if blocks := a.blocksFor(revision); blocks != nil {
		out, a.Attachments = append(append(out, `{"content":`...), blocks[:len(blocks)-1]...), nil
	} else {
		out = appendText(append(out, `{"content":[`...), a.Text)
	}
	for _, notice := range a.Notices {
		out = appendText(append(out, ','), notice)
	}
	for i, file := range a.Attachments {
		block, _ := blockOf(file, i, revision).MarshalJSON() // it has only text and bytes
		out = append(append(out, ','), block...)
	}
	out = append(out, ']')
	if a.Structured != nil {
		out = append(append(out, `,"structuredContent":`...), a.Structured...)
	}
	if a.Failed {
		out = append(out, `,"isError":true`...)
	}
	if info != nil {
		out = append(out, `,"resultType":"complete"`...)
	}
	if info != nil || a.meta != nil {
		out = append(append(out, `,"_meta":{`...), info...)
		if info != nil && a.meta != nil {
			out = append(out, ',')
		}
		if a.meta != nil && a.metaKey == "" {
			out = append(out, a.meta[1:len(a.meta)-1]...)
		} else if a.meta != nil {
			out = append(append(appendString(out, a.metaKey), ':'), a.meta...)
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
