package npystore

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/store"
)

// lengthBytes is the size of the length before a string or a blob.
const lengthBytes = 4

// variableReader is the store of strings or blobs in the raw form. With their
// count before them, a run of them is a chunk of the codec vlen-utf8 or vlen-bytes.
type variableReader struct {
	*runs
	values io.ReaderAt
	// offsets has the place of each chunk's first element, and of the end, by the element's number.
	offsets map[int64]int64
}

func openVariable(ctx context.Context, values *io.SectionReader, h npyfile.Header) (store.Store, error) {
	const headerBytes = 32 // what an element takes in memory beside its bytes
	r, err := newRuns(h, headerBytes+int(values.Size()/max(product(h.Shape), 1)))
	if err != nil {
		return nil, err
	}
	// Chunks start again with each row of the one axis that they cut.
	chunks := r.array.Array.Grid.Largest()
	period, length := int64(1), r.chunkElements()
	for axis := range slices.Backward(chunks) {
		period *= int64(h.Shape[axis])
		if chunks[axis] < h.Shape[axis] {
			break
		}
	}
	v := &variableReader{runs: r, values: values, offsets: map[int64]int64{0: 0}}
	var element, offset int64
	err = newScanner(values, h).skipAll(ctx, func(size int64) {
		element++
		offset += size
		if element%period%length == 0 {
			v.offsets[element] = offset
		}
	})
	return v, err
}

func (v *variableReader) Open(ctx context.Context, key string, hint store.Range) (store.Object, error) {
	first, count, ok := v.locate(key)
	if !ok {
		return v.documents.Open(ctx, key, hint)
	}
	start, end := v.offsets[first], v.offsets[first+count]
	// The elements beyond the array's edge have the length zero.
	data := make([]byte, lengthBytes+end-start+lengthBytes*(v.chunkElements()-count))
	binary.LittleEndian.PutUint32(data, uint32(v.chunkElements()))
	return computed(data), readFull(v.values, data[lengthBytes:][:end-start], start)
}

// computed is a chunk in memory.
type computed []byte

func (c computed) Size() int64          { return int64(len(c)) }
func (computed) Version() store.Version { return "" }
func (computed) Close() error           { return nil }

func (c computed) ReadAt(_ context.Context, p []byte, off int64) error {
	return readFull(bytes.NewReader(c), p, off)
}
