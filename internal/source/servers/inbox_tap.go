package servers

import (
	"bytes"
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A tappedTransport shows an [inbox] what its connection reads. Where the connection knows the call that a message is
// about, it puts that call's context in the message's Extra.
type tappedTransport struct {
	mcp.Transport
	inbox *inbox
}

func (t tappedTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	return tappedConnection{connection, t.inbox}, err
}

type tappedConnection struct {
	mcp.Connection
	inbox *inbox
}

func (c tappedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok {
		from, known := request.Extra.(context.Context)
		if !known {
			from = context.Background()
		}
		c.inbox.hear(from, request)
	}
	return message, err
}

// longestHeard bounds the events that a [tappedStream] keeps a copy of. Longer ones are results.
const longestHeard = 64 << 10

// A tappedStream does the same for the events of one HTTP response. The SDK's connection cannot be wrapped there, since
// the SDK sets it up through private methods, and would not say which request a message came with.
type tappedStream struct {
	io.ReadCloser
	inbox *inbox
	// from is the context of the HTTP request.
	from context.Context
	// line is the unfinished line, and data the event's so far.
	line, data []byte
}

func (s *tappedStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	for part := range bytes.Lines(p[:n]) {
		s.line = append(s.line, part[:min(len(part), longestHeard-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			s.endLine(bytes.TrimRight(s.line, "\r\n"))
			s.line = s.line[:0]
		}
	}
	return n, err
}

func (s *tappedStream) endLine(line []byte) {
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && len(s.data) < longestHeard {
		s.data = append(s.data, data...)
	}
	if len(line) > 0 {
		return
	}
	if bytes.Contains(s.data, []byte(`"method"`)) {
		message, _ := jsonrpc.DecodeMessage(s.data) // The SDK reports what is not a message.
		if request, ok := message.(*jsonrpc.Request); ok {
			s.inbox.hear(s.from, request)
		}
	}
	s.data = s.data[:0]
}
