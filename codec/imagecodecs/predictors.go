package imagecodecs

import (
	"crypto/subtle"
	"fmt"
	"math"
	"math/bits"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
)

func newBitOrder(o *adapter.Options) any {
	reverse := func(dst, src []byte) error {
		for i, b := range src {
			dst[i] = bits.Reverse8(b)
		}
		return nil
	}
	return o.SameSize(reverse, reverse).AsArrayToArray()
}

// newBitShuffle shuffles block by block. The last block is cut to a multiple
// of 8 elements, and the rest are copied.
func newBitShuffle(o *adapter.Options) any {
	size := max(o.In.DType.Size(), 1)
	if o.In.Encoded {
		size = o.Int("itemsize", 1, 1, 1<<20)
	} else if size > 1 {
		o.PythonMisreads("elements of several bytes in Zarr v3")
	}
	count := o.Int("blocksize", 0, 0, math.MaxInt/size)
	if count%8 != 0 {
		o.Fail(o.Unsupported("blocksize"))
	}
	if count == 0 {
		count = max(8192/size&^7, 128)
	}
	inBlocks := func(shuffle func(dst, src []byte, size int)) func(dst, src []byte) error {
		return func(dst, src []byte) error {
			if len(src)%size != 0 {
				return fmt.Errorf("%d bytes are no array of items of %d", len(src), size)
			}
			for len(src) >= 8*size {
				n := min(count, len(src)/size&^7) * size
				shuffle(dst[:n], src[:n], size)
				dst, src = dst[n:], src[n:]
			}
			copy(dst, src)
			return nil
		}
	}
	return o.SameSize(inBlocks(kernel.BitShuffle), inBlocks(kernel.BitUnshuffle)).AsArrayToBytes()
}

// lines describes a chunk as a run of slabs, in each of which a predictor
// starts afresh. A slab is all the axes from the chosen one on.
type lines struct {
	item number.Order
	// total, slab and step are the bytes of the chunk, of a slab, and between neighbours along the axis.
	total, slab, step int
}

// linesOf reads "axis", and "shape" and "dtype", which v2 has in place of the chunk's own.
func linesOf(o *adapter.Options) lines {
	in := o.In
	if in.Format == 2 && (o.Config["shape"] == nil || o.Config["dtype"] == nil) && (len(in.Shape) > 1 || in.DType.Size() > 1) {
		o.Fail(fmt.Errorf(`%w settings: without "shape" and "dtype", imagecodecs does not decode what it encodes`, codec.ErrUnsupported))
	}
	var err error
	if o.Value("shape") != nil {
		in.Shape, err = o.Config.Ints("shape", nil)
		o.Fail(err)
	}
	if name := o.Value("dtype"); name != nil {
		in.DType, in.BigEndian, err = number.ParseDType(fmt.Sprint(name))
		o.Fail(err)
	}
	t, isNumber := number.Of(in.DType)
	total, ok := mem.Product(t.Size, in.Shape...)
	if !isNumber || !ok || len(in.Shape) == 0 {
		o.In = in
		o.Fail(o.WrongChunk("real numbers on one axis or more"))
		return lines{}
	}
	rank := len(in.Shape)
	axis := (o.Int("axis", -1, -rank, rank-1) + rank) % rank
	slab, _ := mem.Product(t.Size, in.Shape[axis:]...)
	step, _ := mem.Product(t.Size, in.Shape[axis+1:]...)
	l := lines{number.Order{Size: t.Size, BigEndian: in.Encoded && in.BigEndian}, total, slab, step}
	if o.In.Encoded && o.In.Size >= 0 {
		o.Fail(l.check(o.In.Size))
	}
	return l
}

func (l lines) check(size int) error {
	if size != l.total {
		return fmt.Errorf("the chunk has %d bytes where the shape and type make %d", size, l.total)
	}
	return nil
}

// each returns a function that applies f to each slab.
func (l lines) each(f func(dst, src []byte)) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		if err := l.check(len(src)); err != nil {
			return err
		}
		for at := 0; at < l.total; at += l.slab {
			f(dst[at:at+l.slab], src[at:at+l.slab])
		}
		return nil
	}
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// subtract stores each word less the one that is step bytes earlier. dst may be src.
func subtract[T word](dst, src []byte, step int) {
	out, in := number.As[T](dst), number.As[T](src)
	back := len(number.As[T](src[:step]))
	for i := len(in) - 1; i >= back; i-- {
		out[i] = in[i] - in[i-back]
	}
	copy(out[:back], in)
}

// accumulate undoes subtract.
func accumulate[T word](dst, src []byte, step int) {
	out, in := number.As[T](dst), number.As[T](src)
	back := copy(out, number.As[T](src[:step]))
	for i := back; i < len(in); i++ {
		out[i] = in[i] + out[i-back]
	}
}

// newDelta is TIFF's horizontal predictor. It takes floats as integers of their bits.
func newDelta(o *adapter.Options) any {
	l := linesOf(o)
	o.Int("dist", 1, 1, 1)
	encode, decode := subtract[uint8], accumulate[uint8]
	switch l.item.Size {
	case 2:
		encode, decode = subtract[uint16], accumulate[uint16]
	case 4:
		encode, decode = subtract[uint32], accumulate[uint32]
	case 8:
		encode, decode = subtract[uint64], accumulate[uint64]
	}
	native := func(f func(dst, src []byte, step int)) func(dst, src []byte) error {
		each := l.each(func(dst, src []byte) { f(dst, src, l.step) })
		return func(dst, src []byte) error {
			if err := l.check(len(src)); err != nil {
				return err
			}
			return number.Native(each, dst, l.item, src, l.item)
		}
	}
	return o.SameSize(native(encode), native(decode)).AsArrayToArray()
}

func newXor(o *adapter.Options) any {
	l := linesOf(o)
	encode := func(dst, src []byte) {
		subtle.XORBytes(dst[copy(dst, src[:l.step]):], src[l.step:], src)
	}
	decode := func(dst, src []byte) {
		for i := copy(dst, src[:l.step]); i < len(src); i++ {
			dst[i] = src[i] ^ dst[i-l.step]
		}
	}
	return o.SameSize(l.each(encode), l.each(decode)).AsArrayToArray()
}

func newByteShuffle(o *adapter.Options) any {
	return byteShuffle(o, o.Bool("delta", false), o.Bool("reorder", false))
}

// newFloatPred is the predictor of TIFF Technical Note 3.
func newFloatPred(o *adapter.Options) any { return byteShuffle(o, true, true) }

// byteShuffle gathers the bytes of each slab into planes, the most significant
// first if reorder, and then, if delta, stores the differences of the bytes.
func byteShuffle(o *adapter.Options, delta, reorder bool) any {
	l := linesOf(o)
	dist := o.Int("dist", 1, 1, 4)
	if o.Err != nil {
		return nil
	}
	size := l.item.Size
	step := min(l.step/size*dist, l.slab)
	swap := reorder && !l.item.BigEndian && size > 1
	encode := func(dst, src []byte) {
		if swap {
			swapped := mem.Borrow(len(src))
			defer swapped.Release()
			kernel.Swap(swapped.B, src, size)
			src = swapped.B
		}
		kernel.Shuffle(dst, src, size)
		if delta {
			subtract[uint8](dst, dst, step)
		}
	}
	decode := func(dst, src []byte) {
		if delta {
			planes := mem.Borrow(len(src))
			defer planes.Release()
			accumulate[uint8](planes.B, src, step)
			src = planes.B
		}
		kernel.Unshuffle(dst, src, size)
		if swap {
			kernel.Swap(dst, dst, size)
		}
	}
	return o.SameSize(l.each(encode), l.each(decode)).AsArrayToBytes()
}
