//go:build !race

package zarr_test

import (
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// The race detector makes pools forget, so these counts hold only without it.
func TestNoAllocationPerInnerChunk(t *testing.T) {
	for name, codecs := range map[string][]codec.Spec{"raw": {}, "zstd": nil, "gzip": {codec.Gzip(1)}, "blosc": {codec.Blosc("lz4", 5, "shuffle")}} {
		spec := zarr.Spec{Shape: []int{256, 256}, DType: nd.Int32, Chunks: []int{8, 8}, Shards: []int{256, 256}, Codecs: codecs}
		a := filled(t, store.Local(t.TempDir(), store.NoSync()), spec)
		values := counting[int32](256 * 256)
		for call, c := range map[string]struct {
			most float64
			run  func() error
		}{
			"read of 1024 chunks":  {30, func() error { return zarr.ReadInto(t.Context(), a, all, values) }},
			"write of 1024 chunks": {50, func() error { return zarr.Write(t.Context(), a, all, values) }},
			"read of a point":      {20, func() error { return zarr.ReadInto(t.Context(), a, nd.Select(nd.At(0), nd.At(0)), values[:1]) }},
		} {
			if got := testing.AllocsPerRun(5, func() { must.Do(c.run()) }); got > c.most {
				t.Errorf("%s, %s: %v allocations, want at most %v", name, call, got, c.most)
			}
		}
	}
}
