// Package npystore makes a .npy file look like a Zarr array, so that it is
// copied as any other. Its chunks are uncompressed runs of the file.
package npystore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
	"github.com/gozarr/zarr/store"
)

const chunkBytes = 256 << 10

// runs places an array's chunks among the elements of a file.
type runs struct {
	npy.Header
	// start is where the first element lies.
	start     int64
	chunks    []int
	keys      grid.Keys
	documents *store.MemoryStore
}

// fastestFirst returns the axes from the one whose elements are neighbours in the file.
func (r *runs) fastestFirst() []int {
	axes := make([]int, len(r.Shape))
	for i := range axes {
		axes[i] = i
	}
	if !r.Fortran {
		slices.Reverse(axes)
	}
	return axes
}

func newRuns(ctx context.Context, h npy.Header, start int64) (*runs, error) {
	r := &runs{Header: h, start: start, chunks: make([]int, len(h.Shape)), documents: store.Memory()}
	room := chunkBytes / max(h.DType.Size(), 1)
	for _, axis := range r.fastestFirst() {
		r.chunks[axis] = max(min(h.Shape[axis], room), 1)
		room /= max(h.Shape[axis], 1)
	}
	spec := zarr.Spec{Shape: h.Shape, DType: h.DType, Chunks: r.chunks, Codecs: []codec.Spec{}}
	if h.Fortran {
		spec.Codecs = append(spec.Codecs, codec.Transpose())
	}
	r.keys = grid.Keys{Prefixed: true, Separator: '/'}
	if hasArrayField(h.DType) {
		spec.Format = 2
		r.keys = grid.Keys{Separator: '.'}
	}
	_, err := zarr.Create(ctx, r.documents, "", spec)
	return r, err
}

// hasArrayField reports whether a struct has a field that is an array, which only Zarr v2 can describe.
func hasArrayField(t nd.DType) bool {
	return slices.ContainsFunc(t.Fields(), func(f nd.Field) bool {
		return f.Type.Kind() == nd.KindSubarray || hasArrayField(f.Type)
	})
}

// locate returns the first element of a chunk, and how many of its elements are inside the array.
func (r *runs) locate(key string) (first, count int64, ok bool) {
	cells := grid.Regular(r.chunks)
	coords, ok := r.keys.Parse(key, len(r.Shape))
	if !ok || !grid.Contains(cells.Counts(r.Shape), coords) {
		return 0, 0, false
	}
	start, extents := cells.Box(coords, r.Shape)
	stride, count := int64(1), int64(1)
	for _, axis := range r.fastestFirst() {
		first, count, stride = first+int64(start[axis])*stride, count*int64(extents[axis]), stride*int64(r.Shape[axis])
	}
	return first, count, true
}

func product(extents []int) int64 {
	n := int64(1)
	for _, extent := range extents {
		n *= int64(extent)
	}
	return n
}

// Open returns the array in a file of the given size.
func Open(ctx context.Context, file io.ReaderAt, size int64) (*zarr.Array, error) {
	section := io.NewSectionReader(file, 0, size)
	h, err := npy.ReadHeader(section)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: it is empty", npy.ErrFormat)
	}
	if err != nil {
		return nil, err
	}
	start, _ := section.Seek(0, io.SeekCurrent)
	r, err := newRuns(ctx, h, start)
	if err != nil {
		return nil, err
	}
	if count := product(h.Shape); count > (size-start)/int64(h.StoredSize()) {
		return nil, fmt.Errorf("%w: it is too short for its %d elements", npy.ErrFormat, count)
	}
	return zarr.Open(ctx, &reader{r, file}, "")
}

type reader struct {
	*runs
	file io.ReaderAt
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

func (c *chunk) Size() int64          { return product(c.chunks) * int64(c.DType.Size()) }
func (*chunk) Version() store.Version { return "" }
func (*chunk) Close() error           { return nil }

func (c *chunk) ReadAt(_ context.Context, p []byte, off int64) error {
	size, storedSize := int64(c.DType.Size()), int64(c.StoredSize())
	if off < 0 || off+int64(len(p)) > c.Size() {
		return io.ErrUnexpectedEOF
	}
	inside := max(min(int64(len(p)), c.count*size-off), 0)
	if clear(p[inside:]); inside == 0 {
		return nil
	}
	lo, hi := off/size, (off+inside+size-1)/size
	stored := p[:inside]
	if (hi-lo)*storedSize != inside {
		stored = make([]byte, (hi-lo)*storedSize)
	}
	if n, err := c.file.ReadAt(stored, c.start+(c.first+lo)*storedSize); n < len(stored) {
		return err
	}
	decoded, err := c.Decode(stored)
	if err == nil {
		copy(p[:inside], decoded[off%size:])
	}
	return err
}

// Create writes a header, and returns an array whose values go after it. Each
// of its chunks must be written once, and whole.
func Create(ctx context.Context, file io.WriterAt, h npy.Header) (*zarr.Array, error) {
	var head bytes.Buffer
	if err := npy.WriteHeader(&head, h); err != nil {
		return nil, err
	}
	r, err := newRuns(ctx, h, int64(head.Len()))
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteAt(head.Bytes(), 0); err != nil {
		return nil, err
	}
	return zarr.Open(ctx, &writer{r, file}, "", zarr.KeepFill())
}

type writer struct {
	*runs
	file io.WriterAt
}

func (w *writer) Open(ctx context.Context, key string, hint store.Range) (store.Object, error) {
	if _, _, isChunk := w.locate(key); isChunk {
		return nil, fs.ErrPermission
	}
	return w.documents.Open(ctx, key, hint)
}

func (w *writer) Put(_ context.Context, key string, value []byte, _ store.Condition) error {
	first, count, ok := w.locate(key)
	if !ok {
		return fs.ErrPermission
	}
	size := int64(w.DType.Size())
	_, err := w.file.WriteAt(value[:count*size], w.start+first*size)
	return err
}

func (*writer) Delete(context.Context, string, store.Condition) error { return fs.ErrPermission }
