package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/tool"
)

// addRecordings is for managers, since recordings hold everyone's calls.
func (c *console) addRecordings(ctx context.Context, toolset string, v view) (err error) {
	if tool.CallerFrom(ctx).Role.AtLeast(tool.RoleManager) {
		v["Recordings"], err = c.Registry.Recordings(ctx, toolset)
	}
	return err
}

// switchRecording asks before it deletes calls. It counts them itself, since more may have come than the page knows of.
func (c *console) switchRecording(w http.ResponseWriter, r *http.Request) error {
	ctx, name, on, next := r.Context(), r.PathValue("name"), word(r, "on") == "true", destination(word(r, "next"))
	if !on && !r.Form.Has("delete") {
		kept, err := c.Registry.Recordings(ctx, name)
		if err != nil {
			return err
		}
		if kept.Calls > 0 {
			return show(w, r, "stop-recording", view{"Recordings": kept, "Address": next})
		}
	}
	_, err := c.Registry.SetRecording(ctx, name, on)
	return goTo(w, next, err)
}

// replay is not part of the version's page, since it can take a minute.
func (c *console) replay(w http.ResponseWriter, r *http.Request) error {
	name, number, err := versionIn(r)
	if err != nil {
		return err
	}
	report, err := c.Registry.Replay(r.Context(), name, number)
	if err != nil {
		return err
	}
	return show(w, r, "replayed", view{"Replay": report, "Groups": groupVerdicts(report.Differences)})
}

// groupVerdicts puts together the calls of one tool that differ in the same way. The largest group is first.
func groupVerdicts(verdicts []replay.Verdict) (groups [][]replay.Verdict) {
	places := map[string]int{}
	for _, v := range verdicts {
		key := fmt.Sprintf("%q %q %q %q", v.Tool, v.Status, changedWords(v.Result), changedWords(v.Requests))
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], v)
	}
	slices.SortStableFunc(groups, func(a, b []replay.Verdict) int { return len(b) - len(a) })
	return groups
}

// changedWords lists the words that a diff takes away and those that it adds. It leaves out what both sides have, such as
// a call's own input, and takes all numbers for one.
func changedWords(diff string) (changed []string) {
	gained := map[string]int{}
	for line := range strings.Lines(diff) {
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			switch line[0] {
			case '+':
				gained[word]++
			case '-':
				gained[word]--
			}
		}
	}
	for word, count := range gained {
		switch {
		case count == 0:
		case strings.Trim(word, "0123456789") == "":
			changed = append(changed, "a number")
		case count > 0:
			changed = append(changed, "+"+word)
		default:
			changed = append(changed, "-"+word)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}
