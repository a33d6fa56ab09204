//go:build linux

package inprocess

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// familyTime is the CPU time of this process and of its children, running or ended.
func familyTime(b *testing.B) time.Duration {
	var ended syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &ended); err != nil {
		b.Fatal(err)
	}
	total := cpuTime(b) + time.Duration(ended.Utime.Nano()+ended.Stime.Nano())
	for _, child := range children() {
		pid, _ := strconv.Atoi(child)
		// This is how clock_getcpuclockid names the clock of a process.
		var used unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|2), &used) == nil {
			total += time.Duration(used.Nano())
		}
	}
	return total
}

// atTwoSizes runs a benchmark at a usual size and at ten times that, each with an empty cache of its own.
func atTwoSizes(b *testing.B, usual int, run func(b *testing.B, size int)) {
	for _, size := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.Setenv("TOOLRACK_CACHE", b.TempDir())
			run(b, size)
		})
	}
}

// perUnit repeats a job of so many units, after once that is not counted. For one unit it reports the CPU time, that of
// workers included, and the bytes that this process allocated. Neither should be higher at the larger size.
func perUnit(b *testing.B, name string, units int, unit string, job func(b *testing.B)) {
	b.Run(name, func(b *testing.B) {
		job(b)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		start := familyTime(b)
		for b.Loop() {
			job(b)
		}
		used, done := familyTime(b)-start, float64(b.N*units)
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(used)/done, "cpu-ns/"+unit)
		b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/done, "B/"+unit)
	})
}

func mustHold(b *testing.B, got []byte, err error, want string) {
	b.Helper()
	if err != nil || !strings.Contains(string(got), want) {
		b.Fatalf("no %.100s in %.500s, with the error %v", want, got, err)
	}
}

// viaGo is a job that calls a tool.
func viaGo(rack *toolrack.Rack, name, input, want string) func(*testing.B) {
	return func(b *testing.B) {
		result, err := rack.Call(b.Context(), name, json.RawMessage(input))
		mustHold(b, result.Value, err, want)
	}
}

// viaREST is a job that sends one request.
func viaREST(handler http.Handler, bearer, route, body, want string) func(*testing.B) {
	return func(b *testing.B) { registry{b, handler}.send(bearer, route, body, want) }
}

func viaMCP(handler http.Handler, method, params, want string) func(*testing.B) {
	message := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return func(b *testing.B) {
		request, response := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(message)), httptest.NewRecorder()
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		handler.ServeHTTP(response, request)
		mustHold(b, response.Body.Bytes(), nil, want)
	}
}

// viaCLI is a job that runs a command, whose allocations are not seen.
func viaCLI(dir, input, want string, args ...string) func(*testing.B) {
	return func(b *testing.B) {
		command := exec.CommandContext(b.Context(), testenv.Binary(b), args...)
		command.Dir, command.Stdin = dir, strings.NewReader(input)
		out, err := command.CombinedOutput()
		mustHold(b, out, err, want)
	}
}

// throughEachInterface measures one call of a project's tool.
func throughEachInterface(b *testing.B, dir string, units int, unit, name, input, want string) {
	rack := open(b, toolrack.Options{Dir: dir})
	handler := rack.Handler()
	perUnit(b, "Go", units, unit, viaGo(rack, name, input, want))
	perUnit(b, "MCP", units, unit, viaMCP(handler, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, input), want))
	perUnit(b, "REST", units, unit, viaREST(handler, token, "POST /v1/tools/"+name, input, want))
	perUnit(b, "CLI", units, unit, viaCLI(dir, input, want, "call", name, "--input", "-"))
}
