// Package tool holds the types that a tool, its caller and its outcome are made of.
package tool

import (
	"context"
	"encoding/json"
	"time"
)

// A Tool is a function that a model can call.
type Tool struct {
	Name        string
	Description string
	// Title is the name that a client shows to people.
	Title       string
	Annotations Annotations
	// Icons and Meta are the tool's `icons` and `_meta` in an MCP list, as JSON.
	Icons, Meta json.RawMessage
	// InputSchema is the JSON Schema of the input. Nil accepts any object.
	InputSchema json.RawMessage
	// FullSchema is set on a tool as it is listed. It is the schema that was written, which input is held to,
	// and InputSchema is then the form of it that every model provider accepts. Leave it nil.
	FullSchema json.RawMessage
	// OutputSchema is the JSON Schema of the result, if the tool has one.
	OutputSchema json.RawMessage
	// ChecksInput says that Run validates the input itself, before it has any
	// effect, and so is handed input that InputSchema has not been applied to.
	ChecksInput bool
	// CheckInput is that validation alone. It is called, if set, before a person is asked to approve a call, and before
	// a durable call is accepted. It may fail with [ApprovalRequired], as Run may.
	CheckInput func(ctx context.Context, call Call) error
	// ChecksOutput says that Run applies OutputSchema to the result itself.
	ChecksOutput bool
	// NeedsApproval makes every call wait for a person's consent. To ask for some calls only,
	// have Run return an [ApprovalRequired] error, before it has any effect, unless [Call.Approved] is set.
	NeedsApproval bool
	// NeedsManager makes every call wait in the inbox, until a manager who is not the caller has approved it.
	NeedsManager bool
	// AsksItself says that Run returns that error for every call that is not approved. It is for listings and review,
	// and enforces nothing.
	AsksItself bool
	// Credentials are those that each caller must have given. It is for listings, and Run enforces it.
	Credentials []Credential
	// CheckCaller, if set, fails as Run would for a caller who lacks one. It is called before an approval is used up.
	CheckCaller func(ctx context.Context) error
	// Idempotent says that to repeat a call has no further effect, so a durable call may be run again after a crash.
	Idempotent bool
	// Version stands for the tool's code. An approval holds only for the version that it was asked for.
	Version string
	// Rate limits how often each caller may run the tool.
	Rate Rate
	// Timeout is the longest that a call of a Go tool may take. Zero is the project's limit.
	Timeout time.Duration
	// ResultLimit is the most bytes of a result that a model is handed. Zero is the default.
	ResultLimit int
	Origin      Origin
	Run         Func
}

// Annotations tell a client what a tool does, so that it knows when to ask its person. They enforce nothing.
// A client takes a tool that has none to be destructive.
type Annotations struct {
	// ReadOnly says that the tool changes nothing.
	ReadOnly bool `json:"readOnlyHint,omitempty"`
	// Destructive is false for a tool that only adds. Nil counts as true, unless the tool is read-only.
	Destructive *bool `json:"destructiveHint,omitempty"`
	// Idempotent says that to repeat a call has no further effect. Only [Tool.Idempotent] has toolrack repeat one.
	Idempotent bool `json:"idempotentHint,omitempty"`
	// OpenWorld is false for a tool that reaches only a closed set of things, such as one database. Nil counts as true.
	OpenWorld *bool `json:"openWorldHint,omitempty"`
}

// Hints returns the annotations that the tool is listed with.
func (t Tool) Hints() Annotations {
	t.Annotations.Idempotent = t.Annotations.Idempotent || t.Idempotent
	return t.Annotations
}

// A Rate is a number of calls in a period. The zero Rate is no limit.
type Rate struct {
	Calls  int
	Period time.Duration
}

// Func runs one call. The caller is in the context: see [CallerFrom].
type Func func(ctx context.Context, call Call) (Result, error)

// Origin says where a tool was defined. It is empty for a Go tool.
type Origin struct {
	Toolset string `json:"toolset,omitempty"`
	Style   string `json:"style,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	// Version is the number of the toolset's version in the registry.
	Version int `json:"version,omitempty"`
}

// IsGo says whether the tool is part of the program, as a Go tool or a built-in one is.
func (o Origin) IsGo() bool { return o.File == "" }

// BuiltIn is the [Origin.Style] of the tools that come with toolrack.
const BuiltIn = "builtin"

// A Call is one request to run a tool.
type Call struct {
	ID string
	// Tool is the name under which the tool is listed.
	Tool  string
	Input json.RawMessage
	// Approved says that a person has agreed to this very call.
	Approved bool
	// Progress and Log are nil when nobody listens. They must not block.
	Progress func(Progress)
	Log      func(Log)
}

// Progress tells how far a call has come. Total is zero when it is not known.
type Progress struct {
	Done    float64 `json:"done"`
	Total   float64 `json:"total,omitempty"`
	Message string  `json:"message,omitempty"`
}

// A Log is something that a tool printed.
type Log struct {
	// Level is debug, info, warning or error.
	Level string `json:"level"`
	Text  string `json:"text"`
}

// AlwaysAsks reports whether every call of the tool waits for a person's consent.
func (t Tool) AlwaysAsks() bool { return t.NeedsApproval || t.NeedsManager || t.AsksItself }
