package core_test

import (
	"context"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

// BenchmarkMonitor shows, as the difference of its two figures, what a call pays for a monitor without tracing.
func BenchmarkMonitor(b *testing.B) {
	for name, monitor := range map[string]*core.Monitor{"without": nil, "with": {Budget: shed.New(10), Metrics: telemetry.NewMetrics()}} {
		b.Run(name, func(b *testing.B) {
			c := core.New(core.Options{Monitor: monitor})
			idle := func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, nil }
			c.Replace(core.Source{Tools: core.Entries(core.KindGo, tool.Tool{Name: "idle", Run: idle})})
			ctx := tool.WithCaller(b.Context(), tool.Caller{Tenant: "acme"})
			for b.Loop() {
				if _, err := c.Call(ctx, core.Request{Tool: "idle"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
