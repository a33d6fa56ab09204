package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Serve MCP on standard input and output",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			// What a Go tool prints must not reach the protocol.
			protocol := os.Stdout
			os.Stdout = os.Stderr
			defer func() { os.Stdout = protocol }()

			rack, err := a.open(command.Context(), func(options *toolrack.Options) { options.Watch, options.Warm = true, true })
			if err != nil {
				return err
			}
			defer rack.Close()
			if isTerminal(os.Stdin) {
				fmt.Fprintln(os.Stderr, "Waiting for MCP messages. This command is meant to be started by an MCP client; Ctrl-C ends it.")
			}
			return rack.ServeStdio(command.Context(), os.Stdin, protocol)
		},
	}
}

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP and REST over HTTP",
		Long: "Serve MCP and REST over HTTP.\n\nRequests need a bearer token: " + tokenVariable +
			", or else the one that the first run makes and prints.",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	address := command.Flags().String("addr", "127.0.0.1:7070", "listen at `HOST:PORT`")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if _, _, err := net.SplitHostPort(*address); err != nil {
			return usagef("--addr %q is not of the form HOST:PORT", *address)
		}
		return a.serve(command.Context(), *address)
	}
	return command
}

func (a *app) serve(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w. Choose another address with --addr", err)
	}
	defer listener.Close()
	rack, err := a.open(ctx, func(options *toolrack.Options) {
		options.Watch, options.Warm, options.NeedDB, options.Token = true, true, true, cmp.Or(givenToken(), options.Token)
	})
	if err != nil {
		return err
	}
	defer rack.Close()

	url := "http://" + listener.Addr().String()
	// A new token is made only now, so that a start that fails cannot keep one that nobody has seen.
	token, err := rack.FirstToken(ctx)
	if err != nil {
		return err
	}
	if token != "" {
		fmt.Fprintf(os.Stderr, `This is the operator's token. Copy it now: only its hash is kept. To replace it, see: %[3]s tokens --help

  %[1]s

Connect an MCP client to %[2]s/mcp with the header "Authorization: Bearer %[1]s", or try:

  curl -H "Authorization: Bearer %[1]s" %[2]s/v1/tools

`, token, url, a.name)
	}
	fmt.Fprintf(os.Stderr, "Serving %s at %s\n", count(len(rack.Tools(ctx)), "tool"), url)
	return rack.Serve(ctx, listener)
}
