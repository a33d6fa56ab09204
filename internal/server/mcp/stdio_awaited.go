package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// awaited is a request that has not been answered.
type awaited struct {
	reply *reply
	// endless is set for a subscription, which only the client ends.
	endless   bool
	cancelled bool
	// cancel is set on the direct path, and asked if that has handed the call over.
	cancel func()
	asked  *answer
}

// A reply gathers the answers to one line: several for a batch, and otherwise one.
type reply struct {
	batch   bool
	missing int
	answers [][]byte
}

// expect notes the requests among messages, and the cancellations of earlier ones.
func (c *lineConn) expect(messages []jsonrpc.Message, r *reply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := map[jsonrpc.ID]*awaited{}
	for _, message := range messages {
		request, ok := message.(*jsonrpc.Request)
		switch {
		case !ok:
		case request.IsCall():
			if c.awaited[request.ID] != nil || calls[request.ID] != nil {
				return fmt.Errorf("the id %v belongs to a request that is still running", request.ID.Raw())
			}
			calls[request.ID] = &awaited{reply: r, endless: request.Method == "subscriptions/listen"}
			c.logs = c.logs || request.Method == "logging/setLevel"
		case request.Method == "notifications/cancelled":
			if call := c.awaited[cancelledID(request.Params)]; call != nil {
				if call.cancelled = true; call.cancel != nil {
					call.cancel()
				}
			}
		}
	}
	r.missing = len(calls)
	maps.Copy(c.awaited, calls)
	return nil
}

// cancelledID gives an id that no request has when params names none.
func cancelledID(params json.RawMessage) jsonrpc.ID {
	var cancelled mcp.CancelledParams
	if json.Unmarshal(params, &cancelled) != nil {
		return jsonrpc.ID{}
	}
	id, _ := jsonrpc.MakeID(cancelled.RequestID)
	return id
}

// drain waits for the answers that are due, for as long as someone is there to read them.
func (c *lineConn) drain() {
	look := time.NewTicker(100 * time.Millisecond)
	defer look.Stop()
	for c.owesAnswer() && !hungUp(c.out) {
		select {
		case <-c.answered:
		case <-look.C:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *lineConn) owesAnswer() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.awaited {
		if !call.endless && !call.cancelled {
			return true
		}
	}
	return false
}

// settle takes the answer to a request, and gives the line that is now ready to be written, if one is.
func (c *lineConn) settle(id jsonrpc.ID, answer []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.awaited[id]
	if call == nil {
		return answer
	}
	delete(c.awaited, id)
	select {
	case c.answered <- struct{}{}:
	default:
	}
	r := call.reply
	if !call.cancelled {
		r.answers = append(r.answers, answer)
	}
	if r.missing--; r.missing > 0 || len(r.answers) == 0 {
		return nil
	}
	if r.batch {
		return fmt.Appendf(nil, "[%s]", bytes.Join(r.answers, []byte(",")))
	}
	return answer
}
