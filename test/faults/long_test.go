//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

func longForm(t *testing.T) {
	if !*long {
		t.Skip("this is part of the long form, which wants a machine to itself: pass -long")
	}
}

// latencies makes calls at a steady pace, and returns their median and 99th percentile.
func latencies(t *testing.T, caller client) (p50, p99 time.Duration) {
	took := make([]time.Duration, 5000)
	turn, deadline := time.Tick(4*time.Millisecond), time.Now().Add(patience)
	for i := range took {
		<-turn
		began := time.Now()
		if a := caller.call("echo", "quiet"); !a.echoes(1, "quiet") || began.After(deadline) {
			t.Fatalf("the quiet tenant's call %d: %s", i, a)
		}
		took[i] = time.Since(began)
	}
	var parts []time.Duration
	for part := range slices.Chunk(took, len(took)/5) {
		slices.Sort(part)
		parts = append(parts, part[len(part)*99/100].Round(10*time.Microsecond))
	}
	t.Logf("the p99 of each fifth: %v", parts)
	slices.Sort(took)
	return took[len(took)/2], took[len(took)*99/100]
}

func TestNoisyTenant(t *testing.T) {
	longForm(t)
	operator := newRack(t, t.TempDir(), t.TempDir()).start().operator()
	quiet, noisy := operator.newTenant(t, "quiet"), operator.newTenant(t, "noisy")
	quiet.must(t, "POST /v1/toolsets/echo/versions", echoVersion(t, "echo", 1))
	// Each abuse has two toolsets, and so two workers.
	abuses := []string{"spin", "spin", "fill", "fill", "flood", "flood"}
	for i := range abuses {
		noisy.must(t, fmt.Sprintf("POST /v1/toolsets/noisy%d/versions", i), object{"files": object{
			fmt.Sprintf("tools/noisy%d.ts", i): source(t, "noisy.ts"), "toolrack.toml": "[limits]\ncpu = \"3s\"\n",
		}})
	}
	quiet.must(t, "POST /v1/tools/echo", object{})
	quietP50, quietP99 := latencies(t, quiet)

	ctx, stop := context.WithTimeout(t.Context(), patience)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for i, abuse := range abuses {
		running.Go(func() {
			for n := 0; n < 10_000 && ctx.Err() == nil; n++ {
				if a := noisy.call(fmt.Sprint("noisy", i), abuse); a.Code != "timeout" && a.Code != "memory_limit" {
					t.Errorf("%s was not ended by a limit: %s", abuse, a)
					return
				}
			}
		})
	}
	p50, p99 := latencies(t, quiet)
	t.Logf("quiet: p50 %v, p99 %v. Beside the noisy tenant: p50 %v, p99 %v (%.1fx)", quietP50, quietP99, p50, p99, float64(p99)/float64(quietP99))
	if p99 > 3*quietP99 {
		t.Error("the p99 is more than 3 times its quiet figure")
	}
}

// usage is what a server holds, by name.
func usage(t *testing.T, rack *server) map[string]int {
	_, rest, _ := strings.Cut(rack.operator().must(t, "GET /metrics", nil).text, "\ngo_goroutines ")
	line, _, _ := strings.Cut(rest, "\n")
	goroutines, err := strconv.Atoi(line)
	must(t, err)
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", rack.process.Pid))
	must(t, err)
	workers, workerMemory := rack.children(), 0
	for _, pid := range workers {
		workerMemory += status(pid, "RssAnon")
	}
	return map[string]int{
		"server MB": status(rack.process.Pid, "RssAnon") >> 10, "workers MB": workerMemory >> 10,
		"goroutines": goroutines, "descriptors": len(descriptors), "processes": len(workers),
	}
}

func TestSoak(t *testing.T) {
	longForm(t)
	const stages, callers = 10, 32
	withDeno(t)
	project := testenv.Project(t, map[string]string{"tools/local.ts": echoSource(t, 0), "toolrack.toml": "engine = 'embedded'"})
	rack := newRack(t, project, t.TempDir(), "--upload-private-host", "127.0.0.1")
	operator := rack.start().operator()
	// The workers of the steady toolsets and of the sandboxed server last through the soak, so that a leak inside them shows.
	names := []string{"steady", "steady_v8", "echo", "echo_v8", "local", "boxed_charge", "remote_charge"}
	upload := func(name string, version int) {
		engine := "embedded"
		if strings.HasSuffix(name, "_v8") {
			engine = "v8"
		}
		operator.must(t, "POST /v1/toolsets/"+name+"/versions", object{"files": object{
			"tools/" + name + ".ts": echoSource(t, version), "toolrack.toml": fmt.Sprintf("engine = %q", engine),
		}})
	}
	for _, name := range names[:4] {
		upload(name, 0)
	}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer upstream.Close()
	operator.mount(t, "v8", upstream, newRemote(t, func(string) {}))
	answers := func(name, text string) (answer, bool) {
		if strings.HasSuffix(name, "_charge") {
			a := operator.do("POST /v1/tools/"+name, object{"nonce": text})
			return a, string(a.Result) == `{"nonce":"`+text+`"}`
		}
		a := operator.call(name, text)
		return a, strings.HasSuffix(string(a.Result), ":"+text+`"`)
	}
	operator.must(t, "PUT /v1/tenants/default/quotas", object{"callsPerSecond": 1_000_000})
	reload := func(version int) {
		name := names[2+version%3]
		if name == "local" {
			draft := filepath.Join(project, "draft")
			must(t, os.WriteFile(draft, []byte(echoSource(t, version)), 0o600))
			must(t, os.Rename(draft, filepath.Join(project, "tools", "local.ts")))
		} else {
			upload(name, version)
		}
		await(t, fmt.Sprint("reload ", version), func() bool { return operator.call(name, "").echoes(version, "") })
	}

	began, history := time.Now(), map[string][]int{}
	var sent atomic.Int64
	for stage := range stages {
		var running sync.WaitGroup
		for range callers {
			running.Go(func() {
				for goal := int64(*calls * (stage + 1) / stages); sent.Load() < goal && !t.Failed(); {
					n := sent.Add(1)
					if a, right := answers(names[int(n)%len(names)], strconv.FormatInt(n, 10)); !right {
						t.Errorf("call %d: %s", n, a)
					}
				}
			})
		}
		func() {
			defer running.Wait()
			for version := *reloads * stage / stages; version < *reloads*(stage+1)/stages; version++ {
				reload(version + 1)
			}
		}()
		if t.Failed() {
			return
		}
		now := usage(t, rack)
		t.Logf("%v, %d calls, %d reloads: %v", time.Since(began).Round(time.Second), sent.Load(), *reloads*(stage+1)/stages, now)
		for name, value := range now {
			history[name] = append(history[name], value)
		}
	}
	// A leak lifts the troughs, where a collection or a retiring worker only makes a peak.
	// The pools of connections to the servers come and go, and so does garbage in V8.
	slack := map[string]int{"server MB": 8, "workers MB": 32, "goroutines": 30, "descriptors": 12, "processes": 0}
	for _, name := range slices.Sorted(maps.Keys(history)) {
		values := history[name]
		if early, late := slices.Max(values[1:4]), slices.Min(values[stages-3:]); late > early+slack[name] {
			t.Errorf("%s grew: %v", name, values)
		}
	}
}
