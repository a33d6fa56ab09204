package registry_test

import (
	"context"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func TestARepeatMakesNoVersion(t *testing.T) {
	both(t, func(t *testing.T, p *process) {
		expect := func(ctx context.Context, s registry.Submission, number int, state registry.State, existing bool) registry.Submitted {
			t.Helper()
			got := p.submit(ctx, "sign", s)
			if got.Number != number || got.State != state || got.Existing != existing {
				t.Fatalf("got version %d, %s, existing %v; want %d, %s, %v", got.Number, got.State, got.Existing, number, state, existing)
			}
			return got
		}
		open, closed := saying("sign", "open"), saying("sign", "closed")
		noted := open
		noted.Note = registry.Note{Message: "Open up", Commit: "4f2a9c1"}
		expect(developer, noted, 1, registry.Pending, false)
		expect(developer, open, 1, registry.Pending, true)
		if got := expect(manager, open, 1, registry.Live, true); got.Note != noted.Note || got.Author != "dev" {
			t.Errorf("the version should keep its author and note: %+v", got.Version)
		}
		p.answers(caller, "sign", "open")
		expect(developer, closed, 2, registry.Pending, false)
		if got := expect(developer, open, 1, registry.Live, true); len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "version 2 of sign is later") {
			t.Errorf("warnings: %q", got.Warnings)
		}
		_, err := p.Reject(manager, "sign", 2, "")
		storetest.Must(t, err)
		expect(manager, closed, 3, registry.Live, false)
		_, err = p.Rollback(manager, "sign", 0)
		storetest.Must(t, err)
		expect(manager, saying("sign", "open", "north"), 4, registry.Live, false)
		set, err := p.Toolset(manager, "sign")
		if storetest.Must(t, err); len(set.Rollbacks) != 1 || set.Rollbacks[0].From != 3 || set.Rollbacks[0].To != 1 {
			t.Errorf("rollbacks: %+v", set.Rollbacks)
		}

		expect(as("acme", "dev", tool.RoleDeveloper, "north"), closed, 5, registry.Pending, false)
		for ctx, want := range map[context.Context]int{manager: 1, developer: 0, stranger: 0} {
			if got, err := p.Waiting(ctx); err != nil || got != want {
				t.Errorf("%v sees %d waiting, want %d: %v", tool.CallerFrom(ctx), got, want, err)
			}
		}
		for _, basis := range []registry.Basis{{New: true}, {Live: 3}} {
			open.Basis = &basis
			if _, err := p.Submit(manager, "sign", open); err == nil || tool.AsError(err).Code != tool.Conflict {
				t.Errorf("on the basis %+v: %v", basis, err)
			}
		}
		storetest.Must(t, p.DeleteToolset(manager, "sign"))
	})
}
