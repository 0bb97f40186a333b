package hdf5store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
)

// maxCountedChunks bounds the chunks that are counted to learn that none is absent.
const maxCountedChunks = 4096

// chunks is the [virtual.Index] of a chunked dataset.
type chunks struct {
	*dataset
	filters []filter
	// staysFiltered is true if the filters are the array's codecs. Otherwise the store undoes them.
	staysFiltered bool
	// unreadable, unless nil, names a filter that is not supported. The array is shown with that as an unknown codec.
	unreadable error
	// index is opened by the first lookup.
	index atomic.Pointer[hdf5.ChunkIndex]
	// padded is the array's shape, which may exceed the dataset's.
	padded []int
	// padding, unless nil, is the stored element that belongs beyond the dataset's
	// own shape. It is set if the chunks at that edge hold anything there.
	padding []byte
}

func (d *dataset) chunkedNode(ctx context.Context, spec metadata.Spec, attrs attributes) (*virtual.Node, error) {
	x := &chunks{dataset: d, padded: spec.Shape[:len(d.Shape)]}
	spec.Chunks = slices.Concat(d.ChunkShape, d.itemShape)
	for _, stored := range d.Filters {
		x.filters = append(x.filters, filterOf(stored, d.Type.Size))
	}
	codecs, absent := x.chooseCodecs()
	spec.Codecs = append(spec.Codecs, codecs...)
	fill, err := x.chooseFill(ctx, attrs)
	spec.Fill = fill
	node := &virtual.Node{Array: &virtual.Array{Spec: spec, Chunks: x, AbsentCodec: absent}}
	if x.unreadable != nil {
		node.Notef("its values cannot be read: %v", x.unreadable)
	}
	return node, err
}

// chooseCodecs returns the codecs that stand for the filters, or the name of one that this program lacks.
// It sets staysFiltered and unreadable.
func (x *chunks) chooseCodecs() (codecs []codec.Spec, absent string) {
	for _, f := range x.filters {
		if err := f.checkAvailable(); err != nil {
			if x.Address == hdf5.Undefined {
				return nil, "" // no chunk needs it
			}
			x.unreadable = err
			return nil, f.spec.Name
		}
		if f.spec.Name != "" {
			codecs = append(codecs, f.spec)
		}
	}
	x.staysFiltered = x.isDirect() && canBeCodecs(x.filters, x.Type.Size)
	if !x.staysFiltered {
		return nil, ""
	}
	return codecs, ""
}

// chooseFill returns the array's fill value, and sets the padding. The attribute
// _FillValue is preferred, unless that would change what an absent chunk reads as.
func (x *chunks) chooseFill(ctx context.Context, attrs attributes) (nd.Fill, error) {
	stored, err := x.storedFill(ctx)
	if err != nil {
		return stored, err
	}
	stated, isStated := x.statedFill(attrs)
	isShort := !slices.Equal(x.padded, x.Shape)
	switch {
	case isShort && x.NeverFills:
		// NetCDF pads such a variable all the same. What was never written inside it is undefined.
		if !isStated {
			stated, err = nd.NewFill(x.element.dtype, defaultFills[x.element.dtype])
		}
		x.padding = make([]byte, x.Type.Size)
		if isNumber(x.element.dtype) && x.isDirect() || x.item.Size == 1 {
			x.element.convertAll(x.padding, slices.Repeat(stated.Bits(), x.Type.Size/x.item.Size), x.item.Size) // a swap is its own inverse
			return stated, err
		}
		return x.fillOf(ctx, nil)
	case !isStated || stated == stored || isShort || x.gridSize() > maxCountedChunks:
		return stored, nil
	}
	absent := x.gridSize()
	for _, err := range x.All(ctx) {
		if err != nil {
			return stored, err
		}
		absent--
	}
	if absent > 0 {
		return stored, nil
	}
	return stated, nil
}

func (x *chunks) open(ctx context.Context) (*hdf5.ChunkIndex, error) {
	if index := x.index.Load(); index != nil {
		return index, nil
	}
	index, err := x.ChunkIndex(ctx)
	if err == nil {
		x.index.Store(index)
	}
	return index, err
}

// Find implements [virtual.Index].
func (x *chunks) Find(ctx context.Context, coords []int) (virtual.Chunk, bool, error) {
	index, err := x.open(ctx)
	if err != nil {
		return virtual.Chunk{}, false, err
	}
	coords = coords[:len(x.Shape)]
	c, err := index.Find(ctx, coords)
	if err != nil || c.Address == hdf5.Undefined {
		return virtual.Chunk{}, false, err
	}
	return x.chunk(coords, c), true, nil
}

var errEnough = errors.New("the caller wants no more chunks")

// All implements [virtual.Index].
func (x *chunks) All(ctx context.Context) iter.Seq2[virtual.Placed, error] {
	return func(yield func(virtual.Placed, error) bool) {
		place := make([]int, len(x.Shape)+len(x.itemShape))
		index, err := x.open(ctx)
		if err == nil {
			err = index.Each(ctx, func(coords []int, c hdf5.Chunk) error {
				copy(place, coords)
				if !yield(virtual.Placed{Coords: place, Chunk: x.chunk(coords, c)}, nil) {
					return errEnough
				}
				return ctx.Err()
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(virtual.Placed{}, err)
		}
	}
}

// chunk returns a stored chunk as it lies in the file, if the array's codecs can decode that.
func (x *chunks) chunk(coords []int, c hdf5.Chunk) virtual.Chunk {
	found := virtual.Chunk{File: x.source.file, Offset: c.Address, Size: c.Size}
	written := x.writtenPart(coords)
	if !x.staysFiltered || c.Skipped != 0 || written != nil {
		found.Compute = func(ctx context.Context) ([]byte, error) { return x.compute(ctx, c, written) }
	}
	if !x.staysFiltered && x.unreadable == nil {
		found.Size = int64(x.ChunkBytes)
	}
	return found
}

// writtenPart returns the shape of the part of a chunk that lies inside the dataset's
// own shape, if the rest needs padding. Otherwise it returns nil.
func (x *chunks) writtenPart(coords []int) []int {
	if x.padding == nil {
		return nil
	}
	part, needsPadding := slices.Clone(x.ChunkShape), false
	for axis, length := range x.ChunkShape {
		part[axis] = min(length, x.Shape[axis]-coords[axis]*length)
		needsPadding = needsPadding || part[axis] < length && x.padded[axis] > x.Shape[axis]
	}
	if !needsPadding {
		return nil
	}
	return part
}

func (x *chunks) compute(ctx context.Context, c hdf5.Chunk, written []int) ([]byte, error) {
	if x.unreadable != nil {
		return nil, x.unreadable
	}
	if x.ChunkBytes > maxComputedBytes || c.Size > maxComputedBytes {
		return nil, tooLarge()
	}
	data := make([]byte, c.Size)
	if err := x.source.file.ReadAt(ctx, data, c.Address); err != nil {
		return nil, err
	}
	data, err := unfilter(x.filters, c.Skipped, data, x.ChunkBytes)
	if err != nil {
		return nil, err
	}
	if written != nil {
		pad(data, x.ChunkShape, written, x.padding)
	}
	if !x.staysFiltered {
		return x.convert(ctx, data)
	}
	for i := 0; i < len(x.filters) && err == nil; i++ {
		data, err = x.filters[i].apply(data)
	}
	return data, err
}

// pad sets the elements of a chunk that lie beyond its written part.
func pad(data []byte, shape, written []int, element []byte) {
	if len(shape) == 0 {
		return
	}
	step := len(data) / shape[0]
	for i := range written[0] {
		pad(data[i*step:][:step], shape[1:], written[1:], element)
	}
	for rest := range slices.Chunk(data[written[0]*step:], len(element)) {
		copy(rest, element)
	}
}

// noChunks is the [virtual.Index] of a dataset that has never been written.
type noChunks struct{}

func (noChunks) Find(context.Context, []int) (virtual.Chunk, bool, error) {
	return virtual.Chunk{}, false, nil
}

func (noChunks) All(context.Context) iter.Seq2[virtual.Placed, error] {
	return func(func(virtual.Placed, error) bool) {}
}
