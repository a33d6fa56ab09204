package mcp

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s *Server) list(ctx context.Context) *mcp.ListToolsResult {
	entries := s.core.Offer(ctx)
	result := &mcp.ListToolsResult{Tools: make([]*mcp.Tool, len(entries))}
	result.CacheScope = "private"
	for i, entry := range entries {
		listed := &mcp.Tool{Name: entry.Name, Description: entry.Description, InputSchema: entry.InputSchema}
		if output := entry.HandoutSchema(); output != nil {
			listed.OutputSchema = output
		}
		if entry.Idempotent {
			listed.Annotations = &mcp.ToolAnnotations{IdempotentHint: true}
		}
		result.Tools[i] = listed
	}
	return result
}
