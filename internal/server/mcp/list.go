package mcp

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/tool"
)

func (s *Server) list(ctx context.Context) *mcp.ListToolsResult {
	entries := s.core.Offer(ctx)
	result := &mcp.ListToolsResult{Tools: make([]*mcp.Tool, len(entries))}
	result.CacheScope = "private"
	for i, entry := range entries {
		listed := &mcp.Tool{Name: entry.Name, Title: entry.Title, Description: entry.Description, InputSchema: entry.InputSchema}
		if output := entry.HandoutSchema(); output != nil {
			listed.OutputSchema = output
		}
		if hints := entry.Hints(); hints != (tool.Annotations{}) {
			listed.Annotations = &mcp.ToolAnnotations{
				ReadOnlyHint: hints.ReadOnly, DestructiveHint: hints.Destructive, IdempotentHint: hints.Idempotent, OpenWorldHint: hints.OpenWorld,
			}
		}
		// What is not of the protocol's shape is left out, since a client would refuse the whole list.
		if entry.Icons != nil && json.Unmarshal(entry.Icons, &listed.Icons) != nil {
			listed.Icons = nil
		}
		if entry.Meta != nil && json.Unmarshal(entry.Meta, &listed.Meta) != nil {
			listed.Meta = nil
		}
		result.Tools[i] = listed
	}
	return result
}
