package zarr_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// readSample compares an array that testdata/python/make_samples.py wrote with what it was made from.
func readSample[T comparable](t *testing.T, name string, fill T, element func(n int) T) {
	want := slices.Repeat([]T{fill}, 9*7)
	for i := range 5 * 7 {
		want[i] = element(i/7*10 + i%7)
	}
	a := must.Get(zarr.Open(t.Context(), store.Local("testdata"), name))
	must.Equal(t, must.Get(zarr.Read[T](t.Context(), a, all)).Data, want)
	window := must.Get(zarr.Read[T](t.Context(), a, nd.Select(nd.Take(8, 3), nd.From(5).Step(-4)))).Data
	must.Equal(t, window, []T{fill, fill, element(35), element(31)})
}

func TestReadsWhatZarrPythonWrote(t *testing.T) {
	type point struct {
		X float64
		Y float32
	}
	type record struct {
		ID   int32
		At   point
		Flag uint8
	}
	readSample(t, "records.zarr", record{-1, point{0.5, 0.25}, 9}, func(n int) record {
		return record{int32(n), point{float64(n) / 2, float32(-n)}, uint8(n % 3)}
	})
	readSample(t, "labels.zarr", "none", func(n int) string { return fmt.Sprint("é", n) })
	readSample(t, "fortran.zarr", -300, func(n int) int16 { return int16(100 * n) })
}

func peerLayouts(dtype nd.DType) map[string]zarr.Spec {
	big := codec.Spec{Name: "bytes", Config: codec.Config{"endian": "big"}}
	inner := codec.Spec{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": []int{1, 2}, "codecs": []codec.Spec{codec.Gzip(1)}, "index_location": "start",
	}}
	layouts := map[string]zarr.Spec{
		"default": {},
		"v2":      {Format: 2, Chunks: []int{4, 3}},
		"blosc":   {Chunks: []int{4, 3}, Codecs: []codec.Spec{codec.Blosc("zstd", 3, "bitshuffle")}, Keys: zarr.KeysDotted},
		"sharded": {Chunks: []int{2, 2}, Shards: []int{4, 6}},
		"nested":  {Chunks: []int{2, 4}, Shards: []int{4, 4}, Codecs: []codec.Spec{inner}},
	}
	if dtype.Size() > 0 {
		layouts["transposed"] = zarr.Spec{Chunks: []int{4, 3}, Codecs: []codec.Spec{codec.Transpose(1, 0), big, {Name: "crc32c"}}}
		layouts["fortran"] = zarr.Spec{
			Format: 2, Chunks: []int{4, 3}, Keys: zarr.KeysNested,
			Codecs: []codec.Spec{codec.Transpose(), big, codec.Blosc("lz4", 5, "shuffle")},
		}
	}
	return layouts
}

func TestPeersReadWhatWeWrite(t *testing.T) {
	numbers := []string{"bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64", "complex64"}
	others := []string{"string", "bytes", "U3", "S4", "V5", "M8[ms]", "m8[10s]", "{id:int32,at:{x:float32,y:uint16},name:U2}"}
	for peer, types := range map[string][]string{"zarr": append(others, numbers...), "tensorstore": append(numbers, "bfloat16")} {
		t.Run(peer, func(t *testing.T) {
			testenv.Python(t, peer)
			dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
			args, want := []string{"testdata/python/digests.py", peer}, map[string]string{}
			for i, name := range types {
				dtype := must.Get(nd.ParseDType(name))
				for layout, spec := range peerLayouts(dtype) {
					if name == "bfloat16" && layout == "fortran" {
						continue // v2 has no spelling for it in big-endian
					}
					spec.Shape, spec.DType = []int{9, 7}, dtype
					if spec.Fill = []any{5, []any{1.5, 2}, "é"}; dtype.Kind() != nd.KindStruct {
						spec.Fill = randomElement(r, dtype)
					}
					path := filepath.Join(dir, fmt.Sprint(i, dtype.Kind(), layout))
					a := must.Get(zarr.Create(t.Context(), store.Local(path, store.NoSync()), "", spec))
					for _, text := range []string{"0:5,1:", "3,::3"} {
						sel := must.Get(nd.ParseSelection(text))
						v := must.Get(nd.New(dtype, must.Get(sel.Resolve(spec.Shape, nil)).Shape()...))
						for index := range each(v.Shape()) {
							if dtype.Kind() == nd.KindStruct {
								must.Do(v.Set([]any{r.Int32(), []any{r.Float32(), 7}, "ab"}, index...))
							} else {
								must.Do(v.Set(randomElement(r, dtype), index...))
							}
						}
						must.Do(a.Write(t.Context(), sel, v))
					}
					args, want[path] = append(args, path), must.Get(digest(t, a, ""))
				}
			}
			var got map[string]string
			must.Do(json.Unmarshal(testenv.RunPython(t, peer, args...), &got))
			for path := range want {
				if got[path] != want[path] {
					t.Errorf("%s: %s, want %s", filepath.Base(path), got[path], want[path])
				}
			}
		})
	}
}

func TestXarrayReadsOurDatasets(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		dir, ctx := t.TempDir(), t.Context()
		st := store.Local(dir, store.NoSync())
		must.Get(zarr.CreateGroup(ctx, st, "run", zarr.GroupSpec{Format: format, Attrs: zarr.Attrs{"id": int64(1) << 60}}))
		null := nd.Fill{} // in v2, xarray takes any other fill for the missing value
		units := zarr.Attrs{"units": "days since 2024-02-28"}
		days := must.Get(zarr.Create(ctx, st, "run/time", zarr.Spec{Shape: []int{1}, DType: nd.Int32, Dims: []string{"time"}, Attrs: units, Fill: null}))
		scale := must.Get(zarr.Create(ctx, st, "run/scale", zarr.Spec{DType: nd.Float32, Fill: null}))
		must.Do(zarr.Write(ctx, days, all, []int32{0}))
		must.Do(zarr.Write(ctx, scale, all, []float32{2.5}))
		must.Do(must.Get(zarr.OpenGroup(ctx, st, "")).Consolidate(ctx))
		must.Do(must.Get(zarr.OpenGroup(ctx, st, "run")).Consolidate(ctx))
		must.Get(days.Append(ctx, 0, must.Get(nd.ViewOf([]int32{1}, 1))))

		got := string(testenv.RunPython(t, "zarr", "testdata/python/describe_dataset.py", dir, "run"))
		for _, want := range []string{"{'id': 1152921504606846976}", "scale () 2.5", "time ('time',) ['2024-02-28T", "'2024-02-29T"} {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in:\n%s", want, got)
			}
		}
	})
}

func TestWritingBesideTensorStoreLosesNothing(t *testing.T) {
	const n = 1200
	for _, shards := range [][]int{nil, {n}} {
		dir, spec := t.TempDir(), zarr.Spec{Shape: []int{n}, DType: nd.Int32, Chunks: []int{n}, Shards: shards}
		if shards != nil {
			spec.Chunks = []int{10}
		}
		a := must.Get(zarr.Create(t.Context(), store.Local(dir, store.NoSync()), "", spec))
		peer := exec.CommandContext(t.Context(), testenv.Python(t, "tensorstore"), "-B", "testdata/python/tensorstore_writer.py", dir)
		peer.Stderr = os.Stderr
		output := bufio.NewReader(must.Get(peer.StdoutPipe()))
		must.Do(peer.Start())
		must.Get(output.ReadString('\n'))
		for i := 0; i < n; i += 2 {
			must.Do(zarr.Write(t.Context(), a, nd.Select(nd.At(i)), []int32{int32(i + 1)}))
		}
		must.Do(peer.Wait())
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, counting[int32](n))
	}
}

// digest returns the digest of the selected values.
func digest(t *testing.T, a *zarr.Array, selection string) (string, error) {
	sel := must.Get(nd.ParseSelection(selection))
	v := must.Get(nd.New(a.DType(), must.Get(sel.Resolve(a.Shape(), a.Dims())).Shape()...))
	if err := a.Read(t.Context(), sel, v); err != nil {
		return "", err
	}
	e := must.Get(v.Elements())
	return testenv.Digest(e.Bytes, e.Strings, e.Blobs), nil
}
