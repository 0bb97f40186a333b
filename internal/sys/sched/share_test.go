package sched

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestShareKeepsToTheLimits(t *testing.T) {
	for _, c := range []struct {
		limits     Limits
		otherTurns int // held by other tasks
		want       int32
	}{
		{Limits{Compute: 1}, 0, 1},
		{Limits{Compute: 4}, 0, 4},
		{Limits{Compute: 4, Total: 2}, 0, 2},
		{Limits{Compute: 4, Total: 1, Helpers: 2}, 0, 3},
		{Limits{Compute: 3, Waiting: 8}, 0, 3},
		{Limits{Compute: 3, Waiting: 8}, 1, 2},
		{Limits{Compute: 3, Waiting: 8}, 2, 1},
		{Limits{Compute: 2, Waiting: 8, Helpers: 1}, 1, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			var g Group
			g.Start(t.Context(), c.limits)
			defer g.Stop()
			for range 1 + c.otherTurns {
				g.BeginCompute()
			}
			// The second round finds whatever the first has not given back.
			for range 2 {
				var started atomic.Int32
				gate, done := make(chan struct{}), make(chan error)
				go func() {
					done <- g.Share(20, func(int) error {
						started.Add(1)
						<-gate
						return nil
					})
				}()
				synctest.Wait()
				if got := started.Load(); got != c.want {
					t.Errorf("%+v: %d tasks run at once", c, got)
				}
				close(gate)
				if err := <-done; err != nil || started.Load() != 20 {
					t.Errorf("%+v: %d tasks ran: %v", c, started.Load(), err)
				}
			}
		})
	}
}

func TestSharePassesOnAHelpersPanic(t *testing.T) {
	var g Group
	g.Start(t.Context(), Limits{Compute: 2, Total: 1, Helpers: 1})
	defer g.Stop()
	defer func() {
		if got := recover(); got != "boom" || g.spareHelpers.Load() != 1 || assistants.Load() != 0 {
			t.Errorf("recovered %v, with %d spare helpers and %d running", got, g.spareHelpers.Load(), assistants.Load())
		}
	}()
	helped := make(chan struct{})
	_ = g.Share(2, func(i int) error {
		if i == 0 {
			<-helped
			return nil
		}
		close(helped)
		panic("boom")
	})
}
