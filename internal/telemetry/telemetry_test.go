package telemetry_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

func TestSeriesAreBoundedAndNoCallIsLost(t *testing.T) {
	metrics, calls := telemetry.NewMetrics(), 0
	for tenant := range 700 {
		for name := range 150 {
			metrics.Called(fmt.Sprint("a \"tenant\",\n", tenant), fmt.Sprint("tool", name), telemetry.CodeOf(tool.Errorf("own", "")), time.Second)
			calls++
		}
	}
	var text strings.Builder
	metrics.Write(&text)
	series := 0
	for line := range strings.Lines(text.String()) {
		var name string
		var count int
		if _, err := fmt.Sscan(line, &name, &count); err == nil && strings.HasSuffix(name, `code="tool_error"}`) {
			series, calls = series+1, calls-count
		}
	}
	if calls != 0 || series > 1501 {
		t.Errorf("%d series, which miss %d calls", series, calls)
	}
}

func TestVariables(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	for _, test := range []struct {
		name, value string
		on          bool
		logged      string
	}{
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL + "/?key=hush", true, "answered 404"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "", false, ""},
		{"OTEL_SDK_DISABLED", "true", false, ""},
		{"OTEL_TRACES_EXPORTER", "none", false, ""},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", false, "over HTTP only"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "hush:4318", false, "must be a URL"},
		{"OTEL_EXPORTER_OTLP_HEADERS", "hush", false, "NAME=VALUE"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
			t.Setenv(test.name, test.value)
			var log strings.Builder
			tracer := telemetry.NewTracer(func() string { return "1" }, slog.New(slog.NewTextHandler(&log, nil)))
			ctx, span := tracer.StartCall(t.Context(), "acme", "add")
			span.EndCall("id", telemetry.CodeOf(nil))
			tracer.Close()
			if text := log.String(); telemetry.Traced(ctx) != test.on || !strings.Contains(text, test.logged) || strings.Contains(text, "hush") {
				t.Errorf("traced is %v, and the log has %q", telemetry.Traced(ctx), text)
			}
		})
	}
}
