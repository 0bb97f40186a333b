package native

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/sys/dylib"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// lercWithNoData has the library encode a raster in which a value means no data.
func lercWithNoData(t *testing.T, r lercRaster, data []byte, noData float64) []byte {
	var encode func(data []byte, dataType uint32, depth, columns, rows, bands, masks int32, valid []byte,
		maxError float64, blob []byte, room uint32, written *uint32, usesNoData []byte, noData []float64) uint32
	library := dylib.Library{Linux: []string{"libLerc.so.4"}, Darwin: []string{"libLerc.4.dylib"}}
	if err := library.Bind(map[string]any{"lerc_encode_4D": &encode}); err != nil {
		t.Fatal(err)
	}
	var written uint32
	blob := make([]byte, 2*r.bound())
	status := encode(data, r.typeNumber(), int32(r.depth), int32(r.columns), int32(r.rows), int32(r.bands), 0, nil,
		0, blob, uint32(len(blob)), &written, bytes.Repeat([]byte{1}, r.bands), slices.Repeat([]float64{noData}, r.bands))
	if status != 0 {
		t.Fatal(status)
	}
	return blob[:written]
}

func testLercMasks[T int16 | float32](t *testing.T, dtype nd.DType, fill any, missing T) {
	const noData = -77
	for _, r := range []lercRaster{{1, 9, 10, 1, dtype}, {3, 9, 10, 1, dtype}, {2, 9, 10, 3, dtype}} {
		c := numberCodec{"imagecodecs_lerc", nil, dtype, []int{r.bands, r.rows, r.columns, r.depth}, fill}
		c.bind(t)
		for _, isMissing := range []func(i int) bool{
			func(i int) bool { return i%7 == 0 || i > 30 && i < 70 },
			func(i int) bool { return i < r.pixels()*r.depth },
			func(i int) bool { return i >= r.pixels()*r.depth-3 },
		} {
			values := randomWalk[T](c.size()/dtype.Size(), 500, 3)
			want := slices.Clone(values)
			for i := range values {
				if isMissing(i) {
					values[i], want[i] = noData, missing
				}
			}
			if got := c.mustDecode(t, lercWithNoData(t, r, mem.Bytes(values), noData)); !bytes.Equal(got, mem.Bytes(want)) {
				t.Errorf("%v reads as %v", r, viewAs[T](got))
			}
		}
	}
}

func TestLercMasksReadAsNaNOrTheFillValue(t *testing.T) {
	testLercMasks(t, nd.Float32, -9999, math.Float32frombits(0x7fc00000))
	testLercMasks[int16](t, nd.Int16, -9999, -9999)
	testLercMasks[int16](t, nd.Int16, nil, 0)
}

func TestLercKeepsTheStatedError(t *testing.T) {
	values := randomWalk[float32](10_000, 3000, 0.1)
	for _, level := range []float64{1e-5, 2e-4, 1e-3, 0.01, 1} {
		c := numberCodec{"imagecodecs_lerc", codec.Config{"level": level}, nd.Float32, []int{100, 100}, nil}
		stream := c.encode(t, mem.Bytes(values))
		for i, got := range viewAs[float32](c.mustDecode(t, stream)) {
			if math.Abs(float64(got)-float64(values[i])) > level {
				t.Fatalf("level %v turns %v into %v", level, values[i], got)
			}
		}
		if level >= 1e-3 && len(stream) > c.size()/2 {
			t.Errorf("level %v gives %d bytes", level, len(stream))
		}
	}
}

func TestLercKeepsTheSignOfZero(t *testing.T) {
	c := numberCodec{"imagecodecs_lerc", nil, nd.Float64, []int{9, 9}, nil}
	values := make([]float64, 81)
	values[40] = math.Copysign(0, -1)
	if got := c.mustDecode(t, c.encode(t, mem.Bytes(values))); !bytes.Equal(got, mem.Bytes(values)) {
		t.Error("it is lost")
	}
}

func TestLercRefusesVersion1AndHugeWrappedBlobs(t *testing.T) {
	c := numberCodec{"imagecodecs_lerc", nil, nd.Float32, []int{9, 9}, nil}
	if _, err := c.decode(t, []byte("CntZImage \x0b\x00\x00\x00")); !errors.Is(err, codec.ErrUnsupported) {
		t.Errorf("version 1 gives %v", err)
	}
	padded := append(c.encode(t, make([]byte, c.size())), make([]byte, 1<<20)...)
	if _, err := c.decode(t, zstd.Encode(nil, padded, zstd.Options{})); err == nil {
		t.Error("a blob of 1 MiB is read")
	}
}
