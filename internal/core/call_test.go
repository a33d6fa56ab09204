package core

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/toolrack/toolrack/tool"
)

// holding returns a Core with one tool, named t, which by default returns its input.
func holding(t tool.Tool) *Core { return holdingWith(Options{}, t) }

func holdingWith(options Options, t tool.Tool) *Core {
	if t.Name = "t"; t.Run == nil {
		t.Run = func(_ context.Context, call tool.Call) (tool.Result, error) {
			return tool.Result{Value: call.Input}, nil
		}
	}
	c := New(options)
	c.Replace(Source{Tools: Entries(KindGo, t)})
	return c
}

func as(user string) context.Context {
	return tool.WithCaller(context.Background(), tool.Caller{Tenant: tool.DefaultTenant, User: user})
}

// attempt gives an error with no code for a call that succeeds.
func attempt(c *Core, user, input, approval string) *tool.Error {
	if _, err := c.Call(as(user), Request{Tool: "t", Input: []byte(input), Approval: approval}); err != nil {
		return tool.AsError(err)
	}
	return &tool.Error{}
}

func TestAnApprovalIsForOneCall(t *testing.T) {
	const input = `{"a":9007199254740993,"b":2}`
	for _, test := range []struct {
		name, user, input string
		meanwhile         func(c *Core, token string)
		flaw              string
	}{
		{"written afresh", "alpha", `{ "b": 2, "a": 9007199254740993 }`, nil, ""},
		{"a number that rounds the same", "alpha", `{"a":9007199254740992,"b":2}`, nil, "another"},
		{"another caller", "beta", input, nil, "another"},
		{"late", "alpha", input, func(*Core, string) { time.Sleep(ApprovalLifetime) }, "expired"},
		{"declined", "alpha", input, func(c *Core, token string) { _ = c.Decline(as("alpha"), "t", token) }, "declined"},
		{"another key", "alpha", input, func(c *Core, _ string) { c.approvals = New(Options{}).approvals }, "not issued"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := holding(tool.Tool{NeedsApproval: true})
			token := attempt(c, "alpha", input, "").Approval.Token
			if test.meanwhile != nil {
				test.meanwhile(c, token)
			}
			if got := attempt(c, test.user, test.input, token); (got.Code == "") != (test.flaw == "") || !strings.Contains(got.Message, test.flaw) {
				t.Errorf("%s: got %v, want %q", test.name, got, test.flaw)
			}
		})
	}
}

func TestCoresThatShareApprovalsRunACallOnce(t *testing.T) {
	options := Options{Shared: Shared{Approvals: new(localRecord), ApprovalKey: []byte("a shared key")}}
	cores := []*Core{holdingWith(options, tool.Tool{NeedsApproval: true}), holdingWith(options, tool.Tool{NeedsApproval: true})}
	token := attempt(cores[0], "alpha", "", "").Approval.Token
	var ran atomic.Int32
	var calls sync.WaitGroup
	for range 16 {
		calls.Go(func() {
			if attempt(cores[1], "alpha", "", token).Code == "" {
				ran.Add(1)
			}
		})
	}
	calls.Wait()
	if again := attempt(cores[0], "alpha", "", token); ran.Load() != 1 || again.Code != tool.ApprovalRequired {
		t.Errorf("it ran %d times, and then gave %v", ran.Load(), again)
	}
}

func TestARateIsForEachCallerAndSparesAnApproval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := holding(tool.Tool{NeedsApproval: true, Rate: tool.Rate{Calls: 1, Period: time.Minute}})
		first, second := attempt(c, "alpha", "", "").Approval.Token, attempt(c, "alpha", "", "").Approval.Token
		if got := attempt(c, "alpha", "", first); got.Code != "" {
			t.Fatal(got)
		}
		refused := attempt(c, "alpha", "", second)
		if other := attempt(c, "beta", "", ""); refused.RetryAfter != time.Minute || other.Code != tool.ApprovalRequired {
			t.Fatalf("got %v, and for another caller %v", refused, other)
		}
		time.Sleep(refused.RetryAfter)
		if got := attempt(c, "alpha", "", second); got.Code != "" {
			t.Error(got)
		}
	})
}

func TestATenantThatFillsItsCountsLeavesRoomForOthers(t *testing.T) {
	var record localRecord
	var counted rates
	entry := NewEntry(KindGo, tool.Tool{Name: "t", Rate: tool.Rate{Calls: 1, Period: time.Hour}})
	take := func(tenant, id string) (rate, approval error) {
		ctx := tool.WithCaller(t.Context(), tool.Caller{Tenant: tenant, User: id})
		_, approval = record.Use(ctx, id, time.Now().Add(time.Hour))
		return counted.take(ctx, entry), approval
	}
	for i := range mostExpiries + 1 {
		if rate, approval := take("busy", fmt.Sprint(i)); (rate != nil) != (i == mostExpiries) || (approval != nil) != (i == mostExpiries) {
			t.Fatalf("number %d got %v and %v", i, rate, approval)
		}
	}
	if rate, approval := take("quiet", "alpha"); rate != nil || approval != nil {
		t.Errorf("another tenant got %v and %v", rate, approval)
	}
}

func TestFaultsOfGoToolsAreToolErrors(t *testing.T) {
	inner := holding(tool.Tool{NeedsApproval: true})
	for want, run := range map[string]tool.Func{
		"panicked: oh":   func(context.Context, tool.Call) (tool.Result, error) { panic("oh") },
		"not valid JSON": func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{Value: []byte("{")}, nil },
		"another tool": func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			return inner.Call(ctx, Request{Tool: "t"})
		},
	} {
		if got := attempt(holding(tool.Tool{Run: run}), "alpha", "", ""); got.Code != tool.ToolError || !strings.Contains(got.Message, want) || got.Approval != nil {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}

func TestAHandoutKeepsToItsLimit(t *testing.T) {
	c := New(Options{})
	for limit := 1; limit < 6000; limit += 1 + limit/9 {
		for _, size := range []int{0, limit / 8, limit / 4, limit} {
			text := strings.Repeat("🙂", size)
			value, _ := json.Marshal(map[string]any{"text": text, "list": make([]int, size)})
			result := tool.Result{Value: value, Notices: []string{"short", text}}
			for range 3 {
				result.Attachments = append(result.Attachments, tool.Attachment{Name: "a", MediaType: "text/plain", Data: []byte(text)})
			}
			for _, output := range []json.RawMessage{nil, []byte(`{"type":"object"}`)} {
				h := c.ForModel(t.Context(), NewEntry(KindGo, tool.Tool{ResultLimit: limit, OutputSchema: output}), result, nil)
				all := h.Text + strings.Join(h.Notices, "")
				if string(h.Structured) != h.Text {
					all += string(h.Structured)
				}
				for _, file := range h.Attachments {
					all += string(file.Data)
				}
				if len(all) > limit || !utf8.ValidString(all) || output != nil && h.Structured == nil && !h.Failed {
					t.Fatalf("with a limit of %d, %d bytes: %+v", limit, len(all), h)
				}
			}
		}
	}
}

func TestWhatIsKeptIsForItsCallerAndForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(Options{})
		keep := func(size int) string { return c.results.keep(as("alpha"), &Kept{Content: strings.Repeat("x", size)}) }
		readable := func(user, address string) bool {
			_, err := c.ReadPage(as(user), address)
			return err == nil
		}
		oldest, newest := keep(keptBytes/2), keep(keptBytes/2)
		got := fmt.Sprint(readable("alpha", oldest), readable("alpha", newest), readable("beta", newest), keep(keptBytes) != "")
		if got != "false true false false" {
			t.Errorf("the oldest, the newest, another caller's and one too large: %s", got)
		}
		time.Sleep(keptFor)
		synctest.Wait()
		if readable("alpha", newest) {
			t.Error("a result outlasted its time")
		}
	})
}
