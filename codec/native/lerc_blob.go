package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

const (
	lercMagic     = "Lerc2 "
	lercOldMagic  = "CntZImage"
	lercMaxBlock  = 32
	lercNewest    = 6
	lercWithDepth = 4 // the first version that has a depth, and a range for each
)

// lercTypes is indexed by LERC's number for a type.
var lercTypes = []nd.DType{nd.Int8, nd.Uint8, nd.Int16, nd.Uint16, nd.Int32, nd.Uint32, nd.Float32, nd.Float64}

// lercRaster is the layout of a blob: bands of rows of pixels, each of depth values.
type lercRaster struct {
	bands, rows, columns, depth int
	dtype                       nd.DType
}

func (r lercRaster) pixels() int { return r.rows * r.columns }

func (r lercRaster) typeNumber() uint32 { return uint32(slices.Index(lercTypes, r.dtype)) }

// bound returns the room to encode a raster without masks. At worst each band holds a header, ranges and
// the plain values. In version 2 the library also writes up to 3 bytes beyond the blob.
func (r lercRaster) bound() int { return r.bands * (128 + (r.pixels()+2)*r.depth*r.dtype.Size()) }

// lercBlob is a series of bands whose headers agree, and lie within the data.
type lercBlob struct {
	lercRaster
	data []byte
	// hasMask is true if some pixels are invalid, and hasNoData if single values of valid pixels are.
	hasMask, hasNoData bool
}

// lercBand is what the header of one band states.
type lercBand struct {
	lercRaster
	version, size, validPixels, blockSide, maskSize int
	maxError, lowest, highest                       float64
	hasNoData                                       bool
	// body holds the mask and the values.
	body []byte
}

var errLercCut = errors.New("the LERC blob is truncated")

// parseLerc checks the headers, since the library trusts the type and some of the sizes in them.
func parseLerc(data []byte) (lercBlob, error) {
	if bytes.HasPrefix(data, []byte(lercOldMagic)) {
		// The library's decoder for it does not know where its input ends.
		return lercBlob{}, fmt.Errorf("%w: version 1 of LERC", codec.ErrUnsupported)
	}
	blob := lercBlob{data: data}
	for bands := 0; len(data) > 0 || bands == 0; bands++ {
		band, err := parseLercBand(data)
		if err != nil {
			return blob, err
		}
		band.bands = bands
		if bands > 0 && band.lercRaster != blob.lercRaster {
			return blob, errors.New("the bands of the LERC blob differ in size or type")
		}
		blob.lercRaster = band.lercRaster
		blob.bands++
		blob.hasMask = blob.hasMask || band.validPixels < band.pixels()
		blob.hasNoData = blob.hasNoData || band.hasNoData
		data = data[band.size:]
	}
	return blob, nil
}

func parseLercBand(data []byte) (lercBand, error) {
	rest, ok := bytes.CutPrefix(data, []byte(lercMagic))
	if !ok {
		return lercBand{}, errors.New("it is no LERC blob")
	}
	c := lercCursor{rest: rest}
	next := func() int { return int(int32(c.number(4))) }
	nextFloat := func() float64 { return math.Float64frombits(uint64(c.number(8))) }
	b := lercBand{version: next()}
	if b.version > lercNewest {
		return b, fmt.Errorf("%w: version 2.%d of LERC", codec.ErrUnsupported, b.version)
	}
	if b.version >= 3 {
		c.take(4) // the checksum
	}
	b.rows = next()
	b.columns = next()
	b.depth = 1
	if b.version >= lercWithDepth {
		b.depth = next()
	}
	b.validPixels = next()
	b.blockSide = next()
	b.size = next()
	typeNumber := next()
	if b.version >= 6 {
		c.take(4) // how many bands follow
		b.hasNoData = next()&0xff != 0
	}
	b.maxError = nextFloat()
	b.lowest = nextFloat()
	b.highest = nextFloat()
	if b.version >= 6 {
		c.take(2 * 8) // the no-data values
	}
	b.maskSize = next()
	if c.failed || b.size > len(data) {
		return b, errLercCut
	}
	headerSize := len(data) - len(c.rest)
	_, fits := mem.Product(8, max(b.rows, 0), max(b.columns, 0), max(b.depth, 0))
	if !fits || min(b.version, b.rows, b.columns, b.depth, b.blockSide) < 1 || min(b.validPixels, b.maskSize, typeNumber) < 0 ||
		b.blockSide > lercMaxBlock || typeNumber >= len(lercTypes) || b.validPixels > b.pixels() || b.size < headerSize {
		return b, errors.New("the header of the LERC blob is invalid")
	}
	b.dtype = lercTypes[typeNumber]
	b.body = data[headerSize:b.size]
	return b, nil
}

// appendPlainLerc appends a blob that holds the bits of floats as they are. The library cannot
// be asked for one: it turns NaN into a mask, which imagecodecs reads as 0.
func appendPlainLerc(dst, src []byte, r lercRaster, version int) []byte {
	const blockSide, noMask, plainValues = 8, 0, 1
	le := binary.LittleEndian
	appendInts := func(ints ...int) {
		for _, n := range ints {
			dst = le.AppendUint32(dst, uint32(n))
		}
	}
	for band := range slices.Chunk(src, len(src)/r.bands) {
		lo, hi := lercRange(band, r.dtype)
		start := len(dst)
		dst = append(dst, lercMagic...)
		appendInts(version)
		if version >= 3 {
			appendInts(0)
		}
		checkedFrom := len(dst)
		appendInts(r.rows, r.columns)
		if version >= lercWithDepth {
			appendInts(r.depth)
		}
		appendInts(r.pixels(), blockSide)
		sizeAt := len(dst)
		appendInts(0, int(r.typeNumber()))
		dst = append(dst, mem.Bytes([]float64{0, lo, hi})...)
		appendInts(noMask)
		if version >= lercWithDepth {
			dst = append(dst, bytes.Repeat(floatBits(lo, r.dtype), r.depth)...)
			dst = append(dst, bytes.Repeat(floatBits(hi, r.dtype), r.depth)...)
		}
		dst = append(dst, plainValues)
		dst = append(dst, band...)
		le.PutUint32(dst[sizeAt:], uint32(len(dst)-start))
		if version >= 3 {
			le.PutUint32(dst[checkedFrom-4:], lercChecksum(dst[checkedFrom:]))
		}
	}
	return dst
}

// lercRange returns bounds of the numbers in a band. They differ, since equal ones mean a constant band.
func lercRange(band []byte, t nd.DType) (lo, hi float64) {
	if t == nd.Float32 {
		lo, hi = floatRange(viewAs[float32](band))
	} else {
		lo, hi = floatRange(viewAs[float64](band))
	}
	if lo < hi {
		return lo, hi
	}
	return math.Inf(-1), math.Inf(1)
}

// floatRange ignores NaN.
func floatRange[T float32 | float64](values []T) (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if x := float64(value); !math.IsNaN(x) {
			lo, hi = min(lo, x), max(hi, x)
		}
	}
	return lo, hi
}

func floatBits(x float64, t nd.DType) []byte {
	if t == nd.Float32 {
		return mem.Bytes([]float32{float32(x)})
	}
	return mem.Bytes([]float64{x})
}

// lercChecksum is Fletcher-32 of big-endian words, in which a sum of zero is written as 0xffff.
func lercChecksum(data []byte) uint32 {
	const modulus = 0xffff
	var sum, sumOfSums uint64
	for part := range slices.Chunk(data, 1<<16) {
		for ; len(part) >= 2; part = part[2:] {
			sum += uint64(binary.BigEndian.Uint16(part))
			sumOfSums += sum
		}
		if len(part) == 1 {
			sum += uint64(part[0]) << 8
			sumOfSums += sum
		}
		sum %= modulus
		sumOfSums %= modulus
	}
	nonzero := func(n uint64) uint32 { return uint32((n+modulus-1)%modulus + 1) }
	return nonzero(sumOfSums)<<16 | nonzero(sum)
}
