package testrun

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// WriteText writes the file's results for a person: one line, and then each case that failed or printed something.
// With verbose it names every test.
func (f *File) WriteText(out io.Writer, verbose bool) {
	counts, verdict := tally(f), "ok  "
	if counts[Failed] > 0 {
		verdict = "FAIL"
	}
	line := fmt.Sprintf("%s %s: %s", verdict, f.Path, summary(counts))
	if f.Recorded > 0 {
		line += fmt.Sprintf("; calls recorded: %d", f.Recorded)
	}
	if f.Replayed > 0 {
		line += fmt.Sprintf("; calls replayed: %d", f.Replayed)
	}
	fmt.Fprintln(out, line)
	for _, c := range f.Cases {
		if c.Status != Failed && c.Output == "" && (c.Suite || !verbose) {
			continue
		}
		heading := string(c.Status)
		if c.Suite && c.Status != Failed {
			heading = "printed"
		}
		fmt.Fprintf(out, "  %s: %s\n", heading, f.title(c))
		fmt.Fprint(out, indent(c.Output, "    | "))
		if c.Status == Failed {
			fmt.Fprintln(out, indent(c.explanation(), "    "))
		}
	}
}

func (f *File) title(c *Case) string {
	if len(c.Names) == 0 {
		return f.Path
	}
	return c.Name()
}

// explanation is all that is known of why a case failed.
func (c *Case) explanation() string {
	var text strings.Builder
	for _, failure := range c.Failures {
		problem := failure.Problem
		problem.Detail = ""
		fmt.Fprintln(&text, problem.Error())
		if failure.Source != "" {
			fmt.Fprintf(&text, "  %d | %s\n", failure.Line, failure.Source)
		}
		text.WriteString(indent(failure.Detail, "  "))
		if failure.Diff != "" {
			text.WriteString("\n" + indent(failure.Diff, ""))
		}
	}
	for _, denial := range slices.Compact(slices.Clone(c.Denials)) {
		if _, command, _ := strings.Cut(denial, "To allow it"); command == "" || !strings.Contains(text.String(), command) {
			fmt.Fprintln(&text, "denied:", denial)
		}
	}
	return text.String()
}

func indent(text, margin string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimRight(margin+line, " \r\n") + "\n")
	}
	return out.String()
}

func summary(counts map[Status]int) string {
	var parts []string
	for _, status := range []Status{Failed, Passed, Skipped, Todo} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}

// Summary counts the cases of the whole run.
func (r *Report) Summary() string {
	return fmt.Sprintf("%s in %s", summary(tally(r.Files...)), r.Duration.Round(time.Millisecond))
}
