package codec

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Where packbits puts the byte that counts its spare bits.
const (
	spareCountNone = iota
	spareCountFirst
	spareCountLast
)

// packBits stores a run of the bits of each number, lowest bits first.
type packBits struct {
	part         number.Type
	first, width int
	spareCount   int
	spare        byte
	size         int
}

func newPackBits(config Config, in Input) (any, error) {
	part, parts, ok := number.OfParts(in.DType)
	if !ok {
		return nil, in.wrongType("numbers or bools")
	}
	first, firstErr := config.intIn("first_bit", 0, 0, part.Bits-1)
	last, lastErr := config.intIn("last_bit", part.Bits-1, first, part.Bits-1)
	spareCount, err := config.choice("padding_encoding", "none", "none", "first_byte", "last_byte")
	if err = cmp.Or(in.needElements(), firstErr, lastErr, err); err != nil {
		return nil, err
	}
	c := &packBits{part: part, first: first, width: last - first + 1, spareCount: spareCount}
	bits, ok := mem.Product(in.count(), parts, c.width)
	if !ok {
		return nil, fmt.Errorf("%w: a chunk of %v has too many bits", nd.ErrShape, in.Shape)
	}
	c.spare, c.size = byte(-bits&7), bits/8+min(bits%8, 1)+min(spareCount, 1)
	return c, nil
}

func (c *packBits) EncodedSize() int { return c.size }

// split parts the bits from the byte, if any, that counts the spare ones.
func (c *packBits) split(b []byte) (bits, count []byte) {
	switch c.spareCount {
	case spareCountFirst:
		return b[1:], b[:1]
	case spareCountLast:
		return b[:len(b)-1], b[len(b)-1:]
	}
	return b, nil
}

// extend returns the number whose stored bits are the low ones of field.
func (c *packBits) extend(field uint64) int64 {
	top := field << (64 - c.width)
	if c.part.Signed {
		return int64(top) >> (64 - c.width) << c.first
	}
	return int64(top >> (64 - c.width) << c.first)
}

func (c *packBits) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	dst = whole.Resize(dst, c.size)
	bits, count := c.split(dst)
	copy(count, []byte{c.spare})
	return dst, number.Native(c.pack, bits, number.Order{Size: 1}, src.Bytes, number.Order{Size: c.part.Size})
}

func (c *packBits) pack(dst, src []byte) error {
	var block [number.Block]int64
	var word uint64
	filled := 0
	for i := 0; i*c.part.Size < len(src); i += number.Block {
		for _, v := range c.part.Ints(&block, c.part.Part(src, i)) {
			field := uint64(v) >> c.first & (1<<c.width - 1)
			if c.extend(field) != v>>c.first<<c.first {
				return fmt.Errorf("%w: %v has bits above last_bit, %d", nd.ErrType, c.part.Int(v), c.first+c.width-1)
			}
			word |= field << filled
			filled += c.width
			if filled >= 64 {
				binary.LittleEndian.PutUint64(dst, word)
				filled -= 64
				dst, word = dst[8:], field>>(c.width-filled)
			}
		}
	}
	for i := range dst {
		dst[i] = byte(word >> (8 * i))
	}
	return nil
}

func (c *packBits) DecodeElements(dst nd.Elements, src []byte) error {
	if len(src) != c.size {
		return fmt.Errorf("the chunk has %d bytes where %d belong", len(src), c.size)
	}
	bits, count := c.split(src)
	if len(count) > 0 && count[0] != c.spare {
		return fmt.Errorf("the chunk counts %d spare bits where %d belong", count[0], c.spare)
	}
	return number.Native(c.unpack, dst.Bytes, number.Order{Size: c.part.Size}, bits, number.Order{Size: 1})
}

func (c *packBits) unpack(dst, src []byte) error {
	var block [number.Block]int64
	var word uint64
	left := 0
	for i := 0; i*c.part.Size < len(dst); i += number.Block {
		part := c.part.Part(dst, i)
		values := block[:len(part)/c.part.Size]
		for j := range values {
			field := word
			if left >= c.width {
				word >>= c.width
			} else {
				var next [8]byte
				src = src[copy(next[:], src):]
				word = binary.LittleEndian.Uint64(next[:])
				field |= word << left
				word >>= c.width - left
				left += 64
			}
			left -= c.width
			values[j] = c.extend(field)
		}
		c.part.PutInts(part, values)
	}
	return nil
}
