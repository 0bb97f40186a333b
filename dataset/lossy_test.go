package dataset_test

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestResizeDoesNotRoundAgain(t *testing.T) {
	ctx := t.Context()
	for _, shards := range [][]int{nil, {32, 32}} {
		st := store.Memory()
		group, err := zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{})
		succeed(t, err)
		a := seeded(t, st, "a", zarr.Spec{
			Shape: []int{27, 32}, DType: nd.Uint8, Chunks: []int{16, 16}, Shards: shards, Dims: []string{"y", "x"},
			Codecs: []codec.Spec{{Name: "imagecodecs_jpeg", Config: codec.Config{"level": 50}}},
		}, 0)
		before := snapshot(t, st)
		for _, length := range []int{21, 30} {
			requireMention(t, a.Resize(ctx, []int{length, 32}), "lossy")
			requireMention(t, dataset.Resize(ctx, group, map[string]int{"y": length}), "lossy")
		}
		succeed(t, a.Resize(ctx, []int{27, 32}))
		succeed(t, dataset.Resize(ctx, group, map[string]int{"y": 27}))
		requireObjects(t, st, before)

		// These edges lie between chunks.
		succeed(t, a.Resize(ctx, []int{16, 32}))
		succeed(t, a.Resize(ctx, []int{40, 50}))
	}
}

func TestMigrateNeedsNoEncoder(t *testing.T) {
	ctx := t.Context()
	// These are the numbers from 1 to 6, by numcodecs.
	chunk, _ := hex.DecodeString("70636f2103008201040103050000001000080000001c0088c60200")
	st := restored(t, map[string]string{
		".zarray": `{"zarr_format": 2, "shape": [6], "chunks": [6], "dtype": "<i4", "order": "C", "fill_value": 0,
			"filters": null, "compressor": {"id": "pcodec", "level": 8}}`,
		"0": string(chunk),
	})
	_, err := dataset.Migrate(ctx, nodeAt(t, st, ""), unheard)
	succeed(t, err)
	a, err := zarr.Open(ctx, st, "")
	succeed(t, err)
	got := make([]int32, 6)
	view, err := nd.ViewOf(got, 6)
	succeed(t, err)
	succeed(t, a.Read(ctx, nd.Select(), view))
	if a.Format() != 3 || !slices.Equal(got, []int32{1, 2, 3, 4, 5, 6}) {
		t.Errorf("Zarr v%d with %v", a.Format(), got)
	}
}
