package hostapi

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolrack/toolrack/internal/config"
)

func TestLengthOfGrace(t *testing.T) {
	for othersRunFor, want := range map[time.Duration]time.Duration{0: 0, time.Second: time.Second, time.Hour: Grace} {
		synctest.Test(t, func(t *testing.T) {
			session := newSession(t, config.Toolset{})
			if othersRunFor > 0 {
				session.CallBegan()
				time.AfterFunc(othersRunFor, session.CallEnded)
			}
			scope, start := session.NewScope("probe"), time.Now()
			if err := scope.begin(0); err != nil {
				t.Fatal(err)
			}
			scope.Cancel()
			_, _, failure := fetchAll(scope, sendArgs{URL: "data:,new"}, "")
			expect(t, outcome("", failure), "ABORT_ERR")
			if <-scope.Aborted(); time.Since(start) != want {
				t.Errorf("beside calls that ran for %s, the request was aborted after %s", othersRunFor, time.Since(start))
			}
		})
	}
}

func TestCancellingKeepsOnlyWhatIsToBeRead(t *testing.T) {
	for life, want := range map[lifetime]int{untilCallEnds: 2, untilClosed: 2, untilIdle: 0} {
		session, closed := newSession(t, config.Toolset{}), 0
		session.CallBegan()
		scope := session.NewScope("probe")
		_, _ = scope.hold(counted{&closed}, life)
		scope.Cancel()
		_, _ = scope.hold(counted{&closed}, life)
		atOnce := closed
		if session.CallEnded(); atOnce != want || closed != 2 {
			t.Errorf("lifetime %d: %d closed at once, and %d with the last call", life, atOnce, closed)
		}
	}
}
