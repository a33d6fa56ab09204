package toolset

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

// A runner makes the calls of one tool.
type runner struct {
	*instance
	name, file string
	limits     config.Limits
	head       callHead
	reviver    reviver
	// context is the tool's own, as it is configured.
	context map[string]any
	// plain gives the schema of the inputs that need no validating in the worker. It is nil where there is none.
	plain func() (*schema.Schema, error)
}

// callHead is the runtime's CallHead.
type callHead struct {
	Op        string         `json:"op"`
	Target    string         `json:"target"`
	Context   map[string]any `json:"context,omitempty"`
	Plain     bool           `json:"plain,omitempty"`
	Caller    tool.Caller    `json:"caller"`
	Approved  bool           `json:"approved,omitempty"`
	CheckOnly bool           `json:"checkOnly,omitempty"`
	Revive    bool           `json:"revive,omitempty"`
	Progress  bool           `json:"progress,omitempty"`
	Fixed     *replay.Fixed  `json:"fixed,omitempty"`
}

func (in *instance) tool(l listing, settings config.Tools) tool.Tool {
	name, own := tool.ListedName(l.Name), settings.For(l.Name)
	r := &runner{instance: in, name: name, file: l.File, limits: own.Limits.Over(in.spec.Config.Limits), head: callHead{Op: "tool", Target: l.Key}}
	r.reviver = newReviver(l)
	if l.PlainSchema != nil {
		r.plain = sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(l.PlainSchema) })
	}
	if len(own.Context) > 0 {
		r.context, r.head.Context = own.Context, expand(own.Context, in.guard.Env())
	}
	t := tool.Tool{
		Name: l.Name, Title: l.Title, Description: l.Description, Annotations: l.Annotations,
		InputSchema: l.InputSchema, FullSchema: l.FullSchema, OutputSchema: l.OutputSchema,
		ChecksInput: l.ChecksInput, ChecksOutput: l.ChecksOutput,
		NeedsApproval: own.Approval,
		NeedsManager:  own.ByManager,
		AsksItself:    l.AlwaysAsks,
		Idempotent:    l.Idempotent || own.Idempotent,
		Version:       cache.Digest(in.version, l.Key, fmt.Sprint(own.Context)),
		Rate:          tool.Rate(own.Rate),
		ResultLimit:   int(r.limits.Result),
		Origin:        tool.Origin{Toolset: in.spec.Config.Name, Style: l.Style, File: l.File, Line: l.Line},
		Run:           r.run,
	}
	t.Annotations.ReadOnly = t.Annotations.ReadOnly || own.ReadOnly
	if l.ChecksInput || l.MayAsk {
		checker := *r
		checker.head.CheckOnly = true
		t.CheckInput = func(ctx context.Context, call tool.Call) error {
			_, err := checker.run(ctx, call)
			return err
		}
	}
	return t
}

// send makes a call in the instance's worker. active is nil unless it is recorded or replayed.
func (r *runner) send(ctx context.Context, call tool.Call, active *replay.ActiveCall) (tool.Result, error) {
	head := r.head
	if active != nil {
		head.Fixed = active.Fixed
	}
	head.Context = overlaid(ctx, head.Context)
	head.Caller, head.Approved, head.Progress = tool.CallerFrom(ctx), call.Approved, call.Progress != nil
	input, err := r.reviver.input(call.Input, &head)
	if err != nil {
		return tool.Result{}, err
	}
	// On V8, zod checks an input sooner than the host could.
	if r.plain != nil && r.latestBundle().Engine != config.V8 {
		if plain, err := r.plain(); err == nil {
			if exact := plain.Exact(input); exact != nil {
				input, head.Plain = exact, true
			}
		}
	}
	encoded, err := json.Marshal(&head)
	if err != nil {
		return tool.Result{}, err
	}
	job := r.job(ctx, call, input, active)
	limits := r.limits.In(ctx)
	job.Head, job.Timeout, job.CPU = encoded, limits.Timeout, limits.CPU
	if active != nil {
		return r.endActive(active, r.do(ctx, job))
	}
	outcome := r.do(ctx, job)
	if outcome.Failure != nil {
		return tool.Result{}, r.failure(outcome)
	}
	return r.result(outcome)
}

// job still lacks its head.
func (r *runner) job(ctx context.Context, call tool.Call, input []byte, active *replay.ActiveCall) sandbox.Job {
	job := sandbox.Job{Subject: r.name, CallID: call.ID, Input: input, Timeout: r.limits.Timeout, CPU: r.limits.CPU}
	trail := guard.TrailOf(ctx)
	job.Log = func(entry tool.Log) {
		if own := guard.OwnIn(ctx); own != nil {
			entry.Text = string(own.Redactor().Redact([]byte(entry.Text)))
		}
		entry = r.log(entry, slog.String("tool", r.name), slog.String("id", call.ID))
		if trail.Logged(entry); call.Log != nil {
			call.Log(entry)
		}
	}
	if call.Progress != nil {
		job.Progress = func(progress tool.Progress) {
			progress.Message = r.redact(progress.Message)
			call.Progress(progress)
		}
	}
	if active != nil {
		job.CallID, job.Tap = active.ID, active.Tap
	}
	return job
}

func (r *runner) result(outcome sandbox.Outcome) (tool.Result, error) {
	result := tool.Result{Notices: r.notices(slices.DeleteFunc(outcome.Denials, r.isPackageProbe))}
	var beside struct {
		Data, ForModel json.RawMessage
		Attachments    []tool.Attachment
	}
	if len(outcome.Body) > 0 {
		result.Value = r.present(outcome.Body)
	}
	if len(outcome.Head) > 0 && json.Unmarshal(outcome.Head, &beside) != nil {
		return tool.Result{}, tool.Errorf(tool.ToolError, "the result of %s is not valid JSON", r.name)
	}
	if beside.Data != nil {
		result.Data = r.present(beside.Data)
	}
	if beside.ForModel != nil {
		result.ForModel = r.present(beside.ForModel)
	}
	// Files are redacted once they are decoded, since a replacement inside base64 would break it.
	for _, file := range beside.Attachments {
		result.Attachments = append(result.Attachments, tool.Attachment{
			Name: r.redact(file.Name), URI: r.redact(file.URI), MediaType: r.redact(file.MediaType), Data: r.guard.Redact(file.Data),
		})
	}
	return result, nil
}

func (r *runner) failure(outcome sandbox.Outcome) *tool.Error {
	failure, denials := outcome.Failure, outcome.Denials
	if worker := outcome.Worker; worker != nil && failure.Code == tool.ToolError {
		if problem, failed := worker.Unloaded[r.file]; failed {
			// What failed may work another time, in a new worker.
			worker.Retire()
			return tool.Errorf(tool.ToolError, "%s has not run, because its file did not load: %v", r.name, problem)
		}
	}
	// Libraries wrap an error in one of their own, and keep it as the cause or in the message.
	cause := slices.IndexFunc(denials, func(d *guard.Denial) bool { return strings.Contains(failure.Message, "may not "+d.Action) })
	if cause < 0 && failure.Code == tool.Denied {
		cause = len(denials) - 1
	}
	if cause >= 0 && (failure.Code == tool.Denied || failure.Code == tool.ToolError) {
		failure.Code, failure.Message, failure.Grant = tool.Denied, denials[cause].Message(r.name), denials[cause].Grant
		denials = slices.Delete(denials, cause, cause+1)
	}
	failure.Message, failure.Stack = r.redact(failure.Message), r.redact(r.bundleOf(outcome.Worker).Stack(failure.Stack))
	failure.Notices = r.notices(denials)
	return failure
}

// isPackageProbe says whether only packages asked for what was denied, and may well have done without it.
func (in *instance) isPackageProbe(denial *guard.Denial) bool {
	return len(denial.Stacks) > 0 && !slices.ContainsFunc(denial.Stacks, func(stack string) bool {
		innermost, _, _ := strings.Cut(in.bundle.Stack(stack), "\n")
		return !strings.Contains(innermost, "node_modules/")
	})
}

func (r *runner) notices(denials []*guard.Denial) []string {
	var notices []string
	for _, denial := range denials {
		notices = append(notices, string(tool.Denied)+": "+r.redact(denial.Message(r.name)))
	}
	return notices
}
