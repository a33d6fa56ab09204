package mcp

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
