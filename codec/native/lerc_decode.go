package native

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// lercDecoder reads blobs, bare or inside zstd or zlib.
type lercDecoder struct {
	numbers
	// missing is the element that stands for a masked one. If it is nil, a blob with a mask is refused.
	missing []byte
}

func (d *lercDecoder) decode(dst, src []byte) error {
	return d.open(src, func(blob lercBlob) error {
		if err := d.checkShape(blob.bands, blob.rows, blob.columns, blob.depth); err != nil {
			return err
		}
		return blob.decode(dst, nil, d.missing)
	})
}

// open calls use with the blob in src, which has the chunk's type.
func (d *lercDecoder) open(src []byte, use func(lercBlob) error) error {
	if !bytes.HasPrefix(src, []byte(lercMagic)) && !bytes.HasPrefix(src, []byte(lercOldMagic)) {
		room := mem.Borrow(d.maxBlobSize())
		defer room.Release()
		n, err := unwrapLerc(room.B, src)
		if err != nil {
			return err
		}
		src = room.B[:n]
	}
	if len(src) > math.MaxInt32 {
		return errors.New("the LERC blob has more than 2 GiB")
	}
	blob, err := parseLerc(src)
	if err != nil {
		return err
	}
	if blob.dtype != d.dtype {
		return fmt.Errorf("the LERC blob holds %v, and the chunk %v", blob.dtype, d.dtype)
	}
	return use(blob)
}

// maxBlobSize allows for masks, and for the header and ranges of each band, whichever end of the shape counts them.
func (d *lercDecoder) maxBlobSize() int {
	bands, depth := 1, 1
	if len(d.shape) > 1 {
		depth = d.shape[len(d.shape)-1]
		bands = max(d.shape[0], depth)
	}
	ranges := 2 * min(d.size, bands*depth*d.dtype.Size())
	return min(d.size+d.count()/4+ranges+128*bands+1024, math.MaxInt32)
}

func unwrapLerc(dst, src []byte) (n int, err error) {
	const zstdMagic, zlibMethod = "\x28\xb5\x2f\xfd", 8
	switch {
	case bytes.HasPrefix(src, []byte(zstdMagic)):
		n, err = zstd.Decode(dst, src)
	case len(src) > 0 && src[0]&0x0f == zlibMethod:
		n, err = deflate.Decode(dst, src, deflate.Zlib)
	default:
		err = errors.New("it is no LERC blob, nor one inside zstd or zlib")
	}
	if errors.Is(err, io.ErrShortBuffer) {
		err = errors.New("the LERC blob is larger than any of this chunk")
	}
	return n, err
}

// decode fills dst, which has the size of the raster, and sets invalid elements to missing.
// Unless valid is nil, it gets a byte for each pixel of each band, which is 1 if the pixel is valid.
func (b lercBlob) decode(dst, valid, missing []byte) error {
	if missing == nil && (b.hasMask || b.hasNoData) {
		return fmt.Errorf("%w: the LERC blob masks some pixels, and no no-data value can stand for them", codec.ErrUnsupported)
	}
	if err := b.checkBodies(); err != nil {
		return err
	}
	if b.bands > 1 {
		clear(dst) // the library passes over a band that it does not find
	}
	if valid == nil && (b.hasMask || b.hasNoData) {
		scratch := mem.Borrow(b.bands * b.pixels())
		defer scratch.Release()
		valid = scratch.B
	}
	usesNoData, noData := make([]byte, b.bands), make([]float64, b.bands)
	status := libLerc.decode(b.data, uint32(len(b.data)), int32(len(valid)/b.pixels()), valid,
		int32(b.depth), int32(b.columns), int32(b.rows), int32(b.bands), b.typeNumber(), dst, usesNoData, noData)
	if status != 0 {
		return fmt.Errorf("the LERC blob is invalid, or fails its checksum (status %d)", status)
	}
	if b.hasMask {
		fillMasked(dst, valid, missing)
	}
	for band, uses := range usesNoData {
		if uses == 0 {
			continue
		}
		stored, err := nd.NewFill(b.dtype, noData[band])
		if err != nil {
			return fmt.Errorf("the no-data value of the LERC blob: %w", err)
		}
		size, bits := len(dst)/b.bands, stored.Bits()
		for element := range slices.Chunk(dst[band*size:][:size], len(missing)) {
			if bytes.Equal(element, bits) {
				copy(element, missing)
			}
		}
	}
	return nil
}

// fillMasked repeats an element over each run of invalid pixels.
func fillMasked(dst, valid, element []byte) {
	pixelSize := len(dst) / len(valid)
	for at := bytes.IndexByte(valid, 0); at >= 0; at = bytes.IndexByte(valid, 0) {
		end := len(valid)
		if length := bytes.IndexByte(valid[at:], 1); length >= 0 {
			end = at + length
		}
		run := dst[at*pixelSize : end*pixelSize]
		for n := copy(run, element); n < len(run); n *= 2 {
			copy(run[n:], run[:n])
		}
		dst, valid = dst[end*pixelSize:], valid[end:]
	}
}
