package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/tool"
)

// An invocation is a call as the command line gives it: with arguments, or with its whole input.
type invocation struct {
	name      string
	arguments []argument
	input     json.RawMessage
	approved  bool
	// record is the file to record it in, or empty.
	record string
	// server is nil for the project.
	server *client
}

func (a *app) callCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "call NAME [key=value...]",
		Short: "Run a tool and print its result",
		Example: fmt.Sprintf(`  %[1]s call weather city=Oslo days=3
  %[1]s call 'weather(city="Oslo", days=3)'
  %[1]s call weather --input '{"city": "Oslo", "days": 3}'`, a.name),
		Args:              takes(1, -1),
		ValidArgsFunction: a.completeCall,
	}
	serverFlag(command)
	input := command.Flags().String("input", "", "the whole input: `JSON`, @FILE, or - for standard input")
	yes := command.Flags().BoolP("yes", "y", false, "approve the call, if it needs your approval and not a manager's")
	save := command.Flags().String("save", "", "write the images and files of the result into `FOLDER`")
	record := command.Flags().String("record", "", "save the call and all its requests in `FILE`, for replay")
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, words []string) (err error) {
		call := &invocation{approved: *yes, record: *record}
		if call.server, err = namedServer(command); err != nil {
			return err
		}
		if call.server != nil && call.record != "" {
			return usagef("--record works only on the project on this machine. On a server, a manager can run: %s toolsets record NAME", a.name)
		}
		if call.name, call.arguments, err = parseCall(words); err != nil {
			return err
		}
		if command.Flags().Changed("input") {
			if len(call.arguments) > 0 {
				return usagef("give the input either with --input or as key=value, not both")
			}
			if call.input, err = interruptibly(command.Context(), func() (json.RawMessage, error) { return readInput(*input) }); err != nil {
				return err
			}
		}
		result, err := a.callOfferingGrants(command.Context(), call)
		if err != nil {
			return reportFailure(command.Context(), err, *asJSON)
		}
		if err := printResult(result, *asJSON); err != nil {
			return err
		}
		if *save != "" {
			return saveAttachments(*save, result.Attachments)
		}
		if len(result.Attachments) > 0 && !*asJSON {
			fmt.Fprintf(os.Stderr, "The result has %s. To keep a result's files, add --save FOLDER\n", count(len(result.Attachments), "file"))
		}
		return nil
	}
	return command
}

func (a *app) callOfferingGrants(ctx context.Context, call *invocation) (tool.Result, error) {
	for {
		result, err := a.callRecording(ctx, call)
		failure, ok := errors.AsType[*tool.Error](err)
		if !ok || failure.Grant == nil {
			return result, err
		}
		grant := failure.Grant
		question := fmt.Sprintf("%v\n%sAllow %s %q, and run %s again from its start?",
			failure, caution(grant.Kind), grant.Kind, grant.Value, call.name)
		if !confirm(ctx, question) {
			return result, err
		}
		if err := a.allow(os.Stderr, grant.Toolset, grant.Kind, grant.Value); err != nil {
			return result, err
		}
	}
}

// call reaches the server, or opens the project as it now is, and runs the tool.
func (a *app) call(ctx context.Context, call *invocation) (tool.Result, error) {
	rack, err := a.reach(project.ForCall(ctx, call.name), call.server, func(options *toolrack.Options) { options.Warm = true })
	if err != nil {
		return tool.Result{}, err
	}
	defer rack.Close()
	t, err := a.find(ctx, rack, call.name)
	if err != nil {
		return tool.Result{}, err
	}
	request := toolrack.Request{Tool: t.Name, Input: call.input, Approved: call.approved}
	if call.input == nil {
		if request.Input, err = inputOf(call.arguments, t.InputSchema); err != nil {
			return tool.Result{}, err
		}
	}
	result, err := rack.Do(ctx, request)
	if err == nil || tool.AsError(err).Approval == nil {
		return result, err
	}
	failure := *tool.AsError(err)
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		failure.Message += ". To approve it, add --yes"
		return result, &failure
	}
	if !confirm(ctx, failure.Approval.Question) {
		return result, core.Declined(t.Name)
	}
	request.Approval = failure.Approval.Token
	return rack.Do(ctx, request)
}

func printResult(result tool.Result, asJSON bool) error {
	if asJSON {
		return printJSON(result)
	}
	defer printNotices(result.Notices)
	text := result.Text()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	_, err := fmt.Print(text)
	return err
}

func reportFailure(ctx context.Context, err error, asJSON bool) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	failure, ok := errors.AsType[*tool.Error](err)
	if !ok {
		return err
	}
	if asJSON {
		if err := printJSON(problemOf(failure)); err != nil {
			return err
		}
	} else {
		fmt.Fprintln(os.Stderr, failure)
		defer printNotices(failure.Notices)
	}
	for line := range strings.Lines(failure.Stack) {
		fmt.Fprintln(os.Stderr, "   ", strings.TrimSpace(line))
	}
	return errReported
}

func printNotices(notices []string) {
	for _, notice := range notices {
		fmt.Fprintln(os.Stderr, printable(notice))
	}
}
