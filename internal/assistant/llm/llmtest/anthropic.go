package llmtest

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

func (x *exchange) readAnthropic() {
	body := x.body
	x.tooLong = "prompt is too long: 200001 tokens > 200000 maximum"
	x.only(body, "model messages max_tokens system stream tools temperature top_p top_k")
	x.need(x.r.Header.Get("Anthropic-Version") != "", "anthropic-version: header is required")
	x.need(body.Get("max_tokens").Int() > 0 && body.Get("stream").Bool(), "max_tokens and stream are required")
	x.need(body.Get("temperature").Float() <= 1, "temperature: range: 0..1")
	x.need(!body.Get("temperature").Exists() || !body.Get("top_p").Exists(), "temperature and top_p cannot both be specified")
	x.need(body.Get("messages.0.role").Str == "user", "the first message must be the user's")
	x.need(body.Get("messages.@reverse.0.role").Str == "user", "the conversation must end with a user message")
	x.request.Instructions = body.Get("system.0.text").Str
	x.need(strings.Count(x.request.Body, `"cache_control":`) <= 4, "a maximum of 4 blocks with cache_control may be provided")
	for _, t := range body.Get("tools").Array() {
		x.only(t, "name description input_schema")
		x.tool(t.Get("name"), t.Get("input_schema"))
	}
	before := sha256.New()
	fmt.Fprint(before, body.Get("system").Raw, body.Get("tools").Raw)
	for _, message := range body.Get("messages").Array() {
		content := message.Get("content")
		if content.Type == gjson.String {
			content = gjson.Parse(`[{"type":"text","text":` + content.Raw + `}]`)
		}
		x.readBlocks(message.Get("role").Str, content, fmt.Sprintf("%x", before.Sum(nil)))
		// A mark for the cache is no part of what thinking is bound to.
		for _, block := range content.Array() {
			members, _ := block.Value().(object)
			delete(members, "cache_control")
			fmt.Fprint(before, members)
		}
	}
	x.bound = fmt.Sprintf("%x", before.Sum(nil))
}

func (x *exchange) readBlocks(role string, content gjson.Result, before string) {
	x.need(content.Get("#").Int() > 0, "all messages must have non-empty content")
	if role == "assistant" {
		x.answered()
	}
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; kind {
		case "text":
			x.need(strings.TrimSpace(block.Get("text").Str) != "", "text content blocks must contain non-whitespace text")
			if role == "user" {
				x.said(block.Get("text").Str)
			}
		case "thinking":
			x.need(x.issued[block.Get("signature").Str] == before, "invalid signature: the thinking block is bound to a different conversation")
		case "tool_use":
			x.called(block.Get("id").Str, block.Get("name").Str, block.Get("input"))
			x.need(x.signed[block.Get("id").Str] != before || content.Get("0.type").Str == "thinking", "expected thinking, but found tool_use")
		case "tool_result":
			x.need(block.Get("content.0.text").Str != "", "text content blocks must be non-empty")
			x.result(block.Get("tool_use_id").Str, block.Get("content.0.text").Str)
		default:
			x.need(false, "unknown block %q", kind)
		}
	}
}

func (x *exchange) writeAnthropic() {
	input, output := x.usage()
	x.send(object{"type": "message_start", "message": object{"id": "msg_1", "role": "assistant", "usage": object{"input_tokens": input, "output_tokens": 1}}})
	x.send(object{"type": "ping"})
	index := 0
	delta := func(kind, member, text string) object {
		return object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, member: text}}
	}
	block := func(start object, fill func()) {
		x.send(object{"type": "content_block_start", "index": index, "content_block": start})
		fill()
		x.send(object{"type": "content_block_stop", "index": index})
		index++
	}
	if x.answer.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, func() {
			x.send(delta("thinking_delta", "thinking", x.answer.Thinking))
			x.send(delta("signature_delta", "signature", x.signature))
		})
	}
	block(object{"type": "text", "text": ""}, func() { x.speak(func(word string) object { return delta("text_delta", "text", word) }) })
	for i, call := range x.answer.Calls {
		block(object{"type": "tool_use", "id": x.callIDs[i], "name": call.Name, "input": object{}}, func() {
			for _, half := range halves(call.Arguments) {
				x.send(delta("input_json_delta", "partial_json", half))
			}
		})
	}
	x.mishap(object{"type": "error", "error": object{"type": "overloaded_error", "message": "Overloaded"}})
	x.send(object{"type": "message_delta", "delta": object{"stop_reason": x.ending("end_turn", "tool_use", "max_tokens")}, "usage": object{"output_tokens": output}})
	x.send(object{"type": "message_stop"})
}
