package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// These bound each of a server's lists.
const (
	maxPages     = 1000
	maxListBytes = 16 << 20
)

// A Listing is all that an MCP server says it has, under its own names and without the values of secrets.
type Listing struct {
	Tools     []*mcp.Tool             `json:"tools,omitempty"`
	Prompts   []*mcp.Prompt           `json:"prompts,omitempty"`
	Resources []*mcp.Resource         `json:"resources,omitempty"`
	Templates []*mcp.ResourceTemplate `json:"templates,omitempty"`
	// Completes says that the server completes arguments, and Subscribes that it tells when a resource changes.
	Completes  bool `json:"completes,omitempty"`
	Subscribes bool `json:"subscribes,omitempty"`
	// Unread says why a list other than that of the tools is missing.
	Unread []string `json:"unread,omitempty"`
	// SignIn is set for a remote server that serves only people who have signed in.
	SignIn *SignIn `json:"signIn,omitempty"`
	// Prefix and Chosen are set by [Server.Pin], as in the server's settings, so that a pin can be served without those.
	Prefix string   `json:"prefix,omitempty"`
	Chosen []string `json:"chosen,omitzero"`
}

func readListing(ctx context.Context, session *mcp.ClientSession, redact func([]byte) []byte) (*Listing, error) {
	has := session.InitializeResult().Capabilities
	if has == nil {
		has = &mcp.ServerCapabilities{}
	}
	l := &Listing{Completes: has.Completions != nil, Subscribes: has.Resources != nil && has.Resources.Subscribe}
	// Servers written by hand often declare nothing, so the tools are asked for in any case.
	err := readPages(&l.Tools, redact, func(cursor string) ([]*mcp.Tool, string, error) {
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Tools, page.NextCursor, nil
	})
	if err != nil && (has.Tools != nil || has.Prompts == nil && has.Resources == nil) {
		return nil, err
	}
	note := func(list string, err error) {
		if err != nil {
			l.Unread = append(l.Unread, string(redact(fmt.Appendf(nil, "%s: %v", list, err))))
		}
	}
	if has.Prompts != nil {
		note("prompts", readPages(&l.Prompts, redact, func(cursor string) ([]*mcp.Prompt, string, error) {
			page, err := session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.Prompts, page.NextCursor, nil
		}))
	}
	if has.Resources != nil {
		note("resources", readPages(&l.Resources, redact, func(cursor string) ([]*mcp.Resource, string, error) {
			page, err := session.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.Resources, page.NextCursor, nil
		}))
		note("resource templates", readPages(&l.Templates, redact, func(cursor string) ([]*mcp.ResourceTemplate, string, error) {
			page, err := session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.ResourceTemplates, page.NextCursor, nil
		}))
	}
	return l, nil
}

// readPages sets list to a whole list, redacted. A server that does not know the method has an empty one.
func readPages[T any](list *[]*T, redact func([]byte) []byte, read func(cursor string) ([]*T, string, error)) error {
	var all []*T
	size, seen := 0, map[string]bool{}
	for cursor := ""; !seen[cursor] && len(seen) < maxPages; {
		seen[cursor] = true
		page, next, err := read(cursor)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound && cursor == "" {
			return nil
		} else if err != nil {
			return err
		}
		encoded, err := json.Marshal(page)
		if size += len(encoded) + len(next); size > maxListBytes {
			return fmt.Errorf("its list is larger than %dMB", maxListBytes>>20)
		}
		var redacted []*T
		if err = errors.Join(err, json.Unmarshal(redact(encoded), &redacted)); err != nil {
			return err
		}
		for _, item := range redacted {
			if item != nil {
				all = append(all, item)
			}
		}
		if cursor = next; next == "" {
			*list = all
			return nil
		}
	}
	return fmt.Errorf("its list has no end: it still had a next page after %d", len(seen))
}
