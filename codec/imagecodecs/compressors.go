package imagecodecs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	lz4frame "github.com/pierrec/lz4/v4"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/whole"
)

// builtin returns a codec of package codec that has the same format.
func builtin(o *adapter.Options, name string, config codec.Config) any {
	bound, err := codec.Bind(codec.Spec{Name: name, Config: config}, o.In)
	o.Fail(err)
	if c, ok := bound.(codec.BytesToBytes); ok && o.EncodeErr != nil {
		return &adapter.Transform{Options: o, Decoder: c.Decode, Bound: func(n int) int {
			n, _ = c.EncodedBound(n)
			return n
		}}
	}
	return bound
}

func newBZ2(o *adapter.Options) any {
	return builtin(o, "bz2", codec.Config{"level": o.Level("level", 9, 1, 9)})
}

func newZstd(o *adapter.Options) any {
	return builtin(o, "zstd", codec.Config{"level": o.Level("level", 0, -1<<17, 22), "checksum": true})
}

func newLZMA(o *adapter.Options) any {
	check := o.Enum("check", 4, map[string]int{"none": 0, "crc32": 1, "crc64": 4, "sha256": 10})
	return builtin(o, "lzma", codec.Config{"preset": o.Level("level", 6, 0, 9), "check": check})
}

func newBlosc(o *adapter.Options) any {
	o.Value("numthreads")
	names, numbers := []string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"}, map[string]int{}
	for i, name := range names {
		numbers[name] = i
	}
	return builtin(o, "blosc", codec.Config{
		"cname":     names[o.Enum("compressor", 0, numbers)],
		"clevel":    o.Level("level", 9, 0, 9),
		"shuffle":   o.Enum("shuffle", 1, map[string]int{"noshuffle": 0, "shuffle": 1, "bitshuffle": 2}),
		"typesize":  o.Value("typesize"),
		"blocksize": o.Value("blocksize"),
	})
}

// roomyBound serves formats that grow by little and state no bound of their own.
func roomyBound(n int) int { return n + n/8 + 1024 }

// streamed returns the transform of a streaming format.
func streamed[W io.WriteCloser](o *adapter.Options, writer func(w io.Writer, size int) (W, error), reader func(io.Reader) io.Reader) *adapter.Transform {
	return &adapter.Transform{
		Options: o,
		Bound:   roomyBound,
		Encoder: func(dst, src []byte) ([]byte, error) {
			return whole.Append(dst, src, func(w io.Writer) (W, error) { return writer(w, len(src)) })
		},
		Decoder: func(dst, src []byte) ([]byte, error) {
			if len(src) == 0 {
				return nil, io.ErrUnexpectedEOF
			}
			n, err := whole.Read(dst, reader(bytes.NewReader(src)))
			return whole.First(dst, n, err)
		},
	}
}

// withGarbage turns what a call allocates into its memory. The collector lets as much again lie as garbage.
func withGarbage(allocated func(size int, encoding bool) int) func(int, bool) int {
	return func(size int, encoding bool) int { return 2 * allocated(size, encoding) }
}

func newBrotli(o *adapter.Options) any {
	settings := brotli.WriterOptions{Quality: o.Level("level", 4, 0, 11), LGWin: o.Level("lgwin", 22, 10, 24)}
	o.Enum("mode", 0, map[string]int{"generic": 0})
	t := streamed(o,
		func(w io.Writer, _ int) (*brotli.Writer, error) { return brotli.NewWriterOptions(w, settings), nil },
		func(r io.Reader) io.Reader { return brotli.NewReader(r) })
	t.Memory = withGarbage(func(size int, encoding bool) int {
		const mib = 1 << 20
		switch {
		case !encoding:
			return min(2*size, 16*mib) + mib/4 // the window
		case settings.Quality < 5:
			return 4<<settings.LGWin + min(16*size, 16*mib)
		}
		return 4<<settings.LGWin + 80*mib
	})
	return t
}

func newLZ4Frame(o *adapter.Options) any {
	level := lz4frame.Fast
	if n := o.Level("level", 0, 0, 9); n > 2 {
		level = lz4frame.Level1 << (n - 1)
	}
	blockSize := lz4frame.Block64Kb << (2 * (o.Level("blocksizeid", 4, 4, 7) - 4))
	contentChecksum, blockChecksum := o.Flag("contentchecksum", false), o.Flag("blockchecksum", false)
	t := streamed(o,
		func(w io.Writer, size int) (*lz4frame.Writer, error) {
			frame := lz4frame.NewWriter(w)
			return frame, frame.Apply(lz4frame.CompressionLevelOption(level), lz4frame.BlockSizeOption(blockSize),
				lz4frame.ChecksumOption(contentChecksum), lz4frame.BlockChecksumOption(blockChecksum), lz4frame.SizeOption(uint64(size)))
		},
		func(r io.Reader) io.Reader { return lz4frame.NewReader(r) })
	t.Memory = withGarbage(func(int, bool) int { return 2*int(blockSize) + 512<<10 })
	return t
}

func newLZ4(o *adapter.Options) any {
	encode, level := lz4.Encode, o.Level("level", 1, 1, 65537)
	if o.Flag("hc", false) {
		encode, level = lz4.EncodeHigh, o.Level("level", 9, 3, 12)
	}
	return block(o, o.Bool("header", false), lz4.MaxInput, lz4.Bound, func(dst, src []byte) []byte {
		room := slices.Grow(dst, lz4.Bound(len(src)))
		return room[:len(dst)+encode(room[len(dst):cap(room)], src, level)]
	}, lz4.Decode)
}

// newLZ4HDF5 has the framing of HDF5's filter 32004: the size and that of a block, and
// each block after its own size. A block that does not shrink is stored as it is.
func newLZ4HDF5(o *adapter.Options) any {
	const headerSize, sizeField = 12, 4
	level, blockSize := o.Level("level", 1, 1, 65537), o.Level("blocksize", 1<<30-1, 1, lz4.MaxInput)
	filter, ok := builtin(o, "hdf5_lz4", nil).(codec.BytesToBytes)
	if !ok {
		return nil
	}
	return &adapter.Transform{
		Options: o,
		Bound:   func(n int) int { return headerSize + n + sizeField*(n/blockSize+1) },
		Decoder: filter.Decode,
		Encoder: func(dst, src []byte) ([]byte, error) {
			dst = binary.BigEndian.AppendUint64(dst, uint64(len(src)))
			dst = binary.BigEndian.AppendUint32(dst, uint32(min(blockSize, max(len(src), 1))))
			for part := range slices.Chunk(src, blockSize) {
				dst = slices.Grow(dst, sizeField+len(part))
				room := dst[len(dst)+sizeField : len(dst)+sizeField+len(part)]
				n := lz4.Encode(room[:len(part)-1], part, level)
				if n == 0 {
					n = copy(room, part)
				}
				dst = binary.BigEndian.AppendUint32(dst, uint32(n))[:len(dst)+sizeField+n]
			}
			return dst, nil
		},
	}
}

// newLZO reads LZO1X. The header is python-lzo's: 0xf0 or 0xf1, and the size as a big-endian uint32.
func newLZO(o *adapter.Options) any {
	const headerSize = 5
	o.NoEncoder()
	header := o.Bool("header", false)
	decode := func(dst, src []byte) (int, error) {
		n, err := lzo.Decompress(src, dst)
		if errors.Is(err, lzo.ErrOutputOverrun) {
			err = io.ErrShortBuffer
		}
		return n, err
	}
	return &adapter.Transform{Options: o, Bound: roomyBound, Decoder: func(dst, src []byte) ([]byte, error) {
		if !header {
			n, err := decode(dst, src)
			return whole.First(dst, n, err)
		}
		if len(src) < headerSize || src[0]&^1 != 0xf0 {
			return nil, errors.New("lzo: bad header")
		}
		dst, err := whole.Room(dst, sizeOf(binary.BigEndian.Uint32(src[1:])))
		if err != nil {
			return nil, err
		}
		return dst, fillWith(decode, dst, src[headerSize:])
	}}
}

// sizeOf returns a stored size as an int, or the largest int.
func sizeOf(field uint32) int { return int(min(uint64(field), math.MaxInt)) }

func newLZF(o *adapter.Options) any {
	header := o.Bool("header", true)
	if !header {
		o.PythonMisreads("a block without a header, if it compresses well")
	}
	return block(o, header, math.MaxInt32, roomyBound, appendLZF, decodeLZF)
}

// block returns the transform of a format that may follow its decoded size, as a little-endian uint32.
func block(o *adapter.Options, header bool, limit int, bound func(int) int, appendTo func(dst, src []byte) []byte, decode func(dst, src []byte) (int, error)) *adapter.Transform {
	const headerSize = 4
	return &adapter.Transform{
		Options: o,
		Bound:   func(n int) int { return headerSize + bound(n) },
		Encoder: func(dst, src []byte) ([]byte, error) {
			if len(src) > limit {
				return nil, tooLarge(len(src))
			}
			if header {
				dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src)))
			}
			return appendTo(dst, src), nil
		},
		Decoder: func(dst, src []byte) ([]byte, error) {
			if !header {
				n, err := decode(dst, src)
				return whole.First(dst, n, err)
			}
			if len(src) < headerSize {
				return nil, io.ErrUnexpectedEOF
			}
			n, err := decode(dst, src[headerSize:])
			if stated := binary.LittleEndian.Uint32(src); err == nil && uint64(n) != uint64(stated) {
				err = fmt.Errorf("the block holds %d bytes, but its header states %d", n, stated)
			}
			return whole.First(dst, n, err)
		},
	}
}

func tooLarge(n int) error {
	return fmt.Errorf("%w size: the format cannot hold %d bytes", codec.ErrUnsupported, n)
}

func newSnappy(o *adapter.Options) any {
	const maxRatio = 22 // 3 bytes copy 64
	return &adapter.Transform{
		Options: o,
		Bound:   func(n int) int { return 32 + n + n/6 },
		Encoder: func(dst, src []byte) ([]byte, error) {
			if snappy.MaxEncodedLen(len(src)) < 0 {
				return nil, tooLarge(len(src))
			}
			return snappy.Encode(dst[:cap(dst)], src), nil
		},
		Decoder: func(dst, src []byte) ([]byte, error) {
			n, err := snappy.DecodedLen(src)
			if err != nil || n/maxRatio > len(src) {
				return nil, errors.New("snappy: bad header")
			}
			dst, err = whole.Room(dst, n)
			if err != nil {
				return nil, err
			}
			return snappy.Decode(dst, src)
		},
	}
}
