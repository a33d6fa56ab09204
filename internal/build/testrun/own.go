package testrun

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/tool"
)

// ownCall stands in a recording for the requests that a task makes in the test file's worker, as a tool that it imports does.
// No tool has such a name.
const ownCall = "(the test itself)"

func isOwn(call replay.Call) bool { return call.Tool == ownCall }

// tap gives what is to stand before the worker's requests, or nil, and the secrets that the file's recordings name.
func (r *fileRun) tap() (_ hostapi.Tap, secrets []string) {
	if r.options.Record {
		return r, nil
	}
	if !r.isRecorded() {
		return nil, nil
	}
	entries, _ := os.ReadDir(r.recordings("")) // What cannot be read fails its own test.
	for _, entry := range entries {
		if recording, err := replay.ReadFile(r.recordings(entry.Name())); err == nil {
			secrets = append(secrets, recording.Secrets()...)
		}
	}
	return r, secrets
}

// beginOwn starts to record or replay a task's own requests. It returns the clock that the task is to have, or nil for the machine's.
func (r *fileRun) beginOwn(t *task) *replay.Fixed {
	used, call := t.tools, tool.Call{ID: "test", Tool: ownCall, Input: json.RawMessage("{}")}
	switch {
	case used.recorder != nil:
		used.own = used.recorder.Begin(used.ctx, call, r.worker.Environment())
	case used.player != nil:
		used.own = used.player.Begin(call, r.worker.Environment())
	}
	// A suite's hooks lie in several of the worker's calls, and a clock lasts for one.
	if t.Suite || used.player != nil && !used.hasOwn {
		return nil
	}
	return used.own.Fixed
}

// Pass implements [hostapi.Tap]. A request belongs to the innermost task that runs by itself, so those of concurrent tests are their suite's.
func (r *fileRun) Pass(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	var tap hostapi.Tap = replay.Live{}
	if !hostapi.Lookup(request.Op).Is(hostapi.PluginService) {
		r.mu.Lock()
		for _, t := range r.open {
			if own := t.tools.own.Tap; own != nil {
				tap = own
			}
		}
		r.mu.Unlock()
	}
	tap.Pass(request, serve, deliver)
}

// isIdle says that a task asked for nothing itself.
func isIdle(call replay.Call) bool {
	return isOwn(call) && !slices.ContainsFunc(call.Exchanges, func(x replay.Exchange) bool { return !x.Notice })
}
