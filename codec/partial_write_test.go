package codec_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestPartialWriteDoesNotRoundAgain(t *testing.T) {
	ctx := t.Context()
	random := rand.New(rand.NewPCG(1, 2))
	write := func(a *zarr.Array, from, to int) error {
		values := make([]uint8, (to-from)*30)
		for i := range values {
			values[i] = uint8(random.Uint32())
		}
		return zarr.Write(ctx, a, nd.Select(nd.Span(from, to)), values)
	}
	read := func(a *zarr.Array) []uint8 {
		values := make([]uint8, 27*30)
		view, err := nd.ViewOf(values, 27, 30)
		if err == nil {
			err = a.Read(ctx, nd.Select(), view)
		}
		if err != nil {
			t.Fatal(err)
		}
		return values
	}
	for _, shards := range [][]int{nil, {32, 32}} {
		a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{
			Shape: []int{27, 30}, DType: nd.Uint8, Chunks: []int{16, 16}, Shards: shards,
			Codecs: []codec.Spec{{Name: "imagecodecs_jpeg", Config: codec.Config{"level": 50}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		// An absent chunk may be written in part, and a stored one whole, also on the edge.
		if err := errors.Join(write(a, 3, 5), write(a, 0, 27), write(a, 16, 27), write(a, 0, 16)); err != nil {
			t.Fatalf("shards %v: %v", shards, err)
		}
		before := read(a)
		for _, rows := range [][2]int{{3, 4}, {0, 3}, {19, 27}} {
			if err := write(a, rows[0], rows[1]); !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("shards %v, rows %v: got %v", shards, rows, err)
			}
		}
		if !slices.Equal(read(a), before) {
			t.Errorf("shards %v: values have changed", shards)
		}
	}
}
