package testrun

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const longestName = 60

// recordingName is readable, safe on every file system, and differs for each of the cases that share a name.
func recordingName(name string, occurrence int) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	readable := cmp.Or(strings.Join(words, "-"), "calls")
	digest := sha256.Sum256(fmt.Append(nil, name, "\n", occurrence))
	return fmt.Sprintf("%s-%x.json", readable[:min(len(readable), longestName)], digest[:4])
}

var recordingForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9-]+-[0-9a-f]{8}\.json$`) })

// recordings gives the file's folder of recordings, or something in it.
func (r *fileRun) recordings(name string) string {
	return filepath.Join(r.dir, path.Dir(r.Path), "__recordings__", path.Base(r.Path), name)
}

func (r *fileRun) isRecorded() bool {
	_, err := os.Stat(r.recordings(""))
	return !errors.Is(err, fs.ErrNotExist)
}

// loadRecording has a task's calls recorded or replayed, or leaves them real. Once a file has
// recordings, none of its calls is real: a test that is new or renamed must not reach the network unasked.
func (r *fileRun) loadRecording(t *task, used *tools) error {
	if r.options.Record {
		used.ctx, used.recorder = replay.Record(used.ctx)
		return nil
	}
	if !r.isRecorded() {
		return nil
	}
	recording, err := replay.ReadFile(r.recordings(t.recording))
	if err != nil {
		recording = &replay.Recording{}
	}
	used.ctx, used.player = replay.Play(used.ctx, recording)
	used.hasOwn = slices.ContainsFunc(recording.Calls, isOwn)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.fail(r.plain(strings.TrimPrefix(err.Error(), r.dir+string(filepath.Separator))))
		return errors.New("the test's recording cannot be read")
	}
	return nil
}

// settleRecording saves the calls of a task that did not fail, or fails one whose calls differ from those that were saved.
func (r *fileRun) settleRecording(t *task, used *tools, whole bool) error {
	if used.own.End != nil {
		used.own.End(tool.Result{}, nil)
	}
	if used.player != nil {
		r.judge(t, used.player.Finish(), whole)
	}
	if used.recorder == nil || !whole || t.Status == Failed {
		return nil
	}
	recording, err := used.recorder.Recording()
	if err != nil {
		return err
	}
	if recording.Calls = slices.DeleteFunc(recording.Calls, isIdle); len(recording.Calls) > 0 {
		r.Recorded += len(recording.Calls)
		return recording.WriteFile(r.recordings(t.recording))
	}
	if err := os.Remove(r.recordings(t.recording)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (r *fileRun) judge(t *task, verdicts []replay.Verdict, whole bool) {
	// A test that has failed already may not have come to all its calls.
	finished := whole && t.Status != Failed
	for _, v := range verdicts {
		what := "differs from its recording"
		// A filter leaves out some of the concurrent tests whose requests a suite has.
		filtered := t.Suite && r.options.Pattern != "" && t.Status != Failed
		switch {
		case v.Tool == ownCall && v.Status != replay.Same && (v.Requests == "" || filtered):
			continue
		case v.Status == replay.Same:
			r.Replayed++
			continue
		case v.Status == replay.Unrecorded:
			what = "is not in the test's recording, so nothing was sent"
		case v.Status == replay.Skipped && !finished:
			continue
		case v.Status == replay.Skipped:
			what = "was recorded, and the test no longer makes it"
		}
		subject := fmt.Sprintf("The call of %s with %s", v.Tool, truncate.Bytes(strings.Join(strings.Fields(string(v.Input)), " "), longestSource, cutNote))
		if v.Tool == ownCall {
			subject = "What the test itself asked for"
		}
		failure := r.plain(fmt.Sprintf("%s %s. If that is right, run: toolrack test --record %s", subject, what, r.Path))
		if v.Requests+v.Result != "" {
			failure.Diff = "- Recorded\n+ Now\n\n" + v.Requests + v.Result
		}
		t.fail(failure)
	}
}

// pruneRecordings removes those of tests that the file no longer has.
func (r *fileRun) pruneRecordings() error {
	if !r.options.Record || r.root.Status == Failed || r.ctx.Err() != nil {
		return nil
	}
	wanted := map[string]bool{}
	for _, t := range r.tasks {
		wanted[t.recording] = true
	}
	entries, _ := os.ReadDir(r.recordings("")) // there may be no folder
	for _, entry := range entries {
		if !wanted[entry.Name()] && recordingForm().MatchString(entry.Name()) {
			if err := os.Remove(r.recordings(entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
