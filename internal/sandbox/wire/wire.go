// Package wire is the format of the frames that pass between the host and a worker.
//
// A frame is a 17-byte header (kind, id, arg, and the lengths of head and body, all little-endian), a head of
// text or JSON, and a body of bytes that never has to be encoded. Both ends are the same binary, so the format has no version.
package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"time"
)

// A Kind says what a frame is for.
type Kind uint8

// Frames from the host.
const (
	// Unit hands over the bytecode in Body under the name in Head. Arg is 1 if Body says why there is none.
	Unit Kind = iota + 1
	// Start runs the runtime and the bundle, which came as units, with the settings in Head.
	Start
	// Call begins call ID, which may spend Arg milliseconds running JavaScript. Head is its public id,
	// a space and its description. Body is its input.
	Call
	// Cancel ends call ID. The worker answers with its outcome, unless it has sent that already.
	Cancel
	// Reply answers request ID of call Arg with the JSON in Head and the bytes in Body.
	// A stream is a handle, read by repeated requests.
	Reply
	// Refusal answers request ID with the fields of an error in Head.
	Refusal
	// Compile is a call that turns the script in Body, named Head, into bytecode.
	Compile
	// Confine is the first frame. Head has the worker's limits.
	Confine
	// Revoke says that the token behind the cancelled call ID has ended, so that its timers end too.
	Revoke
)

// Frames from the worker.
const (
	// Result is the outcome of call ID: its value in Body, and any parts beside that in Head.
	Result Kind = iota + 16
	// Failure is the outcome of call ID, described in Head.
	Failure
	// Request ID asks for I/O on behalf of call Arg, or of none if Arg is 0. Head is an operation, a space and its JSON arguments.
	Request
	// Log is what call Arg printed: the level in Head and the text in Body.
	Log
	// Progress tells how far call Arg has come.
	Progress
	// Notify is a Request that wants no reply.
	Notify
	// Wait is a Request during which the worker does nothing else.
	Wait
	// Link asks for the Unit named in Head, and waits for it.
	Link
	// Limit says that call ID, or work of no call, passed the limit in Head. The worker starts no further call.
	Limit
	// Declined says that call ID has not started and will not, so that another worker may have it.
	Declined
	// Running says that the code of call ID is about to run, or with 0 that a turn has ended. Only V8 sends it.
	Running
	// Compute is a Wait for a function of the package native, which V8 does not contain.
	Compute
)

// Kinds gives the TypeScript in a worker the kinds that it uses, by name.
func Kinds() map[string]Kind {
	return map[string]Kind{
		"Unit": Unit, "Start": Start, "Call": Call, "Cancel": Cancel, "Revoke": Revoke, "Reply": Reply, "Refusal": Refusal,
		"Result": Result, "Failure": Failure, "Request": Request, "Log": Log, "Progress": Progress, "Notify": Notify,
		"Wait": Wait, "Link": Link, "Running": Running, "Compute": Compute, "Compile": Compile,
	}
}

// The heads of a Limit frame.
const (
	LimitCPU    = "cpu"
	LimitMemory = "memory"
)

// To stop a call costs its worker, so a cancelled one may go on running JavaScript: for GraceAlone,
// or for GraceAmongOthers while the worker has begun other calls. Its cpu limit holds throughout.
const (
	GraceAlone       = time.Second
	GraceAmongOthers = 30 * time.Second
)

// Greeting is the first thing that a worker writes. What stands before it was printed by the init
// functions of a program that imports toolrack.
const Greeting = "\ntoolrack worker\n"

// MaxSize is the most bytes that a frame's head and body may have together.
const MaxSize = 64<<20 + 1<<16

const headerSize = 17

// A Frame is one message.
type Frame struct {
	Kind       Kind
	ID, Arg    uint32
	Head, Body []byte
}

// Size is the length of head and body together.
func (f Frame) Size() int { return len(f.Head) + len(f.Body) }

// AppendTo appends the frame's bytes to buffer.
func (f Frame) AppendTo(buffer []byte) []byte {
	buffer = append(buffer, byte(f.Kind))
	for _, field := range [...]uint32{f.ID, f.Arg, uint32(len(f.Head)), uint32(len(f.Body))} {
		buffer = binary.LittleEndian.AppendUint32(buffer, field)
	}
	return append(append(buffer, f.Head...), f.Body...)
}

// Read returns the next frame, whose bytes are its own.
func Read(r *bufio.Reader) (Frame, error) {
	header, err := r.Peek(headerSize)
	if err != nil {
		return Frame{}, err
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(header[1+4*i:]) }
	f := Frame{Kind: Kind(header[0]), ID: field(0), Arg: field(1)}
	head, size := int64(field(2)), int64(field(2))+int64(field(3))
	if size > MaxSize {
		return Frame{}, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, MaxSize)
	}
	if _, err := r.Discard(headerSize); err != nil {
		return Frame{}, err
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(r, content); err != nil {
		return Frame{}, err
	}
	f.Head, f.Body = content[:head:head], content[head:]
	return f, nil
}
