package deflate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

var (
	le = binary.LittleEndian

	errTruncated = fmt.Errorf("%w: %w", ErrCorrupt, io.ErrUnexpectedEOF)
)

func corrupt(what string) error { return fmt.Errorf("%w: %s", ErrCorrupt, what) }

// Decode decompresses src into dst and returns the size of the output, or
// io.ErrShortBuffer if it does not fit. It may overwrite all of dst, and never
// touches dst's spare capacity. Gzip and Zlib each accept the other's streams.
// Gzip members may follow one another; anything else after the end is an error.
func Decode(dst, src []byte, format Format) (n int, err error) {
	switch {
	case format == Raw:
		n, src, err = inflate(dst, src)
	case isGzip(src):
		for err == nil && isGzip(src) {
			var size int
			size, src, err = decodeGzipMember(dst[n:], src)
			n += size
		}
	default:
		n, src, err = decodeZlib(dst, src)
	}
	if err != nil {
		return 0, err
	}
	if len(src) > 0 {
		return 0, corrupt("bytes follow the end of the stream")
	}
	return n, nil
}

const (
	methodDeflate   = 8
	gzipHeaderSize  = 10
	gzipTrailerSize = 8
	maxExpansion    = 1032 // a match of 258 bytes in two bits
)

// Flags of a gzip header.
const (
	gzipHeaderCRC = 2 << iota
	gzipExtra
	gzipName
	gzipComment
	gzipReserved = 0xE0
)

func isGzip(src []byte) bool { return len(src) >= 2 && src[0] == 0x1F && src[1] == 0x8B }

// SizeHint returns the size that the last gzip member of src states, if that
// is plausible. It is too small for several members and for 4 GiB or more.
func SizeHint(src []byte) (n int, ok bool) {
	if !isGzip(src) || len(src) < gzipHeaderSize+gzipTrailerSize {
		return 0, false
	}
	size := uint64(le.Uint32(src[len(src)-4:]))
	if size > maxExpansion*uint64(len(src)) || size > math.MaxInt {
		return 0, false
	}
	return int(size), true
}

func decodeGzipMember(dst, src []byte) (n int, rest []byte, err error) {
	if src, err = skipGzipHeader(src); err != nil {
		return 0, nil, err
	}
	n, src, err = inflate(dst, src)
	switch {
	case err != nil:
		return 0, nil, err
	case len(src) < gzipTrailerSize:
		return 0, nil, errTruncated
	case le.Uint32(src) != crc32.ChecksumIEEE(dst[:n]):
		return 0, nil, corrupt("gzip checksum mismatch")
	case le.Uint32(src[4:]) != uint32(n):
		return 0, nil, corrupt("gzip size mismatch")
	}
	return n, src[gzipTrailerSize:], nil
}

func skipGzipHeader(src []byte) ([]byte, error) {
	if len(src) < gzipHeaderSize {
		return nil, errTruncated
	}
	flags, rest := src[3], src[gzipHeaderSize:]
	if src[2] != methodDeflate || flags&gzipReserved != 0 {
		return nil, corrupt("unknown gzip method or flags")
	}
	if flags&gzipExtra != 0 {
		if len(rest) < 2 || len(rest)-2 < int(le.Uint16(rest)) {
			return nil, errTruncated
		}
		rest = rest[2:][le.Uint16(rest):]
	}
	for _, text := range [...]byte{gzipName, gzipComment} {
		if flags&text != 0 {
			end := bytes.IndexByte(rest, 0)
			if end < 0 {
				return nil, errTruncated
			}
			rest = rest[end+1:]
		}
	}
	if flags&gzipHeaderCRC != 0 {
		if len(rest) < 2 {
			return nil, errTruncated
		}
		if le.Uint16(rest) != uint16(crc32.ChecksumIEEE(src[:len(src)-len(rest)])) {
			return nil, corrupt("gzip header checksum mismatch")
		}
		rest = rest[2:]
	}
	return rest, nil
}

func decodeZlib(dst, src []byte) (n int, rest []byte, err error) {
	const presetDictionary = 1 << 5
	switch {
	case len(src) < 2:
		return 0, nil, errTruncated
	case src[0]&15 != methodDeflate || src[0]>>4 > 7 || binary.BigEndian.Uint16(src)%31 != 0:
		return 0, nil, corrupt("neither a gzip nor a zlib header")
	case src[1]&presetDictionary != 0:
		return 0, nil, corrupt("the stream needs a dictionary")
	}
	n, src, err = inflate(dst, src[2:])
	switch {
	case err != nil:
		return 0, nil, err
	case len(src) < 4:
		return 0, nil, errTruncated
	case binary.BigEndian.Uint32(src) != adlerChecksum(dst[:n]):
		return 0, nil, corrupt("zlib checksum mismatch")
	}
	return n, src[4:], nil
}
