package core_test

import (
	"context"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

// BenchmarkWatch shows, as the difference of its two figures, what a call pays for a watch without tracing.
func BenchmarkWatch(b *testing.B) {
	for name, watch := range map[string]*core.Watch{"without": nil, "with": {Budget: shed.New(10), Metrics: telemetry.NewMetrics()}} {
		b.Run(name, func(b *testing.B) {
			c := core.New()
			c.Watch(watch)
			c.Replace(core.Source{Name: "go"}, []tool.Tool{{Name: "idle", Run: func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, nil }}})
			ctx := tool.WithCaller(b.Context(), tool.Caller{Tenant: "acme"})
			for b.Loop() {
				if _, err := c.Call(ctx, core.Request{Tool: "idle"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
