//go:build linux

package inprocess

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
)

// A registry is a rack with a SQLite database, used through its handler.
type registry struct {
	b       *testing.B
	handler http.Handler
}

func openRegistry(b *testing.B, options toolrack.Options) registry {
	// The uploads are not to fill the user's cache, or be found there by a later run.
	b.Setenv("TOOLRACK_CACHE", b.TempDir())
	options.DB = filepath.Join(b.TempDir(), "bench.db")
	return registry{b, open(b, options).Handler()}
}

// send reports an answer that lacks want, and may be called from any goroutine.
func (r registry) send(bearer, route, body, want string) string {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+bearer)
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, request)
	answer := response.Body.String()
	if !strings.Contains(answer, want) {
		r.b.Errorf("%s: no %s in %.500s", route, want, answer)
	}
	return answer
}

// tenant creates one, and gives a manager's token.
func (r registry) tenant(name string) string {
	r.send(token, "POST /v1/tenants", fmt.Sprintf(`{"name":%q}`, name), "quotas")
	r.send(token, "PUT /v1/tenants/"+name+"/quotas", `{"callsPerSecond":10000000}`, "quotas")
	answer := r.send(token, "POST /v1/tokens", fmt.Sprintf(`{"tenant":%q,"user":"alpha","role":"manager"}`, name), "trk_")
	return regexp.MustCompile(`trk_\w+`).FindString(answer)
}

// upload puts zod tools live, named quote_0 and so on, and gives the answer to their calls. Each salt makes new source.
func (r registry) upload(bearer string, tools, salt int) (want string) {
	source := "import { defineTool } from 'toolrack'; import { z } from 'zod';"
	for i := range tools {
		source += fmt.Sprintf(`export const quote_%d = defineTool({ description: 'Gives a price.',
			input: z.object({ sku: z.string(), quantity: z.number().int() }), execute: ({ quantity }) => quantity + %d });`, i, salt)
	}
	r.send(bearer, "POST /v1/toolsets/shop/versions", fmt.Sprintf(`{"files":{"tools/shop.ts":%q}}`, source), `"state":"live"`)
	return fmt.Sprintf(`"result":%d}`, 4+salt)
}

const order = `{"sku":"AX-2240","quantity":4}`

// BenchmarkUploadToLive is from sending a new zod tool to its first result, with zod already fetched.
func BenchmarkUploadToLive(b *testing.B) {
	r := openRegistry(b, toolrack.Options{})
	r.upload(token, 1, 0)
	for b.Loop() {
		r.send(token, "POST /v1/tools/quote_0", order, r.upload(token, 1, int(time.Now().UnixMicro())))
	}
}

// BenchmarkIdleToolset has two tenants take turns with one worker, so that each call ends a worker and starts its own.
func BenchmarkIdleToolset(b *testing.B) {
	r := openRegistry(b, toolrack.Options{Uploads: toolrack.Uploads{MaxWorkers: 1}})
	bearers := []string{r.tenant("acme"), r.tenant("birch")}
	wants := []string{r.upload(bearers[0], 10, 0), r.upload(bearers[1], 10, 1)}
	for i := 0; b.Loop(); i++ {
		r.send(bearers[i%2], "POST /v1/tools/quote_0", order, wants[i%2])
	}
}

// BenchmarkStoredFunction is a whole REST call, whose result shows that its globals were fresh.
func BenchmarkStoredFunction(b *testing.B) {
	r := openRegistry(b, toolrack.Options{})
	r.send(token, "PUT /v1/functions/count",
		`{"description":"Counts.","code":"function execute() { return globalThis.n = (globalThis.n ?? 0) + 1; }"}`, `"state":"live"`)
	r.send(token, "POST /v1/tools/count", "{}", `"result":1}`)
	for b.Loop() {
		r.send(token, "POST /v1/tools/count", "{}", `"result":1}`)
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkAuthenticationAndAudit reports the CPU time that a stored token, quotas and the audit log add to a REST call
// of a Go tool. That includes indexing the log, which listing it brings to an end.
func BenchmarkAuthenticationAndAudit(b *testing.B) {
	for _, callers := range []int{1, 32} {
		b.Run(fmt.Sprint("callers_", callers), func(b *testing.B) {
			bare := registry{b, open(b, toolrack.Options{Tools: quotes(1)}).TrustedHandler()}
			whole := openRegistry(b, toolrack.Options{Tools: quotes(1)})
			bearer, each := whole.tenant("acme"), b.N/callers+1
			measure := func(r registry, last, want string) time.Duration {
				start := cpuTime(b)
				var running sync.WaitGroup
				for range callers {
					running.Go(func() {
						for range each {
							r.send(bearer, "POST /v1/tools/quote_0", order, `"cents":1000`)
						}
					})
				}
				running.Wait()
				r.send(bearer, last, "", want)
				return cpuTime(b) - start
			}
			b.ResetTimer()
			added := measure(whole, "GET /v1/calls?limit=1", "quote_0") - measure(bare, "GET /healthz", "ok")
			b.ReportMetric(float64(added.Microseconds())/float64(each*callers), "added-cpu-µs/call")
		})
	}
}

// children gives the ids of the processes that this one has started.
func children() (processes []string) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		ids, _ := os.ReadFile(list) // A thread may have ended.
		processes = append(processes, strings.Fields(string(ids))...)
	}
	return processes
}

// memory sums the proportional set size of this process and its workers, in bytes.
func memory(b *testing.B) (total int64) {
	processes := append(children(), "self")
	if len(processes) == 1 {
		b.Fatal("no worker was found in /proc")
	}
	for _, process := range processes {
		text, _ := os.ReadFile("/proc/" + process + "/smaps_rollup")
		if match := regexp.MustCompile(`Pss: +(\d+) kB`).FindSubmatch(text); match != nil {
			kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
			total += kilobytes << 10
		}
	}
	return total
}

// BenchmarkThousandTenants gives each a toolset of its own with ten zod tools, calls each in turn, and reports the most
// memory that the server and its workers had. Setting up takes minutes.
func BenchmarkThousandTenants(b *testing.B) {
	const tenants = 1000
	r := openRegistry(b, toolrack.Options{})
	var bearers, wants [tenants]string
	for i := range tenants {
		bearers[i] = r.tenant(fmt.Sprint("t", i))
		wants[i] = r.upload(bearers[i], 10, i)
	}
	var most int64
	for b.Loop() {
		for i := range tenants {
			r.send(bearers[i], "POST /v1/tools/quote_9", order, wants[i])
			if i%100 == 99 {
				most = max(most, memory(b))
			}
		}
	}
	b.ReportMetric(float64(most>>20), "MB")
}
