package dataset_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestAppendWithoutACoordinateNoticesARepeat(t *testing.T) {
	ctx := t.Context()
	groupOf := func(u, v []int32) *zarr.Group {
		st := store.Memory()
		group, err := zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{})
		succeed(t, err)
		addVariable(t, st, "u", alongTime, u...)
		addVariable(t, st, "v", alongTime, v...)
		return group
	}
	dst, src := groupOf([]int32{9}, []int32{9}), groupOf([]int32{0, 0}, []int32{1, 2})
	succeed(t, dataset.Append(ctx, dst, src, "time"))
	failWith(t, dataset.Append(ctx, dst, src, "time"), dataset.ErrMismatch)
	succeed(t, dataset.Append(ctx, dst, src, "time", dataset.OnOverlap(dataset.OverlapRepeat)))
	// One other value in one array makes the steps new.
	succeed(t, dataset.Append(ctx, dst, groupOf([]int32{0, 0}, []int32{1, 3}), "time"))

	v, err := zarr.Open(ctx, dst.Store(), "v")
	succeed(t, err)
	got, err := zarr.Read[int32](ctx, v, nd.Select())
	succeed(t, err)
	if diff := cmp.Diff([]int32{9, 1, 2, 1, 2, 1, 3}, got.Data); diff != "" {
		t.Error(diff)
	}

	var warnings []string
	twin := groupOf([]int32{0, 0}, []int32{1, 2})
	succeed(t, dataset.Append(ctx, twin, src, "time", dataset.Warn(func(message string) { warnings = append(warnings, message) })))
	if len(warnings) != 1 {
		t.Errorf("doubling a dataset gave the warnings %q", warnings)
	}
}
