package mcp

import (
	"bytes"
	"cmp"
	"context"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// takeCall is the direct path on standard streams. For a plain call it returns what runs and answers it, and else nil.
func (c *lineConn) takeCall(line []byte) (run func()) {
	message, client := readEnvelope(line), c.session.InitializeParams()
	// The SDK learns of the client from its first request.
	if client == nil || message.method != "tools/call" || !message.isPlain() {
		return nil
	}
	// Resolving may then wait, and would keep the messages behind this one from being read.
	if c.server.core.Expects() {
		return nil
	}
	call := message.request()
	entry, err := c.server.core.Resolve(c.ctx, &call)
	var written any
	if err != nil || entry.Nests() || jsonv2.Unmarshal(message.id, &written) != nil {
		return nil
	}
	id, err := jsonrpc.MakeID(written)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.logs || c.awaited[id] != nil || c.ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(c.ctx)
	taken := &awaited{reply: &reply{missing: 1}, cancel: cancel}
	c.awaited[id] = taken
	c.direct.Add(1)
	return func() {
		defer c.direct.Done()
		defer cancel()
		a := c.server.callUntilAsked(message.traced(ctx), entry, call, canAsk(cmp.Or(message.capabilities, client.Capabilities)))
		// As in [lineConn.Write], a connection that has ended is sent nothing.
		if a.needsPerson() && c.handOver(ctx, line, taken, a) || c.ctx.Err() != nil {
			return
		}
		if a.pause != nil {
			a.pause.call.cancel() // The client has cancelled it, and is sent nothing.
		}
		answer := oneLine(c.server.response(message, a, cmp.Or(message.revision, client.ProtocolVersion)))
		if answer = c.settle(id, answer); answer != nil && c.writeLine(answer) != nil {
			c.close()
		}
	}
}

// oneLine undoes the line breaks of a tool's own JSON. They can only stand between tokens.
func oneLine(message []byte) []byte {
	for _, lineBreak := range []string{"\n", "\r"} {
		if bytes.IndexByte(message, lineBreak[0]) >= 0 {
			message = bytes.ReplaceAll(message, []byte(lineBreak), nil)
		}
	}
	return message
}

// handOver has the SDK go on with a call that needs a person, and reports whether it will.
func (c *lineConn) handOver(ctx context.Context, line []byte, call *awaited, a answer) bool {
	request, err := jsonrpc.DecodeMessage(line)
	// A cancellation must not reach the SDK before the call does.
	c.delivering.Lock()
	defer c.delivering.Unlock()
	if err != nil || ctx.Err() != nil {
		return false
	}
	c.mu.Lock()
	call.asked = &a
	c.mu.Unlock()
	return c.pass(request)
}

// askedOf is the connection's [askedFunc].
func (c *lineConn) askedOf(id jsonrpc.ID) *answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.awaited[id]; call != nil {
		return call.asked
	}
	return nil
}
