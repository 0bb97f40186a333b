package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// n5 is the registered codec n5_default. A block of N5 has its mode, its rank and its
// shape, and then its elements with the first axis fastest, all big-endian. A block on
// the edge of an array may be cut short, so its shape need not be the chunk's.
type n5 struct {
	in   Input
	swap numpy.Converter
	// compressor holds no codec if the blocks are raw.
	compressor nested
}

func newN5(config Config, in Input) (any, error) {
	if err := in.needElements(); err != nil {
		return nil, err
	}
	if !slices.Contains([]nd.Kind{nd.KindInt, nd.KindUint, nd.KindFloat}, in.DType.Kind()) || in.DType.Bits() < 8 {
		return nil, in.wrongType("integers and floats")
	}
	if slices.ContainsFunc(in.Shape, func(n int) bool { return int64(n) > math.MaxUint32 }) {
		return nil, fmt.Errorf("%w chunk: N5 has no block of shape %v", ErrUnsupported, in.Shape)
	}
	specs, err := config.specs("codecs")
	if err != nil {
		return nil, err
	}
	if !isN5Chain(specs, in) {
		return nil, fmt.Errorf(`%w setting: "codecs" must be a transpose that reverses the axes, big-endian bytes, and perhaps a compressor`, ErrUnsupported)
	}
	c := &n5{in: in, swap: numpy.NewConverter(in.DType, numpy.ByteOrder{true})}
	if len(specs) == 3 {
		in.Encoded, in.BigEndian, in.Size = true, true, -1
		c.compressor, err = bindNested(specs[2], in)
	}
	return c, err
}

func isN5Chain(specs []Spec, in Input) bool {
	if len(specs) < 2 || len(specs) > 3 || specs[0].Name != "transpose" || specs[1].Name != "bytes" {
		return false
	}
	transpose, bytes := specs[0].Config, specs[1].Config
	order, _ := transpose.Ints("order", nil)
	return transpose.only("order") == nil && slices.Equal(order, descending(len(in.Shape))) &&
		bytes.only("endian") == nil && (bytes["endian"] == "big" || in.DType.Size() == 1)
}

// descending returns the order that reverses some axes.
func descending(rank int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = rank - 1 - i
	}
	return order
}

func (c *n5) isCompressed() bool { return c.compressor.BytesToBytes != nil }

func (c *n5) EncodedSize() int { return -1 }

func (c *n5) CheckEncode() error { return c.compressor.checkEncode() }

func (c *n5) WorkingMemory(size int, encoding bool) int {
	if !c.isCompressed() {
		return size + slack
	}
	return 3*size + slack + c.compressor.memory(size, encoding)
}

// blockView shows the elements of a block, in their stored order, as an array of its shape.
func (c *n5) blockView(elements []byte, shape []int) (nd.View, error) {
	reversed := slices.Clone(shape)
	slices.Reverse(reversed)
	stored, err := nd.HostBuffer(elements).View(c.in.DType, reversed...)
	if err != nil {
		return nd.View{}, err
	}
	return stored.Transpose(descending(len(shape))...)
}

func (c *n5) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	elements := mem.Borrow(len(src.Bytes))
	defer elements.Release()
	block, blockErr := c.blockView(elements.B, c.in.Shape)
	chunk, chunkErr := nd.HostBuffer(src.Bytes).View(c.in.DType, c.in.Shape...)
	if err := errors.Join(blockErr, chunkErr); err != nil {
		return nil, err
	}
	if err := nd.Copy(block, chunk); err != nil {
		return nil, err
	}
	c.swap.Convert(elements.B, elements.B)

	const defaultMode = 0
	dst = binary.BigEndian.AppendUint16(dst[:0], defaultMode)
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(c.in.Shape)))
	for _, extent := range c.in.Shape {
		dst = binary.BigEndian.AppendUint32(dst, uint32(extent))
	}
	if !c.isCompressed() {
		return append(dst, elements.B...), nil
	}
	room := mem.Borrow(c.compressor.most(len(elements.B)))
	defer room.Release()
	compressed, err := c.compressor.Encode(room.B[:0], elements.B)
	return append(dst, compressed...), c.compressor.blame(err)
}

// parseHeader returns the shape of a block, and what follows its header.
func (c *n5) parseHeader(src []byte) (shape []int, body []byte, err error) {
	shape = make([]int, len(c.in.Shape))
	if len(src) < 4+4*len(shape) {
		return nil, nil, io.ErrUnexpectedEOF
	}
	if mode := binary.BigEndian.Uint16(src); mode != 0 {
		return nil, nil, fmt.Errorf("the block has the mode %d, and not the default mode", mode)
	}
	if rank := int(binary.BigEndian.Uint16(src[2:])); rank != len(shape) {
		return nil, nil, fmt.Errorf("the block has %d axes, and the array %d", rank, len(shape))
	}
	for axis := range shape {
		shape[axis] = int(binary.BigEndian.Uint32(src[4+4*axis:]))
	}
	return shape, src[4+4*len(shape):], nil
}

func (c *n5) DecodeElements(dst nd.Elements, src []byte) error {
	shape, body, err := c.parseHeader(src)
	if err != nil {
		return err
	}
	size, ok := mem.Product(c.in.DType.Size(), shape...)
	if !ok || size > 2*len(dst.Bytes)+mib {
		return fmt.Errorf("a block of shape %v is no chunk of shape %v", shape, c.in.Shape)
	}
	elements := mem.Borrow(size)
	defer elements.Release()
	if c.isCompressed() {
		body, err = c.compressor.Decode(elements.B, body)
	}
	if errors.Is(err, io.ErrShortBuffer) || err == nil && len(body) != size {
		return fmt.Errorf("the block does not hold the %d bytes of its shape %v", size, shape)
	} else if err != nil {
		return c.compressor.blame(err)
	}
	c.swap.Convert(elements.B, body)
	return c.place(dst, elements.B, shape)
}

// place copies as much of a block as fits into a chunk, and gives the rest the fill value.
func (c *n5) place(dst nd.Elements, elements []byte, shape []int) error {
	block, blockErr := c.blockView(elements, shape)
	chunk, chunkErr := nd.HostBuffer(dst.Bytes).View(c.in.DType, c.in.Shape...)
	if err := errors.Join(blockErr, chunkErr); err != nil {
		return err
	}
	if !slices.Equal(shape, c.in.Shape) {
		if err := chunk.Fill(c.in.Fill); err != nil {
			return err
		}
	}
	common := make([]nd.Index, len(shape))
	for axis, extent := range shape {
		common[axis] = nd.Span(0, min(extent, c.in.Shape[axis]))
	}
	block, blockErr = block.Slice(nd.Select(common...))
	chunk, chunkErr = chunk.Slice(nd.Select(common...))
	if err := errors.Join(blockErr, chunkErr); err != nil {
		return err
	}
	return nd.Copy(chunk, block)
}
