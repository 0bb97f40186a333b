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
	var warned []bool
	// One other value in one array makes the steps new.
	for _, next := range []*zarr.Group{src, src, groupOf([]int32{0, 0}, []int32{1, 3})} {
		warnings := 0
		succeed(t, dataset.Append(ctx, dst, next, "time", dataset.Warn(func(string) { warnings++ })))
		warned = append(warned, warnings > 0)
	}
	if diff := cmp.Diff([]bool{false, true, false}, warned); diff != "" {
		t.Error(diff)
	}

	v, err := zarr.Open(ctx, dst.Store(), "v")
	succeed(t, err)
	got, err := zarr.Read[int32](ctx, v, nd.Select())
	succeed(t, err)
	if diff := cmp.Diff([]int32{9, 1, 2, 1, 2, 1, 3}, got.Data); diff != "" {
		t.Error(diff)
	}
}
