package sweep_test

import (
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func BenchmarkDumpIndex(b *testing.B) {
	for name, packed := range map[string]bool{"plain": false, "packed": true} {
		b.Run(name, func(b *testing.B) {
			ctx := b.Context()
			a := must.Get(sweep.OpenOrCreate[float64](ctx, store.Memory(), "", sweep.Spec{Shape: []int{500, 100}, Packed: packed}))
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				must.Do(a.DumpIndex(ctx, n%a.Size(), 0.37*float64(n)))
			}
		})
	}
}
