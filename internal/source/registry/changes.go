package registry

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// Changes say how a version differs from the live one.
type Changes struct {
	// Against is the number of the live version. With 0 there is none, and everything is new.
	Against int `json:"against"`
	// Findings are what matters, with those that need attention first.
	Findings []Finding `json:"findings"`
	// Diff is a unified diff of the source, and of what its servers list.
	Diff string `json:"diff"`
	// Warnings are those that the author got, as far as they still hold. In a [Submitted] they stand beside the changes.
	Warnings []string `json:"warnings,omitempty"`
}

// A Finding is one difference that a reviewer should know of.
type Finding struct {
	Kind    string `json:"kind" enum:"tool,schema,approval,host,database,secret,package,namespace,limit"`
	Message string `json:"message"`
	// Attention marks what can break callers or gives the toolset more power.
	Attention bool `json:"attention"`
}

// content is a version with all that is compared. The zero content stands for no version.
type content struct {
	Version
	summary upload.Summary
	files   upload.Files
}

// Changes compares a version with the one that is live now.
func (r *Registry) Changes(ctx context.Context, name string, number int) (Changes, error) {
	var live, next content
	var warnings []string
	err := r.read(ctx, func(tx *store.Tx, caller tool.Caller) error {
		t, v, err := findVersion(ctx, tx, caller, name, number)
		if err != nil {
			return err
		}
		if live, err = readLiveContent(ctx, tx, caller, t); err == nil {
			next, err = readContent(ctx, tx, v)
		}
		if err == nil {
			warnings, err = warningsOf(ctx, tx, caller, t, next.summary)
		}
		return err
	})
	if err != nil {
		return Changes{}, err
	}
	changes := compare(live, next)
	changes.Warnings = warnings
	return changes, nil
}

// warningsOf says what would keep a version from working as its author means it to.
func warningsOf(ctx context.Context, tx *store.Tx, caller tool.Caller, t Toolset, summary upload.Summary) ([]string, error) {
	warnings := slices.Clone(summary.Warnings)
	if t.Disabled {
		warnings = append(warnings, t.Name+" is disabled, so none of its versions is served until it is enabled")
	}
	lacking, err := unstoredSecrets(ctx, tx, caller.Tenant, summary.Secrets)
	for _, secret := range lacking {
		warnings = append(warnings, secret+" is not stored, so tools read it as undefined. A manager can run: toolrack secrets set "+secret+" --host HOST")
	}
	return warnings, err
}

func readLiveContent(ctx context.Context, tx *store.Tx, caller tool.Caller, t Toolset) (content, error) {
	if t.Live == 0 {
		return content{}, nil
	}
	_, v, err := findVersion(ctx, tx, caller, t.Name, t.Live)
	if err != nil {
		return content{}, err
	}
	return readContent(ctx, tx, v)
}

func readContent(ctx context.Context, tx *store.Tx, v Version) (c content, err error) {
	c.Version = v
	if c.summary, err = readSummary(ctx, tx, v.id); err == nil {
		c.files, err = readFiles(ctx, tx, v.id)
	}
	return c, err
}

// findings gathers those that need attention apart from the others.
type findings struct{ first, rest []Finding }

func (f *findings) warn(kind, format string, args ...any) {
	f.first = append(f.first, Finding{kind, fmt.Sprintf(format, args...), true})
}

func (f *findings) note(kind, format string, args ...any) {
	f.rest = append(f.rest, Finding{kind, fmt.Sprintf(format, args...), false})
}

func compare(live, next content) Changes {
	f := findings{first: []Finding{}}
	old, now := live.summary, next.summary
	for _, server := range now.Drifted {
		f.warn("tool", "toolrack made this version, because the remote server %s has changed its definitions", server)
	}
	f.tools(toolsByName(old), toolsByName(now))
	f.approvalsInCode(live.files, next.files)
	f.grants("host", old.Hosts, now.Hosts)
	f.grants("database", describeDatabases(old), describeDatabases(now))
	f.grants("collection", old.Collections, now.Collections)
	f.grants("secret", old.Secrets, now.Secrets)
	f.credentials(old, now)
	for _, name := range slices.Sorted(maps.Keys(now.SecretUses)) {
		f.secretUse(name, old.SecretUses[name], now.SecretUses[name])
	}
	f.grants("package", old.Packages, now.Packages)
	f.namespaces(live, next)
	if live.Number != 0 && old.Limits != now.Limits {
		f.note("limit", "the limits change from %s to %s", describeLimits(old.Limits), describeLimits(now.Limits))
	}
	return Changes{Against: live.Number, Findings: append(f.first, f.rest...), Diff: diff(live.files, next.files) + diff(definitions(old), definitions(now))}
}

func toolsByName(summary upload.Summary) map[string]upload.ToolSummary {
	tools := map[string]upload.ToolSummary{}
	for _, t := range summary.Tools {
		if t.FullSchema == nil {
			t.FullSchema = t.InputSchema
		}
		tools[tool.ListedName(t.Name)] = t
	}
	return tools
}

func (f *findings) tools(before, after map[string]upload.ToolSummary) {
	for _, name := range unionOfKeys(before, after) {
		old, was := before[name]
		now, is := after[name]
		switch {
		case !is:
			f.warn("tool", "the tool %s is removed", name)
		case !was:
			f.note("tool", "new tool %s", name)
			if now.Annotations != (tool.Annotations{}) {
				f.note("tool", "%s tells clients that it %s", name, core.Effects(now.Annotations))
			}
		default:
			f.tool(name, old, now)
		}
	}
}

func (f *findings) tool(name string, old, now upload.ToolSummary) {
	breaks := narrowed("input", old.FullSchema, now.FullSchema)
	for _, text := range breaks {
		f.warn("schema", "%s: %s", name, text)
	}
	if len(breaks) == 0 && !bytes.Equal(old.FullSchema, now.FullSchema) {
		f.note("schema", "%s: the input schema changes", name)
	}
	// A result breaks its readers when it can be something that it could not be before.
	if old.OutputSchema != nil && (now.OutputSchema == nil || len(narrowed("result", now.OutputSchema, old.OutputSchema)) > 0) {
		f.warn("schema", "%s: a result may no longer be what the old output schema describes", name)
	}
	if old.Description != now.Description {
		f.note("tool", "%s: the description becomes %q", name, now.Description)
	}
	if old.Title != now.Title {
		f.note("tool", "%s: the title becomes %q", name, now.Title)
	}
	if now.Annotations.ReadOnly && !old.Annotations.ReadOnly {
		f.warn("approval", "%s now says that it only reads, so clients may call it without asking", name)
	} else if was, is := core.Effects(old.Annotations), core.Effects(now.Annotations); was != is {
		f.note("tool", "%s: its annotations change from %q to %q", name, was, is)
	}
	switch {
	case old.AlwaysAsks() && !now.AlwaysAsks():
		f.warn("approval", "%s no longer needs approval", name)
	case old.NeedsManager && !now.NeedsManager:
		f.warn("approval", "%s no longer needs a manager's approval, only its caller's", name)
	case now.NeedsManager && !old.NeedsManager:
		f.note("approval", "%s now needs a manager's approval", name)
	case now.AlwaysAsks() && !old.AlwaysAsks():
		f.note("approval", "%s now needs approval", name)
	}
	if now.Idempotent && !old.Idempotent {
		f.note("tool", "%s now says that it is idempotent, so a crash may make a call run again", name)
	}
	if old.RateCalls != now.RateCalls || old.RatePeriodMS != now.RatePeriodMS {
		f.note("limit", "%s: the rate changes from %s to %s", name, describeRate(old), describeRate(now))
	}
}

// approvalsInCode reads the source, because a tool's own code may decide at each call whether to ask, and then no summary can say.
func (f *findings) approvalsInCode(before, after upload.Files) {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		kept := map[string]int{}
		for _, line := range approvalLines(after[path]) {
			kept[line]++
		}
		for _, line := range approvalLines(before[path]) {
			if kept[line]--; kept[line] < 0 {
				f.warn("approval", "%s may no longer ask for approval: it drops or changes %.120q", path, line)
			}
		}
	}
}

// approvalLines returns each line that mentions needsApproval, from that word on.
func approvalLines(source []byte) (lines []string) {
	for line := range bytes.Lines(source) {
		if at := bytes.Index(line, []byte("needsApproval")); at >= 0 && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")) {
			lines = append(lines, string(bytes.TrimSpace(line[at:])))
		}
	}
	return lines
}

func (f *findings) grants(kind string, before, after []string) {
	for _, name := range without(after, before) {
		f.warn(kind, "new %s %s", kind, name)
	}
	for _, name := range without(before, after) {
		// A package is there because the code imports it. Code may still use a grant that has gone.
		if kind == "package" {
			f.note(kind, "the package %s is no longer used", name)
		} else {
			f.note(kind, "the %s %s is no longer granted", kind, name)
		}
	}
}

// describeDatabases spells each with its address and rights, so that a change of either shows as a new one.
func describeDatabases(summary upload.Summary) (described []string) {
	for name, db := range summary.Databases {
		rights := "read-only"
		if db.Write {
			rights = "writable"
		}
		if db.Superuser {
			rights += ", as a superuser"
		}
		described = append(described, fmt.Sprintf("%s (%s, %s)", name, db.URL, rights))
	}
	slices.Sort(described)
	return described
}

func (f *findings) secretUse(name string, old, now upload.SecretUse) {
	if hosts := without(now.Hosts, old.Hosts); len(hosts) > 0 {
		f.warn("secret", "%s is sent to %s", name, strings.Join(hosts, ", "))
	}
	if now.Body && !old.Body {
		f.warn("secret", "%s goes into the bodies of requests", name)
	}
	if now.Reveal && !old.Reveal {
		f.warn("secret", "%s is revealed to the toolset's code", name)
	}
}

func (f *findings) namespaces(live, next content) {
	audience := func(namespaces []string) string {
		if len(namespaces) == 0 {
			return "the whole tenant"
		}
		return "the namespaces " + strings.Join(namespaces, ", ")
	}
	if live.Number == 0 {
		f.note("namespace", "open to %s", audience(next.Namespaces))
	} else if !slices.Equal(live.Namespaces, next.Namespaces) {
		f.warn("namespace", "open to %s, in place of %s", audience(next.Namespaces), audience(live.Namespaces))
	}
}

func describeLimits(l upload.Limits) string {
	return fmt.Sprintf("timeout %v, cpu %v, memory %dMB, result %dKB",
		duration.Text(time.Duration(l.TimeoutMS)*time.Millisecond), duration.Text(time.Duration(l.CPUMS)*time.Millisecond), l.MemoryBytes>>20, l.ResultBytes>>10)
}

func describeRate(t upload.ToolSummary) string {
	if t.RateCalls == 0 {
		return "none"
	}
	return fmt.Sprintf("%d %s", t.RateCalls, duration.Per(time.Duration(t.RatePeriodMS)*time.Millisecond))
}

func diff(before, after upload.Files) string {
	var text strings.Builder
	for _, path := range unionOfKeys(before, after) {
		old, was := before[path]
		now, is := after[path]
		from, to := "a/"+path, "b/"+path
		if !was {
			from = "/dev/null"
		} else if !is {
			to = "/dev/null"
		}
		text.WriteString(udiff.Unified(from, to, string(old), string(now)))
	}
	return text.String()
}

func unionOfKeys[V any](a, b map[string]V) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

func without(values, others []string) []string {
	others = sortedSet(others)
	return slices.DeleteFunc(sortedSet(values), func(value string) bool {
		_, found := slices.BinarySearch(others, value)
		return found
	})
}
