package quota

import (
	"runtime/debug"
	"testing"
)

func TestBudgetLeavesRoomWithinALimit(t *testing.T) {
	for limit, want := range map[int]int{0: 8 << 20, 256 << 20: 96 << 20, 2 << 30: 992 << 20, 4 << 30: 1 << 30, unlimited: 1 << 30} {
		if got := budgetWithin(limit); got != want {
			t.Errorf("within %d bytes: got %d, want %d", limit, got, want)
		}
	}
}

func TestBudgetFollowsTheRuntimesLimitAndLeavesItAlone(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(128 << 20))
	if got := Budget(); got != 32<<20 {
		t.Errorf("the budget is %d", got)
	}
	if got := debug.SetMemoryLimit(-1); got != 128<<20 {
		t.Errorf("the runtime's limit has become %d", got)
	}
}

func TestSharesFitTheLimit(t *testing.T) {
	for _, limit := range []int{0, 64, 256, 1024, 1 << 20} {
		s := share(limit)
		if min(s.Connections, s.Workers, s.Cached, s.Staged) < 1 {
			t.Errorf("a share of %d is empty: %+v", limit, s)
		}
		if total := s.Connections + 4*s.Workers + s.Cached; total > max(limit-32, 8) {
			t.Errorf("the shares of %d add up to %d", limit, total)
		}
	}
}
