package personal

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// as makes a call with a person's values, and takes them out of all that comes back. The toolset's own guard does not know them.
func as(ctx context.Context, own *guard.Own, call tool.Call, run tool.Func) (tool.Result, error) {
	if own == nil {
		return run(ctx, call)
	}
	r := redactor{own.Redactor()}
	guard.TrailOf(ctx).Conceal(r.Redactor)
	if log := call.Log; log != nil {
		call.Log = func(entry tool.Log) {
			entry.Text = r.text(entry.Text)
			log(entry)
		}
	}
	if report := call.Progress; report != nil {
		call.Progress = func(progress tool.Progress) {
			progress.Message = r.text(progress.Message)
			report(progress)
		}
	}
	result, err := run(own.InCall(ctx), call)
	if err != nil {
		failure := *tool.AsError(err)
		failure.Message, failure.Stack, failure.Notices = r.text(failure.Message), r.text(failure.Stack), r.texts(failure.Notices)
		return tool.Result{}, &failure
	}
	result.Value, result.Data, result.ForModel = r.Redact(result.Value), r.Redact(result.Data), r.Redact(result.ForModel)
	result.Blocks, result.Notices, result.Attachments = r.Redact(result.Blocks), r.texts(result.Notices), slices.Clone(result.Attachments)
	for i, file := range result.Attachments {
		result.Attachments[i] = tool.Attachment{Name: r.text(file.Name), URI: r.text(file.URI), MediaType: r.text(file.MediaType), Data: r.Redact(file.Data)}
	}
	return result, nil
}

type redactor struct{ guard.Redactor }

func (r redactor) text(text string) string { return string(r.Redact([]byte(text))) }

func (r redactor) texts(texts []string) (redacted []string) {
	for _, text := range texts {
		redacted = append(redacted, r.text(text))
	}
	return redacted
}
