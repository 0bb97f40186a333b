package imagecodecs

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/blosc"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("blosc2", newBlosc2)
	adapter.Register("b2nd", newB2ND, adapter.ReadOnly)
}

// blosc2 needs no setting to decode, since each chunk's header has them all.
type blosc2 struct {
	*adapter.Transform
	options blosc.Options2
}

func newBlosc2(o *adapter.Options) any {
	const delta = 3
	o.Value("numthreads")
	compressors := []string{0: "blosclz", 1: "lz4", 2: "lz4hc", 4: "zlib", 5: "zstd"}
	compressor := o.Enum("compressor", 5, map[string]int{"blosclz": 0, "lz4": 1, "lz4hc": 2, "zlib": 4, "zstd": 5})
	// The filter "trunc_prec" is not among these, since imagecodecs has no setting for its precision and fails.
	filter := o.Enum("shuffle", 1, map[string]int{"nofilter": 0, "noshuffle": 0, "shuffle": 1, "bitshuffle": 2, "delta": delta})
	split := o.Enum("splitmode", 1, map[string]int{"always": 1, "never": 2, "auto": 3, "forward": 4, "forward_compat": 4})
	c := &blosc2{options: blosc.Options2{
		Options: blosc.Options{
			Compressor: compressors[compressor],
			Level:      o.Level("level", 1, 0, 9),
			Shuffle:    blosc.Shuffle(filter % delta),
			TypeSize:   o.Level("typesize", o.In.DType.Size(), 0, math.MaxInt32),
			BlockSize:  o.Level("blocksize", 0, 0, math.MaxInt32),
		},
		Delta: filter == delta,
		Split: map[int]blosc.Split{1: blosc.SplitAlways, 2: blosc.SplitNever}[split],
	}}
	if o.In.Encoded && o.In.Size > blosc.MaxInput2 {
		o.FailEncode(tooLarge(o.In.Size))
	}
	c.Transform = &adapter.Transform{
		Options: o,
		Bound:   blosc.Bound2,
		Encoder: func(dst, src []byte) ([]byte, error) { return c.EncodeParallel(nil, dst, src) },
		Decoder: func(dst, src []byte) ([]byte, error) {
			n, err := blosc.Decode2(dst, src)
			return whole.First(dst, n, err)
		},
	}
	return c
}

func (*blosc2) DecodedSize(src []byte) (int, bool) { return blosc.DecodedSize2(src) }

func (*blosc2) DecodeRange(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	return blosc.DecodeRange2(dst, off, src, srcSize, decodedSize)
}

// EncodeParallel and DecodeParallel let the pipeline share one large chunk among its workers.
func (c *blosc2) EncodeParallel(loop sched.Loop, dst, src []byte) ([]byte, error) {
	if err := c.CheckEncode(); err != nil {
		return nil, err
	}
	return blosc.Encode2(loop, dst[:0], src, c.options)
}

func (*blosc2) DecodeParallel(loop sched.Loop, dst []byte, src io.ReaderAt, srcSize int) error {
	return blosc.DecodeParallel2(loop, dst, src, srcSize)
}

// WorkingMemory is for encoding that of Blosc 1, and a copy of the chunk under the delta filter.
func (c *blosc2) WorkingMemory(size int, encoding bool) int {
	if !encoding {
		return blosc.DecodeMemory2(size)
	}
	config := codec.Config{"cname": c.options.Compressor, "clevel": c.options.Level, "blocksize": c.options.BlockSize}
	alike, _ := codec.Bind(codec.Spec{Name: "blosc", Config: config}, c.Options.In)
	memory := registry.Memory("blosc", alike, size, true)
	if c.options.Delta {
		memory += size
	}
	return memory
}

func newB2ND(o *adapter.Options) any {
	o.NoEncoder("level", "compressor", "shuffle", "chunkshape", "blockshape", "numthreads")
	t := &adapter.Transform{
		Options: o,
		Bound:   func(n int) int { return 2*n + 1024 }, // blocks are padded
		Decoder: func(dst, src []byte) ([]byte, error) {
			frame, err := blosc.ParseFrame(src)
			if err != nil {
				return nil, err
			}
			swap, err := checkB2ND(frame, o.In)
			if err != nil {
				return nil, err
			}
			if err := frame.Decode(dst); err != nil {
				return nil, err
			}
			dst = dst[:frame.Size]
			if swap {
				numpy.NewConverter(o.In.DType, numpy.ByteOrder{true}).Convert(dst, dst)
			}
			return dst, nil
		},
	}
	return t.AsArrayToBytes()
}

// checkB2ND refuses a frame that does not hold the chunk's shape and type, and reports whether its bytes need swapping.
func checkB2ND(frame *blosc.Frame, in codec.Input) (swap bool, err error) {
	array := frame.Array
	if array == nil {
		return false, errors.New("the Blosc2 frame holds no array")
	}
	// A filter may have flattened the chunk, or made bytes of it.
	isFlat := len(array.Shape) <= 1
	if in.Encoded && isFlat && frame.ItemSize == 1 {
		return false, nil
	}
	isUnit := func(n int) bool { return n == 1 }
	sameShape := isFlat || slices.Equal(slices.DeleteFunc(slices.Clone(array.Shape), isUnit), slices.DeleteFunc(slices.Clone(in.Shape), isUnit))
	sameType := frame.ItemSize == in.DType.Size()
	dtype, bigEndian, err := number.ParseDType(array.DType)
	if err == nil && dtype.Kind() != nd.KindRaw {
		// In Python, bitround hands floats on as integers.
		asIntegers := strings.TrimPrefix(in.After, registry.Prefix) == "bitround" && dtype.Kind() == nd.KindInt
		sameType = sameType && (dtype == in.DType || asIntegers) && (bigEndian == in.BigEndian || !in.Encoded)
	}
	if !sameShape || !sameType {
		return false, fmt.Errorf("the frame holds %.40q of shape %v, not %v of shape %v", array.DType, array.Shape, in.DType, in.Shape)
	}
	return bigEndian && !in.Encoded, nil
}
