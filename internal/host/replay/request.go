package replay

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/jsonvalue"
)

func (x *Exchange) is(trait hostapi.Trait) bool { return hostapi.Lookup(x.Op).Is(trait) }

// stream returns the handle that an exchange uses or opens, and which of its outputs. Without one it is zero.
func (x *Exchange) stream() [2]int {
	var args, answer struct{ Handle, Fd int }
	_ = json.Unmarshal(x.Args, &args) // What is not an object has no handle.
	if x.is(hostapi.HTTPHead) {
		_ = json.Unmarshal(x.Answer, &answer)
	}
	return [2]int{cmp.Or(args.Handle, answer.Handle), args.Fd}
}

// optional says that leaving the request out changes nothing in the world.
func (x *Exchange) optional() bool { return x.Notice || x.is(hostapi.Optional) }

// describe returns a request as text. Requests match when their texts do. handles maps a replay's to the recorded ones.
func (x *Exchange) describe(handles map[int]int) string {
	var text strings.Builder
	args, isObject := jsonvalue.Decode(x.Args).(map[string]any)
	if handle := x.stream()[0]; args["handle"] != nil {
		args["handle"] = cmp.Or(handles[handle], handle)
	}
	if name := hostapi.Lookup(x.Op).Unmatched; name != "" {
		delete(args, name)
	}
	if url, ok := args["url"].(string); ok && x.is(hostapi.HTTPHead) {
		fmt.Fprintf(&text, "%v %s\n", cmp.Or(args["method"], "GET"), url)
		text.WriteString(headerLines(args["headers"]))
		maps.DeleteFunc(args, func(key string, value any) bool {
			return key == "url" || key == "method" || key == "headers" || value == "" || key == "redirect" && value == "follow"
		})
	} else {
		fmt.Fprintln(&text, x.Op)
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		fmt.Fprintf(&text, "%s = %s\n", key, jsonvalue.Compact(args[key]))
	}
	if !isObject {
		text.WriteString(pretty(x.Args))
	}
	switch {
	case len(x.Body) == 0:
	case !utf8.Valid(x.Body):
		fmt.Fprintf(&text, "\n%d bytes, sha256:%x\n", len(x.Body), sha256.Sum256(x.Body))
	default:
		fmt.Fprintf(&text, "\n%s\n", x.Body)
	}
	return text.String()
}

// headerLines sorts a list that alternates names and values. It leaves out the body's length, which a stand-in can change.
func headerLines(headers any) string {
	list, _ := headers.([]any)
	var lines []string
	for i := 0; i+1 < len(list); i += 2 {
		if name := strings.ToLower(fmt.Sprint(list[i])); name != "content-length" {
			lines = append(lines, fmt.Sprintf("%s: %v\n", name, list[i+1]))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// pretty writes JSON with its keys sorted and a line for each value, so that equal values are equal texts.
func pretty(text []byte) string {
	if len(text) == 0 {
		return ""
	}
	return string(jsonvalue.Indented(jsonvalue.Decode(text)))
}
