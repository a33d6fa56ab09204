package telemetry

import (
	"io"
	runtimemetrics "runtime/metrics"

	"github.com/VictoriaMetrics/metrics"
)

// writeRuntime uses the names of Prometheus's own client. The library's set has histograms in a form that only VictoriaMetrics reads.
func writeRuntime(w io.Writer) {
	for _, gauge := range [][2]string{
		{"go_goroutines", "/sched/goroutines:goroutines"},
		{"go_memstats_heap_alloc_bytes", "/memory/classes/heap/objects:bytes"},
		{"go_memstats_sys_bytes", "/memory/classes/total:bytes"},
	} {
		sample := []runtimemetrics.Sample{{Name: gauge[1]}}
		runtimemetrics.Read(sample)
		metrics.WriteGaugeUint64(w, gauge[0], sample[0].Value.Uint64())
	}
}
