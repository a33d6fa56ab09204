package hostapi

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/andybalholm/brotli"

	"github.com/toolrack/toolrack/internal/host/guard"
)

const (
	pieceSize = 32 << 10
	// readAhead is how many pieces are read before the worker asks. A body that fits frees its connection unread.
	readAhead = 4
	// A head waits headGrace for up to firstSize of its body, which usually saves the worker a second request.
	headGrace = 5 * time.Millisecond
	firstSize = 128<<10 - pieceSize
	// batchSize is what a later reply gathers. With its last piece each size stays below a power of two,
	// to which the worker's allocator would round it up.
	batchSize  = 256<<10 - pieceSize
	maxCodings = 5
)

var buffers = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// A download is a response's body on its way to the worker.
type download struct {
	guard  *guard.Guard
	pieces chan []byte
	// err is set before pieces is closed.
	err error

	mu        sync.Mutex
	concealer *guard.Concealer
	collected int64
}

func startDownload(g *guard.Guard, concealer *guard.Concealer, x *exchange, response *http.Response, codings []string) *download {
	d := &download{guard: g, concealer: concealer, pieces: make(chan []byte, readAhead)}
	go func() {
		defer close(d.pieces)
		defer response.Body.Close()
		if err := d.pump(x, response.Body, codings); err != io.EOF { //nolint:errorlint // Readers return EOF itself.
			d.err = x.failure(err)
		}
	}()
	return d
}

func (d *download) pump(x *exchange, body io.Reader, codings []string) (err error) {
	for _, coding := range slices.Backward(codings) {
		if body, err = decoderFor(coding)(body); err != nil {
			return err
		}
	}
	buffer := buffers.Get().(*[pieceSize]byte)
	defer buffers.Put(buffer)
	for err == nil {
		var size int
		if size, err = body.Read(buffer[:]); size > 0 {
			select {
			case d.pieces <- bytes.Clone(buffer[:size]):
			case <-x.ctx.Done():
				return x.ctx.Err()
			}
		}
	}
	return err
}

// gather adds pieces to data until it has size bytes, the body ends, or the deadline passes with no piece at hand.
func (d *download) gather(data []byte, size int, deadline <-chan time.Time) (_ []byte, ended bool) {
	for len(data) < size {
		var piece []byte
		select {
		case piece = <-d.pieces:
		default:
			if deadline == nil {
				return data, false
			}
			select {
			case piece = <-d.pieces:
			case <-deadline:
				return data, false
			}
		}
		if piece == nil {
			return data, true
		}
		if data == nil {
			data = piece
		} else {
			data = append(data, piece...)
		}
	}
	return data, false
}

// first returns what goes with the head. An error is left for next, as the request itself succeeded.
func (d *download) first(contentType string) (data []byte, finished bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var deadline <-chan time.Time
	if !strings.HasPrefix(contentType, "text/event-stream") {
		timer := time.NewTimer(headGrace)
		defer timer.Stop()
		deadline = timer.C
	}
	data, ended := d.gather(nil, firstSize, deadline)
	if finished = ended && d.err == nil; finished {
		data = d.concealer.Whole(data)
	} else {
		data = d.concealer.Next(data, false)
	}
	if d.refusal() != nil {
		return nil, false
	}
	return data, finished
}

func (d *download) refusal() error { return d.concealer.Check("a response") }

// next waits for more of the body.
func (d *download) next(whole bool) (data []byte, finished bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var deadline <-chan time.Time
	if whole {
		// One that never comes.
		deadline = make(chan time.Time)
	}
	for len(data) == 0 && !finished && d.refusal() == nil {
		data, finished = d.gather(<-d.pieces, batchSize, deadline)
		if finished && d.err != nil {
			if len(data) == 0 {
				return nil, false, d.err
			}
			finished = false
		}
		data = d.concealer.Next(data, finished)
	}
	if err := d.refusal(); err != nil {
		return nil, false, err
	}
	if whole {
		d.collected += int64(len(data))
	}
	// The worker joins the pieces, so it holds the body twice.
	if limit := d.guard.Limits().Memory / 2; d.collected > limit {
		return nil, false, &Error{Code: "UND_ERR_RES_EXCEEDED_MAX_SIZE", Message: fmt.Sprintf(
			"the response is larger than %dMB, half of the memory limit. Read it as a stream, or raise memory under [limits]", limit>>20)}
	}
	return data, finished, nil
}

func decoderFor(coding string) func(io.Reader) (io.Reader, error) {
	switch coding {
	case "gzip", "x-gzip":
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "br":
		return func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil }
	case "deflate":
		return inflate
	}
	return nil
}

// inflate also takes deflate without zlib's header, which servers send and Node accepts.
func inflate(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(1)
	if err != nil {
		return nil, err
	}
	const zlibMethod = 8
	if start[0]&0x0f == zlibMethod {
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}

// knownCodings returns a body's codings in the order they were applied, or none if it cannot be decoded.
func knownCodings(headers http.Header) (codings []string) {
	for _, value := range headers["Content-Encoding"] {
		for coding := range strings.SplitSeq(strings.ToLower(value), ",") {
			coding = strings.TrimSpace(coding)
			if decoderFor(coding) == nil || len(codings) == maxCodings {
				return nil
			}
			codings = append(codings, coding)
		}
	}
	return codings
}

// onlyKnownCodings narrows an Accept-Encoding header to what can be decoded here.
func onlyKnownCodings(accepted string) string {
	known := slices.DeleteFunc(strings.Split(accepted, ","), func(offer string) bool {
		coding, _, _ := strings.Cut(offer, ";")
		return decoderFor(strings.ToLower(strings.TrimSpace(coding))) == nil
	})
	return cmp.Or(strings.TrimSpace(strings.Join(known, ",")), "identity")
}
