package hostapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/charmap"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// An outgoing request is held as the tool gave it, with placeholders. Values go only into the copy made for one hop.
type outgoing struct {
	guard    *guard.Guard
	call     context.Context
	exchange *exchange
	args     *sendArgs
	url      *whatwg.Url
	method   string
	headers  []header
	body     []byte
	streamed bool
	// upgrade is set if the request asks for one.
	upgrade *upgrade

	// authorization is that header before and after values were put in.
	authorization struct{ written, sent string }

	redirects int
	// diverted is set once the request has left the host that the tool asked for.
	diverted string
	// checkSecretURL is set if the URL is itself a secret.
	checkSecretURL func(guard.Endpoint) error
}

// A header has its name as it was given, and in lower case as its key.
type header struct{ key, name, value string }

// invalid is the error for a request that is wrong in itself, which fetch reports as it is.
func invalid(code, format string, args ...any) *Error {
	return &Error{Name: "TypeError", Code: code, Message: fmt.Sprintf(format, args...)}
}

func newOutgoing(s *Scope, args *sendArgs, body []byte, x *exchange) (*outgoing, error) {
	g := s.guard
	o := &outgoing{guard: g, call: s.call, exchange: x, args: args, method: cmp.Or(args.Method, http.MethodGet), body: body, streamed: x.upload != nil}
	var address string
	var err error
	address, o.checkSecretURL = g.SecretURL(args.URL)
	if o.url, err = whatwg.Parse(address); err != nil {
		return nil, cmp.Or[error](g.CheckUnswapped([]byte(hostPart(args.URL)), "as the start of a URL"),
			invalid("ERR_INVALID_URL", "Failed to parse URL from %s", args.URL))
	}
	if hasCredentials(o.url) {
		return nil, invalid("ERR_INVALID_ARG_VALUE", "Request cannot be constructed from a URL that includes credentials: %s", args.URL)
	}
	if !httpguts.ValidHeaderFieldName(o.method) || strings.EqualFold(o.method, http.MethodConnect) {
		return nil, invalid("ERR_INVALID_HTTP_TOKEN", "'%s' is not a valid HTTP method.", o.method)
	}
	if err := g.CheckUnswapped([]byte(o.method), "as a request's method"); err != nil {
		return nil, err
	}
	o.headers = make([]header, 0, len(args.Headers)/2+8)
	for i := 0; i+1 < len(args.Headers); i += 2 {
		if err := o.addHeader(args.Headers[i], args.Headers[i+1]); err != nil {
			return nil, err
		}
	}
	if args.Type != "" && o.find("content-type") == nil {
		if err := o.addHeader("content-type", args.Type); err != nil {
			return nil, err
		}
	}
	if !args.Raw {
		o.addFetchHeaders()
	} else if protocol := o.find("upgrade"); protocol != nil {
		o.askForUpgrade(protocol.value)
	}
	return o, nil
}

func hostPart(address string) string {
	start, _, _ := strings.Cut(strings.TrimLeft(address, " "), "/")
	return start
}

func hasCredentials(u *whatwg.Url) bool { return u.Username() != "" || u.Password() != "" }

// maxHeaders bounds a request's headers. No server takes as many.
const maxHeaders = 2000

func (o *outgoing) addHeader(name, given string) error {
	value := strings.Trim(given, " \t\r\n")
	var err error
	if !isASCII(value) {
		value, err = charmap.ISO8859_1.NewEncoder().String(value)
	}
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return invalid("ERR_INVALID_HTTP_TOKEN", "Headers.append: %q is an invalid header name.", name)
	case err != nil || !httpguts.ValidHeaderFieldValue(value):
		return invalid("ERR_INVALID_CHAR", "Headers.append: %q is an invalid header value.", given)
	case len(o.headers) >= maxHeaders:
		return invalid("ERR_OUT_OF_RANGE", "A request can have at most %d headers.", maxHeaders)
	}
	key := strings.ToLower(name)
	switch earlier := o.find(key); {
	case key == "host" && !o.args.Raw:
	case earlier == nil:
		o.headers = append(o.headers, header{key, name, value})
	case o.args.Raw:
		o.headers = append(o.headers, header{key, earlier.name, value})
	case key == "cookie":
		earlier.value += "; " + value
	default:
		earlier.value += ", " + value
	}
	return nil
}

func (o *outgoing) find(key string) *header {
	if index := slices.IndexFunc(o.headers, func(h header) bool { return h.key == key }); index >= 0 {
		return &o.headers[index]
	}
	return nil
}

// addFetchHeaders adds what Node's fetch sends, since servers answer some clients differently.
func (o *outgoing) addFetchHeaders() {
	codings := "gzip, deflate"
	if o.find("range") != nil {
		codings = "identity"
	} else if o.url.Scheme() == "https" {
		codings = "br, gzip, deflate"
	}
	for _, usual := range [...][2]string{
		{"accept", "*/*"}, {"accept-encoding", codings}, {"accept-language", "*"},
		{"connection", "keep-alive"}, {"sec-fetch-mode", "cors"}, {"user-agent", "node"},
	} {
		if o.find(usual[0]) == nil {
			o.headers = append(o.headers, header{usual[0], usual[0], usual[1]})
		}
	}
}

func (o *outgoing) shownURL() string {
	if o.checkSecretURL != nil {
		return o.args.URL
	}
	return o.guard.ConcealString(o.url.Href(true))
}

func endpointOf(u *whatwg.Url) guard.Endpoint {
	port, err := strconv.Atoi(u.Port())
	if err != nil {
		if port = 80; u.Scheme() == "https" || u.Scheme() == "wss" {
			port = 443
		}
	}
	return guard.NewEndpoint(u.Hostname(), port)
}

// prepare checks the present hop against the grants, and makes its request.
func (o *outgoing) prepare(to guard.Endpoint) (*http.Request, error) {
	swap := guard.Swap{Guard: o.guard, To: to, Diverted: o.diverted}
	host := o.find("host")
	otherHost := host != nil && !strings.EqualFold(host.value, o.url.Host()) && !strings.EqualFold(host.value, o.url.Hostname()+":"+strconv.Itoa(o.url.DecodedPort()))
	if otherHost {
		swap.Diverted = "under another Host header"
	}
	if o.checkSecretURL != nil && o.redirects == 0 {
		if err := o.checkSecretURL(to); err != nil {
			return nil, err
		}
		if otherHost {
			return nil, &guard.Denial{Action: "send a secret URL under another Host header"}
		}
	}
	if err := o.guard.CheckHost(to); err != nil {
		return nil, err
	}
	path, query, err := swap.Target(o.url.Pathname(), o.url.Query())
	if err != nil {
		return nil, err
	}
	target := &url.URL{Scheme: o.url.Scheme(), Host: o.url.Host(), RawQuery: query}
	// Opaque is sent byte for byte, where Path would be escaped again. With two slashes it would be taken for a host.
	if target.Opaque = path; strings.HasPrefix(path, "//") {
		target.Opaque, target.RawPath, target.Path = "", path, string(percentDecode(path))
	}
	request := (&http.Request{Method: o.method, URL: target, Header: make(http.Header, len(o.headers)+1)}).WithContext(o.exchange.ctx)
	declared, err := o.setHeaders(request, swap)
	if err != nil {
		return nil, err
	}
	if err := o.setBody(request, swap, declared); err != nil {
		return nil, err
	}
	if o.upgrade != nil {
		o.upgrade.swap = swap
	}
	return request, nil
}

// setHeaders returns the length that the tool declared for the body, or -1.
func (o *outgoing) setHeaders(request *http.Request, swap guard.Swap) (declared int64, err error) {
	declared = cmp.Or(o.args.Length, -1)
	// Without an entry net/http would send its own name.
	request.Header["User-Agent"] = nil
	for _, h := range o.headers {
		if o.guard.HidesSecrets() {
			written := h.value
			if h.value, err = swap.Header(h.name, h.value); err != nil {
				return 0, err
			}
			if h.key == "authorization" {
				o.authorization.written, o.authorization.sent = written, h.value
			}
			if h.key == "accept-encoding" {
				h.value = onlyKnownCodings(h.value)
			}
		}
		switch h.key {
		case "host":
			request.Host = h.value
		case "content-length":
			if declared, err = strconv.ParseInt(h.value, 10, 64); err != nil || declared < 0 {
				return 0, &Error{Code: "UND_ERR_INVALID_ARG", Message: "invalid content-length header"}
			}
		case "upgrade":
			if o.upgrade == nil {
				return 0, &Error{Code: "UND_ERR_INVALID_ARG", Message: "invalid upgrade header"}
			}
			request.Header.Set(h.name, h.value)
		case "transfer-encoding", "trailer":
			// The transport frames the body. A second opinion could hide another request inside it.
		case "user-agent", "connection":
			// net/http looks for these under their canonical names.
			request.Header.Set(h.name, h.value)
		default:
			request.Header[h.name] = append(request.Header[h.name], h.value)
		}
	}
	return declared, nil
}

func (o *outgoing) setBody(request *http.Request, swap guard.Swap, declared int64) error {
	contentType := cmp.Or(o.find("content-type"), &header{}).value
	if o.streamed {
		request.Body, request.ContentLength = o.exchange.upload, declared
		if o.guard.HidesSecrets() {
			request.Body = &swappedBody{exchange: o.exchange, swap: swap.BodyInPieces(contentType), buffer: make([]byte, pieceSize)}
			if swap.ChangesBody() {
				request.ContentLength = -1
			}
		}
		return nil
	}
	if len(o.body) == 0 {
		return nil
	}
	if declared >= 0 && declared != int64(len(o.body)) {
		return &Error{Code: "UND_ERR_REQ_CONTENT_LENGTH_MISMATCH", Message: "Request body length does not match content-length header"}
	}
	body, err := swap.Body(o.body, contentType)
	request.ContentLength = int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, _ = request.GetBody()
	return err
}

// A swappedBody is a streamed body with secrets put in. A denial stops the whole exchange.
type swappedBody struct {
	exchange      *exchange
	swap          func(piece []byte, last bool) ([]byte, error)
	buffer, ready []byte
	err           error
}

func (b *swappedBody) Read(into []byte) (int, error) {
	for len(b.ready) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		var size int
		var denial error
		size, b.err = b.exchange.upload.Read(b.buffer)
		if b.ready, denial = b.swap(b.buffer[:size], errors.Is(b.err, io.EOF)); denial != nil {
			b.ready, b.err = nil, denial
			b.exchange.cancel(denial)
		}
	}
	size := copy(into, b.ready)
	b.ready = b.ready[size:]
	return size, nil
}

func (b *swappedBody) Close() error { return b.exchange.upload.Close() }
