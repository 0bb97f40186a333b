package pipeline

import (
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestPiecesOfAReadComeFromOneVersionOfAShard(t *testing.T) {
	bytes := []codec.Spec{{Name: "bytes", Config: codec.Config{"endian": "little"}}}
	layout := metadata.Layout{
		Format: 3, Shape: []int{2}, DType: nd.Int32, Fill: must.Get(nd.NewFill(nd.Int32, 0)),
		Grid: grid.Regular([]int{2}), Keys: grid.Keys{Prefixed: true, Separator: '/'},
		Codecs: []codec.Spec{{Name: metadata.ShardingName, Config: codec.Config{"chunk_shape": []int{1}, "codecs": bytes, "index_codecs": bytes}}},
	}
	span := func(lo, hi int) nd.Region { return must.Get(nd.Select(nd.Span(lo, hi)).Resolve(layout.Shape, nil)) }
	for _, cache := range []*Cache{nil, NewCache(1 << 20)} {
		p := must.Get(New(store.Memory(), "", layout, Settings{Memory: 1 << 20, MaxChunkBytes: 1 << 20, Cache: cache}))
		write := func(value int32) {
			if err := p.Write(t.Context(), span(0, 2), must.Get(nd.ViewOf([]int32{value, value}, 2)), true); err != nil {
				t.Fatal(err)
			}
		}
		write(1)
		got, replaced := make([]int32, 2), false
		err := p.ReadInPieces(t.Context(), span(0, 2), func(read ReadFunc) error {
			if err := read(t.Context(), span(0, 1), must.Get(nd.ViewOf(got[:1], 1))); err != nil {
				return err
			}
			if !replaced {
				replaced = true
				write(2)
			}
			return read(t.Context(), span(1, 2), must.Get(nd.ViewOf(got[1:], 1)))
		})
		if err != nil || !slices.Equal(got, []int32{2, 2}) {
			t.Errorf("read %v, with the error %v", got, err)
		}
	}
}
