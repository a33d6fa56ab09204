package servers

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// A backend is all that one kind of server supplies. It is made at every load, and dropped if an earlier one has the
// same version and settings, so making it starts nothing that would have to be ended.
type backend struct {
	// guard holds the server's grants, and redacts what it says.
	guard *guard.Guard
	// version stands for the server's code. When it changes, the server is listed and started afresh.
	version string
	// connect starts the server, or reaches it. Whatever it starts must end with ctx, which lasts as long as the session.
	// The connection's Write is given the context of the call that a request is for.
	connect func(ctx context.Context) (mcp.Transport, error)
	// tools stand in for connect where the server speaks no MCP. They have the server's own names for them.
	tools []tool.Tool
	// around, if set, wraps each call of a tool.
	around func(tool.Func) tool.Func
	// workers is set where the server runs in the sandbox.
	workers *toolset.Server
	// replays says that the backend holds back its effects in a replay. Any other is not called in one.
	replays bool
	// inputs are the files that it was made from. They are watched, and no tool may write them.
	inputs bundle.Inputs
	// problems are reported. With neither connect nor tools, they are all that the server gives.
	problems []diag.Problem
}

// newBackend is the one place that knows the kinds. An error is reported under the server's name.
func newBackend(ctx context.Context, spec Spec) (*backend, error) {
	if spec.Exported != nil {
		return inWorkers(spec.Exported), nil
	}
	switch spec.Server.Kind {
	case config.ServerFile, config.ServerPackage:
		return sandboxed(ctx, spec)
	case config.ServerRemote:
		return remote(spec), nil
	case config.ServerCommand:
		return command(spec)
	case config.ServerOpenAPI:
		return described(ctx, spec), nil
	default:
		return nil, fmt.Errorf("this build cannot run a server that has %s", spec.Server.Kind)
	}
}
