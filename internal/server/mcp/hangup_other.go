//go:build !unix

package mcp

import "io"

// hungUp cannot tell on this system, where a client's leaving shows at the next write.
func hungUp(io.Writer) bool { return false }
