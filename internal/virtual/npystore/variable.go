package npystore

import (
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// lengthBytes is the size of the length before a string or a blob.
const lengthBytes = 4

// openVariable returns the store of strings or blobs in the raw form. With their
// count before them, a run of them is a chunk of the codec vlen-utf8 or vlen-bytes.
func openVariable(ctx context.Context, values *io.SectionReader, h npyfile.Header) (store.Store, error) {
	const headerBytes = 32 // what an element takes in memory beside its bytes
	runs := virtual.NewRuns(nil, h.Shape, headerBytes+int(values.Size()/max(product(h.Shape), 1)), false)
	offsets, err := findRuns(ctx, values, h, runs)
	if err != nil {
		return nil, err
	}
	return newSingle(nil, runs.Array(metadata.Spec{DType: h.DType}, func(first, count int64) virtual.Chunk {
		start, end := offsets[first], offsets[first+count]
		// The elements beyond the array's edge have the length zero.
		size := lengthBytes + end - start + lengthBytes*(runs.Room()-count)
		return virtual.Chunk{Size: size, Compute: func(context.Context) ([]byte, error) {
			data := make([]byte, size)
			binary.LittleEndian.PutUint32(data, uint32(runs.Room()))
			return data, readFull(values, data[lengthBytes:][:end-start], start)
		}}
	})), nil
}

// findRuns returns the place of each run's first element, and of the end, by the element's number.
func findRuns(ctx context.Context, values io.Reader, h npyfile.Header, runs virtual.Runs) (map[int64]int64, error) {
	// Runs start again with each row of the one axis that they cut.
	chunks := runs.Chunks()
	period, length := int64(1), runs.Room()
	for axis := range slices.Backward(chunks) {
		period *= int64(h.Shape[axis])
		if chunks[axis] < h.Shape[axis] {
			break
		}
	}
	offsets := map[int64]int64{0: 0}
	var element, offset int64
	err := newScanner(values, h).skipAll(ctx, func(size int64) {
		element++
		offset += size
		if element%period%length == 0 {
			offsets[element] = offset
		}
	})
	return offsets, err
}
