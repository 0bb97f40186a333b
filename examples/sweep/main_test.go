package main

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
)

func TestInterruptAndResume(t *testing.T) {
	folder := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	var calls atomic.Int64
	pause := func() {
		if calls.Add(1) >= 7 {
			interrupt()
		}
	}
	var out strings.Builder
	if err := run(ctx, folder, &out, pause); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run ended with %v", err)
	}
	if err := run(t.Context(), folder, &out, pause); err != nil {
		t.Fatal(err)
	}
	// The cells that were being computed at the interrupt are computed again.
	if want := "best: rate 0.3 from 1 reaches 1.9999\n"; calls.Load() < 21 || calls.Load() > 24 || !strings.HasSuffix(out.String(), want) {
		t.Errorf("%d calls for 20 cells, and the output\n%s", calls.Load(), &out)
	}
}
