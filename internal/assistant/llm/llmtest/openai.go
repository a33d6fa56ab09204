package llmtest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

func (x *exchange) readResponses() {
	body := x.body
	x.tooLong = "Your input exceeds the context window of this model."
	x.only(body, "model input instructions stream store include tools temperature top_p max_output_tokens")
	x.need(body.Get("stream").Bool(), "stream is required")
	if x.bound = body.Get("model").Str; strings.HasPrefix(x.bound, "gpt-4") {
		x.need(!body.Get("include").Exists(), "encrypted content is not supported with this model")
	} else {
		x.need(!body.Get("temperature").Exists() && !body.Get("top_p").Exists(), "unsupported parameter: temperature or top_p")
	}
	x.request.Instructions = body.Get("instructions").Str
	for _, t := range body.Get("tools").Array() {
		x.need(t.Get("type").Str == "function" && t.Get("strict").Type == gjson.False, "a strict function must require every property")
		x.tool(t.Get("name"), t.Get("parameters"))
	}
	reasoned := false
	for _, item := range body.Get("input").Array() {
		switch id := item.Get("call_id").Str; cmp.Or(item.Get("role").Str, item.Get("type").Str) {
		case "user":
			x.said(item.Get("content").Str)
		case "assistant":
		case "reasoning":
			reasoned = true
			x.need(x.issued[item.Get("encrypted_content").Str] == x.bound, "the encrypted content could not be verified")
		case "function_call":
			x.need(item.Get("arguments").Type == gjson.String, "arguments: expected a string")
			x.need(x.signed[id] != x.bound || reasoned, "a function_call was provided without its required reasoning item")
			x.called(id, item.Get("name").Str, gjson.Parse("{}"))
		case "function_call_output":
			reasoned = false
			x.result(id, cmp.Or(item.Get("output").Str, item.Get("output.0.text").Str))
		default:
			x.need(false, "unknown item %s", item.Raw)
		}
	}
}

func (x *exchange) writeResponses() {
	done := func(item object) { x.send(object{"type": "response.output_item.done", "item": item}) }
	x.send(object{"type": "response.created", "response": object{"id": "resp_1", "error": nil}})
	if x.answer.Thinking != "" {
		x.send(object{"type": "response.reasoning_summary_text.delta", "delta": x.answer.Thinking})
		item := object{"type": "reasoning", "id": "rs_" + x.signature, "summary": []object{}}
		if x.body.Get("include.0").Str == "reasoning.encrypted_content" {
			item["encrypted_content"] = x.signature
		}
		done(item)
	}
	x.speak(func(word string) object { return object{"type": "response.output_text.delta", "delta": word} })
	if x.answer.Text != "" {
		done(object{"type": "message", "id": "msg_" + x.signature, "role": "assistant", "content": []object{{"type": "output_text", "text": x.answer.Text}}})
	}
	for i, call := range x.answer.Calls {
		x.send(object{"type": "response.function_call_arguments.delta", "delta": call.Arguments})
		done(object{"type": "function_call", "id": "fc_" + x.callIDs[i], "call_id": x.callIDs[i], "name": call.Name, "arguments": call.Arguments})
	}
	x.mishap(object{"type": "response.failed", "response": object{"error": object{"code": "server_error", "message": "Overloaded"}}})
	input, output := x.usage()
	response := object{"usage": object{"input_tokens": input, "output_tokens": output}}
	if x.answer.Cut {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	x.send(object{"type": x.ending("response.completed", "", "response.incomplete"), "response": response})
}

func (x *exchange) readCompletions() {
	body := x.body
	x.tooLong = "the request exceeds the available context size, try increasing it"
	x.only(body, "model messages stream stream_options tools temperature top_p max_tokens frequency_penalty presence_penalty")
	x.need(body.Get("stream").Bool(), "stream is required")
	x.need(body.Get("tools").Raw != "[]", "tools: empty array")
	for _, t := range body.Get("tools").Array() {
		x.tool(t.Get("function.name"), t.Get("function.parameters"))
	}
	previous := ""
	for _, message := range body.Get("messages").Array() {
		role, content := message.Get("role").Str, message.Get("content").Str
		x.need(role != previous || role == "tool", "conversation roles must alternate")
		switch previous = role; role {
		case "system":
			x.request.Instructions = content
		case "user":
			x.said(content)
		case "tool":
			x.result(message.Get("tool_call_id").Str, content)
		default:
			x.answered()
			x.need(role == "assistant" && (content != "" || message.Get("tool_calls.#").Int() > 0), "an assistant message needs content or tool_calls")
			for _, call := range message.Get("tool_calls").Array() {
				x.called(call.Get("id").Str, call.Get("function.name").Str, gjson.Parse(call.Get("function.arguments").Str))
			}
		}
	}
}

func (x *exchange) writeCompletions() {
	chunk := func(delta object) object {
		return object{"object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta, "finish_reason": nil}}}
	}
	x.send(chunk(object{"role": "assistant", "content": nil, "reasoning_content": x.answer.Thinking}))
	x.speak(func(word string) object { return chunk(object{"content": word}) })
	for i, call := range x.answer.Calls {
		x.send(chunk(object{"tool_calls": []object{{"index": i, "id": x.callIDs[i], "type": "function", "function": object{"name": call.Name}}}}))
		for _, half := range halves(call.Arguments) {
			x.send(chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}))
		}
	}
	x.mishap(object{"error": object{"code": 503, "message": "Overloaded"}})
	x.send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": x.ending("stop", "tool_calls", "length")}}})
	if input, output := x.usage(); x.body.Get("stream_options.include_usage").Bool() {
		x.send(object{"choices": []object{}, "usage": object{"prompt_tokens": input, "completion_tokens": output}})
	}
	fmt.Fprint(x.w, "data: [DONE]\n\n")
}
