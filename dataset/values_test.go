package dataset_test

import (
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestDryRunOfCopyValuesChangesNothing(t *testing.T) {
	target, spec := store.Memory(), zarr.Spec{Shape: []int{64}, DType: nd.Uint32}
	dst, src := seeded(t, target, "", spec, 1), seeded(t, store.Memory(), "", spec, 2)
	before := snapshot(t, target)
	succeed(t, dataset.CopyValues(t.Context(), dst, src, dataset.DryRun()))
	requireObjects(t, target, before)
}
