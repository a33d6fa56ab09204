package servers

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/tool"
)

// presented gives t with what its server says about how to show it.
func presented(listed *mcp.Tool, t tool.Tool) tool.Tool {
	t.Title = listed.Title
	if hints := listed.Annotations; hints != nil {
		t.Title = cmp.Or(t.Title, hints.Title)
		t.Annotations = tool.Annotations{
			ReadOnly: hints.ReadOnlyHint, Destructive: hints.DestructiveHint, Idempotent: hints.IdempotentHint, OpenWorld: hints.OpenWorldHint,
		}
	}
	if len(listed.Icons) > 0 {
		t.Icons = encode(listed.Icons)
	}
	if len(listed.Meta) > 0 {
		t.Meta = encode(listed.Meta)
	}
	return t
}

// redactJSON writes a value of the SDK's without the values of secrets. It does not look into base64.
func (m *mount) redactJSON(value any) json.RawMessage {
	// The SDK's types escape < and &, which would hide a secret that has one.
	text := jsontext.Value(encode(value))
	_ = text.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return m.guard.Redact(text)
}

// redactBytes takes the values of secrets out of the parts of a block that are written as base64.
func (m *mount) redactBytes(block mcp.Content) {
	switch block := block.(type) {
	case *mcp.ImageContent:
		block.Data = m.guard.Redact(block.Data)
	case *mcp.AudioContent:
		block.Data = m.guard.Redact(block.Data)
	case *mcp.EmbeddedResource:
		m.redactBlob(block.Resource)
	}
}

func (m *mount) redactBlob(contents *mcp.ResourceContents) {
	if contents != nil && contents.Blob != nil {
		contents.Blob = m.guard.Redact(contents.Blob)
	}
}

// blocks gives a result's content as [tool.Result.Blocks] has it. It is nil where the plainer form says as much.
func (m *mount) blocks(content []mcp.Content) json.RawMessage {
	if len(content) == 0 {
		return nil
	}
	if text, ok := content[0].(*mcp.TextContent); ok && len(content) == 1 && text.Annotations == nil && text.Meta == nil {
		return nil
	}
	for _, block := range content {
		m.redactBytes(block)
	}
	return m.redactJSON(content)
}

// dropReserved removes the members of a result's _meta that are for toolrack to write.
func dropReserved(meta mcp.Meta) {
	maps.DeleteFunc(meta, func(key string, _ any) bool {
		return key == mcp.MetaKeyServerInfo || strings.HasPrefix(key, "toolrack/")
	})
}
