package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/source/upload"
)

// The lines that are shown, with their numbers, must give back both files, even where code looks like a diff's headings.
func TestADiffShowsBothFilesWhole(t *testing.T) {
	line := rapid.SampledFrom([]string{"one\n", "two\n", "\n", "-- a/x\n", "++ b/x\n", "@@ -1 +1 @@\n", "\\ three\n"})
	rapid.Check(t, func(t *rapid.T) {
		var diff string
		before, after := map[string]string{}, upload.Files{}
		for _, path := range []string{"a.ts", "b.ts"} {
			old := rapid.SliceOfN(line, 0, 40).Draw(t, "old")
			now := slices.Clone(old)
			for range rapid.IntRange(1, 3).Draw(t, "edits") {
				at := rapid.IntRange(0, len(now)).Draw(t, "at")
				now = slices.Replace(now, at, min(at+rapid.IntRange(0, 2).Draw(t, "cut"), len(now)), rapid.SliceOfN(line, 0, 2).Draw(t, "new")...)
			}
			before[path], after[path] = strings.Join(old, ""), []byte(strings.Join(now, "")+"end")
			diff += udiff.Unified("a/"+path, "b/"+path, before[path], string(after[path]))
		}
		files := changedFiles(diff, after)
		if len(files) != 2 {
			t.Fatalf("%d files in:\n%s", len(files), diff)
		}
		for _, file := range files {
			var old, now []string
			for _, part := range file.Parts {
				for _, l := range part.Lines {
					if l.Before == len(old)+1 {
						old = append(old, l.Text+"\n")
					}
					if l.After == len(now)+1 {
						now = append(now, l.Text)
					}
				}
			}
			if strings.Join(old, "") != before[file.Path] || strings.Join(now, "\n") != string(after[file.Path]) {
				t.Fatalf("%s is shown as %q and %q, from:\n%s", file.Path, old, now, diff)
			}
		}
	})
}

func TestALineOfADiffIsTextAndIsNotCut(t *testing.T) {
	for _, padding := range []int{0, maxShown} {
		code := string(numberedLine{Text: strings.Repeat("x", padding) + "<b>\u202e", coloured: true}.Code())
		if !strings.HasSuffix(code, "&lt;b&gt;&lt;U+202E&gt;") {
			t.Errorf("after %d bytes: %s", padding, code[min(padding, len(code)):])
		}
	}
}

func TestCallsThatDifferAlikeAreGrouped(t *testing.T) {
	var verdicts []replay.Verdict
	for _, diff := range []string{"-Hello, first\n+tool_error: no\n", "-Hello, first\n+Welcome, first\n", "-total: 10\n+total: 12\n", "-Hello, dev\n+Welcome, dev\n", "-total: 20\n+total: 24\n"} {
		verdicts = append(verdicts, replay.Verdict{ID: fmt.Sprint(len(verdicts)), Tool: "greet", Result: diff})
	}
	var got string
	for _, group := range groupVerdicts(verdicts) {
		for _, v := range group {
			got += v.ID
		}
		got += " "
	}
	if got != "13 24 0 " {
		t.Errorf("got the groups %q", got)
	}
}
