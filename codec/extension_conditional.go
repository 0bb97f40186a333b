package codec

import (
	"errors"
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// mostHeaderBits bounds the mask of the conditional codec, and so its list of codecs.
const mostHeaderBits = 1 << 10

// conditional is the registered codec of that name. A mask before each chunk has
// a bit for each of its codecs, from the lowest up, which is set if that one was applied.
type conditional struct {
	stages     []nested
	headerSize int
}

func newConditional(config Config, in Input) (any, error) {
	specs, err := config.specs("codecs")
	if err != nil {
		return nil, err
	}
	bits, err := config.intIn("header_bits", (len(specs)+7)/8*8, len(specs), mostHeaderBits)
	if err != nil {
		return nil, err
	}
	if bits%8 != 0 {
		return nil, badSetting("header_bits", bits, "a multiple of 8")
	}
	c := &conditional{headerSize: bits / 8}
	in.Encoded = true
	for _, spec := range specs {
		stage, err := bindNested(spec, in)
		if err != nil {
			return nil, err
		}
		c.stages = append(c.stages, stage)
		if size, exact := stage.EncodedBound(max(in.Size, 0)); !exact || size != in.Size {
			in.Size = -1
		}
	}
	return c, nil
}

func (c *conditional) CheckEncode() error {
	for _, stage := range c.stages {
		if err := stage.checkEncode(); err != nil {
			return err
		}
	}
	return nil
}

// EncodedBound allows for any mask, since other writers may apply a codec that makes a chunk larger.
func (c *conditional) EncodedBound(n int) (int, bool) {
	for _, stage := range c.stages {
		n = stage.most(n)
	}
	return c.headerSize + n, false
}

func (c *conditional) WorkingMemory(size int, encoding bool) (total int) {
	for _, stage := range c.stages {
		total += size + stage.memory(size, encoding)
	}
	return total
}

// Encode applies every codec but a compressor that does not make the chunk smaller.
func (c *conditional) Encode(dst, src []byte) ([]byte, error) {
	mask := make([]byte, c.headerSize)
	for i, stage := range c.stages {
		scratch := mem.Borrow(stage.most(len(src)))
		defer scratch.Release()
		encoded, err := stage.Encode(scratch.B[:0], src)
		if err != nil {
			return nil, stage.blame(err)
		}
		if len(encoded) < len(src) || registry.Lookup(stage.name, 3).Kind != registry.Compressor {
			mask[i/8] |= 1 << (i % 8)
			src = encoded
		}
	}
	return append(append(dst[:0], mask...), src...), nil
}

func (c *conditional) Decode(dst, src []byte) ([]byte, error) {
	if len(src) < c.headerSize {
		return nil, io.ErrUnexpectedEOF
	}
	applied, err := c.applied(src[:c.headerSize])
	if err != nil {
		return nil, err
	}
	src = src[c.headerSize:]
	// rooms has the most that each codec may have been given.
	rooms := []int{len(dst)}
	for i, stage := range applied {
		rooms = append(rooms, min(stage.most(rooms[i])+slack, 2*len(dst)+mib))
	}
	for i, stage := range slices.Backward(applied) {
		room := dst
		if i > 0 {
			scratch := mem.Borrow(rooms[i])
			defer scratch.Release()
			room = scratch.B
		}
		src, err = stage.Decode(room, src)
		if err != nil {
			return nil, stage.blame(err)
		}
	}
	// What a codec returns may lie in scratch memory.
	dst, err = whole.Room(dst, len(src))
	if len(dst) > 0 && &dst[0] != &src[0] {
		copy(dst, src)
	}
	return dst, err
}

// applied returns the codecs whose bits are set.
func (c *conditional) applied(mask []byte) (stages []nested, err error) {
	for bit := range 8 * len(mask) {
		switch {
		case mask[bit/8]>>(bit%8)&1 == 0:
		case bit >= len(c.stages):
			return nil, errors.New("the chunk's mask names a codec that the metadata does not list")
		default:
			stages = append(stages, c.stages[bit])
		}
	}
	return stages, nil
}
