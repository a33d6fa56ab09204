package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// An exporter sends spans as OTLP over HTTP, in JSON. OpenTelemetry's own links gRPC and protobuf
// whatever it sends, and every worker would pay for their start.
type exporter struct {
	endpoint string
	header   http.Header
	client   *http.Client
	log      *slog.Logger
}

// setting reads a variable of the exporter's. The one for traces wins over the one for all signals.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// newExporter's errors repeat no value, since an endpoint or a header may hold a key.
func newExporter(log *slog.Logger) (*exporter, error) {
	if setting("PROTOCOL") == "grpc" {
		return nil, errors.New("OTLP is sent over HTTP only. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/json, and the endpoint to the collector's HTTP port")
	}
	base := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), "http://localhost:4318")
	e := &exporter{
		endpoint: cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), strings.TrimRight(base, "/")+"/v1/traces"),
		header:   http.Header{"Content-Type": {"application/json"}}, log: log,
		// A redirect would take the headers to another host.
		client: &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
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
	if err := e.send(ctx, spans); err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		e.log.WarnContext(ctx, "spans could not be exported, and are dropped", "spans", len(spans), "error", err)
	}
	return nil
}

// Shutdown has nothing to release.
func (e *exporter) Shutdown(context.Context) error { return nil }

func (e *exporter) send(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	encoded := make([]object, len(spans))
	for i, span := range spans {
		encoded[i] = encodeSpan(span)
	}
	body, err := json.Marshal(object{"resourceSpans": []object{{
		"resource":   object{"attributes": encodeAttributes(spans[0].Resource().Attributes())},
		"scopeSpans": []object{{"scope": object{"name": "toolrack"}, "spans": encoded}},
	}}})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the collector answered %d", response.StatusCode)
	}
	return nil
}

type object = map[string]any

// encodeSpan follows OTLP's JSON: ids in hex, enums as numbers, and 64-bit integers as strings.
func encodeSpan(span sdk.ReadOnlySpan) object {
	const statusError = 2
	own := span.SpanContext()
	encoded := object{
		"traceId": own.TraceID().String(), "spanId": own.SpanID().String(), "traceState": own.TraceState().String(),
		"name": span.Name(), "kind": int(span.SpanKind()), "attributes": encodeAttributes(span.Attributes()),
		"startTimeUnixNano": strconv.FormatInt(span.StartTime().UnixNano(), 10),
		"endTimeUnixNano":   strconv.FormatInt(span.EndTime().UnixNano(), 10),
	}
	if parent := span.Parent(); parent.IsValid() {
		encoded["parentSpanId"] = parent.SpanID().String()
	}
	if span.Status().Code == otelcodes.Error {
		encoded["status"] = object{"code": statusError}
	}
	return encoded
}

func encodeAttributes(attributes []attribute.KeyValue) []object {
	encoded := make([]object, len(attributes))
	for i, a := range attributes {
		kind := "stringValue"
		if a.Value.Type() == attribute.INT64 {
			kind = "intValue"
		}
		encoded[i] = object{"key": a.Key, "value": object{kind: fmt.Sprint(a.Value.AsInterface())}}
	}
	return encoded
}
