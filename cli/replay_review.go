package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/source/registry"
)

func (a *app) reviewReplayCommands() []*cobra.Command {
	var off bool
	record := exchange[registry.Recordings]{
		"record NAME", "Keep a toolset's recent calls, to replay in review", http.MethodPut, toolsetRoute + "/recording",
		func() any { return rest.RecordingSwitch{On: !off} }, printRecordings,
	}.command(a)
	record.Flags().BoolVar(&off, "off", false, "stop, and delete the calls that were kept")
	return []*cobra.Command{record, exchange[registry.Replay]{
		"replay NAME VERSION", "Show what a version would have done with the recorded calls", http.MethodPost, versionRoute + "/replay", nil, printReplay,
	}.command(a)}
}

func printRecordings(state registry.Recordings) {
	if state.On {
		fmt.Printf("%s is being recorded, and has %s so far.\n", printable(state.Toolset), count(state.Calls, "call"))
	} else {
		fmt.Printf("%s is not being recorded.\n", printable(state.Toolset))
	}
}

func printReplay(report registry.Replay) {
	for _, verdict := range report.Differences {
		printVerdict(verdict.ID, verdict)
	}
	fmt.Printf("%s: %d the same, %d changed, %d not replayable.\n", count(report.Calls, "call"), report.Same, report.Changed, report.NotReplayable)
	if report.Skipped > 0 {
		fmt.Printf("The time ran out with %s not compared.\n", count(report.Skipped, "call"))
	}
}
