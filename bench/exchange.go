package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// The revisions of MCP. A measure uses the stateless one unless its title says otherwise.
const (
	statelessRevision = "2026-07-28"
	sessionRevision   = "2025-11-25"
)

var (
	clientInfo    = object{"name": "bench", "version": "1.0.0"}
	statelessMeta = object{
		"io.modelcontextprotocol/protocolVersion":    statelessRevision,
		"io.modelcontextprotocol/clientInfo":         clientInfo,
		"io.modelcontextprotocol/clientCapabilities": object{},
	}
)

// An exchange is a request, ready to send, and what must come back. One goroutine uses it at a time.
type exchange struct {
	id      int
	request []byte
	want    []byte
	// accepted is the last answer that was found right. The same bytes need no second parse.
	accepted []byte
}

// exchanges prepares the project's calls for one client. No two clients have an id in common.
func (p *project) exchanges(client int, meta object, frame func(message []byte) []byte) []*exchange {
	var exchanges []*exchange
	for i, c := range p.calls {
		id := client*len(p.calls) + i + 1
		params := object{"name": p.tool, "arguments": c.input}
		if meta != nil {
			params["_meta"] = meta
		}
		message := encode(object{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
		exchanges = append(exchanges, &exchange{id: id, request: frame(message), want: encode(c.want)})
	}
	return exchanges
}

func (p *project) stdioExchanges() []*exchange {
	return p.exchanges(0, statelessMeta, func(message []byte) []byte { return append(message, '\n') })
}

// check accepts an answer that has the request's id, and the wanted result both as text and as structured content.
func (e *exchange) check(answer []byte) error {
	if e.accepted != nil && bytes.Equal(answer, e.accepted) {
		return nil
	}
	var message struct {
		ID     int
		Result struct {
			IsError           bool
			Content           []struct{ Text string }
			StructuredContent json.RawMessage
		}
	}
	err := json.Unmarshal(answer, &message)
	result := message.Result
	if result.IsError && len(result.Content) > 0 {
		return fmt.Errorf("the tool failed: %.600s", result.Content[0].Text)
	}
	if err != nil || message.ID != e.id || len(result.Content) != 1 ||
		!sameJSON([]byte(result.Content[0].Text), e.want) || !sameJSON(result.StructuredContent, e.want) {
		return fmt.Errorf("wrong answer: want id %d and the result %.200s, got %.600s", e.id, e.want, bytes.TrimSpace(answer))
	}
	e.accepted = bytes.Clone(answer)
	return nil
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
