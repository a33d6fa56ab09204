package registry_test

import (
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func TestRecordingsExpireAndEndWithTheirToolset(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		stored := func(want int) {
			t.Helper()
			got, _, err := store.One(t.Context(), p.db, store.SQL("SELECT COUNT(*) FROM recordings"), store.Column[int])
			if err != nil || got != want {
				t.Fatalf("%d recordings are stored, want %d: %v", got, want, err)
			}
		}
		changes := func(version, want int) {
			t.Helper()
			report, err := p.Replay(manager, "words", version)
			if err != nil || report.Calls != want || report.Changed != want {
				t.Fatalf("got %+v, %v; want %d changed", report, err, want)
			}
		}
		p.submit(manager, "words", saying("say", "one"))
		_, err := p.SetRecording(manager, "words", true)
		storetest.Must(t, err)
		p.answers(caller, "say", "one")
		changes(p.submit(developer, "words", saying("say", "two")).Number, 1)
		changes(p.submit(developer, "words", saying("renamed", "one")).Number, 1)
		_, err = p.Replay(developer, "words", 2)
		p.expect(tool.Denied, err)

		_, err = p.db.ExecUnsynced(t.Context(), store.SQL("UPDATE recordings SET created = $1"), time.Now().AddDate(0, 0, -8))
		storetest.Must(t, err)
		changes(2, 0)
		stored(0)

		p.answers(caller, "say", "one")
		changes(2, 1)
		storetest.Must(t, p.DeleteToolset(manager, "words"))
		stored(0)
	})
}
