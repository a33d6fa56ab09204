package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/encoding/proto"
	"github.com/tidwall/gjson"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

const (
	firstRetry     = 200 * time.Millisecond
	slowestRetry   = 5 * time.Second
	maxAnswerBytes = 4 << 20
	protobufType   = "application/x-protobuf"
)

// An exporter sends spans as OTLP over HTTP. OpenTelemetry's own links gRPC and protobuf's runtime
// whatever it sends, and every worker would pay for their start.
type exporter struct {
	endpoint string
	header   http.Header
	marshal  func(any) ([]byte, error)
	client   *http.Client
	log      *slog.Logger
	// closing ends when the process is about to, and life when the last spans have had their time.
	closing, life context.Context
}

// setting reads a variable of the exporter's. The one for traces wins over the one for all signals.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// newExporter's errors repeat no value, since an endpoint or a header may hold a key.
func newExporter(log *slog.Logger) (*exporter, error) {
	base := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), "http://localhost:4318")
	e := &exporter{
		endpoint: cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), strings.TrimRight(base, "/")+"/v1/traces"),
		header:   http.Header{"Content-Type": {"application/json"}}, marshal: json.Marshal, log: log,
		// A redirect would take the headers to another host.
		client: &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	switch strings.ToLower(setting("PROTOCOL")) {
	case "grpc":
		return nil, errors.New("OTLP is sent over HTTP only. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and the endpoint to the collector's HTTP port")
	case "http/protobuf":
		e.marshal = proto.Marshal
		e.header.Set("Content-Type", protobufType)
	}
	if address, err := url.Parse(e.endpoint); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4318")
	}
	if text := setting("TIMEOUT"); text != "" {
		milliseconds, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, errors.New("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds")
		}
		e.client.Timeout = time.Duration(milliseconds) * time.Millisecond
	}
	for pair := range strings.FieldsFuncSeq(setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(escaped)
		if !found || err != nil {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE pairs with commas between them, and percent-encoded values")
		}
		e.header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return e, nil
}

// ExportSpans logs its own failure, which the SDK would hand to a handler that the whole program shares.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	if err := e.deliver(ctx, spans); err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		e.log.WarnContext(ctx, "spans could not be exported, and are dropped", "spans", len(spans), "error", err)
	}
	return nil
}

// Shutdown has nothing to release.
func (e *exporter) Shutdown(context.Context) error { return nil }

// deliver tries again where OTLP allows it, until ctx ends.
func (e *exporter) deliver(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	body, err := e.marshal(encodeSpans(spans))
	if err != nil {
		return err
	}
	for backoff := firstRetry; ; backoff = min(2*backoff, slowestRetry) {
		closing := e.closing.Err() != nil
		response, err := e.post(ctx, body) //nolint:bodyclose // post has closed it.
		wait := backoff/2 + rand.N(backoff)
		// The end of the process cuts short a wait of our own, but not one that the collector asked for.
		hurry := e.closing.Done()
		switch {
		case err != nil && closing:
			// A command does not wait for a collector that is not there.
			return err
		case err != nil:
		case response.StatusCode < http.StatusMultipleChoices:
			return nil
		default:
			err = fmt.Errorf("the collector answered %d", response.StatusCode)
			if code := response.StatusCode; code != http.StatusTooManyRequests && (code < http.StatusBadGateway || code > http.StatusGatewayTimeout) {
				return err
			}
			if asked := retryAfter(response.Header.Get("Retry-After")); asked > 0 || closing {
				wait, hurry = max(wait, asked), nil
			}
		}
		select {
		case <-ctx.Done():
			return err
		case <-hurry:
		case <-time.After(wait):
		}
	}
}

func retryAfter(value string) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	wait, _ := time.ParseDuration(value + "s") // What cannot be read asks for no wait.
	return wait
}

// post sends a batch once, and logs how much of it a collector that took it has rejected. The response's body is closed.
func (e *exporter) post(ctx context.Context, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // The status counts all the same.
	var decoded exportResponse
	if response.Header.Get("Content-Type") == protobufType {
		_ = proto.Unmarshal(answer, &decoded) // So it does here.
	} else {
		decoded.PartialSuccess.RejectedSpans = gjson.GetBytes(answer, "partialSuccess.rejectedSpans").Int()
	}
	if rejected := decoded.PartialSuccess.RejectedSpans; rejected > 0 && response.StatusCode == http.StatusOK {
		e.log.WarnContext(ctx, "the collector rejected some spans", "spans", rejected)
	}
	return response, nil
}
