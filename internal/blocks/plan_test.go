package blocks

import (
	"reflect"
	"testing"

	"github.com/gozarr/zarr/internal/format/grid"
)

func TestSolve(t *testing.T) {
	for name, c := range map[string]struct {
		shape, source, target []int
		mebibytes             int
		want                  Plan
	}{
		"all fits":       {[]int{1024, 512, 512}, []int{1, 512, 512}, []int{1024, 16, 16}, 2048, Plan{Write: []int{1, 32, 32}}},
		"two passes":     {[]int{1024, 512, 512}, []int{1, 512, 512}, []int{1024, 16, 16}, 900, Plan{Write: []int{1, 16, 32}}},
		"maps to series": {[]int{1024, 512, 512}, []int{1, 512, 512}, []int{1024, 16, 16}, 64, Plan{Write: []int{1, 1, 32}, Spread: []int{32, 1, 1}}},
		"nested":         {[]int{512, 512, 512}, []int{128, 128, 128}, []int{256, 256, 256}, 900, Plan{Write: []int{1, 1, 1}}},
		"common edges":   {[]int{1 << 16, 1 << 16}, []int{1500, 1000}, []int{1000, 1500}, 900, Plan{Write: []int{3, 2}}},
		"tiny chunks":    {[]int{1 << 20}, []int{2}, []int{1}, 900, Plan{Write: []int{4096}}},
	} {
		p := problem{
			Shape: c.shape, ElementBytes: 4, Source: grid.Regular(c.source), Target: grid.Regular(c.target),
			BlockBytes: c.mebibytes << 20, SpilledBlockBytes: c.mebibytes << 19, MaxMoves: SpreadMoves,
		}
		if got := p.Solve(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
