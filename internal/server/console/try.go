package console

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const maxLogs = 500

// An argument is one control of the form for trying a tool.
type argument struct {
	Name, Description, Type, Default string
	Required                         bool
	// Choices have JSON as their values.
	Choices []choice
}

type choice struct{ Label, Value string }

// fieldsOf makes a control for each property. One of a type that has no control of its own takes JSON.
func fieldsOf(schema json.RawMessage) (arguments []argument) {
	var object struct {
		Properties json.RawMessage
		Required   []string
	}
	_ = json.Unmarshal(schema, &object) // A listed schema is valid.
	for _, m := range members(object.Properties) {
		var property struct {
			Type, Description string
			Default           json.RawMessage
			Enum              []json.RawMessage
		}
		_ = json.Unmarshal(m.value, &property) // What has another shape, such as a list of types, stays empty.
		if property.Type == "boolean" {
			property.Enum = []json.RawMessage{[]byte("true"), []byte("false")}
		}
		a := argument{m.name, property.Description, property.Type, plain(property.Default), slices.Contains(object.Required, m.name), nil}
		for _, value := range property.Enum {
			a.Choices = append(a.Choices, choice{plain(value), string(value)})
		}
		arguments = append(arguments, a)
	}
	return arguments
}

// inputOf leaves out what is empty. Text that is not JSON goes as a string, for the tool's schema to judge.
func inputOf(r *http.Request, arguments []argument) json.RawMessage {
	if whole := strings.TrimSpace(field(r, "json")); whole != "" {
		return json.RawMessage(whole)
	}
	var pairs [][]byte
	for _, a := range arguments {
		text := field(r, "arg."+a.Name)
		value, isText := json.RawMessage(text), a.Type == "string" && a.Choices == nil
		if text == "" && (!isText || !a.Required) {
			continue
		}
		if isText || !json.Valid(value) {
			value = []byte(jsonvalue.Compact(text))
		}
		pairs = append(pairs, slices.Concat([]byte(jsonvalue.Compact(a.Name)+":"), value))
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}"))
}

// tryTool answers with the outcome alone, for the script to put beside the form.
func (c *console) tryTool(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	entry, err := c.Core.Lookup(ctx, r.PathValue("name"))
	if err != nil {
		return err
	}
	request := core.Request{Tool: entry.Name, Input: inputOf(r, fieldsOf(entry.InputSchema)), Approval: field(r, "approval")}
	v := view{"Tool": entry.Name, "Input": string(request.Input)}
	if r.PostForm.Has("deny") {
		_ = c.Core.Decline(ctx, entry.Name, request.Approval) // Its failure is worded for a model.
		return show(w, r, "declined", v)
	}
	var mu sync.Mutex
	var logs []tool.Log
	request.Log = func(entry tool.Log) {
		mu.Lock()
		defer mu.Unlock()
		if len(logs) < maxLogs {
			logs = append(logs, tool.Log{Level: entry.Level, Text: truncate.Runes(entry.Text, 2000, "…")})
		}
	}
	started := time.Now()
	result, err := c.Core.Call(ctx, request)
	v["Took"] = duration(time.Since(started))
	if err != nil {
		v["Failure"], v["ID"] = tool.AsError(err), tool.AsError(err).CallID
	} else {
		v["Result"], v["ID"] = &result, result.ID
	}
	mu.Lock()
	v["Logs"] = slices.Clone(logs)
	mu.Unlock()
	return show(w, r, "outcome", v)
}
