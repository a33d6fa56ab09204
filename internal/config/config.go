// Package config reads and edits a project's settings: toolrack.toml and .env.
package config

import (
	"cmp"
	"time"
)

// FileName is the name of a project's settings file.
const FileName = "toolrack.toml"

// Config is a project's toolrack.toml, with defaults filled in.
type Config struct {
	// Project holds the settings at the top of the file, for the tools that no named toolset claims.
	Project Toolset
	// Toolsets are the [toolsets.X] tables, sorted by name.
	Toolsets []Toolset
	// Servers are the [servers.X] tables, sorted by name.
	Servers []Server
	// Tools are the [tools.X] tables.
	Tools Tools
	// Assistant is the [assistant] table.
	Assistant Assistant
}

// A Toolset is a group of files with a sandbox and grants of its own.
// A named one inherits the project's Context, Limits and Engine, but never its grants or secrets.
type Toolset struct {
	// Name is empty for the project's own.
	Name string
	// IsServer is set for the toolset of a [Server].
	IsServer bool `json:",omitempty"`
	// Include holds glob patterns, relative to the project. Nil means the default places.
	Include []string
	Allow   Allow
	Secrets map[string]Secret
	// Databases are the [sql.NAME] tables that Allow grants.
	Databases map[string]Database
	// Context holds JSON values whose strings may contain ${NAME}.
	Context map[string]any
	Limits  Limits
	Engine  Engine
}

// Allow lists a toolset's grants.
type Allow struct {
	Net, Read, Write, Run, Env, SQL, Items, Native []string
}

// Tool holds the settings of one tool.
type Tool struct {
	// Line is where the table stands in the file.
	Line    int
	Context map[string]any
	// Limits holds only those that the table sets; the others are zero.
	Limits Limits
	// Approval says that a person must agree to each call, and ByManager that it must be a manager other than the caller.
	Approval, ByManager bool

	Idempotent bool
	ReadOnly   bool
	Rate       Rate
}

// A Rate is a number of calls in a period. The zero Rate is no limit.
type Rate struct {
	Calls  int
	Period time.Duration
}

// Limits bound a call.
type Limits struct {
	// Timeout is wall time; CPU is time spent running JavaScript.
	Timeout, CPU time.Duration
	// Memory is bytes for each worker; Result is the bytes that a model is handed.
	Memory, Result int64
	// Workers is how many a toolset may have at once.
	Workers int
}

// DefaultLimits hold where toolrack.toml sets none.
var DefaultLimits = Limits{Timeout: 2 * time.Minute, CPU: 10 * time.Second, Memory: 256 << 20, Result: 64 << 10, Workers: 1}

// Over returns l with its unset limits taken from base.
func (l Limits) Over(base Limits) Limits {
	return Limits{
		cmp.Or(l.Timeout, base.Timeout), cmp.Or(l.CPU, base.CPU), cmp.Or(l.Memory, base.Memory), cmp.Or(l.Result, base.Result),
		cmp.Or(l.Workers, base.Workers),
	}
}
