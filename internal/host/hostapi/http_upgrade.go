package hostapi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // The WebSocket handshake prescribes it.
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gobwas/ws"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// maxMessage bounds a WebSocket message, which is held whole so that no secret can lie across two pieces.
const maxMessage = 32 << 20

// An upgrade is a connection on which HTTP has given way to another protocol. A WebSocket reaches the worker as
// messages, which are guarded as bodies are. Any other protocol reaches it as bytes, guarded as a raw socket's are.
type upgrade struct {
	// key is that of a WebSocket's handshake, and empty for another protocol.
	key  string
	swap guard.Swap

	conn      io.ReadWriteCloser
	reader    *bufio.Reader
	concealer *guard.Concealer
	watch     *guard.Socket

	reading, writing sync.Mutex
	// partial is the message whose frames are still coming in, if its opcode is set.
	partial ws.Frame
}

// askForUpgrade prepares a request that has an Upgrade header.
func (o *outgoing) askForUpgrade(protocol string) {
	o.upgrade = &upgrade{}
	if !strings.EqualFold(protocol, "websocket") {
		o.diverted = "in an upgrade to a protocol other than WebSocket"
		return
	}
	if scheme, ok := map[string]string{"ws": "http", "wss": "https"}[o.url.Scheme()]; ok {
		o.url.SetProtocol(scheme)
	}
	// The one extension in use is compression, and a value cannot be found in compressed bytes.
	o.headers = slices.DeleteFunc(o.headers, func(h header) bool { return h.key == "sec-websocket-extensions" || h.key == "sec-websocket-key" })
	o.upgrade.key = base64.StdEncoding.EncodeToString([]byte(rand.Text()[:16]))
	o.headers = append(o.headers, header{"sec-websocket-key", "Sec-WebSocket-Key", o.upgrade.key})
}

// accept takes over the connection of a response that switches protocols.
func (u *upgrade) accept(x *exchange, response *http.Response) error {
	context.AfterFunc(x.ctx, func() { _ = response.Body.Close() })
	conn, switched := response.Body.(io.ReadWriteCloser)
	proof := sha1.Sum([]byte(u.key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")) //nolint:gosec // As above.
	if !switched || u.key != "" && response.Header.Get("Sec-WebSocket-Accept") != base64.StdEncoding.EncodeToString(proof[:]) {
		return &Error{Code: "EPROTO", Message: "the server's answer to the upgrade is not valid"}
	}
	response.Header.Del("Sec-WebSocket-Accept")
	u.conn, u.reader = conn, bufio.NewReaderSize(conn, pieceSize)
	u.concealer, u.watch = u.swap.Guard.ConcealerFor(u.swap.To), u.swap.Guard.NewSocket(u.swap.To)
	x.upgrade.Store(u)
	return nil
}

// A message has a WebSocket's opcode, or none for the bytes of another protocol. End stands for the end of one direction.
type message struct {
	Handle int       `json:"handle,omitempty"`
	Opcode ws.OpCode `json:"opcode,omitempty"`
	End    bool      `json:"end,omitempty"`
}

func onUpgrade(serve func(u *upgrade, args message, body []byte) (reply, error)) handler {
	return typed(func(s *Scope, args message, body []byte) (reply, error) {
		x, done, err := use[*exchange](s, args.Handle)
		if err != nil {
			return reply{}, err
		}
		defer done()
		u := x.upgrade.Load()
		if u == nil {
			return reply{}, errors.New("the request has not been upgraded")
		}
		result, err := serve(u, args, body)
		if err != nil {
			return reply{}, x.failure(err)
		}
		return result, nil
	})
}

func (u *upgrade) read(message, []byte) (reply, error) {
	u.reading.Lock()
	defer u.reading.Unlock()
	next := u.nextMessage
	if u.key == "" {
		next = u.nextBytes
	}
	opcode, data, err := next()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return reply{value: message{End: true}}, nil
	}
	return reply{message{Opcode: opcode}, data}, err
}

func (u *upgrade) nextBytes() (ws.OpCode, []byte, error) {
	if _, err := u.reader.Peek(1); err != nil {
		return 0, nil, err
	}
	data := make([]byte, u.reader.Buffered())
	_, err := u.reader.Read(data)
	u.watch.Mask(data)
	return 0, data, err
}

// nextMessage returns a whole message, or a control frame, which may come between the frames of one.
func (u *upgrade) nextMessage() (ws.OpCode, []byte, error) {
	for {
		state := ws.StateClientSide
		if u.partial.Header.OpCode != ws.OpContinuation {
			state |= ws.StateFragmented
		}
		head, err := ws.ReadHeader(u.reader)
		if err == nil {
			err = ws.CheckHeader(head, state)
		}
		if err != nil {
			return 0, nil, err
		}
		if head.Length > int64(maxMessage-len(u.partial.Payload)) {
			return 0, nil, &Error{Code: "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH", Message: fmt.Sprintf("a WebSocket message may have at most %dMB", maxMessage>>20)}
		}
		frame := &u.partial
		if head.OpCode.IsControl() {
			frame = &ws.Frame{}
		}
		if head.OpCode != ws.OpContinuation {
			frame.Header = head
		}
		payload := bytes.NewBuffer(frame.Payload)
		if _, err := io.CopyN(payload, u.reader, head.Length); err != nil {
			return 0, nil, err
		}
		if frame.Payload = payload.Bytes(); head.Fin {
			opcode := frame.Header.OpCode
			*frame = ws.Frame{}
			data := u.conceal(opcode, payload.Bytes())
			if err := u.concealer.Check("a WebSocket's message"); err != nil {
				return 0, nil, err
			}
			return opcode, data, nil
		}
	}
}

func (u *upgrade) conceal(opcode ws.OpCode, payload []byte) []byte {
	if payload = u.concealer.Whole(payload); opcode.IsControl() && len(payload) > ws.MaxControlFramePayloadSize {
		// A placeholder can be longer than its value. The first two bytes of a close frame are its code.
		return append(payload[:2], "[redacted]"...)
	}
	return payload
}

func (u *upgrade) write(args message, body []byte) (_ reply, err error) {
	u.writing.Lock()
	defer u.writing.Unlock()
	switch {
	case args.End:
		if conn, ok := u.conn.(stream); ok {
			_ = conn.CloseWrite() // It fails only when the other side is gone, which the reader reports.
		}
	case u.key == "":
		if err = u.watch.CheckWrite(body); err == nil {
			_, err = u.conn.Write(body)
		}
	default:
		if body, err = u.swap.Body(body, ""); err == nil {
			err = ws.WriteFrame(u.conn, ws.MaskFrame(ws.NewFrame(args.Opcode, true, body)))
		}
	}
	return reply{}, err
}
