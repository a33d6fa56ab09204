package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolrack/toolrack/internal/truncate"
)

const (
	// longestText bounds a request that is shown, and longestDiff a whole difference.
	longestText = 8 << 10
	longestDiff = 16 << 10
)

// A Status is what came of replaying a call.
type Status string

// The statuses of a [Verdict].
const (
	Same    Status = "same"
	Changed Status = "changed"
	// Skipped is a recorded call that was not made again, and Unrecorded a call that the recording does not have.
	Skipped    Status = "skipped"
	Unrecorded Status = "unrecorded"
	// NotReplayable is a call that the code which is known to be right does not reproduce either.
	NotReplayable Status = "not_replayable"
)

// A Verdict compares a replayed call with its recording.
type Verdict struct {
	ID     string          `json:"id"`
	Tool   string          `json:"tool"`
	User   string          `json:"user"`
	Time   time.Time       `json:"time"`
	Input  json.RawMessage `json:"input"`
	Status Status          `json:"status"`
	// Result and Requests are the lines of a difference, or empty: "-" starts what was recorded, and "+" what came now.
	Result   string `json:"result,omitempty"`
	Requests string `json:"requests,omitempty"`
}

func verdictOn(call *Call, status Status) Verdict {
	return Verdict{ID: call.ID, Tool: call.Tool, User: call.Caller.User, Time: call.Time, Input: call.Input, Status: status}
}

func (t *callPlayer) verdict() Verdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	var unasked []string
	for _, c := range t.expected {
		if !c.asked && !c.optional() {
			unasked = append(unasked, truncate.Bytes(c.text, longestText, "…\n"))
		}
	}
	v := verdictOn(t.call, Same)
	v.Result = difference(t.call.Outcome.describe(), cmp.Or(t.outcome, &Outcome{}).describe())
	for i := 0; i < max(len(unasked), len(t.unrecorded)) && len(v.Requests) < longestDiff; i++ {
		v.Requests += requestDifference(at(unasked, i), at(t.unrecorded, i))
	}
	for _, c := range t.expected {
		if c.denial != "" && len(v.Requests) < longestDiff {
			title, _, _ := strings.Cut(c.text, "\n")
			v.Requests += " " + truncate.Bytes(title+"\n", longestText, "…\n") + "+denied: " + c.denial + "\n"
		}
	}
	if v.Result != "" || v.Requests != "" {
		v.Status = Changed
	}
	return v
}

func at(texts []string, i int) string {
	if i < len(texts) {
		return texts[i]
	}
	return ""
}

// requestDifference compares a request that was not made with one that was made instead. It always shows their first line.
func requestDifference(before, after string) string {
	title, rest, _ := strings.Cut(before, "\n")
	if other, same := strings.CutPrefix(after, title+"\n"); same && before != "" {
		return " " + title + "\n" + cmp.Or(difference(rest, other), " (it differs further on)\n")
	}
	return difference(before, after)
}

func (o *Outcome) describe() string {
	if o.Code != "" {
		return fmt.Sprintf("%s: %s\n", o.Code, o.Error)
	}
	text := pretty(o.Result)
	if len(o.Data) > 0 {
		text += "data: " + pretty(o.Data)
	}
	if len(o.ForModel) > 0 {
		text += "for the model: " + pretty(o.ForModel)
	}
	for _, file := range o.Files {
		text += "file: " + file + "\n"
	}
	return text
}

// difference is a unified diff without its headings.
func difference(before, after string) string {
	if before == after {
		return ""
	}
	var text strings.Builder
	_, hunks, _ := strings.Cut(udiff.Unified("recorded", "replayed", before, after), "@@\n")
	for line := range strings.Lines(hunks) {
		if strings.HasPrefix(line, "@@") {
			line = " …\n"
		}
		text.WriteString(truncate.Bytes(line, longestText/2, "…\n"))
	}
	return truncate.Bytes(text.String(), longestDiff, "…\n")
}
