package native

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

func init() {
	codec.Register("tiff_lerc", adapter.Factory(newTIFFLerc), adapter.Needs(loadLerc), adapter.ReadOnly)
}

// tiffLerc reads a strip or tile as libtiff writes it. Its samples may be stored as
// bands, so that each has its own mask, and its alpha sample may be stored as the mask.
type tiffLerc struct {
	lercDecoder
	hasAlpha bool
}

// newTIFFLerc takes the setting "mask", which says what a masked pixel reads as: "nan", "fill" for
// the fill value, or "alpha" for zeros and a last sample that is 0 and elsewhere 255. Without it a mask is an error.
func newTIFFLerc(o *adapter.Options) any {
	o.NoEncoder()
	n := numbersOf(o, o.In.Shape, lercTypes...)
	d := &tiffLerc{lercDecoder: lercDecoder{numbers: n}}
	switch mask := o.Value("mask"); {
	case mask == nil:
	case mask == "nan" && n.isFloat():
		d.missing = quietNaN(n.dtype)
	case mask == "fill" && !n.isFloat():
		d.missing = lercMissing(n)
	case mask == "alpha" && n.dtype == nd.Uint8:
		d.hasAlpha = true
	default:
		o.Fail(o.Unsupported("mask"))
	}
	return numberCoder{numbers: n, bound: d.maxBlobSize(), decode: d.decode, decodeMemory: 4*n.size + 1<<20}.bind(o)
}

func (d *tiffLerc) decode(dst, src []byte) error {
	return d.open(src, func(blob lercBlob) error {
		switch {
		case blob.bands > 1 && blob.depth == 1 && d.checkShape(blob.rows, blob.columns, blob.bands) == nil:
			return d.decodeBands(dst, blob)
		case d.hasAlpha && blob.bands == 1 && d.checkShape(blob.rows, blob.columns, blob.depth+1) == nil:
			return decodeLercAlpha(dst, blob)
		}
		if err := d.checkShape(blob.bands, blob.rows, blob.columns, blob.depth); err != nil {
			return err
		}
		return blob.decode(dst, nil, d.missing)
	})
}

func (d *tiffLerc) decodeBands(dst []byte, blob lercBlob) error {
	planes := mem.Borrow(d.size)
	defer planes.Release()
	if err := blob.decode(planes.B, nil, d.missing); err != nil {
		return err
	}
	size := d.dtype.Size()
	kernel.Transpose(dst, blob.bands*size, planes.B, blob.pixels()*size, blob.bands, blob.pixels(), size)
	return nil
}

func decodeLercAlpha(dst []byte, blob lercBlob) error {
	scratch := mem.Borrow(len(dst))
	defer scratch.Release()
	colors, valid := scratch.B[:blob.pixels()*blob.depth], scratch.B[blob.pixels()*blob.depth:]
	if err := blob.decode(colors, valid, []byte{0}); err != nil {
		return err
	}
	kernel.CopyRows(dst, blob.depth+1, colors, blob.depth, blob.pixels(), blob.depth)
	for i, isValid := range valid {
		dst[i*(blob.depth+1)+blob.depth] = 255 * isValid
	}
	return nil
}
