package tiff

import (
	"context"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Extent is the size of an image, or of one of its segments.
type Extent struct{ Depth, Height, Width int }

// Geometry says how an image is cut into segments, which are strips or tiles.
// They are stored by plane of samples, then by depth, row and column.
type Geometry struct {
	Image, Segment Extent
	Tiled          bool
	// Planes counts the samples that are stored apart, and Samples those that
	// are stored together in each pixel. At least one of the two is 1.
	Planes, Samples int
	// Bits and SampleFormat describe a sample. Either is 0 if the samples differ in it.
	Bits, SampleFormat int
}

// Format is what the pages of a plain series have in common.
type Format struct {
	Geometry
	Compression, Predictor, Photometric int
	// ReversedBits is true if each stored byte has its first bit in the lowest place.
	ReversedBits bool
	ExtraSamples int
}

// Layout is all that is needed to decode the segments of a page.
type Layout struct {
	Format
	// JPEGTables is a stream with the tables that the segments leave out.
	JPEGTables string
	// Subsampled is true if the chroma of a YCbCr image has fewer pixels.
	Subsampled bool
	FaxOptions int
	// MayMaskAlpha is true if the last sample of a pixel is an alpha that LERC may store as its mask.
	MayMaskAlpha bool
}

// Page is an image of the main chain.
type Page struct {
	// Layout is the same pointer for all pages of a file that have equal layouts.
	*Layout

	file            *File
	offset          int64
	offsets, counts field
	// reduced marks a smaller version of another page.
	reduced, hasSubIFDs bool
}

// page returns nil for a directory that holds no image. It adds the page's layout to those known.
func (d *directory) page(known map[Layout]*Layout) *Page {
	p := &Page{
		file: d.file, offset: d.offset, offsets: d.field(tagTileOffsets), counts: d.field(tagTileByteCounts),
		reduced:    d.integer(tagNewSubfileType, 0)&1 != 0 || d.integer(tagSubfileType, 0) == 2,
		hasSubIFDs: d.has(tagSubIFDs),
	}
	if p.offsets.count == 0 {
		p.offsets = d.field(tagStripOffsets)
	}
	if p.counts.count == 0 {
		p.counts = d.field(tagStripByteCounts)
	}
	if p.offsets.count == 0 && !d.has(tagImageWidth) {
		return nil
	}
	l := Layout{Format: Format{
		Geometry:     d.geometry(),
		Compression:  max(d.integer(tagCompression, Uncompressed), Uncompressed),
		Predictor:    max(d.integer(tagPredictor, NoPredictor), NoPredictor),
		Photometric:  d.integer(tagPhotometric, 0),
		ReversedBits: d.integer(tagFillOrder, 1) == 2,
		ExtraSamples: int(min(d.field(tagExtraSamples).count, math.MaxUint16)),
	}}
	switch l.Compression {
	case JPEG:
		l.JPEGTables = string(d.bytes(d.field(tagJPEGTables), maxFieldBytes))
	case LERC:
		// LercParameters is not needed, since a segment itself shows its version and what is wrapped round it.
		extra := d.numbers(tagExtraSamples)
		l.MayMaskAlpha = l.Samples > 1 && len(extra) > 0 && extra[len(extra)-1] == unassociatedAlpha
	case Fax3:
		l.FaxOptions = d.integer(tagT4Options, 0)
	case Uncompressed, PackBits:
		// Zeiss states a predictor that it does not apply.
		if l.Predictor != NoPredictor && d.has(tagLSMInfo) {
			l.Predictor = NoPredictor
		}
	}
	if l.Photometric == YCbCr && l.Planes*l.Samples > 1 {
		l.Subsampled = !slices.Equal(d.numbers(tagYCbCrSubsampling), []float64{1, 1})
	}
	p.Layout = known[l]
	if p.Layout == nil {
		p.Layout = new(l)
		known[l] = p.Layout
	}
	return p
}

func (d *directory) geometry() Geometry {
	g := Geometry{
		Image:  Extent{d.integer(tagImageDepth, 1), d.integer(tagImageLength, 0), d.integer(tagImageWidth, 0)},
		Tiled:  d.has(tagTileWidth),
		Planes: 1, Samples: d.integer(tagSamplesPerPixel, 1),
	}
	g.Bits = d.common(tagBitsPerSample, g.Samples)
	g.SampleFormat = d.common(tagSampleFormat, g.Samples)
	if d.integer(tagPlanarConfig, 1) == 2 {
		g.Planes, g.Samples = g.Samples, 1
	}
	if g.Tiled {
		g.Segment = Extent{d.integer(tagTileDepth, 1), d.integer(tagTileLength, 0), d.integer(tagTileWidth, 0)}
		return g
	}
	rows := d.integer(tagRowsPerStrip, 0)
	if rows == 0 || rows > g.Image.Height {
		rows = g.Image.Height
	}
	g.Segment = Extent{1, rows, g.Image.Width}
	return g
}

// common returns the value that a field has for each sample, 0 if they differ, and 1 if the field is absent.
func (d *directory) common(tag uint16, samples int) int {
	first := d.integer(tag, 1)
	if samples > 1 {
		all := d.numbers(tag)
		if slices.ContainsFunc(all[:min(len(all), samples)], func(x float64) bool { return x != float64(first) }) {
			return 0
		}
	}
	return first
}

// Check reports whether the page has a size, and a place for each of its segments. The other
// methods of the page and of its geometry may be called only if it has passed.
func (p *Page) Check() error {
	image, segment := p.Image, p.Segment
	if min(image.Depth, image.Height, image.Width, segment.Depth, segment.Height, segment.Width, p.Planes, p.Samples) < 1 {
		return damagedf("an image or its tiles have no size")
	}
	if max(image.Depth, image.Height, image.Width, segment.Depth, segment.Height, segment.Width) == math.MaxInt32 {
		return overLimit("side of an image or a tile", math.MaxInt32-1)
	}
	for _, e := range []Extent{image, segment} {
		// A count of bits must fit too.
		if _, ok := mem.Product(max(p.Bits, 8), p.Planes, e.Depth, e.Height, e.Width, p.Samples); !ok {
			return damagedf("an image of %d by %d pixels is too large to address", e.Width, e.Height)
		}
	}
	if p.offsets.count == 0 && p.Compression != Uncompressed {
		return unsupportedf("compression %d and no offsets of strips or tiles", p.Compression)
	}
	need := int64(p.SegmentCount())
	if p.offsets.count < need {
		return damagedf("a page has %d offsets for %d strips or tiles", p.offsets.count, need)
	}
	if p.counts.count < need && (p.counts.count > 0 || p.Compression != Uncompressed) {
		return damagedf("a page has %d byte counts for %d strips or tiles", p.counts.count, need)
	}
	if need*p.offsets.size() > p.file.source.Size() {
		return damagedf("the file is truncated: it is too short for the offsets of %d strips or tiles", need)
	}
	return nil
}

// Grid returns the number of segments along each axis of a plane.
func (g Geometry) Grid() Extent {
	cover := func(n, step int) int { return (n-1)/step + 1 }
	return Extent{cover(g.Image.Depth, g.Segment.Depth), cover(g.Image.Height, g.Segment.Height), cover(g.Image.Width, g.Segment.Width)}
}

// SegmentCount returns the number of segments of a page.
func (g Geometry) SegmentCount() int {
	grid := g.Grid()
	return g.Planes * grid.Depth * grid.Height * grid.Width
}

// RowBytes returns the size of a row of a segment, which is padded to whole bytes.
func (g Geometry) RowBytes() int { return (g.Segment.Width*g.Samples*g.Bits + 7) / 8 }

// Rows returns the number of rows that segment i holds. The last strip of a plane may be short, but tiles are whole.
func (g Geometry) Rows(i int) int {
	if g.Tiled {
		return g.Segment.Depth * g.Segment.Height
	}
	return min(g.Segment.Height, g.Image.Height-i%g.Grid().Height*g.Segment.Height)
}

// shape returns the lengths of a page's axes, and their letters.
func (g Geometry) shape() (shape []int, axes string) {
	for i, n := range []int{g.Planes, g.Image.Depth, g.Image.Height, g.Image.Width, g.Samples} {
		if letter := "SZYXS"[i]; n > 1 || letter == 'Y' || letter == 'X' {
			shape = append(shape, n)
			axes += string(letter)
		}
	}
	return shape, axes
}

// elements returns the number of samples in a page.
func (g Geometry) elements() int {
	return g.Planes * g.Image.Depth * g.Image.Height * g.Image.Width * g.Samples
}

// Bytes returns the size of a page's samples, if they have whole bytes.
func (g Geometry) Bytes() int64 { return int64(g.elements()) * int64(g.Bits/8) }

// IsPlain reports whether the stored bytes are the samples themselves.
func (f Format) IsPlain() bool {
	return f.Compression == Uncompressed && f.Predictor == NoPredictor && f.Bits%8 == 0 && f.Bits > 0 && !f.ReversedBits
}

// Range is a part of the file. The zero Range is an absent segment.
type Range struct{ Offset, Size int64 }

// Locate returns where segment i lies. For an uncompressed one it leaves out any bytes beyond its rows.
func (p *Page) Locate(ctx context.Context, i int) (Range, error) {
	offset, err := p.entry(ctx, &p.offsets, i)
	if err != nil {
		return Range{}, err
	}
	plain := int64(p.Rows(i)) * int64(p.RowBytes())
	size := plain
	if p.counts.count > 0 {
		size, err = p.entry(ctx, &p.counts, i)
	}
	switch {
	case err != nil:
		return Range{}, err
	case size == 0 && (offset == 0 || p.Tiled):
		return Range{}, nil
	case size == 0 || offset == 0:
		return Range{}, damagedf("strip or tile %d has %d bytes at offset %d", i, size, offset)
	case p.Compression != Uncompressed:
		return Range{offset, size}, nil
	case size < plain:
		return Range{}, damagedf("strip or tile %d is too short: it has %d bytes, and its pixels need %d", i, size, plain)
	}
	return Range{offset, plain}, nil
}

func (p *Page) entry(ctx context.Context, e *field, i int) (int64, error) {
	b, err := p.file.values(ctx, e, int64(i), 1)
	if err != nil {
		return 0, err
	}
	return p.file.unsigned(b), nil
}

// Run returns where the samples of a page begin if they lie in one piece and in C order, and otherwise 0.
// A segment that cannot be located gives 0 too, so that it fails alone when it is read.
func (p *Page) Run(ctx context.Context) int64 {
	if !p.IsPlain() || p.Tiled || p.Subsampled {
		return 0
	}
	var run Range
	for i := range p.SegmentCount() {
		r, err := p.Locate(ctx, i)
		if i == 0 {
			run.Offset = r.Offset
		}
		if err != nil || r.Size == 0 || r.Offset-run.Size != run.Offset || r.Offset > math.MaxInt64/2 {
			return 0
		}
		run.Size += r.Size
	}
	return run.Offset
}

func (p *Page) directory(ctx context.Context) (*directory, error) {
	return p.file.directory(ctx, p.offset)
}
