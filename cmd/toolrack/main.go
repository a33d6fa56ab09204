// Toolrack runs a folder of TypeScript tools in a sandbox, and serves them over MCP, REST and the command line.
package main

import (
	"os"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/cli"
	_ "github.com/toolrack/toolrack/cmd/toolrack/internal/headstart" // It starts a worker early.
)

func main() {
	os.Exit(cli.Main(toolrack.Options{}))
}
