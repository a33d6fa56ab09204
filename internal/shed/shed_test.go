package shed_test

import (
	"testing"

	"github.com/toolrack/toolrack/internal/shed"
)

func TestEachFloodLeavesRoomForTheNext(t *testing.T) {
	budget := shed.New(1000)
	flood := func(tenant string) (got int64) {
		for budget.Take(tenant, 1) {
			got++
		}
		return got
	}
	for _, test := range []struct {
		tenant string
		want   int64
	}{{"a", 800}, {"b", 160}, {"c", 32}, {"a", 0}} {
		if got := flood(test.tenant); got != test.want {
			t.Errorf("%s got %d, want %d", test.tenant, got, test.want)
		}
	}
	if budget.Take("d", 9) || !budget.Take("d", 8) || budget.Used() != 1000 {
		t.Errorf("a newcomer must get just what is left, and %d are used", budget.Used())
	}
	budget.Give("c", 32)
	budget.Give("d", 8)

	// As calls end and both try again, the one that came first loses its lead.
	a, b := int64(800), int64(160)
	for range 1000 {
		budget.Give("a", 1)
		budget.Give("b", 1)
		a, b = a-1+flood("a"), b-1+flood("b")
	}
	if a > b+b/50 || b > a+a/50 {
		t.Errorf("two floods hold %d and %d", a, b)
	}
}
