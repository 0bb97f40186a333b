package dataset_test

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// measurements has a packed variable, a plain one, and a coordinate with bounds.
func measurements(t *testing.T, format int) *store.MemoryStore {
	t.Helper()
	st := store.Memory()
	_, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format})
	succeed(t, err)
	along := func(attrs zarr.Attrs) zarr.Spec { return zarr.Spec{Dims: []string{"x"}, Attrs: attrs} }
	addVariable(t, st, "x", along(zarr.Attrs{"bounds": "edges"}), 0.1, 0.7, 1.3)
	addVariable(t, st, "edges", along(nil), 0.3, 0.9, 1.7)
	addVariable(t, st, "height", along(nil), 7.0, 300, 5)
	spec := along(zarr.Attrs{"scale_factor": 0.5, "_FillValue": -9})
	spec.Fill = -9
	spec.Codecs = []codec.Spec{{Name: "delta", Config: codec.Config{"dtype": "<i2"}}, {Name: "blosc"}}
	addVariable[int16](t, st, "packed", spec, 3, -9, 14)
	return st
}

func TestConvertBetweenFormats(t *testing.T) {
	for _, from := range []int{2, 3} {
		for _, to := range []int{2, 3} {
			src, dst := measurements(t, from), store.Memory()
			copyWarning(t, dst, src, dataset.Format(to), dataset.Decode(), dataset.DType(nd.Float32), dataset.KeepBits(1))
			requireJoined(t, dst, "packed", "float32 1.5 NaN 8; <nil>", "scale_factor")
			requireJoined(t, dst, "height", "float32 8 256 4")
			requireValues(t, dst, src, "x", "edges")
			spec := nodeAt(t, dst, "packed").(*zarr.Array).Spec()
			requirePrints(t, spec.Fill, "NaN")
			for _, c := range spec.Codecs {
				if strings.Contains(c.Name, "delta") || c.Name == "blosc" && to == 3 && fmt.Sprint(c.Config["typesize"]) != "4" {
					t.Errorf("v%d to v%d has the codec %v", from, to, c)
				}
			}
		}
	}
}

func TestConvertGoesByTheRolesInTheWholeSource(t *testing.T) {
	dst := store.Memory()
	copyWarning(t, dst, measurements(t, 3), dataset.Drop("x"), selecting(t, "x=1:"), dataset.Decode(), dataset.KeepBits(0))
	requireJoined(t, dst, "edges", "float64 0.9 1.7")
	requireJoined(t, dst, "packed", "float64 NaN 8")
}

func TestConvertAJoin(t *testing.T) {
	joined := joinInTime(t, withVariable[int16](t, 0, zarr.Attrs{"scale_factor": 2}, 1, 2), withVariable[int16](t, 2, zarr.Attrs{"scale_factor": 2}, 3))
	dst := store.Memory()
	succeed(t, dataset.Copy(t.Context(), dst, "", joined, dataset.Decode()))
	requireJoined(t, dst, "v", "float64 2 4 6")
}

func TestConvertVisitsOnlyWhatIsStored(t *testing.T) {
	src := store.Memory()
	a, err := zarr.Create(t.Context(), src, "", zarr.Spec{Shape: []int{1 << 40}, Chunks: []int{4}, DType: nd.Float64, Fill: -9999.9})
	succeed(t, err)
	succeed(t, zarr.Write(t.Context(), a, nd.Box([]int{5}, []int{1}), []float64{7}))
	dst := store.Memory()
	copyWarning(t, dst, src, dataset.DType(nd.Float32), dataset.KeepBits(1), dataset.MaxMemory(1<<16))
	got, err := zarr.Read[float32](t.Context(), nodeAt(t, dst, "").(*zarr.Array), nd.Box([]int{3}, []int{3}))
	succeed(t, err)
	requirePrints(t, got.Data, "[-9999.9 -9999.9 8]")
}

func TestConvertDoesNotSkipAbsentValuesThatDoNotFit(t *testing.T) {
	src := store.Memory()
	_, err := zarr.Create(t.Context(), src, "", zarr.Spec{Shape: []int{1 << 14}, Chunks: []int{1}, DType: nd.Float64, Fill: math.NaN()})
	succeed(t, err)
	failWith(t, copyQuietly(t, store.Memory(), src, dataset.DType(nd.Int8)), nd.ErrType)
}

func TestARefusedValueCostsNoTarget(t *testing.T) {
	src, narrow := measurements(t, 3), dataset.DType(nd.Int8)
	dst := store.Memory()
	err := copyQuietly(t, dst, src, narrow)
	failWith(t, err, nd.ErrType)
	requireWords(t, err.Error(), "height", "300")
	_, err = zarr.OpenNode(t.Context(), dst, "")
	failWith(t, err, fs.ErrNotExist)

	old := snapshot(t, measurements(t, 2))
	for _, more := range [][]dataset.Option{nil, {selecting(t, "x=1:")}, {dataset.Part(0, 4), dataset.Only(dataset.StagePrepare)}} {
		dst := restored(t, old)
		failWith(t, copyQuietly(t, dst, src, append(more, narrow, dataset.Overwrite())...), nd.ErrType)
		requireObjects(t, dst, old)
	}
}

func TestAnotherConversionIsAnotherCopy(t *testing.T) {
	src, dst := measurements(t, 3), store.Memory()
	succeed(t, copyQuietly(t, dst, src, dataset.KeepBits(1), dataset.Part(0, 2)))
	failWith(t, copyQuietly(t, dst, src, dataset.KeepBits(2), dataset.Part(1, 2)), dataset.ErrMismatch)
	failWith(t, copyQuietly(t, dst, src, dataset.Resume()), dataset.ErrMismatch)
	succeed(t, copyQuietly(t, dst, src, dataset.KeepBits(1), dataset.Part(1, 2)))
	requireJoined(t, dst, "height", "float64 8 256 4")

	succeed(t, copyQuietly(t, dst, src, dataset.KeepBits(1), dataset.Resume()))
	failWith(t, copyQuietly(t, dst, src, dataset.KeepBits(2), dataset.Resume()), fs.ErrExist)
}

func TestConvertRefusesWhatItCannotDo(t *testing.T) {
	src := measurements(t, 3)
	for _, opts := range [][]dataset.Option{{dataset.KeepBits(-1)}, {dataset.KeepBits(53)}, {dataset.DType(nd.String)}, {dataset.DType(nd.Int8), dataset.KeepBits(3)}} {
		failWith(t, copyQuietly(t, store.Memory(), src, opts...), fs.ErrInvalid)
	}
	requireWords(t, copyWarning(t, store.Memory(), src, dataset.KeepBits(52)), "nothing is rounded", "/packed: its values are not rounded")

	dates := store.Memory()
	addVariable[int64](t, dates, "", zarr.Spec{Attrs: zarr.Attrs{"units": "days since 2000-01-01"}}, 1)
	failWith(t, copyQuietly(t, store.Memory(), dates, dataset.DType(nd.Float32)), nd.ErrType)
}
