package console

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxLogs = 500
	// progressEvery is how often a page is told of a call's progress.
	progressEvery = 200 * time.Millisecond
	// endOfProgress cannot be in a tool's text, which is escaped.
	endOfProgress = "<!--progress-->"
)

// A trial is what a running call has reported.
type trial struct {
	mu       sync.Mutex
	logs     []tool.Log
	unshown  int
	progress tool.Progress
}

func (t *trial) log(entry tool.Log) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.logs) == maxLogs {
		t.unshown++
		return
	}
	t.logs = append(t.logs, tool.Log{Level: entry.Level, Text: truncate.Runes(entry.Text, 2000, "…")})
}

func (t *trial) advance(progress tool.Progress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress = progress
}

// report writes each change of progress until stop is called, and enough to keep a quiet connection open.
func (t *trial) report(w http.ResponseWriter) (stop func()) {
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		var sent tool.Progress
		for written := time.Now(); ; {
			select {
			case <-done:
				return
			case <-time.After(progressEvery):
			}
			t.mu.Lock()
			latest := t.progress
			t.mu.Unlock()
			if latest == sent && time.Since(written) < keepAlive {
				continue
			}
			if html, err := render("progress", latest); err == nil {
				_, _ = io.WriteString(w, string(html)+endOfProgress) // A browser that has left ends the call.
				_ = http.NewResponseController(w).Flush()
			}
			sent, written = latest, time.Now()
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}

// tryTool answers with the call's progress and then its outcome, for the script to put beside the form.
func (c *console) tryTool(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	entry, err := c.Core.Lookup(ctx, r.PathValue("name"))
	if err != nil {
		return err
	}
	input, err := inputOf(r, shapeOfInput(entry))
	if err != nil {
		return err
	}
	var t trial
	request := core.Request{Tool: entry.Name, Input: input, Approval: field(r, "approval"), Log: t.log, Progress: t.advance}
	v := view{"Tool": entry.Name, "Input": string(input)}
	if r.PostForm.Has("deny") {
		_ = c.Core.Decline(ctx, entry.Name, request.Approval) // Its failure is worded for a model.
		return show(w, r, "declined", v)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no")
	started, stop := time.Now(), t.report(w)
	result, err := c.Core.Call(ctx, request)
	stop()
	v["Took"], v["Developer"] = duration(time.Since(started)), tool.CallerFrom(ctx).Role.AtLeast(tool.RoleDeveloper)
	if err != nil {
		failure := tool.AsError(err)
		v["Failure"], v["Ending"], v["ID"] = failure, endingOf(failure.Code), failure.CallID
	} else {
		v["Result"], v["ID"] = &result, result.ID
	}
	t.mu.Lock()
	v["Logs"], v["Unshown"] = slices.Clone(t.logs), t.unshown
	t.mu.Unlock()
	html, err := render("outcome", v)
	_, _ = w.Write(html) // A browser that has left cannot be told.
	return err
}
