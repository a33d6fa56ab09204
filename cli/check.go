package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/sandbox"
)

// A checkReport is what check found.
type checkReport struct {
	Tools    int                `json:"tools"`
	Errors   int                `json:"errors"`
	Problems []toolrack.Problem `json:"problems"`
	// Tokens estimates what the list of tools adds to each request to a model.
	Tokens  int                     `json:"estimatedTokens"`
	Sandbox string                  `json:"sandbox"`
	Engines []toolrack.EngineChoice `json:"engines"`
}

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "Load every tool afresh, and report what is wrong",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		report := a.check(command.Context())
		if command.Context().Err() != nil {
			return errInterrupted
		}
		if !*asJSON {
			report.print()
		} else if err := printJSON(report); err != nil {
			return err
		}
		if report.Errors > 0 {
			return errReported
		}
		return nil
	}
	return command
}

func (a *app) check(ctx context.Context) checkReport {
	report := checkReport{Problems: []toolrack.Problem{}, Sandbox: sandbox.Confinement(), Engines: []toolrack.EngineChoice{}}
	if rack, err := a.open(ctx, func(options *toolrack.Options) { options.Fresh = true }); err != nil {
		report.Problems = problemsOf(err)
	} else {
		defer rack.Close()
		tools := rack.Tools(ctx)
		report.Tools, report.Tokens = len(tools), llm.EstimateTokens(tools)
		report.Engines = append(report.Engines, rack.Engines()...)
		report.Problems = append(report.Problems, rack.Problems()...)
		report.Problems = append(report.Problems, llm.Review(tools)...)
	}
	for _, problem := range report.Problems {
		if !problem.Warning {
			report.Errors++
		}
	}
	return report
}

func (r checkReport) print() {
	for _, problem := range r.Problems {
		if problem.Warning {
			fmt.Println("warning:", problem)
		} else {
			fmt.Println("error:", problem)
		}
	}
	for _, choice := range r.Engines {
		if choice.Toolset == "" {
			fmt.Println("Engine:", describeEngine(choice))
		} else {
			fmt.Printf("Engine of %s: %s\n", choice.Toolset, describeEngine(choice))
		}
	}
	fmt.Println("Sandbox:", r.Sandbox)
	fmt.Printf("Tool list: about %d tokens in each request to a model (an estimate)\n", r.Tokens)
	fmt.Printf("%s, %s, %s\n", count(r.Tools, "tool"), count(r.Errors, "error"), count(len(r.Problems)-r.Errors, "warning"))
}

func describeEngine(choice toolrack.EngineChoice) string {
	if choice.Engine == "" {
		return ""
	}
	return fmt.Sprintf("%s, because %s", choice.Engine, choice.Reason)
}

// problemsOf takes apart the error that kept a project from opening.
func problemsOf(err error) (problems []toolrack.Problem) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			problems = append(problems, problemsOf(part)...)
		}
		return problems
	}
	if problem, ok := errors.AsType[toolrack.Problem](err); ok {
		return []toolrack.Problem{problem}
	}
	return []toolrack.Problem{{Message: err.Error()}}
}
