package blocks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
	"github.com/gozarr/zarr/store"
)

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

func drawCase(t *rapid.T) (zarr.Spec, nd.Selection, Limits) {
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
	want := between(1, 60)
	return spec, nd.Select(indices...), Limits{want, want + between(0, 60), between(1, 600), int64(between(0, 3) * 400)}
}

func TestBlocksEqualOneRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, sel, limits := drawCase(t)
		a := filled(t, store.Memory(), spec)
		var got []byte
		for v, err := range Read(t.Context(), a, sel, limits) {
			check(t, err)
			if size := v.Len() * spec.DType.Size(); size > max(limits.Most, limits.Unit, 4) {
				t.Fatalf("a block of %d bytes, with the limits %+v", size, limits)
			}
			got = append(got, canonical(t, v)...)
		}
		if want := readAtOnce(t, a, sel); !bytes.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestBlocksEqualOneWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, sel, limits := drawCase(t)
		got, want := filled(t, store.Memory(), spec), filled(t, store.Memory(), spec)
		region, err := sel.Resolve(spec.Shape, nil)
		check(t, err)
		values := numbered(t, spec.DType, region.Shape(), 1e6)
		source, err := Raw(t.Context(), bytes.NewReader(canonical(t, values)), spec.DType, region.Shape())
		if spec.DType == nd.Int32 && rapid.Bool().Draw(t, "fortran") {
			values, err = values.Transpose()
			check(t, err)
			values, err = values.Clone()
			check(t, err)
			values, err = values.Transpose()
			check(t, err)
			var file bytes.Buffer
			check(t, npy.Write(&file, values))
			source, err = NPY(t.Context(), &file, spec.DType, region.Shape())
		}
		check(t, err)
		stored := 0
		check(t, Write(t.Context(), got, sel, source, limits, func(n int) { stored = n }))
		check(t, want.Write(t.Context(), sel, values))
		if got, want := readAtOnce(t, got, nd.Select()), readAtOnce(t, want, nd.Select()); !bytes.Equal(got, want) || stored != values.Len() {
			t.Fatalf("stored %d of %d: got %v, want %v", stored, values.Len(), got, want)
		}
	})
}

var (
	// series has chunks that each reach through every layer of the array.
	series = zarr.Spec{Shape: []int{30, 21, 20}, Chunks: []int{30, 2, 2}, DType: nd.Int32}
	tight  = Limits{Want: 1000, Most: 2000, Unit: 2000, Spill: 1 << 20}
)

func TestEachChunkIsDecodedOnce(t *testing.T) {
	for _, text := range []string{":", "::-1,::-1", "::2,1:,::3", "[29,0,28,1,5,5],[0,20,1,19,4,9,2,3]"} {
		st := newCounting()
		a := filled(t, st, series)
		clear(st.opens)
		sel, err := nd.ParseSelection(text)
		check(t, err)
		for _, err := range Read(t.Context(), a, sel, Limits{500, 1000, 1000, 1 << 20}) {
			check(t, err)
		}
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
		source, err := Raw(t.Context(), bytes.NewReader(canonical(t, numbered(t, nd.Int32, spec.Shape, 1))), nd.Int32, spec.Shape)
		check(t, err)
		check(t, Write(t.Context(), a, nd.Select(), source, tight, func(int) {}))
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
	var got []byte
	for v, err := range Read(t.Context(), a, nd.Select(), tight) {
		check(t, err)
		got = append(got, canonical(t, v)...)
	}
	if !bytes.Equal(got, readAtOnce(t, a, nd.Select())) {
		t.Error("wrong values were read")
	}
	want := canonical(t, numbered(t, nd.Int32, series.Shape, 1e6))
	source, err := Raw(t.Context(), bytes.NewReader(want), nd.Int32, series.Shape)
	check(t, err)
	check(t, Write(t.Context(), a, nd.Select(), source, tight, func(int) {}))
	if !bytes.Equal(want, readAtOnce(t, a, nd.Select())) {
		t.Error("wrong values were written")
	}
}

func TestHugeArrayStartsAtOnce(t *testing.T) {
	a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1 << 30, 1 << 30}, Chunks: []int{10, 10}, DType: nd.Uint8, Fill: 7})
	check(t, err)
	for v, err := range Read(t.Context(), a, nd.Select(), tight) {
		check(t, err)
		if data := canonical(t, v); len(data) > tight.Most || data[0] != 7 {
			t.Errorf("the first block is %v", data)
		}
		break
	}
}

func TestFileOfWrongSizeIsRefusedAtOnce(t *testing.T) {
	for _, dtype := range []nd.DType{nd.Int32, nd.String} {
		right := canonical(t, numbered(t, dtype, []int{9}, 1))
		for _, data := range [][]byte{right[:len(right)-1], append(right, 0), nil} {
			name := filepath.Join(t.TempDir(), "raw")
			check(t, os.WriteFile(name, data, 0o666))
			file, err := os.Open(name)
			check(t, err)
			if _, err := Raw(t.Context(), file, dtype, []int{9}); !errors.Is(err, nd.ErrShape) {
				t.Errorf("%d bytes of %v: %v", len(data), dtype, err)
			}
			check(t, file.Close())
		}
	}
}

func TestCancelEndsAWaitForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer w.Close()
	go func() {
		_, _ = w.Write([]byte{1})
		cancel()
	}()
	if _, err := Raw(ctx, r, nd.Int32, series.Shape); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

// BenchmarkRead streams 256 MiB. The bytes allocated show what a stream holds.
func BenchmarkRead(b *testing.B) {
	for name, chunks := range map[string][]int{"maps": {1, 512, 512}, "series": {256, 32, 32}} {
		b.Run(name, func(b *testing.B) {
			a, err := zarr.Create(b.Context(), store.Memory(), "", zarr.Spec{Shape: []int{256, 512, 512}, Chunks: chunks, DType: nd.Int32})
			check(b, err)
			values, err := numbered(b, nd.Int32, []int{512}, 1).Broadcast(a.Shape()...)
			check(b, err)
			check(b, a.Write(b.Context(), nd.Select(), values))
			b.SetBytes(256 << 20)
			b.ReportAllocs()
			for b.Loop() {
				for _, err := range Read(b.Context(), a, nd.Select(), LimitsFor(a)) {
					check(b, err)
				}
			}
		})
	}
}
