package blocks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
	"github.com/gozarr/zarr/store"
)

func init() { testenv.SeedProperties() }

type fataler interface {
	Helper()
	Fatal(...any)
}

func check(t fataler, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// counting records how often each chunk is opened and stored.
type counting struct {
	store.Writer
	mu          sync.Mutex
	opens, puts map[string]int
}

func newCounting() *counting {
	return &counting{Writer: store.Memory(), opens: map[string]int{}, puts: map[string]int{}}
}

func (c *counting) count(counts map[string]int, key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if strings.HasPrefix(key, "c") {
		counts[key]++
	}
}

func (c *counting) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	c.count(c.opens, key)
	return c.Writer.Open(ctx, key, first)
}

func (c *counting) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	c.count(c.puts, key)
	return c.Writer.Put(ctx, key, value, cond)
}

func most(counts map[string]int) (n int) {
	for _, count := range counts {
		n = max(n, count)
	}
	return n
}

// numbered returns distinct values that start from first.
func numbered(t fataler, dtype nd.DType, shape []int, first int) nd.View {
	v, err := nd.New(dtype, shape...)
	check(t, err)
	flat, err := v.Reshape(v.Len())
	check(t, err)
	for i := range v.Len() {
		var value any = first + i
		if dtype.Size() == 0 {
			value = fmt.Sprint(value)
		}
		check(t, flat.Set(value, i))
	}
	return v
}

func canonical(t fataler, v nd.View) []byte {
	var out bytes.Buffer
	check(t, WriteCanonical(&out, v))
	return out.Bytes()
}

func readAtOnce(t fataler, a *zarr.Array, sel nd.Selection) []byte {
	region, err := sel.Resolve(a.Shape(), nil)
	check(t, err)
	v, err := nd.New(a.DType(), region.Shape()...)
	check(t, err)
	check(t, a.Read(context.Background(), sel, v))
	return canonical(t, v)
}

func filled(t fataler, st store.Store, spec zarr.Spec) *zarr.Array {
	a, err := zarr.Create(context.Background(), st, "", spec)
	check(t, err)
	check(t, a.Write(context.Background(), nd.Select(), numbered(t, spec.DType, spec.Shape, 1)))
	return a
}

func drawCase(t *rapid.T) (zarr.Spec, nd.Selection, Options) {
	between := func(lo, hi int) int { return rapid.IntRange(lo, hi).Draw(t, "") }
	spec := zarr.Spec{Shape: []int{}, DType: []nd.DType{nd.Int32, nd.Int32, nd.Int32, nd.String, nd.Bytes}[between(0, 4)]}
	var indices []nd.Index
	kind, rank := between(0, 3), between(0, 4)
	longest := []int{0, 40, 16, 7, 4}[rank]
	for range rank {
		extent, chunk := longest-between(0, longest-1), between(1, 5)
		spec.Shape = append(spec.Shape, extent)
		if kind == 3 {
			spec.Edges = append(spec.Edges, []int{chunk, between(1, 4), 40})
		} else if spec.Chunks = append(spec.Chunks, chunk); kind == 2 {
			spec.Shards = append(spec.Shards, chunk*between(1, 2))
		}
		position, step := rapid.IntRange(-extent, extent-1), []int{1, -1, 2, -2, 3, -5}[between(0, 5)]
		indices = append(indices, []nd.Index{
			nd.All(), nd.All().Step(step), nd.From(position.Draw(t, "")).Step(step),
			nd.Span(position.Draw(t, ""), position.Draw(t, "")).Step(step),
			nd.Take(rapid.SliceOfN(position, 0, 9).Draw(t, "")...), nd.At(position.Draw(t, "")),
		}[between(0, 5)])
	}
	want := between(1, 120)
	return spec, nd.Select(indices...), Options{BlockBytes: want, UnitBytes: between(1, 600), TempBytes: int64(between(0, 3) * 400)}
}

var (
	// series has chunks that each reach through every layer of the array.
	series = zarr.Spec{Shape: []int{30, 21, 20}, Chunks: []int{30, 2, 2}, DType: nd.Int32}
	tight  = Options{BlockBytes: 2000, UnitBytes: 2000, TempBytes: 1 << 20}
)

func handleOf(a *zarr.Array) *handle.Node { return (*handle.Ref)(a).Current() }

// streamed returns the raw form of a selection, and the size of its largest block.
func streamed(t fataler, a *zarr.Array, sel nd.Selection, o Options) (raw []byte, largest int) {
	source, err := Select(handleOf(a), sel)
	check(t, err)
	check(t, Stream(context.Background(), source, o, func(v nd.View) error {
		largest = max(largest, v.Len()*v.DType().Size())
		raw = append(raw, canonical(t, v)...)
		return nil
	}))
	return raw, largest
}

// put writes numbered values to a selection, from the raw form or from a .npy file in Fortran order, and returns them.
func put(t fataler, a *zarr.Array, sel nd.Selection, fortran bool, o Options) nd.View {
	ctx := context.Background()
	sink, err := Select(handleOf(a), sel)
	check(t, err)
	shape := sink.Geometry().Shape
	values := numbered(t, a.DType(), shape, 1e6)
	file, read := bytes.NewBuffer(canonical(t, values)), npystore.ReadRaw
	if fortran && a.DType().Size() > 0 {
		reversed := slices.Clone(shape)
		slices.Reverse(reversed)
		values, err = numbered(t, a.DType(), reversed, 1e6).Transpose()
		file.Reset()
		check(t, errors.Join(err, npy.Write(file, values)))
		read = npystore.ReadNPY
	}
	input, err := read(ctx, file, a.DType(), shape)
	check(t, err)
	defer input.Close()
	source, err := handle.Open(ctx, input, "", handle.Defaults())
	check(t, err)
	_, err = Put(ctx, handleOf(a), sel, Whole(source), o)
	check(t, err)
	return values
}

func TestStreamEqualsOneRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, sel, o := drawCase(t)
		a := filled(t, store.Memory(), spec)
		var done, total int64
		o.Progress = func(d, n int64) { done, total = d, n }
		got, largest := streamed(t, a, sel, o)
		if want := readAtOnce(t, a, sel); !bytes.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if largest > max(o.BlockBytes, o.UnitBytes, 4) || done != total {
			t.Fatalf("a block of %d bytes, and %d of %d done, with %+v", largest, done, total, o)
		}
	})
}

func TestPutEqualsOneWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, sel, o := drawCase(t)
		got, want := filled(t, store.Memory(), spec), filled(t, store.Memory(), spec)
		values := put(t, got, sel, rapid.Bool().Draw(t, "fortran"), o)
		check(t, want.Write(t.Context(), sel, values))
		if !bytes.Equal(readAtOnce(t, got, nd.Select()), readAtOnce(t, want, nd.Select())) {
			t.Fatal("the arrays differ")
		}
	})
}

func TestPutOfManyStrings(t *testing.T) {
	a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{3, 70, 300}, Chunks: []int{3, 8, 50}, DType: nd.String})
	check(t, err)
	values := put(t, a, nd.Select(), false, Options{BlockBytes: 100 << 10, UnitBytes: 1 << 20})
	if !bytes.Equal(readAtOnce(t, a, nd.Select()), canonical(t, values)) {
		t.Error("wrong values were written")
	}
}

func TestEachChunkIsDecodedOnce(t *testing.T) {
	for _, text := range []string{":", "::-1,::-1", "::2,1:,::3", "[29,0,28,1,5,5],[0,20,1,19,4,9,2,3]"} {
		st := newCounting()
		a := filled(t, st, series)
		clear(st.opens)
		sel, err := nd.ParseSelection(text)
		check(t, err)
		streamed(t, a, sel, Options{BlockBytes: 1000, UnitBytes: 1000, TempBytes: 1 << 20})
		if n := most(st.opens); n != 1 {
			t.Errorf("%s: a chunk was read %d times", text, n)
		}
	}
}

func TestWholeObjectsAreStoredOnceAndNotRead(t *testing.T) {
	sharded := series
	sharded.Chunks, sharded.Shards = []int{5, 2, 2}, []int{30, 4, 4}
	for _, spec := range []zarr.Spec{series, sharded} {
		spec.Shape = []int{30, 20, 20} // an object on the edge is read, to keep what an append has stored there
		st := newCounting()
		a, err := zarr.Create(t.Context(), st, "", spec)
		check(t, err)
		put(t, a, nd.Select(), false, tight)
		if most(st.opens) != 0 || most(st.puts) != 1 {
			t.Errorf("an object was read %d times, and one stored %d times", most(st.opens), most(st.puts))
		}
	}
}

func TestNoTemporaryFileIsNeeded(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	t.Setenv("TMP", absent)
	a := filled(t, store.Memory(), series)
	if got, _ := streamed(t, a, nd.Select(), tight); !bytes.Equal(got, readAtOnce(t, a, nd.Select())) {
		t.Error("wrong values were read")
	}
}

func TestHugeArrayStartsAtOnce(t *testing.T) {
	a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1 << 30, 1 << 30}, Chunks: []int{10, 10}, DType: nd.Uint8, Fill: 7})
	check(t, err)
	for _, sel := range []nd.Selection{nd.Select(), nd.Select(nd.All().Step(-3), nd.From(7).Step(2))} {
		source, err := Select(handleOf(a), sel)
		check(t, err)
		err = Stream(t.Context(), source, tight, func(v nd.View) error {
			if data := canonical(t, v); len(data) > tight.BlockBytes || data[0] != 7 {
				t.Errorf("the first block is %v", data)
			}
			return io.EOF
		})
		if !errors.Is(err, io.EOF) {
			t.Error(err)
		}
	}
}

func TestStreamEndsAtTheFirstFailure(t *testing.T) {
	a := filled(t, store.Memory(), zarr.Spec{Shape: []int{64}, Chunks: []int{1}, DType: nd.Int32})
	check(t, a.WriteChunk(t.Context(), []int{20}, []byte("rubbish")))
	delivered := 0
	err := Stream(t.Context(), Whole(handleOf(a)), Options{BlockBytes: 4}, func(v nd.View) error {
		delivered += v.Len()
		return nil
	})
	if !errors.Is(err, zarr.ErrDamaged) || delivered != 20 {
		t.Errorf("got %v after %d elements", err, delivered)
	}
}

func TestPutOfAValueThatDoesNotFitStoresNothing(t *testing.T) {
	ctx := t.Context()
	narrow := codec.Spec{Name: "numcodecs.astype", Config: codec.Config{"encode_dtype": "|i1", "decode_dtype": "<i4"}}
	a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{128}, DType: nd.Int32, Chunks: []int{1}, Shards: []int{2}, Codecs: []codec.Spec{narrow}})
	check(t, err)
	source := filled(t, store.Memory(), zarr.Spec{Shape: []int{128}, DType: nd.Int32})
	began, err := Put(ctx, handleOf(a), nd.Select(), Whole(handleOf(source)), Options{BlockBytes: 16})
	if began || !errors.Is(err, nd.ErrType) || !bytes.Equal(readAtOnce(t, a, nd.Select()), make([]byte, 4*128)) {
		t.Errorf("got %v, %v, or a changed array", began, err)
	}
}

// everyOther is a source of its own kind, as a pyramid level would be: every other element of a series.
type everyOther struct{ inner Source }

func (s everyOther) Geometry() Geometry {
	g := s.inner.Geometry()
	g.Shape = []int{g.Shape[0] / 2}
	return g
}

func (s everyOther) Read(ctx context.Context, box Box, dst nd.View, scratch int) error {
	both, err := nd.New(dst.DType(), 2*box.Shape[0])
	if err != nil {
		return err
	}
	if err := s.inner.Read(ctx, Box{[]int{2 * box.Start[0]}, both.Shape()}, both, scratch); err != nil {
		return err
	}
	kept, err := both.Slice(nd.Select(nd.All().Step(2)))
	if err != nil {
		return err
	}
	return nd.Copy(dst, kept)
}

func TestAnySourceWillDo(t *testing.T) {
	a := filled(t, store.Memory(), zarr.Spec{Shape: []int{1000}, Chunks: []int{7}, DType: nd.Int32})
	level, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{500}, Chunks: []int{16}, DType: nd.Int32})
	check(t, err)
	check(t, Run(t.Context(), Options{Memory: 1000}, New(everyOther{Whole(handleOf(a))}, nil, Whole(handleOf(level)))))
	if !bytes.Equal(readAtOnce(t, level, nd.Select()), readAtOnce(t, a, nd.Select(nd.All().Step(2)))) {
		t.Error("wrong values were written")
	}
}

// BenchmarkStream streams 256 MiB.
func BenchmarkStream(b *testing.B) {
	for name, chunks := range map[string][]int{"maps": {1, 512, 512}, "series": {256, 32, 32}} {
		b.Run(name, func(b *testing.B) {
			a, err := zarr.Create(b.Context(), store.Memory(), "", zarr.Spec{Shape: []int{256, 512, 512}, Chunks: chunks, DType: nd.Int32})
			check(b, err)
			values, err := numbered(b, nd.Int32, []int{512}, 1).Broadcast(a.Shape()...)
			check(b, errors.Join(err, a.Write(b.Context(), nd.Select(), values)))
			b.SetBytes(256 << 20)
			for b.Loop() {
				check(b, Stream(b.Context(), Whole(handleOf(a)), Streaming(0, false), func(nd.View) error { return nil }))
			}
		})
	}
}
