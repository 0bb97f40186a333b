package blosc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gozarr/zarr/internal/sys/sched"
)

func workers(t *testing.T, n int) sched.Loop {
	var group sched.Group
	group.Start(t.Context(), sched.Limits{Compute: n})
	t.Cleanup(group.Stop)
	return group.Share
}

// pairsSwapped runs tasks 1, 0, 3, 2 and so on, so that every second run is parked.
func pairsSwapped(n int, task func(int) error) error {
	for i := range n + 1 {
		if i^1 < n {
			if err := task(i ^ 1); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestParallelChunksAreTheSame(t *testing.T) {
	smooth := samples()[0].data[:900_003]
	noise := make([]byte, len(smooth))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	inputs := [][]byte{smooth, noise, slices.Concat(noise[:600_000], smooth[:500_000]), slices.Concat(smooth[:300_000], noise)}
	for _, o := range []Options{
		usual, {"lz4", 0, Byte, 4, 0}, {"lz4", 5, Byte, 3, 1000}, {"lz4", 1, None, 1, 128},
		{"blosclz", 2, Bit, 8, 0}, {"zstd", 1, Byte, 4, 100_000}, {"snappy", 5, Byte, 17, 300_000},
	} {
		for i, data := range inputs {
			want := mustEncode(t, data, o)
			for _, loop := range []sched.Loop{workers(t, 1), workers(t, 5), pairsSwapped} {
				room, roomIntact := guarded(Bound(len(data)))
				chunk, err := EncodeParallel(loop, room, data, o)
				if err != nil || !roomIntact() || !bytes.Equal(chunk, want) {
					t.Fatalf("%+v on input %d: the chunk differs, or %v", o, i, err)
				}
				got, gotIntact := guarded(len(data))
				err = DecodeParallel(loop, got, bytes.NewReader(chunk), len(chunk))
				if err != nil || !gotIntact() || !bytes.Equal(got, data) {
					t.Fatalf("%+v on input %d: the bytes differ, or %v", o, i, err)
				}
			}
		}
	}
}

func TestASlowTaskHoldsTheOthersBack(t *testing.T) {
	data := bytes.Repeat(samples()[0].data[:encodeTaskBytes], 12)
	o := Options{"lz4", 1, Byte, 4, 0}
	synctest.Test(t, func(t *testing.T) {
		lateFirst := func(n int, task func(int) error) error {
			done := 0
			var other sync.WaitGroup
			other.Go(func() {
				for i := 1; i < n && task(i) == nil; i++ {
					done++
				}
			})
			synctest.Wait()
			if done > 2 {
				t.Errorf("%d runs were parked", done)
			}
			defer other.Wait()
			return task(0)
		}
		chunk, err := EncodeParallel(lateFirst, nil, data, o)
		if err != nil || !bytes.Equal(chunk, mustEncode(t, data, o)) {
			t.Errorf("the chunk differs, or %v", err)
		}
	})
}

func TestParallelFailures(t *testing.T) {
	data := samples()[0].data[:900_000]
	o := Options{"lz4", 1, Byte, 4, 0}
	stop := errors.New("stop")
	if _, err := EncodeParallel(func(int, func(int) error) error { return stop }, nil, data, o); !errors.Is(err, stop) {
		t.Errorf("a loop that fails: %v", err)
	}
	good := mustEncode(t, data, o)
	h, _ := parseHeader(good, len(good))
	lastLost := bytes.Clone(good)
	putWord(lastLost[h.tableEnd()-wordSize:], len(good)-1)
	for name, c := range map[string]struct {
		chunk []byte
		size  int
	}{
		"cut": {good[:9], len(data)}, "smaller": {good, len(data) - 1}, "larger": {good, len(data) + 1}, "last block": {lastLost, len(data)},
	} {
		if err := DecodeParallel(workers(t, 3), make([]byte, c.size), bytes.NewReader(c.chunk), len(c.chunk)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
