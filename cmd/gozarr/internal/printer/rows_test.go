package printer

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func init() { testenv.SeedProperties() }

func tableIn(t testing.TB, st store.Store) *variables.Table {
	t.Helper()
	root, err := handle.Open(t.Context(), st, "", handle.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	d, err := variables.Open(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	table, err := d.Table(d.Asked(nil))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// addNumbered stores a variable whose elements are their own numbers in C order.
func addNumbered[T any](t testing.TB, st store.Store, name string, spec zarr.Spec, element func(int) T) {
	t.Helper()
	values := make([]T, blocks.Product(spec.Shape))
	for i := range values {
		values[i] = element(i)
	}
	spec.DType, _ = nd.TypeOf[T]()
	a, err := zarr.Create(t.Context(), st, name, spec)
	if err == nil {
		err = zarr.Write(t.Context(), a, nd.Select(), values)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Variables have any of the axes, in any order and in any chunks, and are kept or streamed in blocks of any size.
func TestRowsAlignTheVariables(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(0, 5), 0, 3).Draw(r, "shape")
		all, header := []int{0, 1, 2}[:len(shape)], []string{"x", "y", "z"}[:len(shape)]
		st, axes := store.Memory(), [][]int{all}
		for range 2 {
			axes = append(axes, rapid.Permutation(all).Draw(r, "order")[:rapid.IntRange(0, len(all)).Draw(r, "rank")])
		}
		for i, along := range axes {
			spec := zarr.Spec{Shape: []int{}}
			for _, axis := range along {
				spec.Shape = append(spec.Shape, shape[axis])
				spec.Dims = append(spec.Dims, header[axis])
				spec.Chunks = append(spec.Chunks, rapid.IntRange(1, 5).Draw(r, "chunk"))
			}
			name := fmt.Sprint("v", i)
			if rapid.Bool().Draw(r, "text") {
				addNumbered(t, st, name, spec, func(n int) string { return fmt.Sprint(n) })
			} else {
				addNumbered(t, st, name, spec, func(n int) int32 { return int32(n) })
			}
			header = append(header, name)
		}

		want := strings.Join(header, ",") + "\n"
		for row := range blocks.Product(shape) {
			cells := blocks.Unravel(row, shape)
			for _, along := range axes {
				n := 0
				for _, axis := range along {
					n = n*shape[axis] + cells[axis]
				}
				cells = append(cells, n)
			}
			want += strings.ReplaceAll(strings.Trim(fmt.Sprint(cells), "[]"), " ", ",") + "\n"
		}
		var got strings.Builder
		rows := Rows{Reading: blocks.Streaming(rapid.SampledFrom([]int{0, 1 << 10, 8 << 10}).Draw(r, "memory"), false)}
		if err := rows.write(t.Context(), &got, tableIn(t, st), rapid.IntRange(0, 30).Draw(r, "room")); err != nil || got.String() != want {
			r.Fatalf("%v; got\n%swant\n%s", err, &got, want)
		}
	})
}

type fullWriter struct{}

func (fullWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestRowsStopAtAFailure(t *testing.T) {
	st, spec := store.Memory(), zarr.Spec{Shape: []int{100_000}, Dims: []string{"x"}, Chunks: []int{1000}}
	addNumbered(t, st, "a", spec, func(n int) int32 { return int32(n) })
	addNumbered(t, st, "b", spec, func(n int) int32 { return int32(n) })
	rows := Rows{Reading: blocks.Streaming(1<<20, false)}
	if err := rows.Write(t.Context(), fullWriter{}, tableIn(t, st)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("writing gave %v", err)
	}
	if err := st.Put(t.Context(), "b/c/70", []byte("damaged"), store.Condition{}); err != nil {
		t.Fatal(err)
	}
	if err := rows.Write(t.Context(), io.Discard, tableIn(t, st)); !errors.Is(err, zarr.ErrDamaged) {
		t.Errorf("reading gave %v", err)
	}
}

func BenchmarkRows(b *testing.B) {
	st, spec := store.Memory(), zarr.Spec{Shape: []int{100, 100, 100}, Dims: []string{"x", "y", "z"}}
	addNumbered(b, st, "a", spec, func(n int) float32 { return float32(n) / 7 })
	table := tableIn(b, st)
	for b.Loop() {
		if err := (Rows{Reading: blocks.Streaming(0, false)}).Write(b.Context(), io.Discard, table); err != nil {
			b.Fatal(err)
		}
	}
}
