package embedded

import (
	"bufio"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/rawio"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

const (
	bufferSize   = 64 << 10
	longestBatch = 40 * time.Microsecond
)

// A pipe is the worker's end of its connection to the host.
type pipe struct {
	from *bufio.Reader
	to   io.Writer
	// arrived has a token when frames have come since it was last taken.
	arrived chan struct{}

	mu     sync.Mutex
	frames []wire.Frame
	units  map[string]wire.Frame

	outMu sync.Mutex
	out   []byte
	// begun is when out got its first frame.
	begun time.Time
}

func openPipe() *pipe {
	from, _ := rawio.Inherited(os.Stdin)
	to, _ := rawio.Inherited(os.Stdout)
	return &pipe{
		from: bufio.NewReaderSize(rawio.Stream(from), bufferSize), to: rawio.Stream(to),
		arrived: make(chan struct{}, 1), units: map[string]wire.Frame{}, out: []byte(wire.Greeting),
	}
}

// hostHasGone ends the worker, whatever it is doing.
func hostHasGone() { os.Exit(0) }

func (p *pipe) receive() wire.Frame {
	frame, err := wire.Read(p.from)
	if err != nil {
		hostHasGone()
	}
	return frame
}

// read has a goroutine of its own, so that it sees a cancellation, or the host's death, whatever the engine is doing.
func (p *pipe) read(cancel func(call uint32)) {
	for {
		frame := p.receive()
		if frame.Kind == wire.Cancel {
			cancel(frame.ID)
		}
		p.mu.Lock()
		if frame.Kind == wire.Unit {
			p.units[string(frame.Head)] = frame
		} else {
			p.frames = append(p.frames, frame)
		}
		p.mu.Unlock()
		select {
		case p.arrived <- struct{}{}:
		default:
		}
	}
}

func (p *pipe) next() (wire.Frame, bool) {
	return p.take(func(wire.Frame) bool { return true })
}

// take removes the first frame that is wanted.
func (p *pipe) take(wanted func(wire.Frame) bool) (wire.Frame, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.frames, wanted)
	if i < 0 {
		return wire.Frame{}, false
	}
	frame := p.frames[i]
	copy(p.frames[1:], p.frames[:i])
	p.frames[0] = wire.Frame{}
	p.frames = p.frames[1:]
	return frame, true
}

func (p *pipe) takeUnit(name string) (wire.Frame, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	frame, ok := p.units[name]
	delete(p.units, name)
	return frame, ok
}

// await holds up the engine until find has a frame.
func (p *pipe) await(find func() (wire.Frame, bool)) wire.Frame {
	p.flush()
	for {
		if frame, ok := find(); ok {
			return frame
		}
		<-p.arrived
	}
}

// send adds a frame to the batch that the next flush writes.
func (p *pipe) send(frame wire.Frame) {
	p.outMu.Lock()
	if len(p.out) == 0 {
		p.begun = time.Now()
	}
	p.out = frame.AppendTo(p.out)
	full := len(p.out) >= bufferSize
	p.outMu.Unlock()
	if full {
		p.flush()
	}
}

// flushIfLate keeps a batch short. With long ones, a host and its worker take turns, and leave a core idle.
func (p *pipe) flushIfLate() {
	if time.Since(p.begun) >= longestBatch {
		p.flush()
	}
}

func (p *pipe) flush() {
	p.outMu.Lock()
	defer p.outMu.Unlock()
	if len(p.out) == 0 {
		return
	}
	if _, err := p.to.Write(p.out); err != nil {
		hostHasGone()
	}
	if p.out = p.out[:0]; cap(p.out) > 4*bufferSize {
		p.out = nil
	}
}

// decline hands back the calls that have not started, before the worker ends.
func (p *pipe) decline() {
	for {
		frame, ok := p.take(func(f wire.Frame) bool { return f.Kind == wire.Call })
		if !ok {
			p.flush()
			return
		}
		p.send(wire.Frame{Kind: wire.Declined, ID: frame.ID})
	}
}
