//go:build linux

package faults_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	// mostRequests and pace bound what one caller sends.
	mostRequests = 100_000
	pace         = 25 * time.Millisecond
	// mostRuns is how often a durable call of an idempotent tool may be run.
	mostRuns = 3
)

// mix is the tools that callers choose from. Only assign is idempotent.
var mix = []string{"charge", "assign", "boxed_charge", "remote_charge"}

// A request is one wish of a caller, with every answer that it got.
type request struct {
	caller           client
	tool, nonce, key string
	async            bool
	answers          []answer
}

func (r *request) send() answer {
	var headers []string
	if r.key != "" {
		headers = append(headers, "Idempotency-Key", r.key)
	}
	if r.async {
		headers = append(headers, "Prefer", "respond-async")
	}
	a := r.caller.do("POST /v1/tools/"+r.tool, object{"nonce": r.nonce}, headers...)
	r.answers = append(r.answers, a)
	return a
}

func (r *request) mounted() bool { return strings.HasSuffix(r.tool, "_charge") }

func (r *request) String() string {
	return fmt.Sprintf("%s %s (key %q, async %v), answered %v", r.tool, r.nonce, r.key, r.async, r.answers)
}

// A load is the callers, and the upstream server that counts their effects.
type load struct {
	upstream  *httptest.Server
	remote    *remote
	successes atomic.Int64
	// gate is locked to hold calls at the upstream, after their effect. held counts those.
	gate sync.RWMutex
	held atomic.Int64

	mu       sync.Mutex
	requests []*request
	// effects has the id of the call behind each effect of a nonce. A mounted server is not told the id.
	effects map[string][]string
}

func newLoad(t *testing.T) *load {
	l := &load{effects: map[string][]string{}}
	l.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		nonce, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		l.effect(string(nonce), r.FormValue("call"))
		_, _ = w.Write(nonce)
	}))
	t.Cleanup(l.upstream.Close)
	l.remote = newRemote(t, func(nonce string) { l.effect(nonce, "") })
	return l
}

func (l *load) effect(nonce, callID string) {
	l.mu.Lock()
	l.effects[nonce] = append(l.effects[nonce], callID)
	l.mu.Unlock()
	l.held.Add(1)
	l.gate.RLock()
	l.held.Add(-1)
	l.gate.RUnlock()
}

// whileInFlight causes a fault at the worst moment: when calls have had their effect and have no outcome yet.
func (l *load) whileInFlight(t *testing.T, fault func()) {
	t.Helper()
	l.gate.Lock()
	defer l.gate.Unlock()
	await(t, "calls to reach the upstream", func() bool { return l.held.Load() >= 10 })
	fault()
}

func (l *load) awaitSuccesses(t *testing.T) {
	t.Helper()
	goal := l.successes.Load() + 40
	await(t, "calls to succeed", func() bool { return l.successes.Load() >= goal })
}

func (l *load) start(callers []client) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for i, caller := range callers {
		running.Go(func() { l.run(ctx, caller, rand.New(rand.NewPCG(*seed, uint64(i+1)))) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (l *load) run(ctx context.Context, caller client, random *rand.Rand) {
	turn := time.Tick(pace)
	for n := 0; n < mostRequests && ctx.Err() == nil; n++ {
		r := &request{caller: caller, tool: mix[random.IntN(len(mix))], nonce: fmt.Sprintf("%s/%s/%d", caller.tenant, caller.user, n), async: random.IntN(3) == 0}
		if random.IntN(2) == 0 {
			r.key = fmt.Sprint("key-", n)
		}
		// Only a key makes it safe to try again.
		for range 5 {
			<-turn
			status := r.send().status
			if status == http.StatusOK {
				l.successes.Add(1)
			}
			if r.key == "" || status/100 == 2 {
				break
			}
		}
		l.mu.Lock()
		l.requests = append(l.requests, r)
		l.mu.Unlock()
	}
}

// verify holds every answer against the upstream's count and the audit log, once the faults are over.
func (l *load) verify(t *testing.T, managers []client) {
	began := time.Now()
	outcomes := map[*request]answer{}
	for _, r := range l.requests {
		if r.key != "" {
			// Whatever became of the earlier tries, this one names the key's only call.
			again := *r
			again.async, again.answers = true, nil
			await(t, "the key of "+r.String(), func() bool { return again.send().status == http.StatusAccepted })
			r.answers = append(r.answers, again.answers[len(again.answers)-1])
		}
	}
	for _, r := range l.requests {
		outcome := r.answers[len(r.answers)-1]
		if id := outcome.ID; outcome.status == http.StatusAccepted {
			await(t, "the end of "+r.String(), func() bool {
				outcome = r.caller.insist(t, "GET /v1/calls/"+id, nil)
				return outcome.State != "queued" && outcome.State != "running"
			})
		}
		outcomes[r] = outcome
	}
	t.Logf("every outcome was read after %v", time.Since(began).Round(time.Millisecond))
	logs := map[string]map[string]string{}
	for _, manager := range managers {
		logs[manager.tenant] = manager.logged(t)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	tally, succeeded := map[string]int{}, map[string]int{}
	for _, r := range l.requests {
		outcome, effects := outcomes[r], l.effects[r.nonce]
		if broken := r.breach(outcome, effects, logs[r.caller.tenant]); broken != "" {
			if tally[broken]++; tally[broken] <= 3 {
				t.Errorf("%s: %s\noutcome %s\neffects %v", broken, r, outcome, effects)
			}
		}
		switch {
		case len(effects) > 1:
			tally["idempotent and run again"]++
		case outcome.Result != nil:
			tally["succeeded"]++
			succeeded[r.caller.tenant+"/"+r.tool]++
		case len(effects) == 1:
			tally["cut off after the effect"]++
		default:
			tally["failed with no effect"]++
		}
	}
	if tally["cut off after the effect"] == 0 {
		t.Error("no fault hit a call in flight")
	}
	if len(succeeded) != len(managers)*len(mix) {
		t.Error("some tool never succeeded")
	}
	t.Logf("%d requests: %v. The successes: %v", len(l.requests), tally, succeeded)
}

var saysNotRun = regexp.MustCompile(`(?i)has not (started|run)|nothing has run|before it started`)

// breach names the promise that a request shows to be broken, if any.
func (r *request) breach(outcome answer, effects []string, logged map[string]string) string {
	durable := r.async || r.key != ""
	allowed := 1
	if durable && r.tool == "assign" {
		allowed = mostRuns
	}
	switch {
	case len(effects) > allowed || len(slices.Compact(slices.Clone(effects))) > 1:
		return "an effect happened twice"
	case len(effects) > 0 && saysNotRun.MatchString(outcome.Detail+outcome.Message):
		return "a call that had its effect is said not to have run"
	}
	if durable && outcome.Result == nil && strings.Contains(outcome.Message, "audit log") {
		return "an acknowledged call lost its outcome"
	}
	for _, a := range append(slices.Clone(r.answers), outcome) {
		var result struct{ Nonce, Tenant, User, CallID string }
		_ = json.Unmarshal(a.Result, &result)
		succeeded := a.status == http.StatusOK && a.Code == ""
		switch {
		case a.Code != "" && a.Code != "unavailable" && a.status != http.StatusConflict:
			return "a fault was reported as " + a.Code
		case a.status/100 == 2 && a.ID != outcome.ID:
			return "one key gave two calls"
		case succeeded && result.Nonce != r.nonce,
			succeeded && !r.mounted() && (result.Tenant != r.caller.tenant || result.User != r.caller.user || result.CallID != a.ID):
			return "an answer went to the wrong caller"
		case succeeded && outcome.Result == nil:
			return "an acknowledged result was lost"
		case succeeded && !slices.Contains(effects, result.CallID):
			return "a success had no effect"
		case a.ID != "" && logged[a.ID] != r.caller.user:
			return "an answered call is not in the audit log"
		}
	}
	return ""
}
