package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func TestDetailsMakeRoomAndDecisionsStay(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		db, ctx, start := storetest.Open(t, location), t.Context(), time.Now().Truncate(time.Second)
		log := New(db, Options{})
		defer log.Close()
		// The calls of one group, of which the first three share a run.
		calls := []Call{{Details: Details{Stack: "first"}}, {}, {Details: Details{Stack: strings.Repeat("x", 3000)}}, {ApprovedBy: "manager"}, {DeniedBy: "lead"}}
		var row journalRow
		for i := range calls {
			c := &calls[i]
			c.ID, c.Tenant, c.Input = makeID(start.UnixMicro()+int64(i), 0), tool.DefaultTenant, fmt.Sprint(i)
			row.add(*c)
		}
		_, err := db.ExecUnsynced(ctx, queries.Get("journal_with_extras"), row.calls, row.extras)
		must(t, err)
		check := func() {
			t.Helper()
			for _, want := range calls {
				got, err := log.Call(ctx, want.ID)
				if must(t, err); got.Input != want.Input || got.Stack != want.Stack || got.ApprovedBy != want.ApprovedBy || got.DeniedBy != want.DeniedBy {
					t.Errorf("got %.200v, want %.200v", got, want)
				}
			}
		}
		check()

		for _, step := range []struct{ room, dropped int }{{2000, 3}, {0, 5}} {
			tight := New(db, Options{Room: func(context.Context) (int64, error) { return int64(step.room), nil }})
			must(t, tight.trim(ctx, tool.DefaultTenant))
			tight.Close()
			for i := range step.dropped {
				calls[i].Input, calls[i].Stack = "", ""
			}
			check()
		}
	})
}

func TestPagesSumsAndNamesAgree(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		log := open(t, location)
		var all []Call
		for i := range 60 {
			c := Call{ID: makeID(time.Now().Add(-time.Minute).UnixMicro()+int64(i)*70_000, 0), Tenant: "acme", User: []string{"dev", "first", "second"}[i%3], Tool: fmt.Sprint("t", i%2)}
			if i%5 < 3 {
				c.Code, c.namespaces = tool.ToolError, jsonList(nil)
			}
			if c.User == "second" && c.Code == "" {
				c.Agent = "desk"
			}
			must(t, log.Record(c))
			all = slices.Insert(all, 0, c)
		}
		for role, wantNames := range map[tool.Role]string{
			tool.RoleCaller: "{[t0 t1] [dev] [] false}", tool.RoleDeveloper: "{[t0 t1] [dev first second] [] false}", tool.RoleManager: "{[t0 t1] [dev first second] [desk] false}",
		} {
			ctx := as("acme", "dev", role)
			if names, err := log.Names(ctx); err != nil || fmt.Sprint(names) != wantNames {
				t.Errorf("%s: got the names %v, %v", role, names, err)
			}
			for _, f := range []Filter{{}, {Tool: "t1"}, {User: "first"}, {User: "dev"}, {Agent: "desk"}, {Code: Succeeded}, {Code: tool.ToolError, Tool: "t0"}} {
				var got, want []string
				for _, c := range all {
					sees := role == tool.RoleManager || c.User == "dev" || role == tool.RoleDeveloper && c.Code != ""
					if sees && (f.Tool == "" || f.Tool == c.Tool) && (f.User == "" || f.User == c.User) && (f.Agent == "" || f.Agent == c.Agent) &&
						(f.Code == "" || f.Code == c.Code || f.Code == Succeeded && c.Code == "") {
						want = append(want, c.ID)
					}
				}
				f.Limit = 7
				for more := true; more; more = f.Cursor != "" {
					calls, next, err := log.Calls(ctx, f)
					must(t, err)
					for _, c := range calls {
						got = append(got, c.ID)
					}
					f.Cursor = next
				}
				usage, err := log.UsageByTool(ctx, Period{Tool: f.Tool, User: f.User, Agent: f.Agent, Code: f.Code, Step: time.Hour})
				must(t, err)
				var summed int
				for _, u := range usage {
					summed += int(u.Calls)
				}
				if !slices.Equal(got, want) || summed != len(want) || len(usage) > 2 {
					t.Errorf("%s, %+v: listed %d and summed %d in %d rows, want %d", role, f, len(got), summed, len(usage), len(want))
				}
			}
		}
	})
}

func TestNamesSayWhenOlderCallsWereNotRead(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		log, start := open(t, location), time.Now().Add(-time.Minute).UnixMicro()
		var writers sync.WaitGroup
		for i := range namedRuns + 1 {
			writers.Go(func() {
				if err := log.Record(Call{ID: makeID(start+int64(i), 0), Tenant: "acme", User: "first", Tool: fmt.Sprint("t", i)}); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		names, err := log.Names(as("acme", "first", tool.RoleCaller))
		if err != nil || !names.Partial || len(names.Tools) != namedRuns || slices.Contains(names.Tools, "t0") {
			t.Errorf("got %d tools, partial %v, %v", len(names.Tools), names.Partial, err)
		}
	})
}
