package tiffstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/bits"

	"golang.org/x/image/ccitt"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// maxComputedBytes bounds a segment that is decoded here, before and after.
const maxComputedBytes = math.MaxInt32

// decoder makes chunks of the segments that no chain of codecs describes. It is safe for concurrent use.
type decoder struct {
	*tiff.Layout
	dtype     nd.DType
	bigEndian bool
	// size is that of a whole segment when it is decompressed, and chunkSize that of its elements.
	size, chunkSize int

	// Each of these is nil unless the layout needs it.
	compressor codec.BytesToBytes
	delta      codec.ArrayToArray
	floats     codec.ArrayToBytes
	image      *imageDecoder
}

func (s series) newDecoder(ctx context.Context, page *tiff.Page, dtype nd.DType) (*decoder, error) {
	l := page.Layout
	if err := checkLayout(l); err != nil {
		return nil, err
	}
	rows := l.Rows(0)
	d := &decoder{
		Layout: l, dtype: dtype, bigEndian: s.bigEndian,
		size: rows * l.RowBytes(), chunkSize: rows * l.Segment.Width * l.Samples * dtype.Size(),
	}
	in := codec.Input{Format: 3, Shape: []int{rows, l.Segment.Width, l.Samples}, DType: dtype}
	var err error
	if isImage(l) {
		d.image, err = s.newImageDecoder(ctx, page, dtype)
	}
	switch {
	case err != nil, isImage(l) && !isLERC(l): // only LERC takes a predictor
	case l.Predictor == tiff.Horizontal:
		d.delta, err = bind[codec.ArrayToArray](predictor(l, 1), in)
	case l.Predictor == tiff.FloatPredictor:
		d.floats, err = bind[codec.ArrayToBytes](predictor(l, 1), in)
	}
	if spec, ok := compressors[l.Compression]; ok && err == nil {
		d.compressor, err = bind[codec.BytesToBytes](spec, codec.Input{Format: 3, Shape: []int{d.size}, DType: nd.Uint8, Encoded: true, Size: d.size})
	}
	return d, err
}

func bind[T any](spec codec.Spec, in codec.Input) (T, error) {
	bound, err := codec.Bind(spec, in)
	c, ok := bound.(T)
	if err == nil && !ok {
		err = fmt.Errorf("%w %q: it is of another kind than TIFF needs", codec.ErrUnsupported, spec.Name)
	}
	return c, err
}

// lengthened returns a short strip as a whole one, compressed in the same way.
func (d *decoder) lengthened(stored []byte, i int) ([]byte, error) {
	plain := mem.Borrow(d.size)
	defer plain.Release()
	if err := d.decompress(plain.B, stored, i); err != nil {
		return nil, err
	}
	bound, _ := d.compressor.EncodedBound(d.size)
	return d.compressor.Encode(make([]byte, 0, bound), plain.B)
}

// elements returns the little-endian elements of the whole chunk of segment i. It may change stored.
func (d *decoder) elements(stored []byte, i int) ([]byte, error) {
	out := mem.Aligned(d.chunkSize)
	if d.image != nil && !isLERC(d.Layout) {
		return out, d.image.decode(out, stored, i)
	}
	plain := out
	if isPacked(d.Layout) || d.Predictor != tiff.NoPredictor {
		scratch := mem.Borrow(d.size)
		defer scratch.Release()
		plain = scratch.B
	}
	if err := d.decompress(plain, stored, i); err != nil {
		return nil, err
	}
	switch {
	case isPacked(d.Layout):
		d.unpack(out, plain)
		return out, nil
	case d.floats != nil:
		return out, d.floats.DecodeElements(nd.Elements{Bytes: out}, plain)
	}
	word := d.dtype.Size()
	if d.SampleFormat == tiff.Complex {
		word /= 2
	}
	if d.bigEndian && word > 1 {
		kernel.Swap(plain, plain, word)
	}
	if d.delta != nil {
		return out, d.delta.DecodeArray(nd.Elements{Bytes: out}, nd.Elements{Bytes: plain})
	}
	return out, nil
}

// decompress fills dst, which has the size of a whole segment, with the rows of segment i and then zeros.
func (d *decoder) decompress(dst, stored []byte, i int) error {
	if d.ReversedBits {
		for at, b := range stored {
			stored[at] = bits.Reverse8(b)
		}
	}
	if isLERC(d.Layout) {
		return d.image.decode(dst, stored, i)
	}
	rows := d.Rows(i)
	need := rows * d.RowBytes()
	plain, err := stored, error(nil)
	switch {
	case isFax(d.Layout):
		plain, err = dst[:need], d.decodeFax(dst[:need], stored, rows)
	case d.compressor != nil:
		plain, err = d.compressor.Decode(dst[:need], stored)
		if err != nil && need < len(dst) { // some writers store the last strip whole
			plain, err = d.compressor.Decode(dst, stored)
		}
	}
	if err != nil {
		return err
	}
	if len(plain) < need {
		return fmt.Errorf("it ends early: it has %d bytes, and its pixels need %d", len(plain), need)
	}
	clear(dst[copy(dst, plain[:need]):])
	return nil
}

func (d *decoder) decodeFax(dst, stored []byte, rows int) error {
	format := ccitt.Group4
	if d.Compression == tiff.Fax3 {
		format = ccitt.Group3
	}
	// The stored bit of a white run is 0, whatever the page says that it means.
	_, err := io.ReadFull(ccitt.NewReader(bytes.NewReader(stored), ccitt.MSB, format, d.Segment.Width, rows, &ccitt.Options{Invert: true}), dst)
	return err
}

// unpack widens samples that are packed from the highest bit on, in rows that are padded to a byte.
func (d *decoder) unpack(dst, src []byte) {
	size, rowBytes, mask := d.dtype.Size(), d.RowBytes(), uint64(1)<<d.Bits-1
	for ; len(src) > 0; src = src[rowBytes:] {
		var held uint64
		row, count := src[:rowBytes], 0
		for range d.Segment.Width * d.Samples {
			for ; count < d.Bits; count += 8 {
				held = held<<8 | uint64(row[0])
				row = row[1:]
			}
			count -= d.Bits
			sample := held >> count & mask
			for i := range size {
				dst[i] = byte(sample >> (8 * i))
			}
			dst = dst[size:]
		}
	}
}
