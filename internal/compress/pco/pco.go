// Package pco decodes the standalone format of pcodec, a lossless compressor of numbers for which Go has
// no library. Every function is safe for concurrent use.
//
// A stream is a header and chunks. A chunk's mode splits each number into one or two unsigned latents, and
// its delta encoding replaces these with differences. What remains is coded as a bin, under tANS, and an
// offset into that bin. Decoding undoes these steps for a batch of 256 numbers at a time.
//
// Latents of up to 32 bits are held in a uint32, whose spare high bits are arbitrary. On amd64 with AVX2
// assembly runs the loops over a batch, and elsewhere its Go twin does.
//
// Of the project it imports only the packages unchecked and minifloat.
package pco

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// ErrCorrupt is wrapped by every error that blames the compressed bytes.
var ErrCorrupt = errors.New("pcodec: corrupt input")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}

var errTruncated = corrupt("the stream ends early")

const (
	magic = "pco!"
	// The newest versions that are known. A later minor version only adds modes and delta encodings.
	lastStandaloneVersion = 3
	lastMajorVersion      = 4
)

// Type is the type of a stream's numbers.
type Type struct {
	// Kind is 'u', 'i' or 'f', as in NumPy.
	Kind byte
	// Size is in bytes.
	Size int
}

// String returns a name such as "float32".
func (t Type) String() string {
	return fmt.Sprint(map[byte]string{'u': "uint", 'i': "int", 'f': "float"}[t.Kind], t.bits())
}

func (t Type) bits() int { return 8 * t.Size }

// types are indexed by their numbers in a stream, where 0 ends the chunks.
var types = [...]Type{
	1: {'u', 4}, {'u', 8}, {'i', 4}, {'i', 8}, {'f', 4}, {'f', 8}, {'u', 2}, {'i', 2}, {'f', 2}, {'u', 1}, {'i', 1},
}

// A decoder holds the memory that is reused from call to call.
type decoder struct {
	reader
	version int // the major one of the wrapped format
	// tableBudget is how many more entries of tANS tables the stream may have built.
	tableBudget int

	chunk
	lookbacks variable[uint32]
	narrow    latentPair[uint32]
	wide      latentPair[uint64]
	products  *halfProducts
	lastBatch [batchSize * 8]byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode writes the numbers of src to dst, little-endian, and returns the bytes written and the numbers'
// type, which is zero if there are none. It returns io.ErrShortBuffer if they do not fit.
func Decode(dst, src []byte) (int, Type, error) {
	if !bytes.HasPrefix(src, []byte(magic)) {
		return 0, Type{}, corrupt("it does not begin with %q", magic)
	}
	d := decoders.Get().(*decoder)
	d.reset(src[len(magic):])
	n, numberType, err := d.decodeStream(dst)
	if err != nil && d.overrun() {
		err = errTruncated
	}
	d.src, d.dictionary = nil, nil
	decoders.Put(d)
	return n, numberType, err
}

func (d *decoder) decodeStream(dst []byte) (written int, numberType Type, err error) {
	only, err := d.readHeader()
	if err != nil {
		return 0, Type{}, err
	}
	// A few bytes describe a large table. No writer makes one much larger than its chunk.
	d.tableBudget = 64 << maxTableLog
	for {
		code := d.readInt(8)
		switch {
		case d.overrun():
			return 0, Type{}, errTruncated
		case code == 0 && d.pos < d.end:
			return 0, Type{}, corrupt("%d bytes follow the end", (d.end-d.pos)/8)
		case code == 0:
			return written, numberType, nil
		case code >= len(types):
			return 0, Type{}, corrupt("unknown number type %d", code)
		case only != 0 && code != only:
			return 0, Type{}, corrupt("its chunks differ in type")
		}
		only = code
		numberType = types[code]
		count := d.readInt(24) + 1
		if count > (len(dst)-written)/numberType.Size {
			return 0, numberType, io.ErrShortBuffer
		}
		d.tableBudget = min(d.tableBudget, 1<<30) + 32*count
		size := count * numberType.Size
		if err := d.decodeChunk(dst[written:written+size], numberType); err != nil {
			return 0, Type{}, err
		}
		written += size
	}
}

// readHeader returns the number of the type that all chunks have, or 0 if it is not stated.
func (d *decoder) readHeader() (only int, err error) {
	// Before standalone version 2, one byte served as both versions.
	d.version = d.readInt(8)
	if d.version < 2 {
		return 0, nil
	}
	if d.version > lastStandaloneVersion {
		return 0, fmt.Errorf("pcodec: standalone version %d is newer than this reader", d.version)
	}
	if d.version >= 3 {
		only = d.readInt(8)
	}
	d.read(d.readInt(6) + 1) // a hint at the count
	if err := d.align(); err != nil {
		return 0, err
	}
	d.version = d.readInt(8)
	if d.version > lastMajorVersion {
		return 0, fmt.Errorf("pcodec: format version %d is newer than this reader", d.version)
	}
	if d.version >= 4 {
		d.read(8) // the minor version
	}
	return only, nil
}
