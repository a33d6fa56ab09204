//go:build linux

package inprocess

import (
	"fmt"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// logCalls records calls of a thousand tools and 53 users, and gives the id of one. Half are of the last day and half
// of the 88 before, so that every tool has a sum for each bar of a chart.
func logCalls(b *testing.B, location string, count int) string {
	db, err := store.Open(b.Context(), location)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	log := audit.New(db, audit.Options{})
	defer log.Close()
	const day, writers = 24 * time.Hour, 500
	now, half := time.Now(), count/2
	id := func(i int) string {
		age := day / time.Duration(half) * time.Duration(count-i)
		if i < half {
			age = day + 88*day/time.Duration(half)*time.Duration(half-i)
		}
		return fmt.Sprintf("%016x%016x", now.Add(-age).UnixMicro(), i)
	}
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := writer; i < count; i += writers {
				call := audit.Call{
					ID: id(i), Tenant: tool.DefaultTenant, User: fmt.Sprint("u", i%53), Tool: fmt.Sprint("quote_", i%1000),
					Duration: time.Duration(i%97) * time.Millisecond, Input: order, Result: `{"cents":1000}`,
				}
				if i%41 == 0 {
					call.Code = tool.ToolError
				}
				if err := log.Record(call); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	return id(half)
}

// BenchmarkConsole renders each page with 1,000 tools and a million calls in the log.
func BenchmarkConsole(b *testing.B) {
	location := filepath.Join(b.TempDir(), "bench.db")
	id := logCalls(b, location, million)
	r := registry{b, open(b, toolrack.Options{DB: location, Tools: quotes(1000)}).Handler()}
	caller := regexp.MustCompile(`trk_\w+`).FindString(r.send(token, "POST /console/settings/tokens?user=u7&role=caller", "", "trk_"))
	r.send(token, "GET /console/calls", "", "quote_")
	for _, page := range []struct{ name, bearer, path, want string }{
		{"chat", token, "chat", "1000 tools"},
		{"tools", token, "tools", "of 1000"},
		{"search", token, "tools?q=price+_99", "quote_999"},
		{"tool", token, "tools/quote_7", "arg.sku"},
		{"calls", token, "calls", "Busiest"},
		{"calls of 30 days", token, "calls?span=month", "Busiest"},
		{"calls of 90 days", token, "calls?span=quarter", "1,000,000"},
		{"calls of a tool", token, "calls?span=quarter&tool=quote_7", "1,000"},
		{"calls that match none", token, "calls?span=quarter&user=u7&code=timeout", "no such calls"},
		{"own calls", caller, "calls", "Your calls"},
		{"own calls of 90 days", caller, "calls?span=quarter", "18,868"},
		{"call", token, "calls/" + id, "AX-2240"},
		{"review", token, "review", "Nothing is waiting"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				registry{b, r.handler}.send(page.bearer, "GET /console/"+page.path, "", page.want)
			}
		})
	}
}
