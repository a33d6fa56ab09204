package llm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// carried are the members of a message in which servers and gateways hand out reasoning that they need back.
// A message's native form holds their values in this order, with null for one that did not come.
var carried = [...]string{"reasoning_content", "reasoning_details", "extra_content"}

// completions writes a request of Chat Completions.
func (m Model) completions(request Request) exchange {
	messages := []object{{"role": "system", "content": request.Instructions}}
	for _, message := range request.Messages {
		wire := object{"role": "user", "content": message.Text}
		if messages = append(messages, wire); !message.FromModel {
			continue
		}
		wire["role"] = "assistant"
		own := message.Binding == m.String()
		var calls []object
		for _, call := range message.Calls {
			sent := object{"type": "function", "id": call.ID, "function": object{"name": call.Name, "arguments": string(call.object())}}
			if own && call.Extra != nil {
				sent["extra_content"] = call.Extra
			}
			calls = append(calls, sent)
			messages = append(messages, object{"role": "tool", "tool_call_id": call.ID, "content": call.textResult()})
		}
		if calls == nil {
			continue
		}
		wire["tool_calls"] = calls
		for i, value := range message.Native {
			if own && string(value) != "null" {
				wire[carried[i]] = value
			}
		}
	}
	body := object{"model": m.ID, "stream": true, "stream_options": object{"include_usage": true}, "messages": messages}
	setGiven(body, object{
		"max_tokens": m.MaxTokens, "temperature": m.Temperature, "top_p": m.TopP,
		"frequency_penalty": m.FrequencyPenalty, "presence_penalty": m.PresencePenalty,
	})
	return exchange{
		path: "/chat/completions", header: m.bearer(), body: body, binding: m.String(),
		reader: func(reply *Reply, listener Listener) reader {
			return &completionsReader{reply: reply, listener: listener, places: map[int64]int{}}
		},
	}
}

// textResult is a call's result for an API that takes only text.
func (c Call) textResult() string {
	if c.Images != nil {
		return c.Result + "\n[The person was given an image that you cannot see.]"
	}
	return c.Result
}

type completionsReader struct {
	reply    *Reply
	listener Listener
	// places finds the call that a piece with an index belongs to.
	places    map[int64]int
	arguments [][]byte
	reasoning strings.Builder
	details   []*detail
	extra     json.RawMessage
	ended     bool
}

// A detail is one entry of reasoning_details. Its text comes in pieces, and its signature holds only for the whole.
type detail struct {
	members map[string]gjson.Result
	text    strings.Builder
}

func (r *completionsReader) event(event gjson.Result) error {
	if usage := event.Get("usage"); usage.IsObject() {
		r.reply.Usage = usageOf(usage, "prompt_tokens", "completion_tokens")
	}
	choice := event.Get("choices.0")
	if failure := choice.Get("error"); failure.IsObject() {
		return streamError(failure)
	}
	delta := choice.Get("delta")
	r.reasoning.WriteString(delta.Get("reasoning_content").Str)
	r.listener.Thinking(cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str))
	for _, piece := range delta.Get("reasoning_details").Array() {
		r.addDetail(piece)
	}
	if extra := delta.Get("extra_content"); extra.IsObject() {
		r.extra = json.RawMessage(extra.Raw)
	}
	// Content is a string, or a list of parts.
	for _, part := range delta.Get("content").Array() {
		if part.Type == gjson.String {
			r.listener.Text(part.Str)
			continue
		}
		r.listener.Text(part.Get("text").Str)
		r.refuse(part.Get("refusal").Str)
		for _, thought := range part.Get("thinking").Array() {
			r.listener.Thinking(cmp.Or(thought.Str, thought.Get("text").Str))
		}
	}
	r.refuse(delta.Get("refusal").Str)
	for _, piece := range delta.Get("tool_calls").Array() {
		r.addCall(piece)
	}
	r.ended = r.ended || choice.Get("finish_reason").Str != ""
	// A gateway may say "tool_calls" where its provider's own reason says that they were cut.
	return cmp.Or(r.end(choice.Get("finish_reason").Str), r.end(choice.Get("native_finish_reason").Str))
}

func (r *completionsReader) refuse(words string) {
	if r.listener.Text(words); words != "" {
		r.reply.Refused = "refusal"
	}
}

// end notes why the reply ended. Beside OpenAI's reasons, servers have their own, and gateways pass on their providers'.
func (r *completionsReader) end(reason string) error {
	switch kind, _, _ := strings.Cut(strings.ToLower(reason), ":"); kind {
	case "length", "model_length", "max_tokens", "max_output_tokens", "incomplete", "model_context_window_exceeded", "continuation":
		r.reply.Cut = true
	case "content_filter", "refusal", "safety":
		r.reply.Refused = reason
	case "error", "abort", "insufficient_system_resource", "malformed_function_call":
		return &Error{Status: http.StatusBadGateway, Message: "the answer ended with the reason " + reason}
	}
	return nil
}

func (r *completionsReader) addCall(piece gjson.Result) {
	index, id, name := piece.Get("index").Int(), piece.Get("id").Str, piece.Get("function.name").Str
	place, known := r.places[index]
	// Some servers give every call the index 0.
	if !known || name != "" && id != "" && id != r.reply.Calls[place].ID {
		place, r.places[index] = len(r.reply.Calls), len(r.reply.Calls)
		r.reply.Calls, r.arguments = append(r.reply.Calls, Call{ID: id}), append(r.arguments, nil)
	}
	call := &r.reply.Calls[place]
	call.Name = cmp.Or(call.Name, name)
	if extra := piece.Get("extra_content"); extra.IsObject() {
		call.Extra = json.RawMessage(extra.Raw)
	}
	r.arguments[place] = append(r.arguments[place], piece.Get("function.arguments").String()...)
}

func (r *completionsReader) addDetail(piece gjson.Result) {
	members := piece.Map()
	if len(r.details) == 0 || !r.details[len(r.details)-1].goesOnWith(members) {
		r.details = append(r.details, &detail{members: map[string]gjson.Result{}})
	}
	d := r.details[len(r.details)-1]
	d.text.WriteString(members["text"].Str)
	for name, value := range members {
		if d.members[name].String() == "" {
			d.members[name] = value
		}
	}
}

func (d *detail) goesOnWith(piece map[string]gjson.Result) bool {
	const kind = "reasoning.text"
	return d.members["type"].Str == kind && piece["type"].Str == kind && d.members["index"].Int() == piece["index"].Int() &&
		(d.members["signature"].Str == "" || piece["signature"].Str == "" && piece["text"].Str == "")
}

// MarshalJSON gives the entry as if it had come in one piece.
func (d *detail) MarshalJSON() ([]byte, error) {
	whole := object{}
	for name, value := range d.members {
		whole[name] = json.RawMessage(value.Raw)
	}
	if d.text.Len() > 0 {
		whole["text"] = d.text.String()
	}
	return json.Marshal(whole)
}

func (r *completionsReader) finish() bool {
	for i, arguments := range r.arguments {
		r.reply.Calls[i].Arguments = string(arguments)
	}
	var reasoning any
	if r.reasoning.Len() > 0 {
		reasoning = r.reasoning.String()
	}
	if r.reply.Calls != nil {
		for _, value := range [len(carried)]any{reasoning, r.details, r.extra} {
			native, _ := json.Marshal(value) // its raw parts were checked when they came
			r.reply.Native = append(r.reply.Native, native)
		}
	}
	return r.ended
}
