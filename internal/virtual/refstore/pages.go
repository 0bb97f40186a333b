package refstore

import (
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gozarr/zarr/internal/errs"
)

// The Parquet library allocates what a page's header states, and lets a page
// decompress to any size. This file bounds both.

// checkPages checks the sizes and counts that a file's pages state.
func checkPages(data []byte, file *format.FileMetaData) error {
	stored, expanded := int64(0), int64(0)
	for _, group := range file.RowGroups {
		for _, column := range group.Columns {
			chunk := column.MetaData
			if chunk.Codec != format.Uncompressed && chunk.Codec != format.Zstd && chunk.Codec != format.Snappy {
				return fmt.Errorf("%w: Parquet that is compressed with %v", errors.ErrUnsupported, chunk.Codec)
			}
			start := chunk.DataPageOffset
			if chunk.DictionaryPageOffset != 0 {
				start = chunk.DictionaryPageOffset
			}
			length := chunk.TotalCompressedSize
			if start < 0 || length < 0 || length > int64(len(data))-max(start, stored) {
				return errors.New("a column lies outside the file")
			}
			stored += length
			size, err := checkColumn(data[start:start+length], file.NumRows)
			if err != nil {
				return err
			}
			expanded += size
			if expanded > int64(recordLimit()) {
				return fmt.Errorf("its pages are %w of %d bytes", errs.ErrLimit, recordLimit())
			}
		}
	}
	return nil
}

// checkColumn returns the size of some pages once they are decompressed.
func checkColumn(pages []byte, rows int64) (expanded int64, err error) {
	for len(pages) > 0 {
		var header format.PageHeader
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(pages)
		if err := thrift.NewDecoder(reader).Decode(&header); err != nil {
			return 0, fmt.Errorf("a page's header: %w", err)
		}
		pages = pages[reader.BytesRead():]
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues)
		// A dictionary may have entries that no row uses, but each takes 4 bytes or more.
		entries := header.DictionaryPageHeader.V.NumValues
		if header.CompressedPageSize < 0 || int(header.CompressedPageSize) > len(pages) ||
			header.UncompressedPageSize < 0 || int64(values) > rows || entries > header.UncompressedPageSize/4 {
			return 0, errors.New("a page states more than the file holds")
		}
		pages = pages[header.CompressedPageSize:]
		expanded += int64(header.UncompressedPageSize)
	}
	return expanded, nil
}

// boundedZstd and boundedSnappy only decode, and only into the room that they are given.
type (
	boundedZstd   struct{ compress.Codec }
	boundedSnappy struct{ compress.Codec }
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
})

func (boundedZstd) String() string                            { return format.Zstd.String() }
func (boundedZstd) CompressionCodec() format.CompressionCodec { return format.Zstd }

func (boundedZstd) Decode(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, dst[:0])
}

func (boundedSnappy) String() string                            { return format.Snappy.String() }
func (boundedSnappy) CompressionCodec() format.CompressionCodec { return format.Snappy }

func (boundedSnappy) Decode(dst, src []byte) ([]byte, error) {
	size, err := snappy.DecodedLen(src)
	if err != nil {
		return nil, err
	}
	if size > cap(dst) {
		return nil, errors.New("a page is larger than its header states")
	}
	return snappy.Decode(dst[:size], src)
}
