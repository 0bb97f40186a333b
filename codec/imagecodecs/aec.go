package imagecodecs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/aec"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func init() {
	adapter.Register("aec", newAEC)
	adapter.Register("szip", newSzip)
}

// The flags of libaec.
const (
	aecSigned = 1 << iota
	aecThreeBytes
	aecBigEndian
	aecPreprocess
	aecRestricted
	aecPadIntervals
	aecAnyBlockSize
	aecAllFlags = 1<<iota - 1
)

// aecCodec holds the settings of a stream that has no header.
type aecCodec struct {
	stated aec.Params
	// guesses are what Python's encoder may have used instead, for a chunk that the stated settings do not decode.
	guesses []aec.Params
	// size is that of a decoded chunk, or -1 if it varies.
	size int
}

func newAEC(o *adapter.Options) any {
	flags := o.Int("flags", aecPreprocess, 0, aecAllFlags)
	p := aec.Params{
		Bits:         o.Int("bitspersample", 8, 1, 32),
		Block:        min(max(o.Int("blocksize", 8, 0, math.MaxInt32), 8), aec.MaxBlock),
		Interval:     min(max(o.Int("rsi", 2, 0, math.MaxInt32), 1), aec.MaxInterval),
		Predict:      flags&aecPreprocess != 0,
		Signed:       flags&aecSigned != 0,
		BigEndian:    flags&aecBigEndian != 0,
		ThreeBytes:   flags&aecThreeBytes != 0,
		Restricted:   flags&aecRestricted != 0,
		PadIntervals: flags&aecPadIntervals != 0,
	}
	if err := p.Check(); err != nil {
		o.Fail(fmt.Errorf("%w settings: %w", codec.ErrUnsupported, err))
		return nil
	}
	c := &aecCodec{stated: p, guesses: aecGuesses(p, o), size: o.In.Size}
	if flags&aecAnyBlockSize == 0 && p.Block&(p.Block-1) != 0 {
		o.FailEncode(o.Unsupported("blocksize"))
	}
	c.refuseMisread(o)
	encode := func(dst, src []byte) ([]byte, error) { return withRangeError(p.EncodeLoosely(dst, src)) }
	return &adapter.Transform{Options: o, Bound: p.Bound, Encoder: encode, Decoder: c.decode}
}

// aecGuesses returns the other settings with which Python encodes. It never pads intervals. In Zarr v2 it takes the
// width of a sample from the elements' type if none is stated, and the sign too, though only for some layouts in memory.
func aecGuesses(stated aec.Params, o *adapter.Options) []aec.Params {
	p := stated
	p.PadIntervals = false
	size, kind := o.In.DType.Size(), o.In.DType.Kind()
	if o.In.Format == 2 && o.Config["bitspersample"] == nil && (size == 2 || size == 4) {
		p.Bits = 8 * size
		if signed := p; !o.In.BigEndian && (kind == nd.KindInt || kind == nd.KindFloat) {
			signed.Signed = true
			return []aec.Params{p, signed}
		}
	}
	if p == stated {
		return nil
	}
	return []aec.Params{p}
}

func (c *aecCodec) refuseMisread(o *adapter.Options) {
	p := c.stated
	blockSize := p.Block * p.SampleSize()
	switch {
	case c.size < 0 || c.size%blockSize != 0:
		o.PythonMisreads(fmt.Sprintf("a chunk that may not consist of whole blocks of %d bytes", blockSize))
	case p.Predict && p.IDBits()+1+p.Bits < 8 && c.size%(blockSize*p.Interval) == 0:
		// It may take the zeros that pad the last byte for the start of another interval.
		o.PythonMisreads(fmt.Sprintf("predicted samples of %d bits that fill their last interval", p.Bits))
	}
}

func (c *aecCodec) decode(dst, src []byte) ([]byte, error) {
	if c.size < 0 {
		n, err := c.stated.DecodeAll(dst, src)
		return whole.First(dst, n, err)
	}
	dst, err := whole.Room(dst, c.size)
	if err != nil {
		return nil, err
	}
	err = c.stated.Decode(dst, src)
	if err == nil {
		return dst, nil
	}
	if len(c.guesses) == 0 || c.guesses[0].Decode(dst, src) != nil {
		return nil, err
	}
	other := mem.Borrow(len(dst))
	defer other.Release()
	for _, guess := range c.guesses[1:] {
		if guess.Decode(other.B, src) != nil || !bytes.Equal(other.B, dst) {
			return nil, fmt.Errorf(`its samples have %d bits and may or may not be signed, which "bitspersample" and "flags" must state`, guess.Bits)
		}
	}
	return dst, nil
}

// szipHeaderSize is that of the little-endian count of decoded bytes that HDF5 puts before a stream.
const szipHeaderSize = 4

// szipCodec is szip with or without the header.
type szipCodec struct {
	aec.Szip
	// size is that of a decoded chunk, or -1 if it varies.
	size int
}

func newSzip(o *adapter.Options) any {
	const mostPerBlock, mostPerScanline = 32, 4096
	perBlock, perScanline := o.Int("pixels_per_block", 0, 0, math.MaxInt32), o.Int("pixels_per_scanline", 0, 0, math.MaxInt32)
	s, err := aec.NewSzip(o.Int("options_mask", 0, 0, math.MaxInt32), perBlock, o.Int("bits_per_pixel", 0, 0, 64), perScanline)
	hasHeader := o.Bool("header", true)
	if err != nil {
		o.Fail(fmt.Errorf("%w settings: %w", codec.ErrUnsupported, err))
		return nil
	}
	c := &szipCodec{s, o.In.Size}
	t := &adapter.Transform{Options: o, Bound: c.bound, Encoder: c.encode, Decoder: c.decode}
	switch {
	case !hasHeader:
		t.Decoder = c.decodeBare
		o.PythonMisreads("szip without its header")
	case perBlock > mostPerBlock || perScanline > mostPerScanline:
		o.PythonMisreads(fmt.Sprintf("blocks of over %d pixels or scanlines of over %d", mostPerBlock, mostPerScanline))
	case c.size%s.PixelSize() != 0:
		o.PythonMisreads(fmt.Sprintf("a chunk that may not consist of whole pixels of %d bytes", s.PixelSize()))
	}
	return t
}

func (c *szipCodec) bound(n int) int { return szipHeaderSize + c.Bound(n) }

func (c *szipCodec) encode(dst, src []byte) ([]byte, error) {
	if len(src) >= math.MaxInt32 {
		return nil, errors.New("szip takes less than 2 GiB")
	}
	dst = whole.Resize(dst, c.bound(len(src)))
	binary.LittleEndian.PutUint32(dst, uint32(len(src)))
	stream, err := withRangeError(c.Encode(dst[szipHeaderSize:], src))
	return whole.First(dst, szipHeaderSize+len(stream), err)
}

func (c *szipCodec) decode(dst, src []byte) ([]byte, error) {
	if len(src) < szipHeaderSize {
		return nil, io.ErrUnexpectedEOF
	}
	dst, err := whole.Room(dst, int(min(uint64(binary.LittleEndian.Uint32(src)), math.MaxInt)))
	if err != nil {
		return nil, err
	}
	return c.Decode(dst, src[szipHeaderSize:])
}

func (c *szipCodec) decodeBare(dst, src []byte) ([]byte, error) {
	if c.size < 0 {
		return nil, errors.New("szip without its header does not say how many bytes it holds")
	}
	dst, err := whole.Room(dst, c.size)
	if err != nil {
		return nil, err
	}
	return c.DecodeExactly(dst, src)
}

func withRangeError(encoded []byte, err error) ([]byte, error) {
	if errors.Is(err, aec.ErrRange) {
		return nil, fmt.Errorf("%w: %w", nd.ErrType, err)
	}
	return encoded, err
}
