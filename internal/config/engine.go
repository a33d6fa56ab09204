package config

import (
	"cmp"
	"fmt"
	"os"
)

// An Engine is what runs a toolset's JavaScript.
type Engine string

// The values of the key engine. The zero Engine is Auto.
const (
	Auto     Engine = ""
	Embedded Engine = "embedded"
	V8       Engine = "v8"
)

// DefaultMemoryOnV8 is higher than that of [DefaultLimits], since V8 trades memory for speed.
const DefaultMemoryOnV8 = 512 << 20

// MemoryOn is l's memory limit or, if that is unset, the engine's default.
func (l Limits) MemoryOn(engine Engine) int64 {
	if engine == V8 {
		return cmp.Or(l.Memory, DefaultMemoryOnV8)
	}
	return cmp.Or(l.Memory, DefaultLimits.Memory)
}

const engineHint = `"auto", "embedded" or "v8"`

func parseEngine(text string) (Engine, bool) {
	if text == "auto" {
		return Auto, true
	}
	return Engine(text), Engine(text) == Embedded || Engine(text) == V8
}

// OrFromEnvironment replaces Auto with the engine that TOOLRACK_ENGINE names, if it names one.
func (e Engine) OrFromEnvironment() (Engine, error) {
	name := os.Getenv("TOOLRACK_ENGINE")
	if e != Auto || name == "" {
		return e, nil
	}
	engine, known := parseEngine(name)
	if !known {
		return e, fmt.Errorf("TOOLRACK_ENGINE: expected %s, got %q", engineHint, name)
	}
	return engine, nil
}
