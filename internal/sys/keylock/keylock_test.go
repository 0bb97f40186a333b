package keylock

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
)

func TestWaitersTakeTurnsOrGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Locks
		unlock, _ := locks.Lock(t.Context(), "a")
		unlockOther, _ := locks.Lock(t.Context(), "b")
		unlockOther()
		var order []int
		for i := range 3 {
			go func() {
				unlock, _ := locks.Lock(t.Context(), "a")
				order = append(order, i)
				unlock()
			}()
			synctest.Wait()
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := locks.Lock(ended, "a"); !errors.Is(err, context.Canceled) || order != nil {
			t.Errorf("while the key is held: %v, and %v have had it", err, order)
		}
		unlock()
		synctest.Wait()
		if !slices.Equal(order, []int{0, 1, 2}) || len(locks.keys) > 0 {
			t.Errorf("the order is %v, and %d keys are left", order, len(locks.keys))
		}
	})
}

func TestFollowersGoOnTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Locks
		done, _ := locks.LockOrWait(t.Context(), "a")
		passed := make(chan error, 2)
		for range 2 {
			go func() {
				_, err := locks.LockOrWait(t.Context(), "a")
				passed <- err
			}()
		}
		synctest.Wait()
		early := len(passed)
		done()
		done()
		synctest.Wait()
		if early != 0 || len(passed) != 2 || len(locks.keys) > 0 {
			t.Errorf("%d passed early and %d in all, and %d keys are left", early, len(passed), len(locks.keys))
		}
	})
}
