// Package telemetry tells an operator what the server does: as Prometheus metrics, and as OpenTelemetry traces.
// Neither holds an input, a result, a message or a URL's path, since any of those can hold a secret.
package telemetry

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/toolrack/toolrack/tool"
)

// Tenants choose the names of their tools, so only so many get a label. The rest are counted together.
const (
	maxTenants       = 500
	maxToolsOfTenant = 100
	maxTools         = 1000
	other            = "(other)"
)

// codes are the values of the label. A Go tool can fail with any other, which is counted as a tool's error.
var codes = [...]tool.Code{
	"ok", tool.NotFound, tool.InvalidInput, tool.Denied, tool.ApprovalRequired, tool.ToolError,
	tool.Timeout, tool.MemoryLimit, tool.RateLimited, tool.Unavailable, tool.Conflict, tool.ConnectionRequired,
}

var buckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30, 120}

// CodeOf names the outcome of a call.
func CodeOf(err error) tool.Code {
	if err == nil {
		return codes[0]
	}
	if code := tool.AsError(err).Code; slices.Contains(codes[1:], code) {
		return code
	}
	return tool.ToolError
}

// Metrics are those of one rack. They are safe for concurrent use.
type Metrics struct {
	set *metrics.Set

	mu      sync.Mutex
	tenants map[string]*tenantSeries
	tools   int
}

type tenantSeries struct {
	label string
	tools map[string]*toolSeries
}

type toolSeries struct {
	labels   string
	duration *metrics.PrometheusHistogram
	calls    [len(codes)]*metrics.Counter
}

// NewMetrics returns metrics that have counted nothing.
func NewMetrics() *Metrics {
	return &Metrics{set: metrics.NewSet(), tenants: map[string]*tenantSeries{}}
}

// Called counts a call that has ended with a code from [CodeOf].
func (m *Metrics) Called(tenant, name string, code tool.Code, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	series := m.tool(m.tenant(tenant), name)
	counter := &series.calls[slices.Index(codes[:], code)]
	if *counter == nil {
		*counter = m.set.GetOrCreateCounter(fmt.Sprintf("toolrack_calls_total{%s,code=%q}", series.labels, code))
	}
	(*counter).Inc()
	series.duration.Update(took.Seconds())
}

// Shed counts what a tenant was refused at one of the server's bounds.
func (m *Metrics) Shed(tenant, bound string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set.GetOrCreateCounter(`toolrack_shed_total{tenant="` + m.tenant(tenant).label + `",bound="` + bound + `"}`).Inc()
}

// Gauge adds a figure that is read at each scrape.
func (m *Metrics) Gauge(name string, read func() int64) {
	m.set.NewGauge(name, func() float64 { return float64(read()) })
}

// Write gives the metrics, with those of the process, in Prometheus's text format.
func (m *Metrics) Write(w io.Writer) {
	metrics.ExposeMetadata(true)
	m.set.WritePrometheus(w)
	metrics.WriteProcMetrics(w)
	metrics.WriteFDMetrics(w)
	writeRuntime(w)
}

func (m *Metrics) tenant(name string) *tenantSeries {
	if m.tenants[name] == nil && len(m.tenants) >= maxTenants {
		name = other
	}
	t := m.tenants[name]
	if t == nil {
		t = &tenantSeries{label: label(name), tools: map[string]*toolSeries{}}
		m.tenants[name] = t
	}
	return t
}

func (m *Metrics) tool(t *tenantSeries, name string) *toolSeries {
	series := t.tools[name]
	if series == nil && (len(t.tools) >= maxToolsOfTenant || m.tools >= maxTools) {
		name, series = other, t.tools[other]
	}
	if series == nil {
		series = &toolSeries{labels: fmt.Sprintf("tenant=%q,tool=%q", t.label, label(name))}
		series.duration = m.set.GetOrCreatePrometheusHistogramExt("toolrack_call_duration_seconds{"+series.labels+"}", buckets)
		t.tools[name] = series
		m.tools++
	}
	return series
}

// label leaves the registry's names as they are. A Go program may give a tenant any.
func label(name string) string {
	if name == other {
		return name
	}
	return url.QueryEscape(name)
}
