package imagecodecs

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// packing describes words of which only the low bits are stored.
type packing struct {
	bits uint
	// order is "" for TIFF's stream, "<" for GenICam's, and ">" for the pairs of GigE Vision.
	order string
	// run is the number of words after which the stream is padded to a byte, and runSize their bytes.
	run, runSize int
}

func newPackInts(o *adapter.Options) any {
	requireInV2(o, "dtype", "bitspersample")
	checkDType(o)
	bits := o.Int("bitspersample", 8, 1, 64)
	t, count := numbersOf(o, fmt.Sprintf("the smallest type that has %d bits", bits), func(t number.Type) bool {
		return bits <= 8*t.Size && (t.Size == 1 || bits > 4*t.Size) && (t.Size < 8 || bits == 64)
	})
	p := packing{bits: uint(bits), order: text(o, "bitorder", ""), run: o.Int("runlen", 0, 0, math.MaxInt32)}
	plain := t.DType == nd.Uint16 && !isBigEndian(o) && p.run == 0
	switch {
	case p.order == "":
	case p.order == "<" && plain && bits <= 14:
	case p.order == ">" && plain && (bits == 10 || bits == 12) && count%2 == 0:
		bits = 12
	default:
		o.Fail(o.Unsupported("bitorder"))
	}
	if p.run == 0 {
		p.run = max(count, 1)
		if padding := -count * bits & 7; padding >= bits {
			o.PythonMisreads(`a chunk whose last byte has room for another value, without "runlen"`)
		}
	}
	if count%p.run != 0 {
		o.Fail(o.Unsupported("runlen"))
		return nil
	}
	p.runSize = (p.run*bits + 7) / 8
	// imagecodecs takes words of whole bytes as they lie in memory.
	s := serializer{order: number.Order{Size: t.Size, BigEndian: isBigEndian(o) && bits%8 != 0}, bound: count / p.run * p.runSize}
	var unpack func(dst, src []byte)
	switch {
	case bits == 8*t.Size:
		s.encode = func(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }
		unpack = func(dst, src []byte) { copy(dst, src) }
	case t.Size == 1:
		s.encode, unpack = packer[uint8](p).pack, packer[uint8](p).unpack
	case t.Size == 2:
		s.encode, unpack = packer[uint16](p).pack, packer[uint16](p).unpack
	default:
		s.encode, unpack = packer[uint32](p).pack, packer[uint32](p).unpack
	}
	if bits == 24 && isBigEndian(o) {
		o.PythonMisreads("big-endian values of 24 bits")
	}
	s.decode = func(dst, src []byte) error {
		if err := checkLength(src, s.bound); err != nil {
			return err
		}
		unpack(dst, src)
		return nil
	}
	return s.bind(o)
}

type packer[T word] packing

func (p packer[T]) pack(dst, src []byte) ([]byte, error) {
	values := number.As[T](src)
	var all T
	for _, v := range values {
		all |= v
	}
	if all>>p.bits != 0 {
		return nil, fmt.Errorf("%w: a value is negative or has more than %d bits", nd.ErrType, p.bits)
	}
	switch p.order {
	case "<":
		held, count := uint32(0), uint(0)
		for _, v := range values {
			held |= uint32(v) << count
			for count += p.bits; count >= 8; count -= 8 {
				dst, held = append(dst, byte(held)), held>>8
			}
		}
		if count > 0 {
			dst = append(dst, byte(held))
		}
	case ">":
		// The byte between the high bytes of two values has the rest of each in one half.
		rest := p.bits - 8
		for pair := range slices.Chunk(values, 2) {
			dst = append(dst, byte(pair[0]>>rest), byte(pair[0]&(1<<rest-1)|pair[1]&(1<<rest-1)<<4), byte(pair[1]>>rest))
		}
	default:
		w := highBitWriter{dst: dst}
		for run := range slices.Chunk(values, p.run) {
			for _, v := range run {
				w.write(uint64(v), p.bits)
			}
			dst = w.flush()
		}
	}
	return dst, nil
}

func (p packer[T]) unpack(dst, src []byte) {
	values, bits := number.As[T](dst), p.bits%64
	perWord := int(wordBits / bits)
	switch p.order {
	case "<":
		for i := 0; i < len(values); {
			held := lowBitsAt(src, uint(i)*bits)
			for end := min(i+perWord, len(values)); i < end; i++ {
				values[i], held = T(held&(1<<bits-1)), held>>bits
			}
		}
	case ">":
		rest := (bits - 8) % 8
		for ; len(src) >= 3 && len(values) >= 2; src, values = src[3:], values[2:] {
			values[0] = T(src[0])<<rest | T(src[1])&(1<<rest-1)
			values[1] = T(src[2])<<rest | T(src[1]>>4)&(1<<rest-1)
		}
	default:
		for run := range slices.Chunk(values, p.run) {
			for i := 0; i < len(run); {
				held := highBitsAt(src, uint(i)*bits)
				for end := min(i+perWord, len(run)); i < end; i++ {
					run[i], held = T(held>>((64-bits)%64)), held<<bits
				}
			}
			src = src[p.runSize:]
		}
	}
}
