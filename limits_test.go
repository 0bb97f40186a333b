package zarr_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestALongSubarrayOfStructsIsPlannedOnce(t *testing.T) {
	files := func(items, chunk string) fullStore {
		return withFiles(t, "0", chunk, ".zarray", `{"shape": [1], "chunks": [1], "dtype": [["m", [["a", ">i2"], ["b", "|b1"]], [`+items+`]]]}`)
	}
	type element struct {
		M [2]struct {
			A int16
			B bool
		}
	}
	got := must.Get(zarr.Read[element](t.Context(), must.Get(zarr.Open(t.Context(), files("2", "\x00\x01\x00\x00\x02\x80"), "")), all)).Data[0].M
	if got[0].A != 1 || got[0].B || got[1].A != 2 || !got[1].B {
		t.Errorf("got %v", got)
	}
	long := files("100000", "")
	if n := allocatedBy(func() { must.Get(zarr.Open(t.Context(), long, "")) }); n > 3<<20 {
		t.Errorf("opening allocated %d bytes for an element of 300000", n)
	}
}

func TestACacheAllocatesNoChunkThatItCannotHold(t *testing.T) {
	spec := zarr.Spec{Shape: []int{1 << 28}, DType: nd.Uint8, Chunks: []int{-1}, Fill: 7}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec, zarr.Cached(zarr.NewCache(1<<20))))
	n := allocatedBy(func() {
		must.Equal(t, must.Get(zarr.Read[uint8](t.Context(), a, nd.Select(nd.At(5)))).Data, []uint8{7})
	})
	if n > 1<<20 {
		t.Errorf("reading one element allocated %d bytes", n)
	}
}

func TestMaxChunkBytesRefusesLargerChunks(t *testing.T) {
	st := store.Memory()
	must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{1000}, DType: nd.Int16, Chunks: []int{500}}))
	for limit, want := range map[int]error{999: zarr.ErrLimit, 1000: nil} {
		a := must.Get(zarr.Open(t.Context(), st, "", zarr.MaxChunkBytes(limit)))
		if _, err := zarr.Read[int16](t.Context(), a, all); !errors.Is(err, want) {
			t.Errorf("under a limit of %d bytes: got %v, want %v", limit, err, want)
		}
	}
}

func allocatedBy(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
