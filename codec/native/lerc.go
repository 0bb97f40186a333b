package native

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/sys/dylib"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("lerc", newLerc, adapter.Needs(loadLerc), lossyUnlessZero("level"))
}

// libLerc has the functions of Lerc_c_api.h. Each returns 0 or the number of an error.
var libLerc struct {
	encode func(data []byte, version int32, dataType uint32, depth, columns, rows, bands, masks int32, valid []byte,
		maxError float64, blob []byte, room uint32, written *uint32) uint32
	decode func(blob []byte, size uint32, masks int32, valid []byte, depth, columns, rows, bands int32, dataType uint32,
		data, usesNoData []byte, noData []float64) uint32
}

var loadLerc = sync.OnceValue(func() error {
	return dylib.Library{
		Linux: []string{"libLerc.so.4"}, Darwin: []string{"libLerc.4.dylib"},
		Install: "install Lerc 4: apt install liblerc4, dnf install liblerc, or brew install liblerc",
	}.Bind(map[string]any{"lerc_encodeForVersion": &libLerc.encode, "lerc_decode_4D": &libLerc.decode})
})

// lercEncoder writes blobs without masks, and checks each by decoding it.
type lercEncoder struct {
	lercDecoder
	raster   lercRaster
	version  int
	maxError float64
	// wrap is nil, or compresses a blob.
	wrap func(dst, src []byte) []byte
}

// newLerc reads a masked float as NaN, as libtiff and GDAL do, and a masked integer as the
// fill value. imagecodecs gives 0 for both, even where it was given NaN to write.
func newLerc(o *adapter.Options) any {
	n := numbersOf(o, o.Squeezed(), lercTypes...)
	if o.In.BigEndian && n.dtype.Size() > 1 {
		o.Fail(o.WrongChunk("little-endian numbers"))
	}
	e := &lercEncoder{
		lercDecoder: lercDecoder{n, lercMissing(n)},
		raster:      lercRasterOf(o, n),
		version:     o.Enum("version", lercWithDepth, map[string]int{"-1": -1, "2": 2, "3": 3, "4": 4, "5": 5, "6": 6}),
		maxError:    max(floatSetting(o, "level", -math.MaxFloat64, math.MaxFloat64), 0),
	}
	if e.version < 0 {
		e.version = lercNewest
	}
	if e.version < lercWithDepth && e.raster.depth > 1 {
		o.FailEncode(fmt.Errorf("%w, which has only one value in a pixel", o.Unsupported("version")))
	}
	if e.maxError > 0 {
		n.refuseRounding(o, "level")
	}
	bound := e.raster.bound()
	if bound > math.MaxInt32 {
		o.FailEncode(o.WrongChunk("bands that encode to at most 2 GiB"))
	}
	wrapMemory := e.chooseWrapper(o)
	return numberCoder{
		numbers: n, bound: max(zstd.Bound(bound), deflate.Bound(bound)), encode: e.encode, decode: e.decode,
		encodeMemory: bound + 5*n.size + wrapMemory + 1<<20, decodeMemory: 4*n.size + 1<<20,
	}.bind(o)
}

func lercMissing(n numbers) []byte {
	switch {
	case n.isFloat():
		return quietNaN(n.dtype)
	case n.marker != nil:
		return n.marker
	}
	return make([]byte, n.dtype.Size())
}

// quietNaN returns the NaN of C and NumPy. That of package math has other bits.
func quietNaN(t nd.DType) []byte {
	if t == nd.Float32 {
		return mem.Bytes([]uint32{0x7fc0 << 16})
	}
	return mem.Bytes([]uint64{0x7ff8 << 48})
}

// lercRasterOf lays out a chunk as imagecodecs does.
func lercRasterOf(o *adapter.Options, n numbers) lercRaster {
	isPlanar := o.Flag("planar", false)
	shape := slices.Clone(n.shape)
	for len(shape) < 2 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) == 2 || len(shape) == 3 && isPlanar {
		shape = append(shape, 1)
	}
	if len(shape) == 3 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) > 4 {
		o.FailEncode(o.WrongChunk("at most 4 axes"))
	}
	return lercRaster{shape[0], shape[1], shape[2], shape[3], n.dtype}
}

// chooseWrapper sets the compressor of blobs, and returns the memory that it needs.
func (e *lercEncoder) chooseWrapper(o *adapter.Options) int {
	var args codec.Config
	switch given := o.Value("compressionargs").(type) {
	case nil:
	case map[string]any:
		args = given
	case codec.Config:
		args = given
	default:
		o.FailEncode(o.Unsupported("compressionargs"))
	}
	level := func(fallback, lo, hi int) int {
		n, err := args.Int("level", fallback)
		if _, hasLevel := args["level"]; err != nil || len(args) > 1 || len(args) == 1 && !hasLevel {
			o.FailEncode(o.Unsupported("compressionargs"))
		}
		return min(max(n, lo), hi)
	}
	switch o.Value("compression") {
	case nil:
	case "zstd":
		options := zstd.Options{Level: level(0, -1<<17, 22)}
		e.wrap = func(dst, src []byte) []byte { return zstd.Encode(dst, src, options) }
		return zstd.EncodeMemory(e.size, options)
	case "deflate":
		effort := level(6, -1, 9)
		e.wrap = func(dst, src []byte) []byte { return deflate.Encode(dst, src, deflate.Zlib, effort) }
		return deflate.EncodeMemory()
	default:
		o.FailEncode(o.Unsupported("compression"))
	}
	return 0
}

func (e *lercEncoder) encode(dst, src []byte) ([]byte, error) {
	room := mem.Borrow(e.raster.bound())
	defer room.Release()
	blob, err := e.encodeBlob(room.B, src)
	switch {
	case err != nil:
		return nil, err
	case e.wrap != nil:
		return e.wrap(dst, blob), nil
	}
	return append(dst, blob...), nil
}

// encodeBlob returns the first blob that keeps the values within the stated error. The library's own
// may not: it rounds floats after it has used up the error, and it loses NaN and the sign of zero.
func (e *lercEncoder) encodeBlob(room, src []byte) ([]byte, error) {
	attempts := []float64{0}
	switch {
	case e.dtype == nd.Float32 && hasNaN[float32](src), e.dtype == nd.Float64 && hasNaN[float64](src):
		attempts = nil
	case e.maxError > 0 && e.isFloat():
		attempts = []float64{e.maxError, e.maxError * 0.95, e.maxError / 2, 0}
	case e.maxError > 0:
		attempts = []float64{e.maxError, 0}
	}
	r := e.raster
	for _, maxError := range attempts {
		var written uint32
		status := libLerc.encode(src, int32(e.version), r.typeNumber(), int32(r.depth), int32(r.columns), int32(r.rows), int32(r.bands), 0, nil,
			maxError, room, uint32(len(room)), &written)
		if status == 0 && e.keeps(src, room[:written], e.maxError, e.decode) {
			return room[:written], nil
		}
	}
	if !e.isFloat() {
		return nil, errors.New("the Lerc library cannot encode these values exactly")
	}
	return appendPlainLerc(room[:0], src, r, min(e.version, lercWithDepth)), nil
}

func hasNaN[T float32 | float64](b []byte) bool {
	for _, x := range viewAs[T](b) {
		if math.IsNaN(float64(x)) {
			return true
		}
	}
	return false
}
