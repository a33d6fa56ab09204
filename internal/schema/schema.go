// Package schema stands between a tool's JSON Schema and a model: it lists the schema in a form that every provider
// accepts, repairs the input that comes back, and validates it against the whole.
//
// Text is read once, into an index of its values. Validation and repair then walk the index and decode nothing.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/url"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/jsonindex"
	"github.com/toolrack/toolrack/internal/truncate"
)

// wrapper is the field that holds the input of a tool whose schema is not that of an object.
const wrapper = "input"

// maxRounds bounds how often JSON in a string is unpacked, to find more of it inside.
const maxRounds = 8

// A Schema is a compiled JSON Schema, of draft-07 or 2020-12. It is safe for concurrent use.
type Schema struct {
	// root is the schema as written. listed is the object that a model sends: root, or a wrapper around it.
	root, listed *node
	patterns     []*pattern

	hasAliases, hasDefaults bool
}

// Compile checks a schema and prepares it for use. It refuses a reference to a file or URL.
func Compile(source []byte) (*Schema, error) {
	p := newPass(Rules{})
	defer p.release()
	if err := p.parse(source, MaxDepth); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	base := &url.URL{Scheme: "schema", Host: "tool", Path: "/"}
	c := &compiler{document: p.document, byAt: map[int32]*node{}, named: map[string]int32{base.String(): 0}}
	s := &Schema{root: c.node(0, base)}
	c.link()
	for _, n := range c.nodes {
		c.weigh(n)
	}
	if c.err != nil {
		return nil, c.err
	}
	s.listed, s.patterns, s.hasAliases = s.root, c.patterns, c.alias()
	if k := s.root.kinds; k != kindAny && k&^kindNull != kindObject || s.root.script != "" && s.root.script != scriptRaw {
		s.listed = &node{types: kindObject, kinds: kindObject, required: 1}
		*s.listed.field(wrapper) = field{name: wrapper, schema: s.root, required: true}
	}
	for _, n := range c.nodes {
		if n.fallback != "" {
			n.fills = p.check(n, c.Member(n.at, "default"), false)
			s.hasDefaults = s.hasDefaults || n.fills
		}
	}
	return s, nil
}

// CheckPatterns returns an error for a pattern that cannot be used. Patterns are otherwise compiled when they are first needed.
func (s *Schema) CheckPatterns() error {
	for _, pattern := range s.patterns {
		if pattern.linear() == nil {
			if _, err := pattern.backtracking(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Validate returns an error that names each part of value that breaks the schema.
func (s *Schema) Validate(value []byte) error {
	p := newPass(Rules{})
	defer p.release()
	if len(value) > math.MaxInt32 {
		return errors.New("it is too large to check")
	}
	if err := p.parse(value, jsonindex.MaxDepth); err != nil {
		return fmt.Errorf("it %w", err)
	}
	p.check(s.root, 0, true)
	return p.verdict()
}

// Rules say what [Schema.Prepare] does for one tool.
type Rules struct {
	// Validate holds the input to the schema. It is off for a tool that does so by itself.
	Validate bool
	// Defaults gives missing fields their default.
	Defaults bool
	// Script refuses an integer that JavaScript would round.
	Script bool
}

// Prepare turns what a caller sent into what the tool is handed. Empty input and null stand for {}.
// Input that needs no repair and no default is returned as the same bytes. An error is worded for the caller.
func (s *Schema) Prepare(input []byte, rules Rules) ([]byte, error) {
	if trimmed := bytes.TrimSpace(input); len(input) <= MaxSize && (len(trimmed) == 0 || string(trimmed) == "null") {
		input = []byte("{}")
	}
	p := newPass(rules)
	defer p.release()
	if err := p.read(input); err != nil {
		return nil, err
	}
	if !rules.Validate || s.hasAliases || p.kind(0) != kindObject || !p.check(s.listed, 0, false) {
		if err := p.repair(s.listed); err != nil {
			return nil, err
		}
		if p.kind(0) != kindObject {
			return nil, fmt.Errorf("the input must be a JSON object, and is %s", truncate.Middle(string(p.Raw(0)), 60))
		}
		if rules.Validate {
			p.check(s.listed, 0, true)
		}
	}
	if rules.Script && p.wide {
		p.refuseRounding(s.listed)
	}
	if err := p.verdict(); err != nil {
		return nil, err
	}
	if rules.Defaults && s.hasDefaults {
		if err := p.fill(s.listed); err != nil {
			return nil, err
		}
	}
	if s.listed == s.root {
		return p.Source, nil
	}
	if v := p.Member(0, wrapper); v != 0 {
		return p.Raw(v), nil
	}
	return nil, fmt.Errorf("%s: is required, expected %s", wrapper, s.root.expectation())
}

// A pass is the state of the work on one document.
type pass struct {
	document
	rules Rules
	task  task

	// A recursive schema with unions reaches a value by many ways. These keep the work linear.
	checked map[visit]bool
	fitted  map[visit]fit

	// inserts holds the text that goes with an edit.
	inserts  map[int32]string
	inserted int

	faults      []Fault
	moreFaults  int
	backtracked time.Duration
	// stopped is set when the pass could not be completed.
	stopped error
	scratch []byte
}

// A visit is a node applied to a value, in earnest or as a trial.
type visit struct {
	node    *node
	value   int32
	earnest bool
}

var passes = sync.Pool{New: func() any {
	return &pass{checked: map[visit]bool{}, fitted: map[visit]fit{}, inserts: map[int32]string{}}
}}

func newPass(rules Rules) *pass {
	p := passes.Get().(*pass)
	p.rules = rules
	return p
}

// release keeps a pass for the next call, unless it has grown large.
func (p *pass) release() {
	large := len(p.Source) > 256<<10
	if p.Forget(); large {
		return
	}
	p.forget()
	p.task, p.faults, p.moreFaults, p.backtracked, p.stopped = repairing, nil, 0, 0, nil
	passes.Put(p)
}

func (p *pass) forget() {
	clear(p.checked)
	clear(p.fitted)
	clear(p.inserts)
	p.inserted = 0
}

func (p *pass) read(input []byte) error {
	if len(input) > MaxSize {
		return errTooLarge
	}
	p.forget()
	if err := p.parseStrictly(input); err != nil {
		return fmt.Errorf("the input %w", err)
	}
	return nil
}
