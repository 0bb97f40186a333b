package zipstore

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/xz"
	"github.com/gozarr/zarr/internal/compress/zstd"
)

// The methods that archive/zip has no name for (APPNOTE, 4.4.5).
const (
	methodDeflate64 = 9
	methodBzip2     = 12
	methodLZMA      = 14
	methodZstd      = 93
)

// maxExpansion is the most that each readable method can make of one byte.
var maxExpansion = map[uint16]uint64{
	zip.Store:       1,
	zip.Deflate:     1032,
	methodDeflate64: 1 << 15,
	methodBzip2:     1 << 21,
	methodLZMA:      1 << 13,
	methodZstd:      1 << 15,
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// decompress calls use with a reader of the content of an entry, whose stored bytes come from stored.
func decompress(header *zip.FileHeader, stored io.Reader, use func(io.Reader) error) error {
	var decode func(dst, src []byte) (int, error)
	switch header.Method {
	case zip.Store:
		return use(stored)
	case zip.Deflate:
		inflater := inflaters.Get().(interface {
			io.Reader
			flate.Resetter
		})
		defer inflaters.Put(inflater)
		if err := inflater.Reset(stored, nil); err != nil {
			return err
		}
		return use(inflater)
	case methodBzip2:
		return use(bzip2.NewReader(stored))
	case methodDeflate64:
		decode = deflate.Decode64
	case methodLZMA:
		decode = func(dst, src []byte) (int, error) { return decodeLZMA(header, dst, src) }
	case methodZstd:
		decode = zstd.Decode
	default:
		return zip.ErrAlgorithm
	}
	src, err := io.ReadAll(stored)
	if err != nil {
		return err
	}
	content, err := decodeGrowing(decode, src, int(header.UncompressedSize64))
	if err != nil {
		return err
	}
	return use(bytes.NewReader(content))
}

// decodeGrowing decodes up to size bytes. Beyond 64 MiB its buffer grows with the data, not with the claim.
func decodeGrowing(decode func(dst, src []byte) (int, error), src []byte, size int) ([]byte, error) {
	for room := max(64<<20, 4*len(src)); ; room *= 4 {
		dst := make([]byte, min(room, size))
		n, err := decode(dst, src)
		if !errors.Is(err, io.ErrShortBuffer) || len(dst) == size {
			return dst[:n], err
		}
	}
}

// decodeLZMA turns the header of APPNOTE, 5.8.8, into that of a .lzma file: five bytes of properties, and the size.
func decodeLZMA(header *zip.FileHeader, dst, src []byte) (int, error) {
	const (
		flagEndMarker  = 1 << 1
		propertiesAt   = 4
		propertiesSize = 5
		streamAt       = propertiesAt + propertiesSize
	)
	if len(src) < streamAt || binary.LittleEndian.Uint16(src[2:]) != propertiesSize {
		return 0, errors.New("the LZMA header is damaged")
	}
	size := header.UncompressedSize64
	if header.Flags&flagEndMarker != 0 {
		size = math.MaxUint64
	}
	return xz.Decode(dst, slices.Concat(src[propertiesAt:streamAt], binary.LittleEndian.AppendUint64(nil, size), src[streamAt:]))
}
