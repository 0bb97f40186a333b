// Package npystore makes a run of elements in a file look like a Zarr array: a .npy
// file, or the raw form that "gozarr cat" prints. Its metadata lies in memory, and
// its chunks are uncompressed runs of the file, so values take the one read path.
//
// It imports the metadata model and the stores' interfaces.
package npystore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const chunkBytes = 256 << 10

// runs places an array's chunks among the elements of a file.
type runs struct {
	npyfile.Header
	array *metadata.Node
	// documents holds the array's metadata.
	documents *store.MemoryStore
}

// fastestFirst returns the axes from the one whose elements are neighbours in the file.
func (r *runs) fastestFirst() []int {
	axes := grid.Ascending(len(r.Shape))
	if !r.Fortran {
		slices.Reverse(axes)
	}
	return axes
}

// newRuns cuts elements of about the given size into chunks.
func newRuns(h npyfile.Header, elementBytes int) (_ *runs, err error) {
	r := &runs{Header: h, documents: store.Memory()}
	spec := metadata.Spec{Shape: h.Shape, DType: h.DType, Chunks: make([]int, len(h.Shape)), Codecs: []codec.Spec{}, Format: 3}
	room := chunkBytes / max(elementBytes, 1)
	for _, axis := range r.fastestFirst() {
		spec.Chunks[axis] = max(min(h.Shape[axis], room), 1)
		room /= max(h.Shape[axis], 1)
	}
	if h.Fortran {
		spec.Codecs = append(spec.Codecs, codec.Transpose())
	}
	if hasArrayField(h.DType) {
		spec.Format = 2
	}
	if r.array, err = spec.Node(""); err != nil {
		return nil, err
	}
	return r, hierarchy.PutDocs(context.Background(), r.documents, "", r.array.Docs)
}

// hasArrayField reports whether a struct has a field that is an array, which only Zarr v2 can describe.
func hasArrayField(t nd.DType) bool {
	return slices.ContainsFunc(t.Fields(), func(f nd.Field) bool {
		return f.Type.Kind() == nd.KindSubarray || hasArrayField(f.Type)
	})
}

// chunkElements returns how many elements a chunk has room for.
func (r *runs) chunkElements() int64 { return product(r.array.Array.Grid.Largest()) }

// locate returns the first element of a chunk, and how many of its elements are inside the array.
func (r *runs) locate(key string) (first, count int64, ok bool) {
	a := r.array.Array
	coords, ok := a.Keys.Parse(key, len(r.Shape))
	if !ok || !a.Grid.Has(coords, r.Shape) {
		return 0, 0, false
	}
	start, extents := a.Grid.Box(coords, r.Shape)
	stride := int64(1)
	for _, axis := range r.fastestFirst() {
		first += int64(start[axis]) * stride
		stride *= int64(r.Shape[axis])
	}
	return first, product(extents), true
}

func product(extents []int) int64 {
	n := int64(1)
	for _, extent := range extents {
		n *= int64(extent)
	}
	return n
}

// Traits says that the chunks are not worth keeping.
func (*runs) Traits() store.Traits { return store.Traits{FixedLayout: true} }

// Open returns the store of a .npy file. The object must stay open while the store is used.
func Open(ctx context.Context, file store.Object) (store.Store, error) {
	section := objects.Section(ctx, file, 0, file.Size())
	h, err := readHeader(section)
	if err != nil {
		return nil, err
	}
	start, _ := section.Seek(0, io.SeekCurrent)
	if count := product(h.Shape); count > (file.Size()-start)/int64(h.StoredSize()) {
		return nil, fmt.Errorf("%w: it is too short for its %d elements", npyfile.ErrFormat, count)
	}
	r, err := newRuns(h, h.DType.Size())
	readAt := func(ctx context.Context, p []byte, off int64) error { return file.ReadAt(ctx, p, start+off) }
	return &reader{runs: r, readAt: readAt, version: file.Version()}, err
}

func readHeader(r io.Reader) (npyfile.Header, error) {
	h, err := npyfile.ReadHeader(r)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: it is empty", npyfile.ErrFormat)
	}
	return h, err
}

// reader is the store of elements of a fixed size.
type reader struct {
	*runs
	// readAt counts from the first element.
	readAt func(ctx context.Context, p []byte, off int64) error
	// version is that of the file, and so of every chunk.
	version store.Version
}

func (r *reader) Open(ctx context.Context, key string, hint store.Range) (store.Object, error) {
	first, count, ok := r.locate(key)
	if !ok {
		return r.documents.Open(ctx, key, hint)
	}
	return &chunk{r, first, count}, nil
}

type chunk struct {
	*reader
	first, count int64
}

func (c *chunk) Size() int64            { return c.chunkElements() * int64(c.DType.Size()) }
func (c *chunk) Version() store.Version { return c.version }
func (*chunk) Close() error             { return nil }

// ReadAt gives zeros for the part of a chunk that lies beyond the array's edge.
func (c *chunk) ReadAt(ctx context.Context, p []byte, off int64) error {
	size, storedSize := int64(c.DType.Size()), int64(c.StoredSize())
	if off < 0 || off+int64(len(p)) > c.Size() {
		return io.ErrUnexpectedEOF
	}
	inside := max(min(int64(len(p)), c.count*size-off), 0)
	clear(p[inside:])
	if inside == 0 {
		return nil
	}
	lo, hi := off/size, (off+inside+size-1)/size
	stored := p[:inside]
	if (hi-lo)*storedSize != inside {
		stored = make([]byte, (hi-lo)*storedSize)
	}
	if err := c.readAt(ctx, stored, (c.first+lo)*storedSize); err != nil {
		return err
	}
	decoded, err := c.Decode(stored)
	if err == nil {
		copy(p[:inside], decoded[off%size:])
	}
	return err
}
