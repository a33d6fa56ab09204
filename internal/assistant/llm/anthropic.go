package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropicMaxTokens stands in where settings give none, since the Messages API demands one.
const anthropicMaxTokens = 8192

// anthropic writes a request of the Messages API. A thinking block is bound to the tools and all else
// that came before it, so it goes back only while a digest of those is what it was.
func (m Model) anthropic(request Request) exchange {
	before := sha256.New()
	fmt.Fprintln(before, m.ID, request.Instructions)
	for _, t := range request.Tools {
		fmt.Fprintln(before, t.Name, t.Description, string(t.InputSchema))
	}
	binding := func() string { return fmt.Sprintf("%x", before.Sum(nil)) }
	var messages []any
	add := func(role string, content any) {
		message, _ := json.Marshal(object{"role": role, "content": content}) // its raw parts were checked when they came
		before.Write(message)
		messages = append(messages, json.RawMessage(message))
	}
	// newest holds the blocks of the last message, which is always on the person's side.
	var newest []object
	for _, message := range request.Messages {
		if !message.FromModel {
			add("user", message.Text)
			newest = []object{{"type": "text", "text": message.Text}}
			continue
		}
		var content, results []object
		if message.Text != "" {
			content = append(content, object{"type": "text", "text": message.Text})
		}
		for _, call := range message.Calls {
			content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.object()})
			blocks := []object{{"type": "text", "text": call.Result}}
			for _, image := range call.Images {
				blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": image.MediaType, "data": image.Data}})
			}
			results = append(results, object{"type": "tool_result", "tool_use_id": call.ID, "content": blocks, "is_error": call.Failed})
		}
		if message.Native != nil && message.Binding == binding() {
			add("assistant", message.Native)
		} else {
			add("assistant", content)
		}
		if newest = results; results != nil {
			add("user", results)
		}
	}
	// Anthropic caches only up to a mark. One after the tools and instructions serves every conversation, and one at the end
	// serves the next step. They are on blocks, since not every gateway takes a mark on the whole request.
	mark := object{"type": "ephemeral"}
	system := []object{{"type": "text", "text": request.Instructions, "cache_control": mark}}
	if newest != nil {
		newest[len(newest)-1]["cache_control"] = mark
		messages[len(messages)-1] = object{"role": "user", "content": newest}
	}
	body := object{"model": m.ID, "stream": true, "max_tokens": cmp.Or(m.MaxTokens, anthropicMaxTokens), "messages": messages}
	if strings.TrimSpace(request.Instructions) != "" {
		body["system"] = system
	}
	// Claude refuses top_p beside temperature, and a temperature above 1.
	if m.Temperature != nil {
		m.Temperature, m.TopP = new(min(*m.Temperature, 1)), nil
	}
	if claudeSamples(m.ID) {
		setGiven(body, object{"temperature": m.Temperature, "top_p": m.TopP, "top_k": m.TopK})
	}
	return exchange{
		path: "/messages", header: map[string]string{"X-Api-Key": m.Key, "Anthropic-Version": "2023-06-01"}, body: body, binding: binding(),
		reader: func(reply *Reply, listener Listener) reader {
			return &anthropicReader{reply: reply, listener: listener}
		},
	}
}

// claudeSamples reports whether a model takes settings for sampling, which those from 4.7 on refuse.
func claudeSamples(id string) bool {
	_, version, _ := strings.Cut(strings.TrimPrefix(id, "claude-"), "-")
	var major, minor int
	fmt.Sscanf(version, "%d-%d", &major, &minor) //nolint:errcheck // What is missing stays zero.
	const date = 1000
	return strings.HasPrefix(id, "claude-3") || major < 4 || major == 4 && (minor < 7 || minor > date)
}

type anthropicReader struct {
	reply    *Reply
	listener Listener
	// The block that is arriving: how it started, and what its deltas have added.
	start           gjson.Result
	text, signature strings.Builder
	thought, ended  bool
}

func (r *anthropicReader) event(event gjson.Result) error {
	switch event.Get("type").Str {
	case "message_start":
		for _, name := range []string{"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"} {
			r.reply.Usage.Input += int(event.Get("message.usage." + name).Int())
		}
	case "content_block_start":
		r.start = event.Get("content_block")
		r.text.Reset()
		r.signature.Reset()
	case "content_block_delta":
		delta := event.Get("delta")
		text, thinking := delta.Get("text").Str, delta.Get("thinking").Str
		r.text.WriteString(text + thinking + delta.Get("partial_json").Str)
		r.signature.WriteString(delta.Get("signature").Str)
		r.listener.Text(text)
		r.listener.Thinking(thinking)
	case "content_block_stop":
		return r.endBlock()
	case "message_delta":
		r.reply.Usage.Output = int(event.Get("usage.output_tokens").Int())
		switch reason := event.Get("delta.stop_reason").Str; reason {
		case "max_tokens", "model_context_window_exceeded":
			r.reply.Cut = true
		case "refusal":
			r.reply.Refused = reason
		}
	case "message_stop":
		r.ended = true
	}
	return nil
}

func (r *anthropicReader) endBlock() error {
	var block any
	switch kind, text := r.start.Get("type").Str, r.text.String(); kind {
	case "text":
		if strings.TrimSpace(text) == "" {
			return nil
		}
		block = object{"type": kind, "text": text}
	case "thinking":
		block, r.thought = object{"type": kind, "thinking": text, "signature": cmp.Or(r.signature.String(), r.start.Get("signature").Str)}, true
	case "redacted_thinking":
		block, r.thought = json.RawMessage(r.start.Raw), true
	case "tool_use":
		call := Call{ID: r.start.Get("id").Str, Name: r.start.Get("name").Str, Arguments: cmp.Or(text, r.start.Get("input").Raw)}
		r.reply.Calls = append(r.reply.Calls, call)
		block = object{"type": kind, "id": call.ID, "name": call.validName(), "input": call.object()}
	default:
		return nil
	}
	native, err := json.Marshal(block)
	r.reply.Native = append(r.reply.Native, native)
	return err
}

func (r *anthropicReader) finish() bool {
	if !r.thought {
		r.reply.Native = nil
	}
	return r.ended
}
