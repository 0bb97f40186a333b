package zarr_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// The defaults make the property tests seeded and quick; the flags still override them.
func init() {
	testenv.SeedProperties()
	for name, value := range map[string]string{"rapid.checks": "600", "rapid.steps": "12"} {
		must.Do(flag.Set(name, value))
	}
}

// model is an array as a map from coordinates to the bits of the elements that were written.
type model struct {
	shape    []int
	fill     string
	elements map[string]string
}

func (m *model) at(coords []int) string {
	if bits, ok := m.elements[fmt.Sprint(coords)]; ok {
		return bits
	}
	return m.fill
}

func each(shape []int) func(func([]int) bool) { return grid.Each(make([]int, len(shape)), shape) }

// pick is a selection, with the coordinates that it stands for in C order.
type pick struct {
	sel    nd.Selection
	shape  []int
	coords [][]int
}

func drawPick(t *rapid.T, shape []int) pick {
	if len(shape) > 0 && !slices.Contains(shape, 0) && rapid.IntRange(0, 5).Draw(t, "points") == 0 {
		var p pick
		for range rapid.IntRange(0, 9).Draw(t, "count") {
			var point []int
			for _, n := range shape {
				point = append(point, rapid.IntRange(0, n-1).Draw(t, "coordinate"))
			}
			p.coords = append(p.coords, point)
		}
		p.sel, p.shape = nd.Points(p.coords...), []int{len(p.coords)}
		return p
	}
	p := pick{coords: [][]int{nil}}
	var indices []nd.Index
	for _, n := range shape {
		index, positions, dropped := drawIndex(t, n)
		if indices = append(indices, index); !dropped {
			p.shape = append(p.shape, len(positions))
		}
		var longer [][]int
		for _, coords := range p.coords {
			for _, i := range positions {
				longer = append(longer, append(slices.Clone(coords), i))
			}
		}
		p.coords = longer
	}
	p.sel = nd.Select(indices...)
	return p
}

func drawIndex(t *rapid.T, n int) (index nd.Index, positions []int, dropped bool) {
	kind := rapid.SampledFrom([]string{"all", "all", "span", "span", "back", "at", "list", "mask"}).Draw(t, "index")
	if n == 0 {
		kind = "all"
	}
	start, stop, step := 0, n, 1
	switch kind {
	case "at":
		i := rapid.IntRange(-n, n-1).Draw(t, "at")
		return nd.At(i), []int{(i + n) % n}, true
	case "list":
		positions = rapid.SliceOfN(rapid.IntRange(0, n-1), 0, n+1).Draw(t, "list")
		return nd.Take(positions...), positions, false
	case "mask":
		keep := rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "mask")
		for i := range n {
			if keep[i] {
				positions = append(positions, i)
			}
		}
		return nd.Mask(keep), positions, false
	case "back":
		start, step = rapid.IntRange(0, n-1).Draw(t, "start"), rapid.IntRange(1, 3).Draw(t, "step")
		for i := start; i >= 0; i -= step {
			positions = append(positions, i)
		}
		return nd.From(start).Step(-step), positions, false
	case "span":
		start, stop = rapid.IntRange(0, n-1).Draw(t, "start"), n+1-rapid.IntRange(0, n).Draw(t, "cut")
		step = rapid.SampledFrom([]int{1, 1, 2, 5}).Draw(t, "step")
	}
	for i := start; i < min(stop, n); i += step {
		positions = append(positions, i)
	}
	return nd.Span(start, stop).Step(step), positions, false
}

// drawView returns a new view in C order, F order, or with its axes reversed and gaps.
func drawView(t *rapid.T, dtype nd.DType, shape []int) nd.View {
	larger := slices.Clone(shape)
	switch rapid.IntRange(0, 3).Draw(t, "layout") {
	case 2:
		slices.Reverse(larger)
		return must.Get(must.Get(nd.New(dtype, larger...)).Transpose())
	case 3:
		var backwards []nd.Index
		for i := range larger {
			larger[i] *= 2
			backwards = append(backwards, nd.All().Step(-2))
		}
		return must.Get(must.Get(nd.New(dtype, larger...)).Slice(nd.Select(backwards...)))
	}
	return must.Get(nd.New(dtype, shape...))
}

func randomElement(r *rand.Rand, dtype nd.DType) nd.Fill {
	switch dtype.Kind() {
	case nd.KindString, nd.KindBytes, nd.KindFixedString:
		return must.Get(nd.NewFill(dtype, strings.Repeat("é", r.IntN(2))+"xy"[:r.IntN(3)]))
	case nd.KindBool:
		return must.Get(nd.NewFill(dtype, r.IntN(2)))
	case nd.KindFloat, nd.KindComplex:
		return must.Get(nd.NewFill(dtype, r.NormFloat64()))
	}
	bits := make([]byte, dtype.Size())
	for i := range bits {
		bits[i] = byte(r.IntN(256))
	}
	return must.Get(nd.FillFromBits(dtype, bits))
}

func bitsAt(v nd.View, index []int) string {
	if v.DType().Size() == 0 {
		return fmt.Sprintf("%s", must.Get(v.At(index...)))
	}
	var at []nd.Index
	for _, i := range index {
		at = append(at, nd.At(i))
	}
	return string(must.Get(must.Get(v.Slice(nd.Select(at...))).Bytes()))
}

var modelTypes = []string{
	"uint8", "int16", "float32", "float64", "complex64", "bool", "string", "bytes", "U3", "S2", "V5", "M8[ms]",
	"{id:int32,at:{x:float32,y:uint16},flag:uint8}",
}

func drawLeafCodecs(t *rapid.T, dtype nd.DType, rank, format int) []codec.Spec {
	specs := append([]codec.Spec{}, drawTranspose(t, rank, format)...)
	if dtype.Size() > 0 && rapid.Bool().Draw(t, "big") {
		specs = append(specs, codec.Spec{Name: "bytes", Config: codec.Config{"endian": "big"}})
	}
	return append(specs, drawCompressors(t)...)
}

func drawCompressors(t *rapid.T) []codec.Spec {
	return rapid.SliceOfN(rapid.SampledFrom([]codec.Spec{
		codec.Zstd(1), codec.Blosc("lz4", 5, "shuffle"), codec.Gzip(1), {Name: "crc32c"}, {Name: "lz4"},
	}), 0, 2).Draw(t, "compressors")
}

func drawTranspose(t *rapid.T, rank, format int) []codec.Spec {
	switch {
	case rank == 0 || rapid.IntRange(0, 2).Draw(t, "transpose") < 2:
		return nil
	case format == 2:
		return []codec.Spec{codec.Transpose()}
	}
	return []codec.Spec{codec.Transpose(rapid.Permutation([]int{0, 1, 2}[:rank]).Draw(t, "order")...)}
}

func drawExtents(t *rapid.T, rank, lo, hi int) []int {
	return rapid.SliceOfN(rapid.IntRange(lo, hi), rank, rank).Draw(t, "extents")
}

func drawSpec(t *rapid.T, r *rand.Rand) zarr.Spec {
	rank := rapid.SampledFrom([]int{2, 1, 3, 2, 0}).Draw(t, "rank")
	s := zarr.Spec{
		Format: rapid.SampledFrom([]int{3, 3, 2}).Draw(t, "format"),
		DType:  must.Get(nd.ParseDType(rapid.SampledFrom(modelTypes).Draw(t, "dtype"))),
		Shape:  drawExtents(t, rank, 1, 11), Chunks: drawExtents(t, rank, 1, 4),
	}
	if rapid.Bool().Draw(t, "fill") && s.DType.Kind() != nd.KindStruct {
		s.Fill = randomElement(r, s.DType)
	}
	s.Codecs = drawLeafCodecs(t, s.DType, rank, s.Format)
	if s.Format == 2 {
		s.Keys = rapid.SampledFrom([]zarr.KeyEncoding{zarr.KeysDotted, zarr.KeysNested}).Draw(t, "keys")
		return s
	}
	depth := rapid.IntRange(0, 2).Draw(t, "shards")
	for range depth {
		location := rapid.SampledFrom([]string{"end", "start"}).Draw(t, "index")
		config := codec.Config{"chunk_shape": s.Chunks, "codecs": s.Codecs, "index_location": location}
		s.Codecs = []codec.Spec{{Name: "sharding_indexed", Config: config}}
		shard := drawExtents(t, rank, 1, 3)
		for i := range shard {
			shard[i] *= s.Chunks[i]
		}
		s.Chunks = slices.Clone(shard)
		for _, transpose := range drawTranspose(t, rank, 3) {
			for i, axis := range transpose.Config["order"].([]int) {
				s.Chunks[axis] = shard[i]
			}
			s.Codecs = append([]codec.Spec{transpose}, s.Codecs...)
		}
		if rapid.IntRange(0, 3).Draw(t, "wrapped") == 3 {
			s.Codecs = append(s.Codecs, drawCompressors(t)...)
		}
	}
	if depth == 0 && rank > 0 && rapid.IntRange(0, 3).Draw(t, "rectilinear") == 3 {
		for s.Chunks = nil; len(s.Edges) < rank; {
			s.Edges = append(s.Edges, append(drawExtents(t, 3, 1, 3), 8))
		}
	}
	return s
}

// history applies random operations to an array, through handles with different settings, and to its model.
type history struct {
	model
	rand    *rand.Rand
	dtype   nd.DType
	handles []*zarr.Array
}

func (h *history) handle(t *rapid.T) *zarr.Array {
	return h.handles[rapid.IntRange(0, len(h.handles)-1).Draw(t, "handle")]
}

// storedFill returns the element that an absent chunk reads as.
func storedFill(a *zarr.Array) nd.Fill {
	if a.Fill().IsNull() {
		return must.Get(nd.NewFill(a.DType(), nil))
	}
	return a.Fill()
}

// values returns random values, or sometimes all fill, and notes them in the model.
func (h *history) values(t *rapid.T, p pick) nd.View {
	v, n := drawView(t, h.dtype, p.shape), 0
	erase := rapid.IntRange(0, 4).Draw(t, "erase") == 4
	for index := range each(p.shape) {
		element := storedFill(h.handles[0])
		if !erase {
			element = randomElement(h.rand, h.dtype)
		}
		must.Do(v.Set(element, index...))
		h.elements[fmt.Sprint(p.coords[n])] = string(element.Bits())
		n++
	}
	return v
}

func (h *history) box(start, shape []int) pick {
	p := pick{sel: nd.Box(start, shape), shape: shape}
	for index := range each(shape) {
		coords := slices.Clone(start)
		for i := range coords {
			coords[i] += index[i]
		}
		p.coords = append(p.coords, coords)
	}
	return p
}

func (h *history) compare(t *rapid.T, a *zarr.Array, p pick) {
	v, n := drawView(t, h.dtype, p.shape), 0
	must.Do(v.Fill(randomElement(h.rand, h.dtype)))
	must.Do(a.Read(t.Context(), p.sel, v))
	for index := range each(p.shape) {
		if got, want := bitsAt(v, index), h.at(p.coords[n]); got != want {
			t.Fatalf("element %v is %q, want %q", p.coords[n], got, want)
		}
		n++
	}
}

// setShape has every handle learn the new shape.
func (h *history) setShape(t *rapid.T, shape []int) {
	for coords := range each(h.shape) {
		if !grid.Contains(shape, coords) {
			delete(h.elements, fmt.Sprint(coords))
		}
	}
	for _, a := range h.handles {
		if !slices.Equal(a.Shape(), shape) {
			must.Do(a.Reload(t.Context()))
		}
	}
	h.shape = shape
}

func (h *history) actions() map[string]func(*rapid.T) {
	rank := len(h.shape)
	write := func(t *rapid.T) {
		p := drawPick(t, h.shape)
		must.Do(h.handle(t).Write(t.Context(), p.sel, h.values(t, p)))
	}
	read := func(t *rapid.T) { h.compare(t, h.handle(t), drawPick(t, h.shape)) }
	actions := map[string]func(*rapid.T){"write": write, "write again": write, "read": read, "read again": read}
	if rank == 0 {
		return actions
	}
	actions["resize"] = func(t *rapid.T) {
		shape := drawExtents(t, rank, 0, 11)
		must.Do(h.handle(t).Resize(t.Context(), shape))
		if rapid.Bool().Draw(t, "again") {
			must.Do(h.handle(t).Resize(t.Context(), shape))
		}
		h.setShape(t, shape)
	}
	actions["append"] = func(t *rapid.T) {
		axis, a := rapid.IntRange(0, rank-1).Draw(t, "axis"), h.handle(t)
		start, extents := make([]int, rank), slices.Clone(h.shape)
		start[axis], extents[axis] = h.shape[axis], rapid.IntRange(0, 3).Draw(t, "length")
		if at := must.Get(a.Append(t.Context(), axis, h.values(t, h.box(start, extents)))); at != start[axis] {
			t.Fatalf("appended at %d, want %d", at, start[axis])
		}
		h.setShape(t, a.Shape())
	}
	actions["append stream"] = func(t *rapid.T) {
		a, start, extents := h.handle(t), make([]int, rank), slices.Clone(h.shape)
		start[0], extents[0] = h.shape[0], rapid.IntRange(0, 5).Draw(t, "length")
		w := must.Get(a.AppendStream(t.Context(), extents[0]+rapid.IntRange(0, 2).Draw(t, "unused")))
		must.Do(w.Write(h.values(t, h.box(start, extents))))
		must.Do(w.Close())
		if w.Start() != start[0] || a.Shape()[0] != start[0]+extents[0] {
			t.Fatalf("streamed %d planes from %d on, to the shape %v", extents[0], w.Start(), a.Shape())
		}
		h.setShape(t, a.Shape())
	}
	actions["stream"] = func(t *rapid.T) {
		a, start, shape := h.handle(t), make([]int, rank), slices.Clone(h.shape)
		start[0] = rapid.IntRange(0, shape[0]).Draw(t, "start")
		w := must.Get(a.Stream(t.Context(), start[0]))
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 3), 0, 5).Draw(t, "stacks") {
			if shape[0] = n; start[0]+n <= 11 {
				must.Do(w.Write(h.values(t, h.box(start, shape))))
				start[0] += n
			}
		}
		must.Do(w.Close())
		if shape[0] = max(h.shape[0], start[0]); !slices.Equal(a.Shape(), shape) {
			t.Fatalf("the stream left shape %v, want %v", a.Shape(), shape)
		}
		h.setShape(t, shape)
	}
	return actions
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		h := history{rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		var st fullStore = store.Memory()
		if rapid.IntRange(0, 3).Draw(t, "local") == 3 {
			st = store.Local(must.Get(os.MkdirTemp(root, "")), store.NoSync())
		}
		spec := drawSpec(t, h.rand)
		a := must.Get(zarr.Create(t.Context(), st, "a", spec))
		open := func(st store.Store, opts ...zarr.Option) *zarr.Array {
			return must.Get(zarr.Open(t.Context(), st, "a", opts...))
		}
		h.handles = []*zarr.Array{
			a, open(st, zarr.GeneralPath()), open(st, zarr.Workers(1), zarr.KeepFill()), open(st, zarr.Workers(5)),
			open(st, zarr.Cached(zarr.NewCache(8<<10))),
			open(&spyStore{fullStore: st, traits: remoteTraits}),
		}
		if store.TraitsOf(st).VersionsRecur {
			h.handles = h.handles[:len(h.handles)-1]
		}
		h.dtype, h.model = spec.DType, model{spec.Shape, string(storedFill(a).Bits()), map[string]string{}}
		t.Repeat(h.actions())
		for _, a := range append(h.handles, open(st)) {
			h.compare(t, a, h.box(make([]int, len(h.shape)), h.shape))
		}
	})
}

func TestSpecRecreatesTheLayout(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		first, second := store.Memory(), store.Memory()
		spec := drawSpec(rt, rand.New(rand.NewPCG(1, 2)))
		a := must.Get(zarr.Create(rt.Context(), first, "", spec))
		b := must.Get(zarr.Create(rt.Context(), second, "", a.Spec()))
		name := documentOf(spec.Format)
		if spec.Edges == nil && !bytes.Equal(stored(t, first, name), stored(t, second, name)) {
			rt.Fatalf("%s\nbecame\n%s", stored(t, first, name), stored(t, second, name))
		}
		if !reflect.DeepEqual(slices.Collect(a.Chunks()), slices.Collect(b.Chunks())) {
			rt.Fatalf("the chunks differ")
		}
	})
}
