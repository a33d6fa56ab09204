package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const anyObject = `{"type":"object"}`

func (s *Server) list(ctx context.Context) *mcp.ListToolsResult {
	entries := s.core.List(ctx)
	result := &mcp.ListToolsResult{Tools: make([]*mcp.Tool, len(entries))}
	result.CacheScope = "private"
	for i, entry := range entries {
		listed := &mcp.Tool{Name: entry.Name, Description: entry.Description, InputSchema: objectSchema(entry.InputSchema)}
		if output := entry.HandoutSchema(); output != nil {
			listed.OutputSchema = output
		}
		result.Tools[i] = listed
	}
	return result
}

// rootType gives the "type" at a schema's root, or nil. It fails where the schema is not a JSON object.
func rootType(schema json.RawMessage) (jsontext.Value, error) {
	var root struct {
		Type jsontext.Value `json:"type"`
	}
	err := jsonv2.Unmarshal(schema, &root, jsontext.AllowInvalidUTF8(true))
	return root.Type, err
}

// objectSchema gives an input schema with "type": "object" at its root.
// Clients refuse the whole list over one tool without it.
func objectSchema(schema json.RawMessage) json.RawMessage {
	kind, err := rootType(schema)
	if err == nil && string(kind) == `"object"` {
		return schema
	}
	members, isObject := bytes.CutPrefix(bytes.TrimSpace(schema), []byte("{"))
	if err != nil || kind != nil || !isObject || bytes.TrimSpace(members)[0] == '}' {
		return json.RawMessage(anyObject)
	}
	return slices.Concat([]byte(`{"type":"object",`), members)
}
