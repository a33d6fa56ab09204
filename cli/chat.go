package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/textfile"
	"github.com/toolrack/toolrack/tool"
)

func (a *app) chatCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "chat [QUESTION]",
		Short:   "Ask the assistant, which answers with the project's tools",
		Long:    "Ask the assistant. Without a question it holds a conversation on the terminal, or reads one question from standard input.",
		PreRunE: refuseServer("use the server's console or POST /v1/chat"),
	}
	var c conversation
	command.Flags().StringVar(&c.agent, "agent", "", "answer as the agent `NAME`")
	command.Flags().StringVar(&c.id, "conversation", "", "go on with the conversation `ID`, or start it")
	command.Flags().BoolVarP(&c.approveAll, "yes", "y", false, "approve every call that needs your approval and not a manager's")
	var mode toolrack.Mode
	modeFlag(command, &mode)
	command.RunE = func(command *cobra.Command, words []string) (err error) {
		ctx := core.WithAsker(toolrack.WithMode(command.Context(), mode), c.approve)
		if c.rack, err = a.open(ctx, func(options *toolrack.Options) { options.Warm, options.NeedDB = true, true }); err != nil {
			return err
		}
		defer c.rack.Close()
		for _, problem := range c.rack.Problems() {
			warn(problem.Error())
		}
		switch {
		case len(words) > 0:
			return c.ask(ctx, strings.Join(words, " "))
		case isTerminal(os.Stdin):
			return c.hold(ctx)
		}
		question, err := interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, 2*chat.MaxText)) })
		if err != nil {
			return err
		}
		return c.ask(ctx, string(textfile.Decode(question)))
	}
	return command
}

// A conversation prints answers on standard output, and all else on standard error.
type conversation struct {
	rack       *toolrack.Rack
	id, agent  string
	approveAll bool

	// asking has the scripts of one step ask one at a time.
	asking sync.Mutex

	midLine bool
	waiting []*chat.Call
	ended   chat.Event
}

func (c *conversation) hold(ctx context.Context) error {
	fmt.Fprintln(os.Stderr, "Ask a question. Ctrl-D ends the conversation.")
	for lines := bufio.NewReader(os.Stdin); ; {
		fmt.Fprint(os.Stderr, "\n> ")
		line, err := interruptibly(ctx, func() (string, error) { return lines.ReadString('\n') })
		if err != nil {
			if fmt.Fprintln(os.Stderr); c.id != "" {
				fmt.Fprintln(os.Stderr, "To go on later, add --conversation", c.id)
			}
			return nil
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := c.ask(ctx, line); err != nil && !errors.Is(err, errReported) {
			return err
		}
	}
}

// ask runs turns until no call waits for approval.
func (c *conversation) ask(ctx context.Context, question string) error {
	for input := (chat.Input{Conversation: c.id, Agent: c.agent, Text: question}); ; {
		c.waiting = nil
		if err := c.rack.Chat(ctx, input, c.hear); err != nil {
			return err
		}
		if c.ended.Reason == chat.Answered {
			return nil
		}
		if c.ended.Reason != chat.Paused {
			c.note("%s", c.ended.Text)
			return errReported
		}
		input = chat.Input{Conversation: c.id, Decisions: map[string]bool{}}
		for _, call := range c.waiting {
			input.Decisions[call.ID] = c.approveAll || confirm(ctx, call.Question)
			if !input.Decisions[call.ID] && !isTerminal(os.Stdin) {
				c.note("%s needs approval, and there is no terminal to ask on. To approve such calls, add --yes", call.Tool)
			}
		}
	}
}

// approve answers for a call in the middle of a script.
func (c *conversation) approve(ctx context.Context, approval *tool.Approval) (bool, error) {
	if !c.approveAll && !isTerminal(os.Stdin) {
		return false, core.ErrNotAsked
	}
	c.asking.Lock()
	defer c.asking.Unlock()
	return c.approveAll || confirm(ctx, approval.Question), nil
}

func (c *conversation) hear(event chat.Event) {
	switch call := event.Call; event.Kind {
	case chat.Said:
		fmt.Print(printable(event.Text))
		c.midLine = !strings.HasSuffix(event.Text, "\n")
	case chat.Retrying:
		c.note("%s", event.Text)
	case chat.Called:
		c.note("→ %s %.200s", call.Tool, call.Input)
	case chat.Settled:
		switch call.State {
		case chat.Waiting:
			c.waiting = append(c.waiting, call)
		case chat.Done:
			c.note("✓ %s (%v)", call.Tool, call.Duration.Round(time.Millisecond))
			for _, notice := range call.Result.Notices {
				c.note("  %s", notice)
			}
		default:
			c.note("✗ %s: %.400s", call.Tool, call.Error)
		}
	case chat.Ended:
		c.endLine()
		c.id, c.ended = event.Conversation, event
	}
}

func (c *conversation) note(format string, args ...any) {
	c.endLine()
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

func (c *conversation) endLine() {
	if c.midLine {
		fmt.Println()
	}
	c.midLine = false
}
