package syncbatch

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
)

func TestEverySyncRunsOnceAndNoFailureIsLost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ctx, b := Begin(ctx, t)
	failure := errors.New("the disk failed")
	var runs [maxPending + 11]atomic.Int32
	add := func(i int) error {
		return b.Add(strconv.Itoa(i), func() error {
			runs[i].Add(1)
			return failure
		}, func() { t.Errorf("sync %d was discarded", i) })
	}
	last := len(runs) - 1
	for i := range last {
		if err := add(i); errors.Is(err, failure) != (i >= maxPending) {
			t.Fatalf("folder %d: %v", i, err)
		}
	}
	cancel()
	if err := b.Finish(ctx, 4); !errors.Is(err, failure) {
		t.Errorf("Finish: %v", err)
	}
	if err := add(last); !errors.Is(err, failure) {
		t.Errorf("after Finish: %v", err)
	}
	for i := range runs {
		if n := runs[i].Load(); n != 1 {
			t.Errorf("sync %d ran %d times", i, n)
		}
	}
}
