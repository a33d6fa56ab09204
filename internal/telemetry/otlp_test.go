package telemetry_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

const traceID, parentID = "0102030405060708090a0b0c0d0e0f10", "1112131415161718"

// export sends one failed call's span to a collector, closes the tracer once wait returns, and gives the log.
func export(t *testing.T, collect http.HandlerFunc, wait func()) string {
	collector := httptest.NewServer(collect)
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
	var log strings.Builder
	tracer := telemetry.NewTracer(func() string { return "1" }, slog.New(slog.NewTextHandler(&log, nil)))
	_, span := tracer.StartCall(telemetry.WithParent(t.Context(), "00-"+traceID+"-"+parentID+"-01", ""), "acme", "add")
	span.EndCall("id", tool.Denied)
	wait()
	tracer.Close()
	return log.String()
}

func TestProtobuf(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
	log := export(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := func(s string) string { return hex.EncodeToString([]byte(s)) }
		// Each field starts with its number times 8 plus its wire type, as trace.proto gives them.
		for field, want := range map[string]string{
			"trace_id": "0a10" + traceID, "parent_span_id": "2208" + parentID, "status": "7a021802",
			"name, kind and start": "2a10" + text("execute_tool add") + "3002" + "39",
			"an attribute":         "4a19" + "0a0f" + text("toolrack.tenant") + "1206" + "0a04" + text("acme"),
		} {
			if part, _ := hex.DecodeString(want); !bytes.Contains(body, part) {
				t.Errorf("%s is not in %x", field, body)
			}
		}
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
		io.WriteString(w, "\x0a\x02\x08\x01") //nolint:errcheck // The log shows whether it came.
	}, func() {})
	if !strings.Contains(log, `rejected some spans" spans=1`) {
		t.Errorf("the log has %q", log)
	}
}

func TestRetries(t *testing.T) {
	const hangUp = 0
	for status, again := range map[int]bool{429: true, 502: true, 503: true, 504: true, hangUp: true, 400: false, 500: false} {
		var attempts atomic.Int32
		settled := make(chan struct{}, 8)
		log := export(t, func(w http.ResponseWriter, _ *http.Request) {
			first := attempts.Add(1) == 1
			if !first || !again {
				settled <- struct{}{}
			}
			if first && status == hangUp {
				panic(http.ErrAbortHandler)
			} else if first {
				w.WriteHeader(status)
			}
		}, func() { <-settled })
		if retried := attempts.Load() == 2; retried != again || strings.Contains(log, "dropped") == again {
			t.Errorf("after %d: %d attempts, and the log has %q", status, attempts.Load(), log)
		}
	}
}

func TestRetryAfterIsKeptEvenAtTheEnd(t *testing.T) {
	var attempts atomic.Int32
	log := export(t, func(w http.ResponseWriter, _ *http.Request) {
		attempts.Add(1)
		w.Header().Set("Retry-After", "20")
		w.WriteHeader(http.StatusServiceUnavailable)
	}, func() {})
	if attempts.Load() != 1 || !strings.Contains(log, "answered 503") {
		t.Errorf("%d attempts, and the log has %q", attempts.Load(), log)
	}
}
