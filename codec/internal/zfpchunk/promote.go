package zfpchunk

import (
	"fmt"

	"github.com/gozarr/zarr/internal/compress/zfp"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// The registered codec zfp promotes a narrow float to float32. A narrow integer is centered on zero, and
// moved to the top of 31 bits. It says nothing that works of uint32 and uint64, which zarrs stores as they are.

func promotedType(t number.Type) zfp.Type {
	switch {
	case t.Float && t.Size == 8:
		return zfp.Float64
	case t.Float:
		return zfp.Float32
	case t.Size == 8:
		return zfp.Int64
	}
	return zfp.Int32
}

func (c *Coder) isNarrow() bool { return c.element.Size < 4 }

// scaling returns what is taken from a narrow integer, and by how many bits it is then shifted.
func (c *Coder) scaling() (center int64, shift int) {
	if !c.element.Signed {
		center = 1 << (c.element.Bits - 1)
	}
	return center, 31 - c.element.Bits
}

// promote widens narrow integers.
func (c *Coder) promote(dst, src []byte) {
	center, shift := c.scaling()
	wide := number.As[int32](dst)
	var block [number.Block]int64
	for start := 0; start < len(wide); start += number.Block {
		for i, x := range c.element.Ints(&block, c.element.Part(src, start)) {
			wide[start+i] = int32((x - center) << shift)
		}
	}
}

// checkUnsigned refuses the integers that would pass for negative ones, which zarrs reads as 0.
func (c *Coder) checkUnsigned(src []byte) error {
	if c.element.Float || c.element.Signed {
		return nil
	}
	for top := c.element.Size - 1; top < len(src); top += c.element.Size {
		if int8(src[top]) < 0 {
			return fmt.Errorf("zfp stores %v as %v, and a value is 2^%d or more", c.element.DType, c.Field.Type, c.element.Bits-1)
		}
	}
	return nil
}

// demote turns decoded values into elements. They are in dst already unless the elements are narrow.
func (c *Coder) demote(dst, values []byte, mode zfp.Mode) error {
	switch t := &c.element; {
	case c.isNarrow() && t.Float:
		from, _ := number.Of(nd.Float32)
		return number.NumPyCast(from, *t, false).Run(dst, values)
	case c.isNarrow():
		c.narrow(dst, number.As[int32](values))
	case !t.Float && !t.Signed && !mode.IsLossless():
		// An error has taken a small number below zero.
		for at := 0; at < len(dst); at += t.Size {
			if int8(dst[at+t.Size-1]) < 0 {
				clear(dst[at : at+t.Size])
			}
		}
	}
	return nil
}

func (c *Coder) narrow(dst []byte, wide []int32) {
	center, shift := c.scaling()
	least, largest := c.element.Limits()
	var block [number.Block]int64
	for start := 0; start < len(wide); start += number.Block {
		part := wide[start:min(start+number.Block, len(wide))]
		for i, x := range part {
			block[i] = min(max(int64(x>>shift)+center, least), int64(largest))
		}
		c.element.PutInts(c.element.Part(dst, start), block[:len(part)])
	}
}
