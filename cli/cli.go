// Package cli is toolrack's command line. A Go program can ship it with tools of its own:
//
//	func main() {
//		os.Exit(cli.Main(toolrack.Options{Tools: tools}))
//	}
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/tool"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
)

// errReported fails a command that has already said why.
var errReported = errors.New("reported")

// A usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// app is what the commands share.
type app struct {
	// name is what the program was started as.
	name    string
	options toolrack.Options
}

// Main runs the command in os.Args and returns the exit status: 0 when it is done, 1 when it failed, and 2 for
// wrong usage. Each command opens its rack with options, in which Dir is the default for -C.
func Main(options toolrack.Options) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to stop. A second ends the process.
	context.AfterFunc(ctx, stop)

	options.Log = cmp.Or(options.Log, slog.New(&lineHandler{out: os.Stderr}))
	if options.Progress == nil && isTerminal(os.Stderr) {
		options.Progress = os.Stderr
	}
	a := &app{name: strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), options: options}
	root := a.rootCommand()
	// Cobra comes this far only with a command line that it accepts.
	accepted := false
	root.PersistentPreRun = func(*cobra.Command, []string) { accepted = true }

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if _, misused := errors.AsType[usageError](err); misused || !accepted {
		fmt.Fprintf(os.Stderr, "%s\nFor usage, run: %s --help\n", strings.TrimSpace(err.Error()), command.CommandPath())
		return exitUsage
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, err)
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           a.name,
		Short:         "Run your own tools in a sandbox, and offer them to any assistant",
		Version:       toolrack.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&a.options.Dir, "dir", "C", cmp.Or(a.options.Dir, "."), "run in the project at `DIR`")
	completeFlag(root, "dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	// The variable is not the flag's default, which --help would print with its password.
	a.options.DB = cmp.Or(os.Getenv("TOOLRACK_DB"), a.options.DB)
	a.options.Key = cmp.Or(os.Getenv("TOOLRACK_KEY"), a.options.Key)
	root.PersistentFlags().Func("db", "use the database at a postgres:// `URL` or a SQLite path (TOOLRACK_DB; default "+toolrack.DefaultDB+")",
		func(location string) error {
			a.options.DB = location
			return nil
		})
	root.AddCommand(
		a.initCommand(), a.toolsCommand(), a.callCommand(), a.replayCommand(), a.checkCommand(), a.testCommand(),
		a.allowCommand(), a.addCommand(), a.importCommand(), a.updateCommand(), a.removeCommand(), a.fetchCommand(), a.packCommand(),
		a.mcpCommand(), a.serveCommand(), a.chatCommand(),
		a.pushCommand(), a.toolsetsCommand(), a.agentsCommand(), a.secretsCommand(),
		a.docsCommand(), a.itemsCommand(),
		a.tenantsCommand(), a.tokensCommand(), a.approvalsCommand(), a.callsCommand(), a.actsCommand(), a.backupCommand(), a.restoreCommand(),
	)
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.HasSubCommands() {
			// Left to itself, cobra answers an unknown subcommand with help and success.
			command.Args = cobra.NoArgs
			command.RunE = func(group *cobra.Command, _ []string) error {
				return usagef("%s needs a subcommand", group.CommandPath())
			}
		}
	}
	return root
}

// takes checks the number of a command's arguments. A negative most is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		usage := command.Parent().CommandPath() + " " + command.Use
		if len(args) < least {
			return fmt.Errorf("an argument is missing: %s", usage)
		}
		if most >= 0 && len(args) > most {
			return fmt.Errorf("unexpected argument %q: %s", args[most], usage)
		}
		return nil
	}
}

// dir gives the project's folder, which must exist.
func (a *app) dir() (string, error) {
	if info, err := os.Stat(a.options.Dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %q. Give -C the folder of a project", a.options.Dir)
	}
	return a.options.Dir, nil
}

// open opens the project's rack, with what adjust changes in the options. adjust may be nil.
func (a *app) open(ctx context.Context, adjust func(*toolrack.Options)) (*toolrack.Rack, error) {
	if _, err := a.dir(); err != nil {
		return nil, err
	}
	options := a.options
	if adjust != nil {
		adjust(&options)
	}
	// A command that only looks at the project leaves no database behind, unless the project's documents need one.
	if options.DB == "" && !options.Warm && !options.NeedDB {
		if _, err := os.Stat(filepath.Join(options.Dir, toolrack.DefaultDB)); err != nil && !namesDocuments(options.Dir) {
			options.DB = toolrack.NoDB
		}
	}
	return toolrack.Open(ctx, options)
}

// namesDocuments leaves it to the project's load to report settings that cannot be read.
func namesDocuments(dir string) bool {
	settings, err := config.Load(dir)
	return err == nil && len(settings.Assistant.Docs) > 0
}

// survey tells what the project holds, and keeps to itself what the tools print while they load.
func (a *app) survey(ctx context.Context) ([]tool.Tool, []toolrack.Problem, error) {
	rack, err := a.open(ctx, func(options *toolrack.Options) { options.Log = slog.New(slog.DiscardHandler) })
	if err != nil {
		return nil, nil, err
	}
	defer rack.Close()
	return rack.Tools(ctx), rack.Problems(), nil
}
