package upload

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/tool"
)

// A Summary is what a reviewer and a listing need to know of an upload. It is stored as JSON with its version,
// and every later release reads it: add fields, and never rename one or change its meaning.
type Summary struct {
	// Digest names the source and its lock.
	Digest string        `json:"digest"`
	Tools  []ToolSummary `json:"tools"`
	// Hosts are all that it may reach, those of its secrets included.
	Hosts []string `json:"hosts,omitempty"`
	// Secrets are the tenant's secrets that it uses, and SecretUses says how, by name.
	Secrets    []string             `json:"secrets,omitempty"`
	SecretUses map[string]SecretUse `json:"secretUses,omitempty"`
	// Credentials are those that each caller of its tool files gives. They are not among Secrets, but are among SecretUses.
	Credentials []tool.Credential `json:"credentials,omitempty"`
	// Databases are those that it may query, by name.
	Databases map[string]Database `json:"databases,omitempty"`
	// Collections are those whose items it may change.
	Collections []string `json:"collections,omitempty"`
	// Packages are name@version.
	Packages []string `json:"packages,omitempty"`
	// Namespaces are those that its Twinit descriptors name.
	Namespaces []string `json:"namespaces,omitempty"`
	// Servers are its [servers], by name. Their tools and grants are among those above.
	Servers map[string]ServerSummary `json:"servers,omitempty"`
	// Drifted is set for a version that toolrack made of a live one. It names the remote servers that had changed.
	Drifted []string `json:"drifted,omitempty"`
	// Limits are those that it had when it was checked. The operator's caps of the day apply to each call.
	Limits   Limits   `json:"limits"`
	Warnings []string `json:"warnings,omitempty"`
}

// A SecretUse is what an upload asks to do with a secret.
type SecretUse struct {
	Hosts  []string `json:"hosts,omitempty"`
	Body   bool     `json:"body,omitempty"`
	Reveal bool     `json:"reveal,omitempty"`
}

// A Database is how an upload connects to one.
type Database struct {
	// URL is as the upload wrote it, with ${NAME} for each secret, but without a password of its own.
	URL       string `json:"url"`
	Write     bool   `json:"write,omitempty"`
	Superuser bool   `json:"superuser,omitempty"`
}

// addGrants adds those of the upload's tool files, or of one of its servers.
func (s *Summary) addGrants(own config.Toolset) {
	if s.Databases == nil {
		s.Databases, s.SecretUses = map[string]Database{}, map[string]SecretUse{}
	}
	for name, use := range own.Secrets {
		known := s.SecretUses[name]
		s.SecretUses[name] = SecretUse{union(known.Hosts, use.Hosts), known.Body || use.Body, known.Reveal || use.Reveal}
		if !use.PerUser {
			s.Secrets = append(s.Secrets, name)
		} else if use.OAuth.ClientSecret != "" {
			s.Secrets = append(s.Secrets, use.OAuth.ClientSecret)
		}
	}
	for name, db := range own.Databases {
		s.Databases[name] = Database{URL: db.Shown(), Write: db.Write, Superuser: db.Superuser}
	}
	s.Hosts, s.Collections = union(s.Hosts, own.Allow.Net), union(s.Collections, own.Allow.Items)
	s.Secrets = union(s.Secrets, own.DatabaseVariables())
}

// union is sorted, and has no repeats.
func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Limits bound the calls of an upload.
type Limits struct {
	TimeoutMS   int64 `json:"timeoutMs"`
	CPUMS       int64 `json:"cpuMs"`
	MemoryBytes int64 `json:"memoryBytes"`
	ResultBytes int64 `json:"resultBytes"`
}

// A ToolSummary is one tool of an upload.
type ToolSummary struct {
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Title       string           `json:"title,omitempty"`
	Annotations tool.Annotations `json:"annotations,omitzero" required:"false"`
	Icons       json.RawMessage  `json:"icons,omitempty"`
	Meta        json.RawMessage  `json:"meta,omitempty"`
	// InputSchema is the schema as it is listed, and FullSchema as it was written.
	InputSchema  json.RawMessage `json:"inputSchema"`
	FullSchema   json.RawMessage `json:"fullSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	ChecksInput  bool            `json:"checksInput,omitempty"`
	ChecksOutput bool            `json:"checksOutput,omitempty"`
	Style        string          `json:"style"`
	File         string          `json:"file"`
	Line         int             `json:"line,omitempty"`
	// NeedsApproval and NeedsManager are what toolrack.toml says, and AsksItself that the tool's code declares `needsApproval: true`.
	// Code that decides at each call shows in neither.
	NeedsApproval bool  `json:"needsApproval,omitempty"`
	NeedsManager  bool  `json:"needsManager,omitempty"`
	AsksItself    bool  `json:"asksItself,omitempty"`
	Idempotent    bool  `json:"idempotent,omitempty"`
	RateCalls     int   `json:"rateCalls,omitempty"`
	RatePeriodMS  int64 `json:"ratePeriodMs,omitempty"`
	ResultBytes   int   `json:"resultBytes,omitempty"`
}

func summarizeLimits(l config.Limits) Limits {
	return Limits{TimeoutMS: l.Timeout.Milliseconds(), CPUMS: l.CPU.Milliseconds(), MemoryBytes: l.Memory, ResultBytes: l.Result}
}

func summarizeTool(t tool.Tool) ToolSummary {
	return ToolSummary{
		Name: t.Name, Description: t.Description, InputSchema: t.InputSchema, FullSchema: t.FullSchema, OutputSchema: t.OutputSchema,
		ChecksInput: t.ChecksInput, ChecksOutput: t.ChecksOutput, Style: t.Origin.Style, File: t.Origin.File, Line: t.Origin.Line,
		NeedsApproval: t.NeedsApproval, NeedsManager: t.NeedsManager, RateCalls: t.Rate.Calls, RatePeriodMS: t.Rate.Period.Milliseconds(), ResultBytes: t.ResultLimit,
		Idempotent: t.Idempotent, AsksItself: t.AsksItself, Title: t.Title, Annotations: t.Annotations, Icons: t.Icons, Meta: t.Meta,
	}
}

// AlwaysAsks is [tool.Tool.AlwaysAsks].
func (s ToolSummary) AlwaysAsks() bool { return s.listed("").AlwaysAsks() }

// listed is the tool, without a way to run it.
func (s ToolSummary) listed(toolset string) tool.Tool {
	return tool.Tool{
		Name: s.Name, Description: s.Description, InputSchema: s.InputSchema, FullSchema: s.FullSchema, OutputSchema: s.OutputSchema,
		ChecksInput: s.ChecksInput, ChecksOutput: s.ChecksOutput, NeedsApproval: s.NeedsApproval, NeedsManager: s.NeedsManager, ResultLimit: s.ResultBytes,
		Idempotent: s.Idempotent, AsksItself: s.AsksItself, Title: s.Title, Annotations: s.Annotations, Icons: s.Icons, Meta: s.Meta,
		Rate:   tool.Rate{Calls: s.RateCalls, Period: time.Duration(s.RatePeriodMS) * time.Millisecond},
		Origin: tool.Origin{Toolset: toolset, Style: s.Style, File: s.File, Line: s.Line},
	}
}
