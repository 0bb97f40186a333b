package blocks

import (
	"runtime"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func onProcessors(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(before)
		sched.Processors()
	})
}

// emptyMaps returns an empty array of 4096 chunks of 1 MiB.
func emptyMaps(t *testing.T, compressor codec.Spec) *handle.Node {
	spec := zarr.Spec{Shape: []int{4096, 1 << 20}, Chunks: []int{1, 1 << 20}, DType: nd.Uint8}
	spec.Codecs = []codec.Spec{metadata.BytesSpec(nil), compressor}
	a, err := zarr.Create(t.Context(), store.Memory(), "", spec)
	check(t, err)
	return (*handle.Ref)(a).Current()
}

func TestWorkersAndTheirCodecsFitTheBudget(t *testing.T) {
	onProcessors(t, 16)
	light, heavy, lzma := emptyMaps(t, codec.Zstd(3)), emptyMaps(t, codec.Zstd(12)), emptyMaps(t, codec.Spec{Name: "lzma"})
	for _, c := range []struct {
		name          string
		transfer      *Transfer
		budget, least int
		// codecs is what one worker's codecs need, and blocks how many blocks it holds.
		codecs, blocks int
	}{
		{"one encoder", New(Whole(light), nil, Whole(heavy)), 64 << 20, 1, 56 << 20, 1},
		{"some encoders", New(Whole(light), nil, Whole(heavy)), 512 << 20, 6, 56 << 20, 1},
		{"room for all", New(Whole(light), nil, Whole(heavy)), 2 << 30, 16, 56 << 20, 1},
		{"only decoding is light", New(Whole(heavy), nil, Whole(light)), 512 << 20, 16, 2 << 20, 1},
		{"as stored", CopyObjects(lzma, lzma, nil), 64 << 20, 4, 6 << 20, 1},
		{"comparing", New(Whole(heavy), nil, Comparing(Whole(heavy), nil)), 256 << 20, 6, 1 << 20, 2},
	} {
		c.transfer.Adopt(c.transfer.Solve(c.budget, 1, SpreadMoves))
		r := NewRunner([]*Transfer{c.transfer}, c.budget, 0, nil)
		workers := cap(r.idle)
		r.Close()
		held := workers * (c.blocks*c.transfer.BlockBytes() + c.transfer.scratch() + c.codecs)
		if workers < c.least || held > c.budget+spareBytes {
			t.Errorf("%s: %d workers hold %d MiB of %d", c.name, workers, held>>20, c.budget>>20)
		}
	}
}

func TestACodecThatExceedsTheBudgetRunsAlone(t *testing.T) {
	onProcessors(t, 16)
	transfer := New(Whole(emptyMaps(t, codec.Zstd(3))), nil, Whole(emptyMaps(t, codec.Zstd(12))))
	budget, err := Budget(5<<20, transfer)
	check(t, err)
	transfer.Adopt(transfer.Solve(budget, 1, SpreadMoves))
	r := NewRunner([]*Transfer{transfer}, budget, 0, nil)
	defer r.Close()
	if cap(r.idle) != 1 {
		t.Errorf("%d workers run", cap(r.idle))
	}
}
