package chart

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/plot"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// An axis places bins of neighbouring positions.
type axis struct {
	label string
	// at is the middle of each bin, in ascending order. reversed says that the first is that of the last bin.
	at       []float64
	reversed bool
	// isIndex is true without coordinates, and isDate for seconds since 1970.
	isIndex, isDate bool
	// binSize is how many positions share a bin.
	binSize int
}

func nameOf(a *zarr.Array, i int) string {
	if dims := a.Dims(); dims != nil && dims[i] != "" {
		return dims[i]
	}
	return fmt.Sprintf("axis %d", i)
}

func labelOf(name string, attrs zarr.Attrs, withUnits bool) string {
	long, _ := attrs["long_name"].(string)
	name = cmp.Or(long, name)
	if units, _ := attrs["units"].(string); units != "" && withUnits {
		return strings.TrimSpace(name + " [" + units + "]")
	}
	return name
}

// newAxis cuts the positions on an array's i-th axis into at most the given number of bins.
func newAxis(ctx context.Context, a *zarr.Array, i int, positions nd.Axis, bins int) axis {
	x := axis{binSize: (positions.Count-1)/bins + 1}
	var middles []int
	for first := 0; first < positions.Count; first += x.binSize {
		middles = append(middles, first+(min(x.binSize, positions.Count-first)-1)/2)
	}
	if x.readCoordinates(ctx, a, i, positions, middles) && x.sort() {
		return x
	}
	x = axis{label: nameOf(a, i), binSize: x.binSize, isIndex: true}
	for _, middle := range middles {
		x.at = append(x.at, float64(blocks.Position(positions, middle)))
	}
	if !x.sort() {
		x.label += ", in the order selected"
		for n, middle := range middles {
			x.at[n] = float64(middle)
		}
	}
	return x
}

// sort makes the places ascend, and reports whether they run one way.
func (x *axis) sort() bool {
	rises := func() bool {
		for i, at := range x.at {
			if !(math.Abs(at) < 1e300) || i > 0 && at <= x.at[i-1] {
				return false
			}
		}
		return true
	}
	if rises() {
		return true
	}
	slices.Reverse(x.at)
	x.reversed = rises()
	return x.reversed
}

// readCoordinates reads from the array beside a that is named as its i-th axis, if there is one that suits.
func (x *axis) readCoordinates(ctx context.Context, a *zarr.Array, i int, positions nd.Axis, picks []int) bool {
	parent, name := path.Split(a.Path())
	dim := nameOf(a, i)
	if name == "" || name == dim || a.Dims() == nil {
		return false
	}
	c, err := zarr.Open(ctx, a.Store(), keypath.Join(strings.TrimSuffix(parent, "/"), dim))
	if err != nil || !slices.Equal(c.Shape(), a.Shape()[i:i+1]) {
		return false
	}
	encoding, err := cf.Of(c.DType(), nd.Fill{}, c.Attrs())
	if err != nil {
		return false
	}
	d, err := cf.NewDecoder(encoding.Unmasked())
	if err != nil {
		return false
	}
	positions.Dropped = false
	view, err := blocks.Pick(ctx, (*handle.Ref)(c).Current(), nd.Region{Axes: []nd.Axis{positions}}, [][]int{picks})
	if err != nil {
		return false
	}
	data, err := view.Bytes()
	x.at = d.Append(nil, data)
	x.isDate = toSeconds(encoding, x.at)
	x.label = labelOf(dim, c.Attrs(), !x.isDate)
	return err == nil
}

// toSeconds turns an array's decoded times into seconds since 1970, if they are dates of the usual calendar.
func toSeconds(e cf.Encoding, times []float64) bool {
	const farthest = 1e13 // 300,000 years
	origin, step, isDate := e.UnixTime()
	tooFar := func(x float64) bool { return !(math.Abs(origin+x*step) < farthest) }
	if !isDate || slices.ContainsFunc(times, tooFar) {
		return false
	}
	for i, x := range times {
		times[i] = origin + x*step
	}
	return true
}

// bounds returns the outer edges of the first and the last bin.
func (x *axis) bounds() (lo, hi float64) {
	n := len(x.at)
	if n == 1 {
		return widen(x.at[0]-0.5, x.at[0]+0.5)
	}
	return widen(x.at[0]-(x.at[1]-x.at[0])/2, x.at[n-1]+(x.at[n-1]-x.at[n-2])/2)
}

// bin returns the number of the bin that is n-th from the low end.
func (x *axis) bin(n int) int {
	if x.reversed {
		return len(x.at) - 1 - n
	}
	return n
}

// sample returns the nearest bin for each of n even steps from the low end to the high.
func (x *axis) sample(n int) []int {
	lo, hi := x.bounds()
	bins, nearest := make([]int, n), 0
	for i := range bins {
		at := lo + (hi-lo)*(float64(i)+0.5)/float64(n)
		for nearest+1 < len(x.at) && x.at[nearest+1]-at < at-x.at[nearest] {
			nearest++
		}
		bins[i] = x.bin(nearest)
	}
	return bins
}

// ticks returns about as many ticks as fit in the given number of characters.
func (x *axis) ticks(lo, hi float64, characters int) []plot.Tick {
	switch {
	case x.isDate && hi-lo > 2:
		return dateTicks(lo, hi, max(2, characters/12))
	case x.isIndex:
		return numberTicks(lo, hi, max(2, characters/9), 1)
	}
	return numberTicks(lo, hi, max(2, characters/9), 0)
}

// describePick says where the one selected position of an array's i-th axis lies.
func describePick(ctx context.Context, a *zarr.Array, i int, positions nd.Axis) string {
	x := newAxis(ctx, a, i, positions, 1)
	switch {
	case x.isDate:
		return nameOf(a, i) + " = " + strings.TrimSuffix(time.Unix(int64(x.at[0]), 0).UTC().Format(time.DateTime), " 00:00:00")
	case x.isIndex:
		return fmt.Sprintf("%s[%d]", nameOf(a, i), blocks.Position(positions, 0))
	}
	return fmt.Sprintf("%s = %.7g", nameOf(a, i), x.at[0])
}
