package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// callRecording makes a call and, if it is asked to, records it. A call that fails is recorded too.
func (a *app) callRecording(ctx context.Context, call *invocation) (tool.Result, error) {
	if call.record == "" {
		return a.call(ctx, call)
	}
	if info, err := os.Stat(call.record); err == nil && info.IsDir() {
		return tool.Result{}, usagef("%s is a folder. Give --record the name of a file", call.record)
	}
	recordingCtx, recorder := replay.Record(ctx)
	result, err := a.call(recordingCtx, call)
	if ctx.Err() != nil {
		return result, err
	}
	recording, failure := recorder.Recording()
	switch {
	case failure != nil:
	case len(recording.Calls) > 0:
		failure = recording.WriteFile(call.record)
	case err == nil:
		failure = fmt.Errorf("%s is written in Go or runs outside toolrack, and only what runs in the sandbox can be recorded", call.name)
	}
	if failure == nil {
		return result, err
	}
	// The tool has had its effects, so its outcome is not to be lost.
	if err == nil {
		err = printResult(result, false)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return result, fmt.Errorf("%s has run, but %s was not written: %w", call.name, call.record, failure)
}

// A replayed is a verdict, with the file that the call is in.
type replayed struct {
	File string `json:"file"`
	replay.Verdict
}

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Run recorded calls again, with no network and no effects, and show what differs",
		Args:  takes(1, -1),
	}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, files []string) error {
		calls, err := a.replay(command.Context(), files)
		if err != nil {
			return err
		}
		same := 0
		for _, call := range calls {
			if call.Status == replay.Same {
				same++
			} else if !*asJSON {
				printVerdict(call.File, call.Verdict)
			}
		}
		if *asJSON {
			err = printJSON(map[string]any{"calls": calls})
		} else {
			fmt.Printf("%s: %d the same, %d changed.\n", count(len(calls), "call"), same, len(calls)-same)
		}
		if same < len(calls) {
			return cmp.Or(err, errReported)
		}
		return err
	}
	return command
}

// replay gives each file new workers, as it had when it was recorded.
func (a *app) replay(ctx context.Context, files []string) ([]replayed, error) {
	recordings := make([]*replay.Recording, len(files))
	for i, file := range files {
		var err error
		if recordings[i], err = replay.ReadFile(file); err != nil {
			return nil, err
		}
	}
	// Finding the tools may run their files, which is to have no effects either.
	sealed, _ := replay.Play(ctx, &replay.Recording{})
	rack, err := a.open(sealed, func(options *toolrack.Options) { options.DB = toolrack.NoDB })
	if err != nil {
		return nil, err
	}
	defer rack.Close()
	calls := []replayed{}
	for i, recording := range recordings {
		for _, verdict := range replay.Run(ctx, recording, func(ctx context.Context, call *replay.Call) error {
			_, err := a.find(ctx, rack, call.Tool)
			if err == nil {
				_, err = rack.Do(ctx, toolrack.Request{Tool: call.Tool, Input: call.Input, Approved: call.Approved})
			}
			return err
		}) {
			calls = append(calls, replayed{files[i], verdict})
		}
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	return calls, nil
}

const longestInput = 200

// printVerdict shows a call that was not the same. where tells the reader how to find it.
func printVerdict(where string, v replay.Verdict) {
	input := truncate.Bytes(oneLine(string(v.Input)), longestInput, "…")
	fmt.Printf("%s: %s %s: %s\n", oneLine(where), oneLine(v.Tool), input, oneLine(strings.ReplaceAll(string(v.Status), "_", " ")))
	for _, part := range [][2]string{{"result", v.Result}, {"requests", v.Requests}} {
		if part[1] != "" {
			fmt.Printf("  %s:\n", part[0])
		}
		for line := range strings.Lines(part[1]) {
			fmt.Println(strings.TrimRight("    "+printable(line), " \n"))
		}
	}
}
