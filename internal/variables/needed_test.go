package variables_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/store"
)

type countingBucket struct {
	bucket
	opened atomic.Int64
}

func (b *countingBucket) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	b.opened.Add(1)
	return b.bucket.Open(ctx, key, first)
}

func TestOneVariableOfARemoteGroupCostsOnlyItsOwnRequests(t *testing.T) {
	arrays := []array{{"t", "x", ``, []int{1}, []int16{1}}, {"y", "y", ``, []int{1}, []int16{1}}}
	for i := range 100 {
		arrays = append(arrays, array{fmt.Sprint("other", i), "x", ``, []int{1}, []int16{1}})
	}
	ctx, st := t.Context(), write(t, nil, arrays...)
	if err := must.Get(zarr.OpenGroup(ctx, st, "")).Consolidate(ctx); err != nil {
		t.Fatal(err)
	}
	// Another program gives t the axis y, changes that too, and does not consolidate.
	newer := write(t, nil, array{"t", "y", `"scale_factor":2`, []int{2}, []int16{1, 2}},
		array{"y", "y", ``, []int{2}, []int16{7, 8}}, array{"added", "y", ``, []int{2}, []int16{3, 4}})
	check := func(name, want string, mostRequests int64) {
		for _, key := range []string{name + "/.zarray", name + "/.zattrs", name + "/0", "y/.zarray", "y/0"} {
			if err := st.Put(ctx, key, must.Get(objects.Read(ctx, newer, key, 1<<20)), store.Condition{}); err != nil {
				t.Fatal(err)
			}
		}
		far := &countingBucket{bucket: bucket{Lister: st.(store.Lister)}}
		request := subset.Request{Vars: []string{name}}
		whole := must.Get(variables.OpenFor(ctx, must.Get(handle.Open(ctx, far, "", handle.Defaults())), request))
		got := describe(t, must.Get(whole.Pick(ctx, request)), name)
		if got != want || far.opened.Load() > mostRequests {
			t.Errorf("%s: %d requests gave %s, want %s", name, far.opened.Load(), got, want)
		}
	}
	check("t", "[2][2 4] y[7 8]", 20)
	check("added", "[2][3 4] y[7 8]", 400)
}
