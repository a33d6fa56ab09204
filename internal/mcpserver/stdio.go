package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio serves one client, whose messages are lines of at most maxLine bytes. It returns when ctx ends,
// when the client has left, or when in has ended and every request is answered.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, maxLine int) error {
	stopped := ctx.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies, endReplies := context.WithCancel(ctx)
	defer endReplies()
	ctx = context.WithValue(ctx, repliesKey{}, replies)
	conn := &lineConn{
		server:     s,
		ctx:        ctx,
		inputEnded: endReplies,
		out:        out,
		incoming:   make(chan jsonrpc.Message),
		answered:   make(chan struct{}, 1),
		awaited:    map[jsonrpc.ID]*awaited{},
		close:      cancel,
	}
	var err error
	conn.session, err = s.listener(ctx).Connect(withClient(context.WithValue(ctx, askedKey{}, conn.askedOf)), conn, nil)
	if err != nil {
		return err
	}
	go conn.receive(bufio.NewReaderSize(in, 64<<10), maxLine)
	return conn.wait(stopped)
}

// unreadGrace is how long a server that is stopped waits for its client to read an answer.
const unreadGrace = time.Second

// wait returns when the session and its calls have ended. Once stopped, it gives up on a write that is stuck.
func (c *lineConn) wait(stopped <-chan struct{}) error {
	ended := make(chan error, 1)
	go func() {
		err := c.session.Wait()
		// Under the lock, so that no call is taken from now on.
		c.mu.Lock()
		c.close()
		c.mu.Unlock()
		c.direct.Wait()
		ended <- err
	}()
	for look := (<-chan time.Time)(nil); ; {
		select {
		case err := <-ended:
			return err
		case <-stopped:
			stopped, look = nil, time.Tick(unreadGrace)
		case <-look:
			if !c.writing.TryLock() {
				return nil
			}
			c.writing.Unlock()
		}
	}
}

// A lineConn is the stdio transport. The SDK's own gives up at the first line that
// it cannot parse, and drops the answers that are due when the input ends.
type lineConn struct {
	server   *Server
	session  *mcp.ServerSession
	ctx      context.Context
	out      io.Writer
	incoming chan jsonrpc.Message
	answered chan struct{}
	close    func()
	// inputEnded releases the calls that wait for an answer from the client.
	inputEnded func()

	mu      sync.Mutex
	awaited map[jsonrpc.ID]*awaited
	readErr error
	// logs is set once the client has asked for them.
	logs bool

	// direct counts the calls on the direct path.
	direct              sync.WaitGroup
	delivering, writing sync.Mutex
}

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

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.close()
	return nil
}

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.readErr != nil {
			return nil, c.readErr
		}
		return nil, io.EOF
	}
}

func (c *lineConn) receive(in *bufio.Reader, maxLine int) {
	defer c.close()
	for {
		line, err := readLine(in, maxLine)
		if len(line) > maxLine {
			c.refuse(jsonrpc.CodeInvalidRequest, fmt.Sprintf("a message may have at most %d MB", maxLine>>20))
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 && !c.deliver(line) {
			return
		}
		if errors.Is(err, io.EOF) {
			c.inputEnded()
			c.drain()
			return
		}
		if err != nil {
			c.mu.Lock()
			c.readErr = err
			c.mu.Unlock()
			return
		}
	}
}

// readLine reads to the end of a line, but stops keeping it once it is longer than limit.
func readLine(in *bufio.Reader, limit int) (line []byte, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= limit {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// deliver hands a line's messages to the direct path or the SDK, and reports whether the connection is still open.
func (c *lineConn) deliver(line []byte) bool {
	if run := c.takeCall(line); run != nil {
		go run()
		return true
	}
	c.delivering.Lock()
	defer c.delivering.Unlock()
	messages, err := decodeLine(line)
	if err == nil {
		err = c.expect(messages, &reply{batch: line[0] == '['})
	}
	if err != nil {
		if isJSON(line) {
			c.refuse(jsonrpc.CodeInvalidRequest, "not a valid JSON-RPC message: "+err.Error())
		} else {
			c.refuse(jsonrpc.CodeParseError, "the line is not JSON. Send one JSON-RPC message on each line")
		}
		return true
	}
	return c.pass(messages...)
}

func (c *lineConn) pass(messages ...jsonrpc.Message) bool {
	for _, message := range messages {
		select {
		case c.incoming <- message:
		case <-c.ctx.Done():
			return false
		}
	}
	return true
}

func decodeLine(line []byte) ([]jsonrpc.Message, error) {
	var parts []json.RawMessage
	if line[0] != '[' && isJSON(line) {
		parts = append(parts, line)
	} else if json.Unmarshal(line, &parts) != nil || len(parts) == 0 {
		return nil, errors.New("it holds no message")
	}
	messages := make([]jsonrpc.Message, len(parts))
	for i, part := range parts {
		var err error
		if messages[i], err = jsonrpc.DecodeMessage(part); err != nil {
			return nil, err
		}
	}
	return messages, nil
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
	for id, call := range calls {
		c.awaited[id] = call
	}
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

// Write sends nothing once the connection has ended: that may be because the client has died, and SIGPIPE would cut the shutdown short.
func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	if c.ctx.Err() != nil {
		return nil //nolint:nilerr // Ending is no failure.
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		if line = c.settle(response.ID, line); line == nil {
			return nil
		}
	}
	return c.writeLine(line)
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

// refuse answers a line that has no id to answer to.
func (c *lineConn) refuse(code int64, reason string) {
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%s}}`, code, appendString(nil, reason))
	if c.writeLine(line) != nil {
		c.close()
	}
}

func (c *lineConn) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}
