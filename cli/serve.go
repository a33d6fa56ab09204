package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/rawio"
	"github.com/toolrack/toolrack/internal/server/console"
	"github.com/toolrack/toolrack/tool"
)

func (a *app) mcpCommand() *cobra.Command {
	var mode toolrack.Mode
	command := &cobra.Command{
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
			in, restore := protocolInput(protocol)
			defer restore()
			return rack.ServeStdio(toolrack.WithMode(command.Context(), mode), in, protocol)
		},
	}
	modeFlag(command, &mode)
	return command
}

// protocolInput saves each message a switch of threads, unless one socket serves both ways: writing to it must still block.
func protocolInput(out *os.File) (in io.Reader, restore func()) {
	from, _ := os.Stdin.Stat()
	to, _ := out.Stat()
	if os.SameFile(from, to) {
		return os.Stdin, func() {}
	}
	// It is read in the ordinary way, since a process that shares it could make it block again.
	return rawio.Inherited(os.Stdin)
}

const defaultRetention = 90 * day

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP, REST and the console over HTTP",
		Long: "Serve MCP, REST and the console over HTTP.\n\nRequests need a bearer token. The operator's is " + tokenVariable +
			", or else the one that the first run makes and prints.\nEach flag below can be a variable too: TOOLRACK_OIDC_ISSUER for --oidc-issuer.",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags, options := pflag.NewFlagSet("", pflag.ContinueOnError), &a.options
	address := flags.String("addr", "127.0.0.1:7070", "listen at `HOST:PORT`")
	flags.StringVar(&options.PublicURL, "public-url", options.PublicURL, "the `URL` that clients use, behind a proxy")
	flags.BoolVar(&options.NoAuth, "no-auth", options.NoAuth, "let requests without a token act as the operator; on loopback only")
	retention := span(cmp.Or(options.Retention, defaultRetention))
	flags.Var(&retention, "retention", "keep logged calls and unused conversations this long; 0 is for ever")
	uploadFlags(flags, &options.Uploads)
	operationFlags(flags, &options.Operation)
	var logging logSettings
	logging.addFlags(flags)
	setOIDC := oidcFlags(flags, options)
	command.Flags().AddFlagSet(flags)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := fromEnvironment(flags); err != nil {
			return err
		}
		if _, _, err := net.SplitHostPort(*address); err != nil {
			return usagef("--addr %q is not of the form HOST:PORT", *address)
		}
		setOIDC()
		options.Retention = time.Duration(retention)
		log, err := logging.logger(options.Log)
		if err != nil {
			return err
		}
		if log != options.Log {
			options.Log = log
			slog.SetDefault(slog.New(withoutOAuthLibrary{log.Handler()}))
		}
		structured := logging.format == "json"
		err = a.serve(command.Context(), *address, structured)
		if _, misused := errors.AsType[usageError](err); err != nil && structured && !misused {
			log.Error(err.Error())
			return errReported
		}
		return err
	}
	return command
}

func operationFlags(flags *pflag.FlagSet, operation *toolrack.Operation) {
	flags.IntVar(&operation.MaxCalls, "max-calls", operation.MaxCalls, "shed load past `N` calls in flight (default 4096)")
	flags.Var((*size)(&operation.MaxRequestBytes), "max-request-bytes", "shed load when the requests in flight carry this much (default 256MB)")
	flags.Var((*span)(&operation.DrainDelay), "drain-delay", "on SIGTERM, fail /readyz and still take requests for this long")
	flags.Var((*span)(&operation.DrainTimeout), "drain-timeout", "give running calls this long after the delay (default 25s)")
	flags.BoolVar(&operation.LogCalls, "log-calls", operation.LogCalls, "log a line for every call")
}

func uploadFlags(flags *pflag.FlagSet, uploads *toolrack.Uploads) {
	flags.Var((*span)(&uploads.Limits.Timeout), "upload-timeout", "cap the timeout of uploaded tools (default 2m)")
	flags.Var((*span)(&uploads.Limits.CPU), "upload-cpu", "cap the cpu limit of uploaded tools (default 10s)")
	flags.Var((*size)(&uploads.Limits.Memory), "upload-memory", "cap the memory limit of uploaded tools (default 512MB)")
	flags.Var((*size)(&uploads.Limits.Result), "upload-result", "cap the result limit of uploaded tools (default 64KB)")
	flags.StringSliceVar(&uploads.PrivateHosts, "upload-private-host", uploads.PrivateHosts,
		"let an upload's grants name this private `HOST`, address or range; may be repeated")
	flags.IntVar(&uploads.MaxWorkers, "upload-workers", uploads.MaxWorkers, "run at most `N` workers for uploads, namespaces and people (default 64)")
	flags.Var((*span)(&uploads.Idle), "upload-idle", "stop a worker for an upload, a namespace or a person after this long without a call (default 5m)")
}

// oidcFlags returns what puts their values into the options, if any was given.
func oidcFlags(flags *pflag.FlagSet, options *toolrack.Options) (set func()) {
	oidc := *cmp.Or(options.OIDC, &toolrack.OIDC{})
	flags.StringVar(&oidc.Issuer, "oidc-issuer", oidc.Issuer, "accept the tokens of the identity provider at `URL`")
	flags.StringVar(&oidc.Audience, "oidc-audience", oidc.Audience, "the `AUDIENCE` that the provider's tokens must be for")
	flags.StringVar(&oidc.UserClaim, "oidc-user-claim", oidc.UserClaim, "the `CLAIM` that names the user (default sub)")
	flags.StringVar(&oidc.TenantClaim, "oidc-tenant-claim", oidc.TenantClaim, "the `CLAIM` that names the tenant")
	flags.StringVar(&oidc.Tenant, "oidc-tenant", oidc.Tenant, "everyone's `TENANT`, without a tenant claim (default \"default\")")
	flags.StringVar(&oidc.RoleClaim, "oidc-role-claim", oidc.RoleClaim, "the `CLAIM` that holds roles or groups")
	flags.StringVar((*string)(&oidc.DefaultRole), "oidc-default-role", string(oidc.DefaultRole), "the `ROLE` of those whom the role claim gives none")
	flags.StringVar(&oidc.NamespacesClaim, "oidc-namespaces-claim", oidc.NamespacesClaim, "the `CLAIM` that holds namespaces")
	client := &options.OIDCClient
	flags.StringVar(&client.ID, "oidc-client-id", client.ID, "let people sign in to the console at the provider, as the client `ID`")
	secret := flags.String("oidc-client-secret", "", "that client's `SECRET`, if it has one; best given as a variable")
	flags.StringSliceVar(&client.Scopes, "oidc-scope", client.Scopes, "have the console ask for this `SCOPE` too; may be repeated")
	roles := flags.StringToString("oidc-role", nil, "give a value of the role claim a role, as `VALUE=ROLE`; may be repeated")
	return func() {
		client.Secret = cmp.Or(*secret, client.Secret)
		if len(*roles) > 0 {
			oidc.Roles = map[string]tool.Role{}
		}
		for value, role := range *roles {
			oidc.Roles[value] = tool.Role(role)
		}
		if !reflect.ValueOf(oidc).IsZero() {
			options.OIDC = &oidc
		}
	}
}

// ballast is counted by the collector and never touched, so it takes no memory. A server's live heap is a few megabytes,
// and would otherwise be collected every few hundred calls. Unlike a higher GOGC, it adds little to a large heap.
const ballast = 8 << 20

func (a *app) serve(ctx context.Context, address string, structured bool) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	if a.options.NoAuth {
		if resolved, err := net.ResolveTCPAddr("tcp", address); err != nil || !resolved.IP.IsLoopback() {
			return usagef("--no-auth works on loopback only, which %s is not", address)
		}
	}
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
	if a.options.NoAuth {
		a.options.Log.Warn("every user and program of this machine can act as the operator, with no token")
	}
	if structured {
		// Such a log is collected and kept, so it is no place for a first token.
		if givenToken() == "" && a.options.Token == "" && !a.options.NoAuth {
			a.options.Log.Info(tokenVariable + " is not set. If the operator has no token yet, run: " + a.name + " tokens create operator --role operator")
		}
		a.options.Log.Info("serving", "url", url, "tools", len(rack.Tools(ctx)), "version", toolrack.Version())
		return rack.Serve(ctx, listener)
	}
	// A new token is made only now, so that a start that fails cannot keep one that nobody has seen.
	token, err := rack.FirstToken(ctx)
	if err != nil {
		return err
	}
	if token != "" {
		base := strings.TrimRight(cmp.Or(a.options.PublicURL, url), "/")
		fmt.Fprintf(os.Stderr, `This is the operator's token. Copy it now: only its hash is kept. To replace it, see: %[3]s tokens --help

  %[1]s

Open the console, signed in:

  %[4]s

Connect an MCP client to %[2]s/mcp with the header "Authorization: Bearer %[1]s", or try:

  curl -H "Authorization: Bearer %[1]s" %[2]s/v1/tools

`, token, base, a.name, console.SignInLink(base, token))
	}
	fmt.Fprintf(os.Stderr, "Serving %s at %s\n", count(len(rack.Tools(ctx)), "tool"), url)
	return rack.Serve(ctx, listener)
}
