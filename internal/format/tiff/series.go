package tiff

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/sys/mem"
)

const (
	maxSeries = 1 << 20
	// maxLevelSearch is the most series among which pyramid levels are sought, since each pair is compared.
	maxLevelSearch = 1024
)

// Series is an array whose elements, in C order, are those of some pages.
type Series struct {
	// Err says why the series cannot be read. If it is set, no other field need be.
	Err   error
	Shape []int
	// Axes has one of tifffile's letters for each axis: X, Y, Z, C, T, S for samples, I for pages, Q for unknown.
	Axes string
	// Pages have passed [Page.Check], and have the geometry of First. A page that was never written is nil.
	Pages []*Page
	// First is the first page that is not nil.
	First *Page
	// Run, unless 0, is where all the elements lie in one piece, and Pages is then nil.
	// Only a series whose later pages have no directories is given in this way.
	Run int64
	// Elsewhere gives the name of the file for each page that is nil because another file holds it.
	Elsewhere map[int]string
	Calibration
}

// Calibration is what a file says of the meaning of a series' axes.
type Calibration struct {
	Name string
	// Steps has the distance between neighbours along an axis, by the axis's letter.
	Steps map[byte]Step
	// ChannelNames and ChannelColors (as RRGGBB) are nil, or have an entry for each channel.
	ChannelNames, ChannelColors []string
	// ChannelRanges is nil, or has for each channel the values that are shown as black and in full colour. It is not written.
	ChannelRanges [][]float64
}

// Step is a length or a time. Its unit is spelled as in the file, and may be empty.
type Step struct {
	Size float64
	Unit string
}

// setStep ignores a size that is not positive and finite.
func (c *Calibration) setStep(axis byte, size float64, unit string) {
	if !(size > 0) || math.IsInf(size, 0) {
		return
	}
	if unit == "pixel" || unit == "pixels" || unit == "reference frame" {
		unit = ""
	}
	if c.Steps == nil {
		c.Steps = map[byte]Step{}
	}
	c.Steps[axis] = Step{size, unit}
}

// Contents is how the pages of a file form series.
type Contents struct {
	Series []*Series
	// OMEXML is the description of an OME-TIFF.
	OMEXML string
	// Misdescribed is true if the series are plain although the file describes others.
	Misdescribed bool
	// LeftOut counts the pages that are in no series, and HasSubIFDs says whether images hang below any page.
	LeftOut    int
	HasSubIFDs bool
}

// Contents finds the series. It takes them from the first kind of description that fits
// the pages: tifffile's, OME's, ImageJ's or MetaMorph's. Otherwise like pages form a series.
func (f *File) Contents(ctx context.Context) (*Contents, error) {
	d, err := f.Pages[0].directory(ctx)
	if err != nil {
		return nil, err
	}
	descriptions := d.descriptions()
	if d.err != nil {
		return nil, d.err
	}
	c := &Contents{}
	if isOME(descriptions[0]) {
		c.OMEXML = descriptions[0]
	}
	for _, find := range []func() ([]*Series, error){
		func() ([]*Series, error) { return f.shapedSeries(ctx) },
		func() ([]*Series, error) { return f.omeSeries(c.OMEXML), nil },
		func() ([]*Series, error) { return f.imageJSeries(ctx, d, descriptions) },
		func() ([]*Series, error) { return f.metaMorphSeries(ctx, d), nil },
		func() ([]*Series, error) {
			_, isShaped := parseShaped(descriptions[0])
			c.Misdescribed = isShaped || c.OMEXML != "" || parseImageJ(descriptions) != nil
			return f.plainSeries()
		},
	} {
		c.Series, err = find()
		if err != nil {
			return nil, err
		}
		if c.Series != nil {
			break
		}
	}
	// A cancelled search may have taken a page for one that is not in one piece.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(c.Series) > maxSeries {
		return nil, overLimit("number of series", maxSeries)
	}
	f.finish(c)
	return c, nil
}

// finish checks each series, and counts what none holds.
func (f *File) finish(c *Contents) {
	used := make(map[*Page]bool, len(f.Pages))
	room := f.source.Size()
	for _, s := range c.Series {
		if s.Err == nil {
			s.Err = s.check(&room)
		}
		// Microscopes write classic files of more than 4 GiB, whose offsets wrap around.
		if s.Err == nil && s.Run == 0 && f.word == 4 && f.source.Size() > math.MaxUint32+1 {
			s.Err = unsupportedf("32-bit offsets in a file of more than 4 GiB, as LSM and NDPI have")
		}
		used[s.First] = true
		for _, p := range s.Pages {
			used[p] = true
		}
	}
	for _, p := range f.Pages {
		if !used[p] {
			c.LeftOut++
		}
		c.HasSubIFDs = c.HasSubIFDs || p.hasSubIFDs
	}
}

// check takes the series' segments from room. Only pages that share their offsets can have more than the file has bytes.
func (s *Series) check(room *int64) error {
	for i, p := range s.Pages {
		if p == nil {
			continue
		}
		if err := p.Check(); err != nil {
			return fmt.Errorf("page %d of the series: %w", i, err)
		}
		if p.Geometry != s.First.Geometry {
			return unsupportedf("a series whose pages differ in size, type or tiling")
		}
		*room -= int64(p.SegmentCount())
		if *room < 0 {
			return damagedf("the series have more strips or tiles than the file has bytes")
		}
	}
	if _, ok := mem.Product(max(s.First.Bits, 8), s.Shape...); !ok {
		return damagedf("a series of shape %v is too large to address", s.Shape)
	}
	return nil
}

// descriptions returns the two descriptions that a directory may have.
func (d *directory) descriptions() [2]string {
	return [2]string{d.text(d.nth(tagImageDescription, 0)), d.text(d.nth(tagImageDescription, 1))}
}

// stack returns the series of pages that are laid out along leading axes. It drops those of length 1.
func stack(first *Page, pages []*Page, lengths []int, letters string) *Series {
	s := &Series{First: first, Pages: pages}
	for i, n := range lengths {
		if n > 1 {
			s.Shape = append(s.Shape, n)
			s.Axes += letters[i : i+1]
		}
	}
	shape, axes := first.shape()
	s.Shape = append(s.Shape, shape...)
	s.Axes += axes
	return s
}

// runFrom returns where count pages begin that lie in one piece after the directory of page i, the
// only one that they have. It returns 0 if they cannot lie so. The file may still be too short for them.
func (f *File) runFrom(ctx context.Context, i, count int) int64 {
	p := f.Pages[i]
	start := p.Run(ctx)
	if start == 0 || int64(count) > math.MaxInt64/2/p.Bytes() {
		return 0
	}
	end := start + int64(count)*p.Bytes()
	for _, other := range f.Pages[i:min(i+2, len(f.Pages))] {
		if start <= other.offset && other.offset < end {
			return 0
		}
	}
	return start
}

// metaMorphSeries returns the stack of an STK file, which has one directory, or nil.
func (f *File) metaMorphSeries(ctx context.Context, d *directory) []*Series {
	first := f.Pages[0]
	planes := int(min(d.field(tagMetaMorphPlanes).count, math.MaxInt32))
	if planes < 2 || len(f.Pages) > 1 || first.Check() != nil {
		return nil
	}
	s := stack(first, nil, []int{planes}, "I")
	s.Run = f.runFrom(ctx, 0, planes)
	if s.Run == 0 {
		s.Err = unsupportedf("a MetaMorph stack that is compressed, or not in one piece")
	}
	return []*Series{s}
}

// plainSeries gathers the pages of each format, wherever they are in the chain.
func (f *File) plainSeries() ([]*Series, error) {
	hasFull := slices.ContainsFunc(f.Pages, func(p *Page) bool { return !p.reduced })
	if !hasFull && f.Pages[0].hasSubIFDs {
		return nil, unsupportedf("only a preview in its pages and the image in a SubIFD, as camera raw files have")
	}
	var groups [][]*Page
	places := map[Format]int{}
	for _, p := range f.Pages {
		if p.reduced && hasFull {
			continue
		}
		place, ok := places[p.Format]
		if !ok {
			place = len(groups)
			places[p.Format] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], p)
	}
	series := make([]*Series, len(groups))
	for i, pages := range groups {
		series[i] = stack(pages[0], pages, []int{len(pages)}, "I")
	}
	return withoutLevels(series), nil
}

// withoutLevels removes the series that continue the pyramid of an earlier one, by a constant
// factor of 2, 3 or 4. Slide scanners write such levels without marking them as reduced.
func withoutLevels(series []*Series) []*Series {
	if len(series) > maxLevelSearch {
		return series
	}
	for i := 0; i < len(series); i++ {
		last, factors := series[i], []int{2, 3, 4}
		for j := i + 1; j < len(series); j++ {
			at := slices.IndexFunc(factors, func(factor int) bool { return series[j].isLevelOf(last, factor) })
			if at >= 0 {
				last, factors = series[j], factors[at:at+1]
				series = slices.Delete(series, j, j+1)
				j--
			}
		}
	}
	return series
}

func (s *Series) isLevelOf(base *Series, factor int) bool {
	if s.Axes != base.Axes || s.First.Bits != base.First.Bits || s.First.SampleFormat != base.First.SampleFormat {
		return false
	}
	for i, n := range base.Shape {
		fits := s.Shape[i] == n
		if strings.IndexByte("XYZ", s.Axes[i]) >= 0 {
			fits = n >= factor && (s.Shape[i] == n/factor || s.Shape[i] == (n-1)/factor+1)
		}
		if !fits {
			return false
		}
	}
	return true
}

// Places has the positions in a series' shape of the axes of its pages. One of length 1 may have none, and is then -1.
type Places struct{ Depth, Height, Width, Samples int }

// Places matches the last axes of the series with those of its pages. It reports false if they do not match.
func (s *Series) Places() (Places, bool) {
	g := s.First.Geometry
	end, ok := len(s.Shape), true
	// take finds the next axis towards the front. Only rows and columns claim an axis of length 1.
	take := func(length int, always bool) int {
		for length > 1 && end > 0 && s.Shape[end-1] == 1 {
			end--
		}
		if end > 0 && s.Shape[end-1] == length && (length > 1 || always) {
			end--
			return end
		}
		ok = ok && length == 1
		return -1
	}
	var p Places
	p.Samples = take(g.Samples, false)
	p.Width = take(g.Image.Width, true)
	p.Height = take(g.Image.Height, true)
	p.Depth = take(g.Image.Depth, false)
	return p, ok
}
