package native

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// maxNumbersBytes keeps a chunk, and what it encodes to, within the 32-bit sizes of the libraries.
const maxNumbersBytes = 1 << 30

// numbers describes the chunk that reaches LERC, JPEG-LS or WavPack.
type numbers struct {
	dtype nd.DType
	shape []int
	size  int
	// scrambled is true if the bytes are not little-endian numbers of the type, so that they must not be rounded.
	scrambled bool
	// marker is a fill value other than zero, which marks missing elements. It is nil if there is none.
	marker []byte
}

// numbersOf describes the chunk, given its shape and the types that the codec takes.
func numbersOf(o *adapter.Options, shape []int, types ...nd.DType) numbers {
	if !slices.Contains(types, o.In.DType) {
		o.Fail(o.WrongChunk(fmt.Sprint("one of ", types)))
		return numbers{dtype: types[0], shape: []int{1}}
	}
	n := numbers{dtype: o.In.DType, shape: shape, size: o.ChunkSize(), scrambled: o.In.BigEndian && o.In.DType.Size() > 1}
	if o.In.Encoded && o.In.Size != n.size { // a filter has made plain bytes
		n.size = o.In.Size
		n.shape = []int{n.count()}
		n.scrambled = true
	}
	if n.size < 1 || n.size > maxNumbersBytes || n.size%n.dtype.Size() != 0 {
		o.Fail(o.WrongChunk("whole elements that fill at most 1 GiB"))
	}
	if fill := o.In.Fill.Bits(); len(fill) == n.dtype.Size() && bytes.Count(fill, []byte{0}) != len(fill) {
		n.marker = fill
	}
	return n
}

func (n numbers) count() int { return n.size / n.dtype.Size() }

func (n numbers) isFloat() bool { return n.dtype.Kind() == nd.KindFloat }

// refuseRounding refuses to write under a lossy setting if the chunk's bytes are not numbers.
func (n numbers) refuseRounding(o *adapter.Options, key string) {
	if n.scrambled {
		o.FailEncode(fmt.Errorf("%w: it can round only little-endian numbers", o.Unsupported(key)))
	}
}

// checkShape compares the shape of a stream with the chunk's, but for axes of extent 1.
// One row of all elements passes too, since the filters of numcodecs flatten a chunk.
func (n numbers) checkShape(shape ...int) error {
	squeeze := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(extent int) bool { return extent == 1 })
	}
	found := squeeze(shape)
	if !slices.Equal(found, squeeze(n.shape)) && !slices.Equal(found, []int{n.count()}) {
		return fmt.Errorf("the stream has the shape %v, and the chunk %v", found, n.shape)
	}
	return nil
}

// keeps reports whether a stream decodes to the elements of src, each within a tolerance.
// NaN, infinities and the marker must stay as they are, and no number may become the marker.
func (n numbers) keeps(src, stream []byte, tolerance float64, decode func(dst, src []byte) error) bool {
	decoded := mem.Borrow(n.size)
	defer decoded.Release()
	if decode(decoded.B, stream) != nil {
		return false
	}
	if tolerance == 0 {
		return bytes.Equal(src, decoded.B)
	}
	return comparers[n.dtype](src, decoded.B, n.marker, tolerance)
}

var comparers = map[nd.DType]func(a, b, marker []byte, tolerance float64) bool{
	nd.Int8: areClose[int8], nd.Int16: areClose[int16], nd.Int32: areClose[int32],
	nd.Uint8: areClose[uint8], nd.Uint16: areClose[uint16], nd.Uint32: areClose[uint32],
	nd.Float32: areClose[float32], nd.Float64: areClose[float64],
}

type realNumber interface {
	int8 | int16 | int32 | uint8 | uint16 | uint32 | float32 | float64
}

func areClose[T realNumber](a, b, marker []byte, tolerance float64) bool {
	missing := math.NaN()
	if marker != nil {
		missing = float64(viewAs[T](marker)[0])
	}
	others := viewAs[T](b)
	for i, element := range viewAs[T](a) {
		x, y := float64(element), float64(others[i])
		if x == y || math.IsNaN(x) && math.IsNaN(y) {
			continue
		}
		if isNear := math.Abs(x-y) <= tolerance; !isNear || x == missing || y == missing {
			return false
		}
	}
	return true
}

// viewAs returns the memory of b as elements. The processors that load libraries need no alignment for that.
func viewAs[T realNumber](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(T(0))))
}

// numberCoder is a format of whole chunks. C compilers may assume that elements are aligned, so they are.
type numberCoder struct {
	numbers
	// bound is the most that a chunk encodes to.
	bound int
	// encode appends a stream to dst, and decode fills dst.
	encode func(dst, src []byte) ([]byte, error)
	decode func(dst, src []byte) error
	// encodeMemory and decodeMemory are the bytes that a call needs, in Go and in C.
	encodeMemory, decodeMemory int
}

// bind returns the kind of codec that suits the place in the chain.
func (c numberCoder) bind(o *adapter.Options) any {
	if o.Err != nil {
		return nil
	}
	t := o.WholeChunks(c.size, c.bound, c.encodeAligned, c.decodeAligned)
	t.Memory = c.memory
	return t.AsArrayToBytes()
}

func (c numberCoder) memory(_ int, encoding bool) int {
	if encoding {
		return c.encodeMemory
	}
	return c.decodeMemory
}

func (c numberCoder) isAligned(b []byte) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(b)))%uintptr(c.dtype.Size()) == 0
}

func (c numberCoder) encodeAligned(dst, src []byte) ([]byte, error) {
	if !c.isAligned(src) {
		scratch := mem.Borrow(c.size)
		defer scratch.Release()
		copy(scratch.B, src)
		src = scratch.B
	}
	return c.encode(dst, src)
}

func (c numberCoder) decodeAligned(dst, src []byte) error {
	if c.isAligned(dst) {
		return c.decode(dst, src)
	}
	scratch := mem.Borrow(c.size)
	defer scratch.Release()
	err := c.decode(scratch.B, src)
	copy(dst, scratch.B)
	return err
}

// floatSetting returns a setting that only encoding needs, and that is 0 if it is absent.
func floatSetting(o *adapter.Options, key string, lo, hi float64) float64 {
	o.Value(key)
	x, err := o.Config.Float(key, 0)
	if isInRange := x >= lo && x <= hi; err != nil || !isInRange {
		o.FailEncode(o.Unsupported(key))
		return 0
	}
	return x
}

// lossyUnlessZero is the trait of a codec that may round unless a setting is 0.
func lossyUnlessZero(key string) codec.Trait {
	return codec.Lossy(func(config codec.Config) bool {
		x, err := config.Float(key, 0)
		return err != nil || x != 0
	})
}
