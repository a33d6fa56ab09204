package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/diag"
)

// Load reads the toolrack.toml in dir. A project without one has the defaults.
// Its errors are those of [Parse].
func Load(dir string) (*Config, error) {
	source, err := readFile(dir, FileName)
	if err != nil {
		return nil, err
	}
	return Parse(source)
}

// readFile gives nothing for a missing file, and only enough of one past maxFileSize to tell that it is.
func readFile(dir, name string) ([]byte, error) {
	var source []byte
	file, err := os.Open(filepath.Join(dir, name))
	if err == nil {
		defer file.Close()
		source, err = io.ReadAll(io.LimitReader(file, maxFileSize+1))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Problem{File: name, Message: err.Error()}
	}
	return source, nil
}

// Parse reads the text of a toolrack.toml. An error is a [diag.Problem], or several in the order of
// their lines, joined by [errors.Join].
func Parse(source []byte) (*Config, error) {
	doc, err := parseDocument(source)
	if err != nil {
		return nil, err
	}
	return decode(doc)
}

func decode(doc *document) (*Config, error) {
	d := decoder{doc: doc}
	config := &Config{Tools: map[string]Tool{}}

	d.onlyKeys(doc.root, "include", "engine", "allow", "secrets", "context", "limits", "tools", "toolsets", "servers", "assistant", "sql")
	// Memory stays unset, since its default depends on the engine.
	defaults := DefaultLimits
	defaults.Memory = 0
	config.Project = d.toolset(doc.root, Toolset{Limits: defaults})
	config.Assistant = d.assistant(doc.root.get("assistant"))
	for _, n := range d.table(doc.root.get("tools")) {
		config.Tools[n.name] = d.tool(n)
	}
	for _, n := range d.table(doc.root.get("toolsets")) {
		config.Toolsets = append(config.Toolsets, d.namedToolset(n, config.Project))
	}
	slices.SortFunc(config.Toolsets, func(a, b Toolset) int { return cmp.Compare(a.Name, b.Name) })
	d.servers(doc.root.get("servers"), config)
	d.databases(doc.root.get("sql"), config)

	if len(d.problems) > 0 {
		return nil, joinProblems(d.problems)
	}
	return config, nil
}

func joinProblems(problems []diag.Problem) error {
	slices.SortStableFunc(problems, func(a, b diag.Problem) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(problems))
	for i, problem := range problems {
		errs[i] = problem
	}
	return errors.Join(errs...)
}

func (d *decoder) namedToolset(n *node, project Toolset) Toolset {
	if !isWord(n.name, "_-") || len(n.name) > 64 {
		d.fail(n, "a toolset's name is up to 64 letters, digits, _ and -")
	}
	if !d.onlyKeys(n, "include", "engine", "allow", "secrets", "context", "limits") {
		return Toolset{}
	}
	toolset := d.toolset(n, project)
	toolset.Name = n.name
	if toolset.Added() {
		toolset.Context = d.context(n.get("context"), nil)
	}
	if include := n.get("include"); include == nil || isEmptyList(include) {
		d.fail(cmp.Or(include, n), `a toolset must name its files. Write include = ["tools/%s/**"], for example`, n.name)
	}
	return toolset
}

func (d *decoder) toolset(n *node, inherited Toolset) Toolset {
	toolset := Toolset{
		Include: d.list(n.get("include"), `["tools/**"]`, parseGlob),
		Allow:   d.allow(n.get("allow")),
		Context: d.context(n.get("context"), inherited.Context),
		Limits:  d.limits(n.get("limits")).Over(inherited.Limits),
		Engine:  inherited.Engine,
	}
	if engine := n.get("engine"); engine != nil {
		toolset.Engine = scalar(d, engine, engineHint, parseEngine)
	}
	for _, entry := range d.table(n.get("secrets")) {
		if toolset.Secrets == nil {
			toolset.Secrets = map[string]Secret{}
		}
		toolset.Secrets[entry.name] = d.secret(entry)
		if slices.ContainsFunc(toolset.Allow.Env, func(grant string) bool { return coversVariable(grant, entry.name) }) {
			env := n.get("allow", "env")
			d.fail(entry, "it is also in %s, on line %d, by name or prefix, which would show the tool its value. Keep it in one of the two",
				env.path(), env.line)
		}
	}
	return toolset
}

func (d *decoder) allow(n *node) Allow {
	var allow Allow
	d.onlyKeys(n, GrantKinds()...)
	for _, kind := range grantKinds {
		*kind.in(&allow) = d.list(n.get(kind.name), kind.example, kind.parse)
	}
	return allow
}

func (d *decoder) tool(n *node) Tool {
	d.onlyKeys(n, "context", "limits", "rate", "approval", "idempotent", "read_only")
	if memory := n.get("limits", "memory"); memory != nil {
		d.fail(memory, "memory is limited per worker, not per tool. Give the tool a toolset, [toolsets.NAME], and set memory in its limits")
	}
	if workers := n.get("limits", "workers"); workers != nil {
		d.fail(workers, "workers serve a whole toolset. Give the tool a toolset, [toolsets.NAME], and set workers in its limits")
	}
	if err := CheckPattern(n.name); err != nil {
		d.fail(n, "%v", err)
	}
	approval, byManager := d.approval(n.get("approval"))
	return Tool{
		Line:       n.line,
		Context:    d.context(n.get("context"), nil),
		Limits:     d.limits(n.get("limits")),
		Idempotent: d.boolean(n.get("idempotent")),
		ReadOnly:   d.boolean(n.get("read_only")),
		Approval:   approval,
		ByManager:  byManager,
		Rate:       scalar(d, n.get("rate"), rateHint, parseRate),
	}
}

var limitKeys = []string{"timeout", "cpu", "memory", "result", "workers"}

func (d *decoder) limits(n *node) Limits {
	d.onlyKeys(n, limitKeys...)
	return Limits{
		Timeout: scalar(d, n.get("timeout"), durationHint, parseDuration),
		CPU:     scalar(d, n.get("cpu"), durationHint, parseDuration),
		Memory:  scalar(d, n.get("memory"), sizeHint, ParseSize),
		Result:  scalar(d, n.get("result"), sizeHint, ParseSize),
		Workers: d.count(n.get("workers"), maxWorkers),
	}
}

const maxWorkers = 64

// context lays the table n over inherited, with TOML's dates and times as strings.
func (d *decoder) context(n *node, inherited map[string]any) map[string]any {
	context := maps.Clone(inherited)
	for _, entry := range d.table(n) {
		if context == nil {
			context = map[string]any{}
		}
		context[entry.name] = mapLeaves(entry.value, func(leaf any) any {
			switch leaf := leaf.(type) {
			case float64:
				if math.IsInf(leaf, 0) || math.IsNaN(leaf) {
					d.fail(entry, "a context is JSON, which has no inf or nan. Write a number or a string")
				}
			case time.Time:
				return leaf.Format(time.RFC3339Nano)
			case fmt.Stringer:
				return leaf.String()
			}
			return leaf
		})
	}
	return context
}
