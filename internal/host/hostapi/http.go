package hostapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/charmap"
)

// A small exchange takes one request of the worker's, http.send. The others are for what that cannot do alone:
type sendArgs struct {
	URL    string `json:"url"`
	Method string `json:"method"`
	// Headers alternates names and values, as Node's rawHeaders does.
	Headers []string `json:"headers"`
	// Type is the body's Content-Type, unless Headers has one.
	Type string `json:"type"`
	// Length is that of a streamed body, if it is known and Headers does not give it.
	Length int64 `json:"length"`
	// Redirect is "follow", which is the default, "manual" or "error".
	Redirect string `json:"redirect"`
	// Raw adds none of fetch's headers, joins none, honours Host, and leaves a response compressed where it can.
	Raw bool `json:"raw"`
	// TLS is for https URLs.
	TLS tlsOptions `json:"tls"`
	// Handle is from http.open, if that was used.
	Handle int `json:"handle"`
}

type responseHead struct {
	Status     int    `json:"status"`
	StatusText string `json:"statusText"`
	URL        string `json:"url"`
	Redirected bool   `json:"redirected,omitempty"`
	// Headers has names and values on alternate lines. One string costs the worker far less than a list.
	Headers string `json:"headers"`
	// Handle is set if there is more of the body to read.
	Handle int `json:"handle,omitempty"`
}

// An exchange is a request and its response. Closing it aborts both.
type exchange struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// callCancelled is closed when the call is, after which a request that is waiting its turn is not sent.
	callCancelled <-chan struct{}
	// uploading is set until a streamed body has ended. Such a request gets no grace.
	uploading atomic.Bool
	// The worker writes a streamed body to feed, and the transport reads it from upload.
	upload   *io.PipeReader
	feed     *io.PipeWriter
	sent     atomic.Bool
	download atomic.Pointer[download]
	upgrade  atomic.Pointer[upgrade]
}

func newExchange(s *Scope) *exchange {
	x := &exchange{callCancelled: s.cancelled}
	x.ctx, x.cancel = context.WithCancelCause(context.WithValue(s.ctx, exchangeKey{}, x))
	return x
}

type exchangeKey struct{}

// untilAborted ends a dial when the request that began it is aborted. net/http would let it run on,
// so a tool that aborts in a loop could have any number in progress.
func untilAborted(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		x := ctx.Value(exchangeKey{}).(*exchange)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(x.ctx, func() {
			// If another connection served the request, this one is a useful spare.
			if x.download.Load() == nil {
				cancel()
			}
		})()
		return dial(ctx, network, address)
	}
}

func (x *exchange) Close() error {
	x.cancel(nil)
	if x.upload != nil {
		x.upload.CloseWithError(context.Canceled)
		x.feed.CloseWithError(context.Canceled)
	}
	return nil
}

// failure prefers the reason for which the exchange was stopped to the error that stopping it caused.
func (x *exchange) failure(err error) error {
	return networkError(cmp.Or(context.Cause(x.ctx), err))
}

func openExchange(s *Scope, args struct{ Upload bool }, _ []byte) (reply, error) {
	x := newExchange(s)
	if args.Upload {
		x.upload, x.feed = io.Pipe()
		x.uploading.Store(true)
	}
	id, err := s.hold(x, untilIdle)
	return reply{value: id}, err
}

// largeBody is the size above which a body that comes in one piece is an upload, which gets no grace.
const largeBody = 64 << 10

func sendRequest(s *Scope, args sendArgs, body []byte) (reply, error) {
	var x *exchange
	if args.Handle == 0 {
		x = newExchange(s)
	} else {
		opened, done, err := use[*exchange](s, args.Handle)
		if err != nil {
			return reply{}, err
		}
		defer done()
		if x = opened; x.sent.Swap(true) {
			return reply{}, errors.New("the request has been sent already")
		}
	}
	if len(body) > largeBody {
		answered := make(chan struct{})
		defer close(answered)
		go func() {
			select {
			case <-s.cancelled:
				_ = x.Close()
			case <-answered:
			}
		}()
	}
	head, first, finished, err := x.run(s, &args, body)
	if err != nil || finished {
		_ = x.Close()
		s.release(args.Handle)
	} else if head.Handle = args.Handle; head.Handle == 0 {
		head.Handle, err = s.hold(x, untilIdle)
	}
	return reply{head, first}, err
}

// run returns the response's head with as much of its body as is at hand, and whether that is all of it.
func (x *exchange) run(s *Scope, args *sendArgs, body []byte) (head *responseHead, first []byte, finished bool, err error) {
	request, err := newOutgoing(s, args, body, x)
	if err != nil {
		return nil, nil, false, err
	}
	if request.url.Scheme() == "data" {
		head, first, err = readDataURL(request.url.Href(true))
		return head, first, true, err
	}
	c, err := clientFor(s, request)
	if err != nil {
		return nil, nil, false, err
	}
	response, err := c.follow(request) //nolint:bodyclose // The download closes it.
	if err != nil {
		return nil, nil, false, x.failure(err)
	}
	var codings []string
	// A value cannot be found in compressed bytes, so a toolset with secrets gets none.
	if !args.Raw || s.guard.HidesSecrets() {
		codings = knownCodings(response.Header)
	}
	if args.Raw && len(codings) > 0 {
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
	}
	concealer := s.guard.ConcealerFor(endpointOf(request.url))
	concealer.ExpectBasic(request.authorization.written, request.authorization.sent)
	if response.StatusCode == http.StatusSwitchingProtocols {
		if err := request.upgrade.accept(x, response); err != nil {
			return nil, nil, false, err
		}
	} else if finished = response.Body == http.NoBody; !finished {
		d := startDownload(s.guard, concealer, x, response, codings)
		x.download.Store(d)
		first, finished = d.first(response.Header.Get("Content-Type"))
		if finished && len(codings) == 0 && response.ContentLength > 0 && response.ContentLength != int64(len(first)) {
			response.Header.Set("Content-Length", strconv.Itoa(len(first)))
		}
	}
	_, statusText, _ := strings.Cut(response.Status, " ")
	return &responseHead{
		Status:     response.StatusCode,
		StatusText: fromLatin1(concealer.WholeString(statusText)),
		URL:        request.shownURL(),
		Redirected: request.redirects > 0,
		Headers:    fromLatin1(concealer.WholeString(headerLines(response))),
	}, first, finished, nil
}

func headerLines(response *http.Response) string {
	// net/http takes these two out of the headers.
	if len(response.TransferEncoding) > 0 {
		response.Header["Transfer-Encoding"] = response.TransferEncoding
	}
	if response.Close && response.Header["Connection"] == nil {
		response.Header.Set("Connection", "close")
	}
	lines := make([]string, 0, 2*len(response.Header))
	for name, values := range response.Header {
		for _, value := range values {
			lines = append(lines, name, value)
		}
	}
	return strings.Join(lines, "\n")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f })
}

// fromLatin1 gives each byte as one character, which is how JavaScript holds a header.
func fromLatin1(raw string) string {
	if isASCII(raw) {
		return raw
	}
	text, _ := charmap.ISO8859_1.NewDecoder().String(raw)
	return text
}

type writeArgs struct {
	Handle int
	End    bool
}

func writeRequestBody(s *Scope, args writeArgs, body []byte) (reply, error) {
	x, done, err := use[*exchange](s, args.Handle)
	if err != nil {
		return reply{}, err
	}
	defer done()
	if x.feed == nil {
		return reply{}, errors.New("the request was not opened for a streamed body")
	}
	if len(body) > 0 {
		if _, err := x.feed.Write(body); err != nil {
			return reply{}, x.failure(err)
		}
	}
	if args.End {
		x.uploading.Store(false)
		err = x.feed.Close()
	}
	return reply{}, err
}

type readArgs struct {
	Handle int
	// Whole says that the worker is collecting the body in memory, so that large pieces suit it and a limit applies.
	Whole bool
}

// readResponseBody replies with the next piece, and whether it is the last. After that or an error, the handle is closed.
func readResponseBody(s *Scope, args readArgs, _ []byte) (reply, error) {
	x, done, err := use[*exchange](s, args.Handle)
	if err != nil {
		return reply{}, err
	}
	defer done()
	d := x.download.Load()
	if d == nil {
		return reply{}, errors.New("the request has no response yet")
	}
	piece, finished, err := d.next(args.Whole)
	if err != nil || finished {
		s.release(args.Handle)
	}
	return reply{finished, piece}, err
}
