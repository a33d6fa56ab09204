package llmtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (x *exchange) need(holds bool, format string, args ...any) {
	if !holds {
		x.fault = cmp.Or(x.fault, fmt.Sprintf(format, args...))
	}
}

func (x *exchange) only(value gjson.Result, members string) {
	for name := range value.Map() {
		x.need(slices.Contains(strings.Fields(members), name), "unknown member %q", name)
	}
}

func (x *exchange) tool(name, schema gjson.Result) {
	x.need(validName.MatchString(name.Str) && !slices.Contains(x.request.Tools, name.Str), "the tool name %q is invalid or repeated", name.Str)
	x.need(schema.Get("type").Str == "object", "the schema of %s is not that of an object", name.Str)
	for _, union := range []string{"anyOf", "oneOf", "allOf"} {
		x.need(!schema.Get(union).Exists(), "the schema of %s has %s at its root", name.Str, union)
	}
	x.request.Tools = append(x.request.Tools, name.Str)
}

// answered holds that no call is left without its result.
func (x *exchange) answered() {
	for id, waits := range x.waiting {
		x.need(!waits, "the call %s has no result right after it", id)
	}
}

func (x *exchange) said(text string) {
	x.answered()
	x.need(strings.TrimSpace(text) != "", "a message has no text")
	x.request.Said, x.request.AfterResults = append(x.request.Said, text), false
}

func (x *exchange) called(id, name string, arguments gjson.Result) {
	_, repeated := x.waiting[id]
	x.need(validName.MatchString(id) && !repeated, "the call id %q is invalid or repeated", id)
	x.need(validName.MatchString(name), "the name of the call %s is invalid", id)
	x.need(arguments.IsObject() && gjson.Valid(arguments.Raw), "the arguments of %s are not an object", id)
	x.waiting[id] = true
}

func (x *exchange) result(id, text string) {
	x.need(x.waiting[id], "the result %q follows no call", id)
	x.waiting[id] = false
	x.request.Results, x.request.AfterResults = append(x.request.Results, text), true
}
