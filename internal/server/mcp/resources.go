package mcp

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const nextKey = "toolrack/next"

var resultTemplate = &mcp.ResourceTemplate{
	Name:        "result",
	URITemplate: core.ResultURI + "{id}{?offset}",
	Description: "The rest of a result that was cut, a page at a time. The result gives its address.",
}

// readKept gives one page of a result that was cut. Where the next one is stands in _meta for programs, and in a second text for models.
func (s *Server) readKept(ctx context.Context, uri string) (mcp.Result, error) {
	page, err := s.core.ReadPage(ctx, uri)
	if err != nil {
		failure := tool.AsError(err)
		if failure.Code == tool.NotFound {
			return nil, mcp.ResourceNotFoundError(uri)
		}
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: failure.Message}
	}
	contents := &mcp.ResourceContents{URI: uri, MIMEType: page.MediaType}
	if page.IsText {
		contents.Text = page.Part
	} else {
		contents.Blob = []byte(page.Part)
	}
	result := &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}
	result.CacheScope = "private"
	if page.Next != "" {
		result.Meta = mcp.Meta{nextKey: page.Next}
		result.Contents = append(result.Contents, &mcp.ResourceContents{URI: uri, MIMEType: "text/plain", Text: "[The next page is " + page.Next + "]"})
	}
	return result, nil
}
