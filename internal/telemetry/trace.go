package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolrack/toolrack/tool"
)

// flushTimeout is how long a collector that does not answer can hold up the end of the process.
const flushTimeout = 2 * time.Second

// A Tracer makes spans and exports them. The nil one does nothing.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	// hurry and abandon end the exporter's closing and life.
	hurry, abandon context.CancelFunc
}

// NewTracer follows the OTEL_* variables, and returns nil unless they ask for traces.
// They may be meant for another program, so what cannot be followed is a warning.
func NewTracer(version func() string, log *slog.Logger) *Tracer {
	exporters := os.Getenv("OTEL_TRACES_EXPORTER")
	asked := strings.Contains(exporters, "otlp") || exporters == "" && setting("ENDPOINT") != ""
	if !asked || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil
	}
	exporter, err := newExporter(log)
	if err != nil {
		log.Warn("tracing is off: " + err.Error())
		return nil
	}
	// The provider lays this over the variables, so they are merged here to let them win.
	service, _ := resource.Merge(resource.NewSchemaless(
		attribute.String("service.name", "toolrack"), attribute.String("service.version", version()),
	), resource.Environment()) // only differing schemas fail
	t := new(Tracer)
	exporter.closing, t.hurry = context.WithCancel(context.Background())
	exporter.life, t.abandon = context.WithCancel(context.Background())
	t.provider = sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	t.tracer = t.provider.Tracer("toolrack")
	return t
}

// Close exports the spans that are waiting.
func (t *Tracer) Close() {
	if t != nil {
		t.hurry()
		defer time.AfterFunc(flushTimeout, t.abandon).Stop()
		_ = t.provider.Shutdown(context.Background()) // the exporter logs what it loses
	}
}

// WithParent puts the calls made under a context into a client's trace. What is not a valid traceparent is ignored.
func WithParent(ctx context.Context, traceparent, tracestate string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent, "tracestate": tracestate})
}

// A Span is one step of a trace. The zero one does nothing.
type Span struct{ span trace.Span }

type tracerKey struct{}

// StartCall begins the span of a call, and returns the context in which the call's requests find it.
func (t *Tracer) StartCall(ctx context.Context, tenant, name string) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	kind := trace.SpanKindServer
	if ctx.Value(tracerKey{}) != nil {
		kind = trace.SpanKindInternal
	}
	ctx, span := t.tracer.Start(context.WithValue(ctx, tracerKey{}, t), "execute_tool "+name, trace.WithSpanKind(kind), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", name), attribute.String("toolrack.tenant", tenant),
	))
	return ctx, Span{span}
}

// EndCall ends the span of a call, with its id in the audit log and a code from [CodeOf].
func (s Span) EndCall(id string, code tool.Code) {
	if s.span == nil {
		return
	}
	if id != "" {
		s.span.SetAttributes(attribute.String("gen_ai.tool.call.id", id))
	}
	if code != CodeOf(nil) {
		s.fail(string(code))
	}
	s.span.End()
}

// TraceID is empty for the zero span.
func (s Span) TraceID() string {
	if s.span == nil {
		return ""
	}
	return s.span.SpanContext().TraceID().String()
}

// Traced reports whether a call, which may be nil, has a span.
func Traced(call context.Context) bool { return call != nil && call.Value(tracerKey{}) != nil }

// StartFetch begins the span of a request that a [Traced] call sends, and names the span in the request's headers
// unless the tool has named another. host is the server's name, redacted.
func StartFetch(call context.Context, request *http.Request, host string, port int) Span {
	method := request.Method
	if !slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}, method) {
		method = "_OTHER"
	}
	ctx, span := call.Value(tracerKey{}).(*Tracer).tracer.Start(call, method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", method), attribute.String("server.address", host), attribute.Int("server.port", port),
	))
	// A tool's headers keep the letter case that it gave them.
	for name := range request.Header {
		if strings.EqualFold(name, "traceparent") {
			return Span{span}
		}
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	return Span{span}
}

// EndFetch ends the span of a request. response is nil if none came.
func (s Span) EndFetch(response *http.Response) {
	if response == nil {
		s.fail("network")
	} else {
		s.span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
		if response.StatusCode >= http.StatusBadRequest {
			s.fail(strconv.Itoa(response.StatusCode))
		}
	}
	s.span.End()
}

func (s Span) fail(kind string) {
	s.span.SetAttributes(attribute.String("error.type", kind))
	s.span.SetStatus(otelcodes.Error, "")
}
