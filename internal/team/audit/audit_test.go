//go:build unix

package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

var must = storetest.Must

func open(t testing.TB, location string) *Log {
	log := New(storetest.Open(t, location), Options{})
	t.Cleanup(log.Close)
	return log
}

func as(tenant, user string, role tool.Role) context.Context {
	return tool.WithCaller(context.Background(), tool.Caller{Tenant: tenant, User: user, Role: role})
}

func TestLog(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		writer, log := open(t, location), open(t, location)
		hour := func(n int) time.Time { return time.Date(2020, 1, 1, n, 0, 0, 0, time.UTC) }
		for i, call := range []Call{
			{Tenant: "acme", User: "alpha", Tool: "a", Input: "x\x00\xff", Result: strings.Repeat("€", MaxText), Hosts: []string{"h:1", "i"}},
			{Tenant: "acme", User: "beta", Tool: "a", Code: tool.Timeout},
			{Tenant: "acme", User: "alpha", Tool: "b", Agent: "help"},
			{Tenant: "birch", User: "alpha", Tool: "a"},
		} {
			call.ID, call.Version, call.Duration = firstID(hour(i)), int64(i), time.Duration(i+1)*time.Second
			must(t, writer.Record(call))
		}
		manager, alpha := as("acme", "lead", tool.RoleManager), as("acme", "alpha", tool.RoleDeveloper)
		list := func(ctx context.Context, filter Filter) (versions string) {
			for filter.Limit = 2; ; {
				calls, next, err := log.Calls(ctx, filter)
				must(t, err)
				for _, call := range calls {
					versions += fmt.Sprint(call.Version)
				}
				if filter.Cursor = next; next == "" {
					return versions
				}
			}
		}
		for _, test := range []struct {
			ctx    context.Context
			filter Filter
			want   string
		}{
			{manager, Filter{}, "210"},
			{manager, Filter{Tool: "a"}, "10"},
			{manager, Filter{Tool: "a", User: "alpha"}, "0"},
			{manager, Filter{Agent: "help"}, "2"},
			{manager, Filter{Code: tool.Timeout}, "1"},
			{manager, Filter{Code: Succeeded}, "20"},
			{manager, Filter{Code: Succeeded, Tool: "a"}, "0"},
			{manager, Filter{Page: Page{Since: hour(1), Until: hour(2)}}, "1"},
			{alpha, Filter{}, "20"},
			{alpha, Filter{User: "beta"}, ""},
			{alpha, Filter{Code: tool.Timeout}, ""},
		} {
			if got := list(test.ctx, test.filter); got != test.want {
				t.Errorf("%+v lists %q, want %q", test.filter, got, test.want)
			}
		}

		call, err := log.Call(alpha, firstID(hour(0)))
		if err != nil || call.Input != "x\uFFFD\uFFFD" || call.Result != strings.Repeat("€", MaxText/3)+"…" || len(call.Hosts) != 2 || !call.Time.Equal(hour(0)) {
			t.Errorf("got %.40v, %v", call, err)
		}
		for _, hidden := range []int{1, 3} {
			if _, err := log.Call(alpha, firstID(hour(hidden))); err == nil || tool.AsError(err).Code != tool.NotFound {
				t.Errorf("another's call gave %v", err)
			}
		}

		sums := func(usage []Usage, err error) (text string) {
			must(t, err)
			for _, u := range usage {
				text += fmt.Sprintf("%s@%d %d/%d %s %s;", u.Tool, u.Start.Hour(), u.Errors, u.Calls, u.Mean, u.Slowest)
			}
			return text
		}
		hourly := Period{Step: time.Hour}
		for _, test := range [][2]string{
			{sums(log.UsageByTool(manager, hourly)), "a@0 1/2 1.5s 2s;b@2 0/1 3s 3s;"},
			{sums(log.UsageOverTime(manager, Period{Tool: "a", Step: 24 * time.Hour})), "a@0 1/2 1.5s 2s;"},
			{sums(log.UsageOverTime(alpha, hourly)), "@0 0/1 1s 1s;@2 0/1 3s 3s;"},
		} {
			if test[0] != test[1] {
				t.Errorf("usage is %q, want %q", test[0], test[1])
			}
		}

		for i := range pruneRows + 1 {
			must(t, writer.Record(Call{ID: makeID(hour(1).UnixMicro(), uint64(i+1)), Tenant: "acme", User: fmt.Sprint(i)}))
		}
		must(t, log.prune(t.Context(), hour(2)))
		if got := list(manager, Filter{}) + " " + sums(log.UsageByTool(manager, hourly)); got != "2 b@2 0/1 3s 3s;" {
			t.Errorf("after pruning: %q", got)
		}
	})
}

// Calls end out of order, so runs overlap each other and the ends of pages.
func TestPagesAcrossRuns(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		log, random, start := open(t, location), rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Hour)
		var all []Call
		for range 12 {
			var group []byte
			for range 100 {
				call := Call{Tenant: tool.DefaultTenant, User: fmt.Sprint("u", random.IntN(2)), Tool: fmt.Sprint("t", random.IntN(7)/5)}
				call.ID = makeID(start.UnixMicro()+random.Int64N(3*runSpan.Microseconds()), random.Uint64())
				call.Input, call.Result = "in "+call.ID, "out "+call.ID
				all, group = append(all, call), appendCall(group, call)
			}
			again := all[random.IntN(len(all))]
			again.Result = "recorded again"
			_, err := log.db.ExecUnsynced(t.Context(), queries.Get("journal"), appendCall(group, again))
			must(t, errors.Join(err, log.fold(t.Context())))
		}
		slices.SortFunc(all, func(a, b Call) int { return strings.Compare(b.ID, a.ID) })
		middle := Page{Since: start.Add(runSpan / 2), Until: start.Add(2 * runSpan), Limit: 7}
		for _, filter := range []Filter{{}, {Page: Page{Limit: 1000}}, {User: "u1", Page: middle}, {User: "u0", Tool: "t1", Page: Page{Limit: 1}}} {
			var got, want []string
			for _, call := range all {
				if cmp.Or(filter.User, call.User) == call.User && cmp.Or(filter.Tool, call.Tool) == call.Tool &&
					call.ID >= firstID(filter.Since) && (filter.Until.IsZero() || call.ID < firstID(filter.Until)) {
					want = append(want, call.ID)
				}
			}
			for more := true; more; more = filter.Cursor != "" {
				calls, next, err := log.Calls(t.Context(), filter)
				must(t, err)
				for _, call := range calls {
					got = append(got, call.ID)
				}
				filter.Cursor = next
			}
			if !slices.Equal(got, want) {
				t.Errorf("%+v lists %d calls, want %d in order", filter, len(got), len(want))
			}
		}
		for _, want := range all {
			if got, err := log.Call(t.Context(), want.ID); err != nil || got.User != want.User || got.Input != want.Input || got.Result != want.Result {
				t.Fatalf("got %+v, %v, want %+v", got, err, want)
			}
		}
		if runs, _, _ := store.One(t.Context(), log.db, store.SQL("SELECT count(*) FROM call_runs"), store.Column[int]); runs > len(all)/4 {
			t.Errorf("%d calls take %d rows", len(all), runs)
		}
	})
}

func TestWaitingForAPersonIsNoError(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		log := open(t, location)
		for _, code := range []tool.Code{"", tool.ApprovalRequired, tool.ConnectionRequired, tool.Timeout} {
			must(t, log.Record(Call{ID: NewID(), Tenant: "acme", User: "alpha", Tool: "a", Code: code}))
		}
		for _, role := range []tool.Role{tool.RoleManager, tool.RoleCaller} {
			usage, err := log.UsageByTool(as("acme", "alpha", role), Period{Step: time.Hour})
			if err != nil || len(usage) != 1 || usage[0].Calls != 4 || usage[0].Errors != 1 {
				t.Errorf("a %s gets %+v, %v, want 1 error in 4 calls", role, usage, err)
			}
		}
	})
}

func TestRecordedCallsSurviveKill(t *testing.T) {
	const variable = "AUDIT_TEST_DATABASE"
	if location := os.Getenv(variable); location != "" {
		log := open(t, location)
		for range 8 {
			go func() {
				for id := NewID(); log.Record(Call{ID: id, Tenant: tool.DefaultTenant}) == nil; id = NewID() {
					fmt.Println(id)
				}
			}()
		}
		<-time.After(time.Minute)
		t.Fatal("was not killed")
	}
	storetest.Both(t, func(t *testing.T, location string) {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRecordedCallsSurviveKill$")
		child.Env = append(os.Environ(), variable+"="+location)
		output, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		var answered []string
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if answered = append(answered, lines.Text()); len(answered) == 500 {
				must(t, child.Process.Kill())
			}
		}
		if err := child.Wait(); len(answered) < 500 {
			t.Fatalf("the writer ended early: %v\n%s", err, answered)
		}
		log := open(t, location)
		for _, id := range answered {
			_, err := log.Call(t.Context(), id)
			must(t, err)
		}
	})
}

func TestFullDisk(t *testing.T) {
	log := open(t, storetest.SQLite(t))
	limit := func(pages string) {
		_, err := log.db.ExecUnsynced(t.Context(), store.SQL("PRAGMA max_page_count = "+pages))
		must(t, err)
	}
	limit("1")
	recorded, err := -1, error(nil)
	for ; err == nil && recorded < 100; recorded++ {
		err = log.Record(Call{ID: NewID(), Tenant: tool.DefaultTenant, Input: strings.Repeat("x", MaxText)})
	}
	if err == nil || !strings.Contains(err.Error(), "unavailable: the database's disk is full") {
		t.Fatalf("got %v", err)
	}
	limit("100000")
	must(t, log.Record(Call{ID: NewID(), Tenant: tool.DefaultTenant}))
	if calls, _, err := log.Calls(t.Context(), Filter{}); len(calls) != recorded+1 {
		t.Errorf("%d calls are listed, want %d: %v", len(calls), recorded+1, err)
	}
}

func BenchmarkPagesOfAMillion(b *testing.B) {
	log, now := open(b, storetest.SQLite(b)), time.Now()
	const total, week = 1_000_000, 7 * 24 * time.Hour
	var encoded []byte
	for i := range total {
		call := Call{ID: firstID(now.Add(week/total*time.Duration(i) - week)), Tenant: tool.DefaultTenant, User: fmt.Sprint("u", i%53), Tool: fmt.Sprint("t", i%100)}
		if encoded = appendCall(encoded, call); i%1000 == 999 {
			_, err := log.db.ExecUnsynced(b.Context(), queries.Get("journal"), encoded)
			must(b, err)
			encoded = nil
		}
	}
	must(b, log.fold(b.Context()))
	for name, filter := range map[string]Filter{
		"all": {}, "tool": {Tool: "t7"}, "user": {User: "u7"}, "tool and absent user": {Tool: "t7", User: "none"}, "code": {Code: tool.Timeout}, "agent": {Agent: "none"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _, err := log.Calls(b.Context(), filter)
				must(b, err)
			}
		})
	}
	for name, ctx := range map[string]context.Context{"tenant's chart": b.Context(), "own chart": as(tool.DefaultTenant, "u7", tool.RoleCaller)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := log.UsageByTool(ctx, Period{Since: now.Add(-week), Step: time.Hour})
				must(b, err)
			}
		})
	}
}
