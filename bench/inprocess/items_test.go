//go:build unix

package inprocess

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/data/items"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const million = 1_000_000

func millionAssets() io.Reader {
	file, feed := io.Pipe()
	go func() {
		out := bufio.NewWriter(feed)
		for i := range million {
			fmt.Fprintf(out, `{"tag":"AX-%07d","name":"Pump %d","floor":%d,"properties":{"type":{"val":"Booster"}}}`+"\n", i, i, i%40)
		}
		feed.CloseWithError(out.Flush())
	}()
	return file
}

// watch reports the most memory that Go held, and the longest wait of another process's write to the audit log.
func watch(b *testing.B, other *store.DB) (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		var memory runtime.MemStats
		var peak uint64
		var longest time.Duration
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-done:
				b.ReportMetric(float64(peak>>20), "peak-heap-MB")
				b.ReportMetric(float64(longest.Milliseconds()), "longest-write-ms")
				return
			case <-tick:
			}
			start := time.Now()
			if err := other.WriteUnsynced(b.Context(), func(tx *store.Tx) error {
				return audit.RecordAct(b.Context(), tx, audit.Act{Tenant: tool.DefaultTenant, Action: "bench.write"})
			}); err != nil {
				b.Error(err)
			}
			longest = max(longest, time.Since(start))
			runtime.ReadMemStats(&memory)
			peak = max(peak, memory.HeapInuse)
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func BenchmarkItems(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkItems(b, storetest.SQLite(b)) })
	b.Run("postgres", func(b *testing.B) { benchmarkItems(b, testenv.Postgres(b).URL) })
}

func benchmarkItems(b *testing.B, location string) {
	collections, assets := items.New(storetest.Open(b, location)), items.Target{Name: "assets"}
	b.Run("import", func(b *testing.B) {
		defer watch(b, storetest.Open(b, location))()
		for b.Loop() {
			_, err := collections.Import(b.Context(), assets, millionAssets(), items.ImportOptions{Format: items.JSONLines, Replace: true})
			storetest.Must(b, err)
		}
	})
	lookUp := func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			page, err := collections.Find(b.Context(), assets, items.Query{Filter: fmt.Appendf(nil, `{"tag":"AX-%07d"}`, i*7919%million)})
			if err != nil || len(page.Items) != 1 {
				b.Fatal(page, err)
			}
		}
	}
	b.Run("unindexed", lookUp)
	storetest.Must(b, collections.Index(b.Context(), assets, "tag"))
	b.Run("indexed", lookUp)
}
