package zarr_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestAListReachesTheEndOfTheLongestAxis(t *testing.T) {
	a := must(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{math.MaxInt}, DType: nd.Uint8, Chunks: []int{1000}}))
	check(zarr.Write(t.Context(), a, nd.Select(nd.Take(-1, -3)), []uint8{1, 3}))
	wantEqual(t, must(zarr.Read[uint8](t.Context(), a, nd.Select(nd.From(-3)))).Data, []uint8{3, 0, 1})
}

func TestAGridCannotClaimEndlessEdges(t *testing.T) {
	open := func(runs string) error {
		doc := strings.NewReplacer(`[4]`, `[1000000000000]`, `"regular"`, `"rectilinear"`,
			`"chunk_shape": [2]`, `"kind": "inline", "chunk_shapes": [`+runs+`]`).Replace(sampleV3)
		_, err := zarr.Open(t.Context(), withFiles(t, "zarr.json", doc), "")
		return err
	}
	wantError(t, open(`[2, [1, 1000000000000]]`), zarr.ErrLimit, "chunk_grid")
	check(open(`[[1, 1000000000000]]`))
}
