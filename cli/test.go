package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/build/testrun"
	"github.com/toolrack/toolrack/tool"
)

// watchEvery is how often test --watch looks for a change.
const watchEvery = 300 * time.Millisecond

// A testPlan is what the test command was asked to do.
type testPlan struct {
	testrun.Options
	junit string
}

func (a *app) testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the project's tests in the sandbox",
		Long:  "Run the project's *.test.* and *.spec.* files in the sandbox, or those whose path contains a FILE.",
		Example: fmt.Sprintf(`  %[1]s test
  %[1]s test weather -t 'unknown city'
  %[1]s test --record`, a.name),
	}
	var plan testPlan
	flags := command.Flags()
	flags.StringVarP(&plan.Pattern, "name", "t", "", "run only the tests whose full name matches this `PATTERN`, a regular expression")
	flags.BoolVar(&plan.Record, "record", false, "make the tests' calls for real, and save them to be replayed")
	flags.StringVar(&plan.junit, "junit", "", "also write the results to `FILE`, as JUnit XML")
	watch := flags.BoolP("watch", "w", false, "run again whenever a file changes")
	verbose := flags.BoolP("verbose", "v", false, "name every test")
	command.MarkFlagsMutuallyExclusive("record", "watch")
	command.RunE = func(command *cobra.Command, filters []string) (err error) {
		if plan.Dir, err = a.dir(); err != nil {
			return err
		}
		plan.Filters, plan.Progress = filters, a.options.Progress
		plan.Finished = func(file *testrun.File) { file.WriteText(os.Stdout, *verbose) }
		plan.Open = func(ctx context.Context, db string, middleware tool.Middleware) (testrun.Rack, error) {
			return a.open(ctx, func(options *toolrack.Options) {
				options.Log = slog.New(slog.DiscardHandler)
				options.Middleware = append([]tool.Middleware{middleware}, options.Middleware...)
				// TOOLRACK_DB may well name the database of a server in use.
				if !command.Flags().Changed("db") {
					options.DB = db
				}
			})
		}
		if *watch {
			plan.watch(command.Context())
			return nil
		}
		report, err := testrun.Run(command.Context(), plan.Options)
		if command.Context().Err() != nil {
			return errInterrupted
		} else if err != nil {
			return err
		}
		return plan.conclude(report)
	}
	return command
}

func (p testPlan) conclude(report *testrun.Report) error {
	if p.junit != "" {
		text, err := report.JUnit()
		if err == nil {
			err = os.MkdirAll(filepath.Dir(p.junit), 0o755)
		}
		if err == nil {
			err = os.WriteFile(p.junit, text, 0o644)
		}
		if err != nil {
			return fmt.Errorf("cannot write the JUnit report: %w", err)
		}
	}
	if err := report.Emptiness(p.Options); err != nil {
		return err
	}
	fmt.Println(report.Summary())
	if report.Count(testrun.Failed) > 0 {
		return errReported
	}
	return nil
}

// watch runs the tests after each change, until it is interrupted.
func (p testPlan) watch(ctx context.Context) {
	var report *testrun.Report
	var complaint string
	for ticks := time.Tick(watchEvery); ctx.Err() == nil; {
		// While the settings are wrong there is no report, and each look tries them again.
		if report == nil || !report.Current() {
			var err error
			if report, err = testrun.Run(ctx, p.Options); ctx.Err() != nil {
				return
			} else if err == nil {
				complaint, err = "", p.conclude(report)
			}
			if report != nil || err.Error() != complaint {
				if err != nil && !errors.Is(err, errReported) {
					complaint = err.Error()
					fmt.Fprintln(os.Stderr, complaint)
				}
				fmt.Print("Waiting for a change. To stop, press Ctrl-C\n\n")
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
