package llmtest

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"
)

func (x *exchange) readOllama() {
	body := x.body
	x.tooLong = "the input length exceeds the context length"
	x.only(body, "model messages stream tools options truncate shift")
	x.need(body.Get("truncate").Type == gjson.False && body.Get("shift").Type == gjson.False, "what does not fit would be dropped in silence")
	x.need(body.Get("options.num_ctx").Int() > 4096, "the context would be the default")
	for _, t := range body.Get("tools").Array() {
		x.tool(t.Get("function.name"), t.Get("function.parameters"))
	}
	for _, message := range body.Get("messages").Array() {
		x.only(message, "role content thinking tool_calls tool_name tool_call_id")
		switch content := message.Get("content").Str; message.Get("role").Str {
		case "system":
			x.request.Instructions = content
		case "user":
			x.said(content)
		case "tool":
			x.result(message.Get("tool_call_id").Str, content)
		default:
			x.answered()
			for _, call := range message.Get("tool_calls").Array() {
				x.called(call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments"))
			}
		}
	}
}

func (x *exchange) writeOllama() {
	x.jsonLines = true
	x.w.Header().Set("Content-Type", "application/x-ndjson")
	x.send(object{"message": object{"thinking": x.answer.Thinking}})
	x.speak(func(word string) object { return object{"message": object{"content": word}} })
	for i, call := range x.answer.Calls {
		function := object{"name": call.Name, "arguments": json.RawMessage(cmp.Or(call.Arguments, "{}"))}
		x.send(object{"message": object{"tool_calls": []object{{"id": x.callIDs[i], "function": function}}}})
	}
	x.mishap(object{"error": "Overloaded"})
	input, output := x.usage()
	x.send(object{"done": true, "done_reason": x.ending("stop", "", "length"), "prompt_eval_count": input, "eval_count": output})
}
