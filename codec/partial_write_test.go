package codec_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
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

func TestPartialWritesLeaveScaledValuesAlone(t *testing.T) {
	scaled := func(scale, offset float64) []codec.Spec {
		return []codec.Spec{{Name: "numcodecs.fixedscaleoffset", Config: codec.Config{"scale": scale, "offset": offset, "dtype": "<i4"}}}
	}
	cast := func(rounding string) []codec.Spec {
		return []codec.Spec{
			{Name: "scale_offset", Config: codec.Config{"scale": 0.7}},
			{Name: "cast_value", Config: codec.Config{"data_type": "int32", "rounding": rounding}},
		}
	}
	for _, codecs := range [][]codec.Spec{scaled(10, 3), scaled(0.1, 0.3), scaled(0.5, 1), scaled(-0.37, 2), scaled(3, 0.5)} {
		rewriteFirst[int32](t, nd.Int32, codecs, nil)
	}
	for _, codecs := range [][]codec.Spec{scaled(0.7, 0), scaled(1.3, 0)} {
		rewriteFirst[int32](t, nd.Int32, codecs, codec.ErrUnsupported)
	}
	rewriteFirst[float64](t, nd.Float64, cast("nearest-even"), nil)
	rewriteFirst[float64](t, nd.Float64, cast("towards-zero"), codec.ErrUnsupported)
}

// rewriteFirst fills a chunk, and then writes its first element several times. Each write must end in want.
func rewriteFirst[T int32 | float64](t *testing.T, dtype nd.DType, codecs []codec.Spec, want error) {
	t.Helper()
	const n = 1000
	ctx := t.Context()
	a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{n}, DType: dtype, Chunks: []int{n}, Codecs: codecs})
	if err != nil {
		t.Fatal(err)
	}
	read := func() []T {
		values := make([]T, n)
		view, err := nd.ViewOf(values, n)
		if err = errors.Join(err, a.Read(ctx, nd.Select(), view)); err != nil {
			t.Fatal(err)
		}
		return values[1:]
	}
	values := make([]T, n)
	for i := range values {
		values[i] = T(i - n/2)
	}
	if err := zarr.Write(ctx, a, nd.Select(), values); err != nil {
		t.Fatal(err)
	}
	before := read()
	for i := range 3 {
		if err := zarr.Write(ctx, a, nd.Select(nd.Span(0, 1)), []T{T(i)}); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", codecs, err, want)
		}
	}
	if !slices.Equal(read(), before) {
		t.Errorf("%v: values have drifted", codecs)
	}
}

func TestALossyFilterMustStateItsType(t *testing.T) {
	for dtype, spec := range map[nd.DType]codec.Spec{
		nd.Int32:   {Name: "numcodecs.fixedscaleoffset", Config: codec.Config{"scale": 0.7, "offset": 0}},
		nd.Float32: {Name: "numcodecs.delta"},
	} {
		_, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{4}, DType: dtype, Codecs: []codec.Spec{spec}})
		if err == nil || !strings.Contains(err.Error(), `"dtype"`) {
			t.Errorf("%s: got %v", spec.Name, err)
		}
	}
}
