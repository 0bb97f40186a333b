package zarr_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestReadManySharesChunksAndRequests(t *testing.T) {
	var tiles []nd.Selection
	for i := range 40 {
		tiles = append(tiles, nd.Box([]int{i % 28, i}, []int{4, 12}))
	}
	tiles = append(tiles, nd.Select(nd.Span(3, 3)), nd.Select(nd.At(0), nd.At(0)))
	for name, c := range map[string]struct {
		spec zarr.Spec
		// A shard takes one read for its index, and one for all its chunks.
		opens, reads int
	}{
		"chunks": {zarr.Spec{Chunks: []int{32, 32}}, 2, 2},
		"raw":    {zarr.Spec{Chunks: []int{32, 32}, Codecs: []codec.Spec{}}, 2, 2},
		"shards": {zarr.Spec{Chunks: []int{4, 4}, Shards: []int{32, 32}}, 2, 4},
	} {
		st := &spyStore{fullStore: store.Memory(), traits: remoteTraits}
		st.traits.MergeGap = 1 << 20
		c.spec.Shape, c.spec.DType = []int{64, 64}, nd.Int32
		a := filled(t, st, c.spec)
		st.take("")
		got := must.Get(zarr.ReadMany[int32](t.Context(), a, tiles...))
		all := slices.Clone(st.requests)
		if opens, _ := st.take("open"); len(opens) != c.opens || len(all) != c.opens+c.reads {
			t.Errorf("%s: made the requests %v", name, all)
		}
		for i, tile := range tiles {
			want := must.Get(zarr.Read[int32](t.Context(), a, tile))
			must.Equal(t, got[i].Data, want.Data)
			must.Equal(t, got[i].Shape, want.Shape)
		}
	}
}

func TestReadManyFailsAsReadDoes(t *testing.T) {
	st := store.Memory()
	a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{8}, DType: nd.Int32, Chunks: []int{2}}))
	first, last := nd.Select(nd.At(0)), nd.Select(nd.At(7))
	_, err := zarr.ReadMany[int32](t.Context(), a, first, nd.Select(nd.At(8)))
	must.Fail(t, err, nil, "selection 1")
	_, err = zarr.ReadMany[int32](t.Context(), must.Get(a.With(zarr.Strict())), first, last)
	must.Fail(t, err, zarr.ErrAbsent)
	must.Do(a.WriteChunk(t.Context(), []int{0}, []byte("junk")))
	_, err = zarr.ReadMany[int32](t.Context(), a, first, first)
	must.Fail(t, err, zarr.ErrDamaged, "c/0")
	must.Do(must.Get(zarr.Open(t.Context(), st, "")).Resize(t.Context(), []int{6}))
	_, err = zarr.ReadMany[int32](t.Context(), a, last, nd.Select(nd.At(2)))
	must.Fail(t, err, zarr.ErrChanged)
}

func TestReadManyGivesEachSelectionItsOwnText(t *testing.T) {
	for _, dtype := range []nd.DType{nd.Bytes, nd.FixedBytes(3)} {
		a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{0}, DType: dtype, Chunks: []int{4}}))
		must.Get(zarr.Append(t.Context(), a, 0, [][]byte{[]byte("a"), []byte("bc")}))
		got := must.Get(zarr.ReadMany[[]byte](t.Context(), a, all, nd.Select(nd.At(1))))
		got[0].Data[1][0] = 'x'
		must.Equal(t, []string{string(got[0].Data[0]), string(got[1].Data[0])}, []string{"a", "bc"})
	}
}

func TestTypedAppendFindsItsLength(t *testing.T) {
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{0, 2}, DType: nd.Int16, Chunks: []int{3, 2}}))
	starts := []int{
		must.Get(zarr.Append(t.Context(), a, 0, []int16{1, 2, 3, 4})),
		must.Get(zarr.Append(t.Context(), a, 1, []int16{5, 6})),
		must.Get(zarr.Append(t.Context(), a, 0, []int16{7, 8, 9})),
		must.Get(zarr.Append[int16](t.Context(), a, 0, nil)),
	}
	must.Equal(t, starts, []int{0, 2, 2, 3})
	_, err := zarr.Append(t.Context(), a, 0, []int16{1, 2})
	must.Fail(t, err, nd.ErrShape, "takes 3")
	_, err = zarr.Append(t.Context(), a, 2, []int16{1})
	must.Fail(t, err, nd.ErrShape, "axis 2")
	_, err = zarr.Append(t.Context(), must.Get(a.With(zarr.Convert())), 0, []int32{1, 2, 3})
	must.Fail(t, err, nd.ErrType)
	must.Equal(t, must.Get(zarr.Read[int16](t.Context(), a, all)).Data, []int16{1, 2, 5, 3, 4, 6, 7, 8, 9})
}

// converted stores values, and reads them as another type.
func converted[To, From any](t *testing.T, values ...From) ([]To, error) {
	spec := zarr.Spec{Shape: []int{len(values)}, DType: must.Get(nd.TypeOf[From]())}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec, zarr.Convert()))
	must.Do(zarr.Write(t.Context(), a, all, values))
	got, err := zarr.Read[To](t.Context(), a, all)
	return got.Data, err
}

func errorOf[T any](_ T, err error) error { return err }

func TestConvertGivesEqualOrNearestValues(t *testing.T) {
	must.Equal(t, must.Get(converted[float64, int16](t, -32768, 7)), []float64{-32768, 7})
	must.Equal(t, must.Get(converted[uint8, int64](t, 0, 255)), []uint8{0, 255})
	must.Equal(t, must.Get(converted[int64, uint64](t, math.MaxInt64)), []int64{math.MaxInt64})
	must.Equal(t, must.Get(converted[int, float32](t, -3, 1<<40)), []int{-3, 1 << 40})
	must.Equal(t, must.Get(converted[float32](t, 0.1, math.Inf(-1))), []float32{0.1, float32(math.Inf(-1))})
	must.Equal(t, must.Get(converted[float32](t, true, false)), []float32{1, 0})
	must.Equal(t, must.Get(converted[complex128, complex64](t, 1+2i)), []complex128{1 + 2i})
	must.Equal(t, must.Get(converted[float32](t, nd.NewBF16(1.5))), []float32{1.5})
	must.Equal(t, must.Get(converted[nd.BF16](t, 1.5)), []nd.BF16{0x3fc0})
	if got := must.Get(converted[float32](t, math.NaN())); !math.IsNaN(float64(got[0])) {
		t.Errorf("NaN became %v", got)
	}
}

func TestConvertRefusesWhatDoesNotFit(t *testing.T) {
	for word, err := range map[string]error{
		"256":                 errorOf(converted[uint8, int16](t, 1, 256)),
		"-1":                  errorOf(converted[uint64, int8](t, -1)),
		"9223372036854775808": errorOf(converted[int64, uint64](t, 1<<63)),
		"e+18":                errorOf(converted[int64, float64](t, 1<<63)),
		"1.5":                 errorOf(converted[int32](t, 1.5)),
		"NaN":                 errorOf(converted[int32](t, math.NaN())),
		"Inf":                 errorOf(converted[int32](t, math.Inf(1))),
		"1e+39":               errorOf(converted[float32](t, 1e39)),
		"bool":                errorOf(converted[bool, uint8](t, 2)),
		"complex64":           errorOf(converted[float32, complex64](t, 1)),
		"string":              errorOf(converted[string, int8](t, 1)),
	} {
		must.Fail(t, err, nd.ErrType, word)
	}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{4}, DType: nd.Float32, Chunks: []int{2}, Fill: math.NaN()}))
	must.Do(zarr.Write(t.Context(), a, nd.Select(nd.Span(0, 2)), []float32{1, 0.5}))
	must.Fail(t, errorOf(zarr.Read[int8](t.Context(), a, all)), nd.ErrType, "Convert")
	for _, cache := range []*zarr.Cache{nil, zarr.NewCache(1 << 20)} {
		a = must.Get(a.With(zarr.Convert(), zarr.Cached(cache)))
		must.Equal(t, must.Get(zarr.Read[int8](t.Context(), a, nd.Select(nd.At(0)))).Data, []int8{1})
		must.Fail(t, errorOf(zarr.Read[int8](t.Context(), a, nd.Select(nd.At(3)))), nd.ErrType, "NaN")
		must.Fail(t, errorOf(zarr.ReadMany[int8](t.Context(), a, nd.Select(nd.At(0)), nd.Select(nd.At(1)))), nd.ErrType, "0.5")
	}
}

func TestConvertOfChunksLargerThanItsBatches(t *testing.T) {
	const rows, columns = 5, 40001
	backwards, points := make([]int, columns), make([][]int, columns)
	for i := range backwards {
		backwards[i] = columns - 1 - i
		points[i] = []int{i % rows, backwards[i]}
	}
	for _, codecs := range [][]codec.Spec{nil, {}, {codec.Transpose()}} {
		spec := zarr.Spec{Shape: []int{rows, columns}, DType: nd.Int32, Chunks: []int{-1, -1}, Codecs: codecs}
		a := filled(t, store.Memory(), spec, zarr.Convert())
		for _, sel := range []nd.Selection{all, nd.Select(nd.Take(4, 0, 2), nd.Take(backwards...)), nd.Points(points...)} {
			got, want := must.Get(zarr.Read[float64](t.Context(), a, sel)).Data, must.Get(zarr.Read[int32](t.Context(), a, sel)).Data
			if !slices.EqualFunc(got, want, func(x float64, n int32) bool { return x == float64(n) }) {
				t.Errorf("%v: the values differ", codecs)
			}
		}
	}
}

func TestSomeFieldsOfAStruct(t *testing.T) {
	type position struct{ X, Y float32 }
	type star struct {
		Flag uint8 `zarr:"flag"`
		ID   int64 `zarr:"id"`
		At   position
	}
	type some struct {
		At   struct{ Y float32 }
		Flag uint8
	}
	for _, codecs := range [][]codec.Spec{nil, {}} {
		spec := zarr.Spec{Shape: []int{3}, DType: must.Get(nd.TypeOf[star]()), Chunks: []int{2}, Codecs: codecs, Fill: star{9, -1, position{7, 8}}}
		a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
		stars := []star{{1, 2, position{3, 4}}, {5, 6, position{0, 1}}}
		must.Do(zarr.Write(t.Context(), a, nd.Select(nd.Span(0, 2)), stars))

		must.Equal(t, must.Get(zarr.Read[struct{ ID int64 }](t.Context(), a, all)).Data, []struct{ ID int64 }{{2}, {6}, {-1}})
		got := must.Get(zarr.ReadMany[some](t.Context(), a, all, all))[1].Data
		must.Equal(t, []float32{got[0].At.Y, got[1].At.Y, got[2].At.Y, float32(got[0].Flag), float32(got[2].Flag)}, []float32{4, 1, 8, 1, 9})

		must.Fail(t, errorOf(zarr.Read[struct{ ID, Typo int64 }](t.Context(), a, all)), nd.ErrType, "Typo")
		must.Fail(t, errorOf(zarr.Read[struct{ ID int32 }](t.Context(), a, all)), nd.ErrType, "int32")
		must.Fail(t, zarr.Write(t.Context(), a, all, got), nd.ErrType)
		must.Fail(t, a.Write(t.Context(), all, must.Get(nd.New(must.Get(nd.ParseDType("{id:int64}")), 3))), nd.ErrType)
		must.Equal(t, must.Get(zarr.Read[star](t.Context(), a, nd.Select(nd.Span(0, 2)))).Data, stars)
	}
}

func TestTypedBFloat16(t *testing.T) {
	spec := zarr.Spec{Shape: []int{2}, DType: nd.BFloat16, Codecs: []codec.Spec{}, Fill: nd.NewBF16(-2)}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
	must.Do(zarr.Write(t.Context(), a, nd.Select(nd.At(0)), []nd.BF16{nd.NewBF16(1)}))
	must.Equal(t, must.Get(a.ReadChunk(t.Context(), []int{0})), []byte{0x80, 0x3f, 0x00, 0xc0})
	must.Equal(t, must.Get(zarr.Read[nd.BF16](t.Context(), a, all)).Data, []nd.BF16{0x3f80, 0xc000})
	must.Fail(t, errorOf(zarr.Read[uint16](t.Context(), a, all)), nd.ErrType)
}
