package mcp

import (
	"strings"
)

// Endpoint recognises /mcp and /agents/{agent}/mcp.
func Endpoint(path string) (agent string, ok bool) {
	if path == "/mcp" {
		return "", true
	}
	path, isAgent := strings.CutPrefix(path, "/agents/")
	agent, endpoint, _ := strings.Cut(path, "/")
	return agent, isAgent && agent != "" && endpoint == "mcp"
}
