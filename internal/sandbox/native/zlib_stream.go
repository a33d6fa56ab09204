package native

import (
	"bytes"
	"io"
	"iter"
)

// A codecStream is given a piece of input, and is then read until it has no more output.
type codecStream interface {
	write(input []byte, flush, last bool) error
	read() ([]byte, error)
}

func openCodecStream(state *State, args Args) (any, error) {
	c := codecOf(args)
	if c.expands {
		return state.Hold(newExpansion(c)), nil
	}
	stream := &compression{}
	var err error
	if stream.writer, err = c.compressor(&stream.output); err != nil {
		return nil, err
	}
	return state.Hold(stream), nil
}

// writeCodecStream takes a handle, input, whether to flush after it, and whether it is the last.
func writeCodecStream(state *State, args Args) (any, error) {
	stream, err := Held[codecStream](state, args.Int(0))
	if err != nil {
		return nil, err
	}
	return nil, stream.write(args.Bytes(1), args.Bool(2), args.Bool(3))
}

// readCodecStream returns the next piece of output, or nil when the input so far gives no more.
func readCodecStream(state *State, args Args) (any, error) {
	stream, err := Held[codecStream](state, args.Int(0))
	if err != nil {
		return nil, err
	}
	output, err := stream.read()
	if len(output) == 0 {
		return nil, err
	}
	return output, nil
}

type compression struct {
	writer compressor
	output bytes.Buffer
}

func (c *compression) write(input []byte, flush, last bool) error {
	switch _, err := c.writer.Write(input); {
	case err != nil:
		return err
	case last:
		return c.writer.Close()
	case flush:
		return c.writer.Flush()
	}
	return nil
}

func (c *compression) read() ([]byte, error) { return c.output.Next(c.output.Len()), nil }

// An expansion runs one of Go's decompressors, which pull their input, as a coroutine.
// It pauses with each piece of output, and with nil when it needs input.
type expansion struct {
	input  bytes.Buffer
	last   bool
	pause  func([]byte) bool
	resume func() ([]byte, bool)
	cancel func()
	done   bool
	err    error
}

func newExpansion(c codec) *expansion {
	e := &expansion{}
	e.resume, e.cancel = iter.Pull(func(yield func([]byte) bool) {
		e.pause = yield
		e.err = c.expand(e, e)
		e.done = true
	})
	return e
}

func (e *expansion) write(input []byte, _, last bool) error {
	if !e.done {
		e.input.Write(input)
	}
	e.last = last
	return nil
}

func (e *expansion) read() ([]byte, error) {
	output, _ := e.resume()
	return output, e.err
}

func (e *expansion) stop() { e.cancel() }

// Read is the decompressor's source.
func (e *expansion) Read(buffer []byte) (int, error) {
	for e.input.Len() == 0 {
		if e.last || !e.pause(nil) {
			return 0, io.EOF
		}
	}
	return e.input.Read(buffer)
}

// Write takes the decompressor's output.
func (e *expansion) Write(output []byte) (int, error) {
	if !e.pause(output) {
		return 0, errOutputFull
	}
	return len(output), nil
}
