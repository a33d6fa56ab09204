package modes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/tool"
)

const (
	// maxPrinted keeps what was printed within the share of a result that notices have.
	maxPrinted   = 12 << 10
	maxNotices   = 10
	maxFiles     = 20
	maxFileBytes = 16 << 20
)

// A report gathers what a model is told of a script, beside its result.
type report struct {
	mu        sync.Mutex
	printed   []byte
	unprinted int
	line      int
	calls     map[string]*tally
	notices   []string
	files     []tool.Attachment
	fileBytes int
	unfiled   int
}

type tally struct{ succeeded, failed int }

func (r *report) print(entry tool.Log) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := strings.TrimSuffix(entry.Text, "\n") + "\n"
	kept := min(len(text), maxPrinted-len(r.printed))
	r.printed, r.unprinted = append(r.printed, text[:kept]...), r.unprinted+len(text)-kept
}

// blame takes the line at which the script fails.
func (r *report) blame(line []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.line == 0 {
		r.line, _ = strconv.Atoi(string(line))
	}
}

func (r *report) called(name string, result tool.Result, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[string]*tally{}
	}
	r.calls[name] = cmp.Or(r.calls[name], new(tally))
	if err == nil {
		r.calls[name].succeeded++
	} else {
		r.calls[name].failed++
		result.Notices = tool.AsError(err).Notices
	}
	for _, notice := range result.Notices {
		if len(r.notices) < maxNotices && !slices.Contains(r.notices, notice) {
			r.notices = append(r.notices, notice)
		}
	}
	for _, file := range result.Attachments {
		if len(r.files) == maxFiles || r.fileBytes+len(file.Data) > maxFileBytes {
			r.unfiled++
			continue
		}
		r.files, r.fileBytes = append(r.files, file), r.fileBytes+len(file.Data)
	}
}

func (r *report) remarks() []string {
	if len(r.printed) == 0 {
		return r.notices
	}
	printed := "The script printed:\n" + strings.TrimSuffix(strings.ToValidUTF8(string(r.printed), ""), "\n")
	if r.unprinted > 0 {
		printed += fmt.Sprintf("\n[and %d bytes more]", r.unprinted)
	}
	return append(r.notices, printed)
}

// result and failure are called when the worker and the calls have ended.
func (r *report) result(value []byte) tool.Result {
	result := tool.Result{Value: value, Notices: r.remarks(), Attachments: r.files}
	if r.unfiled > 0 {
		result.Notices = append(result.Notices, fmt.Sprintf("[Left out for their number or size: %d more files that its calls returned]", r.unfiled))
	}
	// As text, since a client that is given a structured result may show the model nothing else.
	result.ForModel = []byte(jsonText(cmp.Or(result.Text(), "The script returned nothing.")))
	return result
}

func (r *report) failure(cause *tool.Error) *tool.Error {
	failure := &tool.Error{Code: cause.Code, Message: cause.Message, Cause: cause.Cause}
	if failure.Code == tool.ApprovalRequired {
		// To approve the script would run it a second time.
		failure.Code = tool.ToolError
	}
	if r.line > 0 {
		failure.Message = fmt.Sprintf("line %d: %s", r.line, failure.Message)
	}
	var made []string
	for _, name := range slices.Sorted(maps.Keys(r.calls)) {
		made = append(made, fmt.Sprintf("%s (%d succeeded, %d failed)", name, r.calls[name].succeeded, r.calls[name].failed))
	}
	if made != nil {
		failure.Notices = []string{"These calls were made, and are not undone: " + strings.Join(made, ", ")}
	}
	failure.Notices = append(failure.Notices, r.remarks()...)
	return failure
}
