package npm

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxRequests  = 16
	maxRedirects = 10
	maxDownload  = 256 << 20
	maxRetryWait = 10 * time.Second
)

var (
	errStalled  = errors.New("it stopped answering")
	errTooLarge = fmt.Errorf("the download is larger than the limit of %d MB", maxDownload>>20)
)

// unreachableError is a failure that may pass.
type unreachableError struct {
	host       string
	cause      error
	retryAfter time.Duration
}

func (e *unreachableError) Error() string {
	return fmt.Sprintf("cannot reach the registry at %s: %v. Check the network, and the registry and proxy in .npmrc", e.host, e.cause)
}

// Unreachable says whether err comes from a registry that may answer another time.
func Unreachable(err error) bool {
	_, ok := errors.AsType[*unreachableError](err)
	return ok
}

// patience is how hard a download tries.
type patience struct {
	retries int
	backoff time.Duration // before the first retry, then doubled
	stall   time.Duration // the longest silence
}

// download is one GET on behalf of a registry.
type download struct {
	registry, url *url.URL
	accept        string
	patience
	// read is handed the body of each attempt that is answered with 200.
	read func(io.Reader) error
}

// client makes a bounded number of requests at a time, with the user's settings.
type client struct {
	*settings
	transport *http.Transport
	slots     chan struct{}
}

func newClient(dir string) (*client, error) {
	s, err := loadSettings(dir)
	if err != nil {
		return nil, err
	}
	t, err := s.transport()
	return &client{s, t, make(chan struct{}, maxRequests)}, err
}

func (c *client) get(ctx context.Context, d download) error {
	for try := 0; ; try++ {
		err := c.attempt(ctx, d)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		var unreachable *unreachableError
		if try == d.retries || !errors.As(err, &unreachable) {
			return err
		}
		select {
		case <-time.After(min(max(d.backoff<<try, unreachable.retryAfter), maxRetryWait)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// attempt's errors name only the host, since any other part of an address may hold a secret.
func (c *client) attempt(ctx context.Context, d download) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.stall, func() { cancel(errStalled) })
	defer watchdog.Stop()

	var at string // the host last asked
	prepare := func(req *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		at = req.URL.Host
		req.Header = http.Header{"Accept": {d.accept}, "User-Agent": {"toolrack"}}
		if header := c.authorization(req.URL, d.registry); header != "" {
			req.Header.Set("Authorization", header)
		}
		return nil
	}
	broken := func(err error) error {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return fmt.Errorf("%s is not trusted: %w. To trust a private authority, set cafile in .npmrc", at, err)
		}
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return &unreachableError{host: at, cause: err}
	}

	req := (&http.Request{Method: http.MethodGet, URL: d.url}).WithContext(ctx)
	_ = prepare(req, nil) // only a redirect can be refused
	resp, err := (&http.Client{Transport: c.transport, CheckRedirect: prepare}).Do(req)
	if err != nil {
		return broken(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if err := c.refusal(resp, at); err != nil {
		return err
	}
	body := &watchedBody{r: resp.Body, alive: func() { watchdog.Reset(d.stall) }}
	err = d.read(body)
	if body.err != nil {
		return broken(body.err)
	}
	return err
}

func (c *client) refusal(resp *http.Response, at string) error {
	code := resp.StatusCode
	status := fmt.Sprintf("%d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusOK && resp.ContentLength > maxDownload:
		return errTooLarge
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound:
		return fmt.Errorf("%s answered %s. Check the name, and for a private package the registry and token in .npmrc%s", at, status, c.unsetHint())
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%s answered %s. Check its token in .npmrc%s", at, status, c.unsetHint())
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return &unreachableError{at, errors.New("it answered " + status), time.Duration(seconds) * time.Second}
	}
	return fmt.Errorf("%s answered %s", at, status)
}

// watchedBody bounds a response, and tells a broken connection from a fault of its reader.
type watchedBody struct {
	r     io.Reader
	alive func()
	size  int64
	err   error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	b.alive()
	if b.size += int64(n); b.size > maxDownload {
		return 0, errTooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.err = err
	}
	return n, err
}
