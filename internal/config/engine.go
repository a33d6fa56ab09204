package config

import (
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
