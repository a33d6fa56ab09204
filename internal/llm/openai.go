package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// responses writes a request of OpenAI's Responses API. Nothing is stored there, so reasoning comes and goes back encrypted.
func (m Model) responses(request Request) exchange {
	var input []any
	for _, message := range request.Messages {
		switch {
		case !message.FromModel:
			input = append(input, object{"role": "user", "content": message.Text})
		case message.Native != nil && message.Binding == m.String():
			for _, item := range message.Native {
				input = append(input, item)
			}
		default:
			if message.Text != "" {
				input = append(input, object{"role": "assistant", "content": message.Text})
			}
			for _, call := range message.Calls {
				input = append(input, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": string(call.object())})
			}
		}
		for _, call := range message.Calls {
			var output any = call.Result
			if call.Images != nil {
				parts := []object{{"type": "input_text", "text": call.Result}}
				for _, image := range call.Images {
					parts = append(parts, object{"type": "input_image", "image_url": dataURL(image)})
				}
				output = parts
			}
			input = append(input, object{"type": "function_call_output", "call_id": call.ID, "output": output})
		}
	}
	body := object{"model": m.ID, "stream": true, "store": false, "instructions": request.Instructions, "input": input}
	setGiven(body, object{"max_output_tokens": m.MaxTokens})
	// Each kind of model refuses the other's settings.
	if reasons(m.ID) {
		body["include"] = []string{"reasoning.encrypted_content"}
	} else {
		setGiven(body, object{"temperature": m.Temperature, "top_p": m.TopP})
	}
	return exchange{
		path: "/responses", header: m.bearer(), body: body, binding: m.String(),
		reader: func(reply *Reply, listener Listener) reader {
			return &responsesReader{reply: reply, listener: listener}
		},
	}
}

// reasons reports whether one of OpenAI's models is a reasoning model.
func reasons(id string) bool {
	id = strings.TrimPrefix(id, "ft:")
	return !strings.HasPrefix(id, "gpt-3") && !strings.HasPrefix(id, "gpt-4") && !strings.Contains(id, "chat")
}

type responsesReader struct {
	reply    *Reply
	listener Listener
	ended    bool
}

func (r *responsesReader) event(event gjson.Result) error {
	switch event.Get("type").Str {
	case "response.output_text.delta", "response.refusal.delta":
		r.listener.Text(event.Get("delta").Str)
	case "response.reasoning_summary_text.delta":
		r.listener.Thinking(event.Get("delta").Str)
	case "response.output_item.done":
		item := event.Get("item")
		kind := item.Get("type").Str
		if kind == "function_call" {
			call := Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").Str}
			r.reply.Calls = append(r.reply.Calls, call)
			native, err := json.Marshal(object{"type": kind, "id": item.Get("id").Str, "call_id": call.ID, "name": call.validName(), "arguments": call.Arguments})
			r.reply.Native = append(r.reply.Native, native)
			return err
		}
		// Reasoning without its content would be looked up by its id, and not found.
		if kind != "reasoning" || item.Get("encrypted_content").Str != "" {
			r.reply.Native = append(r.reply.Native, json.RawMessage(item.Raw))
		}
	case "response.completed", "response.incomplete":
		r.ended = true
		r.reply.Usage = usageOf(event.Get("response.usage"), "input_tokens", "output_tokens")
		if reason := event.Get("response.incomplete_details.reason").Str; reason == "max_output_tokens" {
			r.reply.Cut = true
		} else {
			r.reply.Refused = reason
		}
	case "response.failed":
		return streamError(event.Get("response.error"))
	case "error":
		return streamError(event)
	}
	return nil
}

func (r *responsesReader) finish() bool {
	// Reasoning is refused without the item that followed it.
	if r.reply.Cut || r.reply.Refused != "" {
		r.reply.Native = nil
	}
	return r.ended
}

func usageOf(usage gjson.Result, input, output string) Usage {
	return Usage{int(usage.Get(input).Int()), int(usage.Get(output).Int())}
}

// completions writes a request of Chat Completions, in which a tool's result is text alone.
func (m Model) completions(request Request) exchange {
	messages := []object{{"role": "system", "content": request.Instructions}}
	for _, message := range request.Messages {
		wire := object{"role": "user", "content": message.Text}
		if messages = append(messages, wire); !message.FromModel {
			continue
		}
		wire["role"] = "assistant"
		var calls []object
		for _, call := range message.Calls {
			calls = append(calls, object{"type": "function", "id": call.ID, "function": object{"name": call.Name, "arguments": string(call.object())}})
			if call.Images != nil {
				call.Result += "\n[The person was given an image that you cannot see.]"
			}
			messages = append(messages, object{"role": "tool", "tool_call_id": call.ID, "content": call.Result})
		}
		if calls == nil {
			continue
		}
		wire["tool_calls"] = calls
		if message.Native != nil && message.Binding == m.String() {
			wire["reasoning_content"] = message.Native[0]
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

type completionsReader struct {
	reply    *Reply
	listener Listener
	// places finds the call that a piece with an index belongs to.
	places    map[int64]int
	arguments [][]byte
	reasoning strings.Builder
	ended     bool
}

func (r *completionsReader) event(event gjson.Result) error {
	if usage := event.Get("usage"); usage.IsObject() {
		r.reply.Usage = usageOf(usage, "prompt_tokens", "completion_tokens")
	}
	choice := event.Get("choices.0")
	delta := choice.Get("delta")
	r.reasoning.WriteString(delta.Get("reasoning_content").Str)
	r.listener.Thinking(cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str))
	r.listener.Text(delta.Get("content").Str)
	for _, piece := range delta.Get("tool_calls").Array() {
		index, id, name := piece.Get("index").Int(), piece.Get("id").Str, piece.Get("function.name").Str
		place, known := r.places[index]
		// Some servers give every call the index 0.
		if !known || name != "" && id != "" && id != r.reply.Calls[place].ID {
			place, r.places[index] = len(r.reply.Calls), len(r.reply.Calls)
			r.reply.Calls, r.arguments = append(r.reply.Calls, Call{ID: id}), append(r.arguments, nil)
		}
		r.reply.Calls[place].Name = cmp.Or(r.reply.Calls[place].Name, name)
		r.arguments[place] = append(r.arguments[place], piece.Get("function.arguments").String()...)
	}
	if reason := choice.Get("finish_reason").Str; reason != "" {
		r.ended, r.reply.Cut = true, reason == "length"
		if reason == "content_filter" {
			r.reply.Refused = reason
		}
	}
	return nil
}

func (r *completionsReader) finish() bool {
	for i, arguments := range r.arguments {
		r.reply.Calls[i].Arguments = string(arguments)
	}
	if r.reasoning.Len() > 0 && r.reply.Calls != nil {
		native, _ := json.Marshal(r.reasoning.String()) // a string always encodes
		r.reply.Native = []json.RawMessage{native}
	}
	return r.ended
}
