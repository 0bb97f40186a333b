package pipeline

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// form is the shape and type of a chunk at some point of a chain.
type form struct {
	shape   []int
	strides []int
	dtype   nd.DType
	count   int // of elements
	unit    int // that one element adds to an offset
	bytes   int // that the chunk takes in memory
}

// itemBytes is about what a variable-length element takes in a Go slice.
const itemBytes = 24

func newForm(shape []int, dtype nd.DType) (form, error) {
	f := form{shape: shape, dtype: dtype, unit: max(dtype.Size(), 1)}
	size := dtype.Size()
	if size == 0 {
		size = itemBytes
	}
	var ok bool
	f.bytes, ok = mem.Product(size, shape...)
	if !ok || f.bytes == 0 {
		return f, fmt.Errorf("the chunk shape %v is empty or too large", shape)
	}
	f.count = f.bytes / size
	f.strides = strided.Dense(make([]int, len(shape)), shape, f.unit)
	return f, nil
}

// chain is a list of codecs bound to chunks of one shape and type.
type chain struct {
	// order is the permutation of the leading transposes, or nil. They move no
	// data: a part's axes are permuted instead, and form is what comes after them.
	order []int
	form
	fill     strided.Elements // one element
	nullFill bool

	filters []filter
	// serial is the form that is turned into bytes, by the shard, by the
	// serializer, or if both are nil by the bytes codec, which is the converter.
	serial     form
	shard      *shard
	serializer codec.ArrayToBytes
	converter  numpy.Converter
	stages     []stage

	storedSize   int // -1 if it varies
	bound        sizeBound
	maxBytes     int
	cannotEncode error
	lossy        bool // decoded values may change when they are encoded again
	memory       codecMemory
}

type filter struct {
	codec.ArrayToArray
	name    string
	in, out form
}

type stage struct {
	codec.BytesToBytes
	name string
	// decodedSize is -1 if it varies.
	decodedSize  int
	decodedBound sizeBound
}

// isBytes reports whether the elements go through the bytes codec unfiltered.
func (c *chain) isBytes() bool { return c.shard == nil && c.serializer == nil && c.filters == nil }

// isRaw reports whether any element can be read from its own offset.
func (c *chain) isRaw() bool { return c.isBytes() && c.stages == nil }

// splits reports whether a part is handed on to the chunks inside a shard.
func (c *chain) splits() bool { return c.shard != nil && c.filters == nil }

// isPlainShard reports whether the inner chunks lie as they are in the stored bytes.
func (c *chain) isPlainShard() bool { return c.splits() && c.stages == nil }

// innermost returns the shape of the chunks that are decoded whole, and the
// order of their axes, both in terms of the axes that c is given.
func (c *chain) innermost() (shape, order []int) {
	shape, order = c.shape, grid.Ascending(len(c.shape))
	if c.splits() {
		shape, order = c.shard.inner.innermost()
	}
	if c.order == nil {
		return shape, order
	}
	return unpermute(shape, c.order), metadata.Permute(c.order, order)
}

func unpermute(values, order []int) []int {
	original := slices.Clone(values)
	for i, to := range order {
		original[to] = values[i]
	}
	return original
}

// scratchBytes estimates what one worker borrows: a chunk decoded, encoded and as it was.
func (c *chain) scratchBytes() int {
	if c.isPlainShard() {
		return c.shard.inner.scratchBytes() + c.shard.index.bytes + 2*batchBytes
	}
	return 3 * min(c.bytes, math.MaxInt/8)
}

type binder struct {
	assumeLittle   bool
	foldTransposes bool
	maxBytes       int
}

// bind binds specs to chunks like in, which lie inside depth shards.
func (b binder) bind(specs []codec.Spec, in codec.Input, depth int) (c *chain, err error) {
	c = &chain{maxBytes: b.maxBytes, nullFill: in.Fill.IsNull()}
	for ; b.foldTransposes && len(specs) > 0 && specs[0].Name == metadata.TransposeName; specs = specs[1:] {
		order, err := metadata.ParseOrder(specs[0].Config, len(in.Shape))
		if err != nil {
			return nil, fmt.Errorf("codec %q: %w", metadata.TransposeName, err)
		}
		in.Shape, c.order = metadata.Permute(in.Shape, order), metadata.Permute(metadata.Permute(grid.Ascending(len(order)), c.order), order)
	}
	if c.form, err = newForm(in.Shape, in.DType); err != nil {
		return nil, err
	}
	fill, err := in.Fill.View(in.DType)
	if err != nil {
		return nil, err
	}
	if c.fill, err = elementsOf(fill); err != nil {
		return nil, err
	}
	c.serial = c.form
	for _, spec := range specs {
		// Only a shard is never in memory whole.
		if spec.Name != metadata.ShardingName && !in.Encoded || c.filters != nil {
			if err := b.checkSize(c); err != nil {
				return nil, err
			}
		}
		if err := b.add(c, spec, &in, depth); err != nil {
			return nil, err
		}
	}
	if !in.Encoded {
		return nil, errors.New(`no codec turns the elements into bytes, as "bytes" does`)
	}
	c.storedSize = in.Size
	return c, nil
}

func (b binder) checkSize(c *chain) error {
	if size := max(c.bytes, c.serial.bytes); size > b.maxBytes {
		return fmt.Errorf("the chunk shape %v takes %d bytes, which is %w of %d", c.shape, size, errs.ErrLimit, b.maxBytes)
	}
	return nil
}

// add binds one more codec, and makes in describe its output.
func (b binder) add(c *chain, spec codec.Spec, in *codec.Input, depth int) error {
	bound, err := b.bindOne(spec, *in, depth)
	if err != nil {
		return err
	}
	if !metadata.IsEngineCodec(spec.Name) {
		in.After = spec.Name
	}
	c.lossy = c.lossy || metadata.IsLossy(spec)
	c.memory.add(spec.Name, bound, max(c.serial.bytes, in.Size))
	if checked, ok := bound.(interface{ CheckEncode() error }); ok && c.cannotEncode == nil {
		if err := checked.CheckEncode(); err != nil {
			c.cannotEncode = fmt.Errorf("codec %q: %w", spec.Name, err)
		}
	}
	if bytesToBytes, ok := bound.(codec.BytesToBytes); ok && in.Encoded {
		c.addStage(stage{bytesToBytes, spec.Name, in.Size, c.bound}, in)
		return nil
	}
	if in.Encoded {
		return fmt.Errorf("codec %q takes elements, but an earlier codec has made them bytes", spec.Name)
	}
	switch bound := bound.(type) {
	case codec.ArrayToArray:
		in.Shape, in.DType, in.Fill = bound.Output()
		out, err := newForm(in.Shape, in.DType)
		c.filters, c.serial = append(c.filters, filter{bound, spec.Name, c.serial, out}), out
		return err
	case numpy.ByteOrder:
		c.converter = numpy.NewConverter(in.DType, bound)
		in.Size = c.serial.bytes
		in.BigEndian = slices.Contains(bound, true)
	case *shard:
		c.shard, in.Size = bound, -1
	case codec.ArrayToBytes:
		c.serializer, in.Size = bound, bound.EncodedSize()
	default:
		return fmt.Errorf(`codec %q must follow one that turns the elements into bytes, such as "bytes"`, spec.Name)
	}
	in.Encoded = true
	c.bound = c.firstBound(in.Size)
	return nil
}

func (c *chain) addStage(s stage, in *codec.Input) {
	c.stages = append(c.stages, s)
	c.bound = c.bound.after(s)
	if in.Size >= 0 {
		var exact bool
		in.Size, exact = s.EncodedBound(in.Size)
		if !exact {
			in.Size = -1
		}
	}
	if retyper, ok := s.BytesToBytes.(codec.Retyper); ok {
		in.DType, in.BigEndian = retyper.EncodedType()
		in.Fill = nd.Fill{}
	}
}

// bindOne returns a codec, a *shard, or for the bytes codec its byte order.
func (b binder) bindOne(spec codec.Spec, in codec.Input, depth int) (bound any, err error) {
	switch spec.Name {
	case metadata.BytesName:
		bound, err = b.bindBytes(spec.Config, in)
	case metadata.TransposeName:
		bound, err = bindTranspose(spec.Config, in)
	case metadata.ShardingName:
		if bound, err = b.bindShard(spec.Config, in, depth); depth > 0 {
			return bound, err // the outermost shard names the codec
		}
	default:
		in.Shape = slices.Clone(in.Shape)
		return codec.Bind(spec, in)
	}
	if err != nil {
		return nil, fmt.Errorf("codec %q: %w", spec.Name, err)
	}
	return bound, nil
}

func (b binder) bindBytes(config codec.Config, in codec.Input) (numpy.ByteOrder, error) {
	order, err := metadata.ParseEndian(config)
	switch {
	case err != nil:
		return nil, err
	case in.DType.Size() == 0:
		return nil, fmt.Errorf("%v elements have no fixed size", in.DType)
	case order == nil && !b.assumeLittle && numpy.HasByteOrder(in.DType):
		return nil, fmt.Errorf("endian is not stated, so the byte order of %v cannot be known", in.DType)
	case len(order) > 1 && in.Format != 2:
		return nil, errors.New("in Zarr v3, all the fields of a struct have one endian")
	}
	return order, nil
}

func elementsOf(v nd.View) (strided.Elements, error) {
	e, err := v.Elements()
	return strided.Elements(e), err
}
