package chart

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/plot"

	"github.com/gozarr/zarr/cmd/gozarr/internal/label"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// An axis places bins of neighbouring positions.
type axis struct {
	label string
	// at is the middle of each bin, in ascending order. reversed says that the first is that of the last bin.
	at       []float64
	reversed bool
	// edges, unless nil, has the outer ends of the first and the last bin.
	edges []float64
	// isIndex is true where the places count positions. downwards says that rows run so, as those of an image do.
	isIndex, downwards bool
	// isUnordered is true if the positions run both ways, so that the places only count them.
	isUnordered bool
	// calendar is nil unless the places are dates.
	calendar *calendar
	// names, unless nil, has the text at each place.
	names   []string
	binning binning
}

func nameOf(v *variables.Variable, i int) string {
	return cmp.Or(v.Axes[i].Name, fmt.Sprintf("axis %d", i))
}

func withUnits(name, units string) string {
	if units == "" {
		return name
	}
	return strings.TrimSpace(name + " [" + units + "]")
}

func labelOf(name string, v *variables.Variable) string {
	return withUnits(cmp.Or(label.Attribute(v, "long_name"), name), label.Attribute(v, "units"))
}

// indexAxis places bins by their positions in the array.
func indexAxis(name string, positions nd.Axis, bins binning) *axis {
	middles := bins.middles()
	x := &axis{label: name, binning: bins, isIndex: true, downwards: true}
	for _, middle := range middles {
		x.at = append(x.at, float64(blocks.Position(positions, middle)))
	}
	if !x.sort() {
		x.label += ", in the order selected"
		x.isUnordered = true
		for n, middle := range middles {
			x.at[n] = float64(middle)
		}
	}
	return x
}

// newAxis cuts the positions on a variable's i-th axis into at most the given number of bins.
// They are placed by its coordinate if that is readable and runs one way.
func (c *Chart) newAxis(ctx context.Context, v *variables.Variable, i, bins int) *axis {
	name, positions := nameOf(v, i), v.Axes[i].Positions
	byIndex := indexAxis(name, positions, equalBins(positions.Count, bins))
	labels := c.readLabels(ctx, v, i, byIndex.binning.middles())
	if labels == nil {
		// Positions along an axis such as "longitude" must not pass for its values.
		if v.Axes[i].Name != "" && !byIndex.isUnordered {
			byIndex.label += " (positions)"
		}
		return byIndex
	}
	if labels.Numbers == nil {
		byIndex.nameBins(func(n int) string { return labels.Text(byIndex.bin(n)) })
		return byIndex
	}
	coordinate := v.Axes[i].Coordinate
	x := &axis{label: labelOf(name, coordinate), at: slices.Clone(labels.Numbers), binning: byIndex.binning}
	if !x.sort() {
		byIndex.label += " (positions, since its values do not run one way)"
		return byIndex
	}
	x.calendar = newCalendar(labels.Dates, x.at[0], x.at[len(x.at)-1])
	if x.calendar != nil {
		x.label = cmp.Or(label.Attribute(coordinate, "long_name"), name) + x.calendar.note(label.Calendar(coordinate))
	}
	return x
}

// nameBins has ticks show text. name returns that of the bin that is n-th from the low end.
func (x *axis) nameBins(name func(n int) string) {
	x.names = make([]string, len(x.at))
	for n := range x.names {
		x.names[n] = display.Brief(display.Text(name(n)), 16)
	}
}

// readLabels returns nil if a variable's i-th axis has no coordinate, or with a warning if that is unreadable.
func (c *Chart) readLabels(ctx context.Context, v *variables.Variable, i int, picks []int) *label.Labels {
	coordinate := v.Axes[i].Coordinate
	// The values of a coordinate itself are drawn against their positions.
	if coordinate == nil || coordinate.Node.Path == v.Node.Path {
		return nil
	}
	labels, err := label.Read(ctx, coordinate, picks)
	if err != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the axis %q shows positions, since its coordinate cannot be read: %v", nameOf(v, i), err))
		return nil
	}
	return labels
}

// describePick says where the one selected position of a variable's i-th axis lies.
func (c *Chart) describePick(ctx context.Context, v *variables.Variable, i int) string {
	labels := c.readLabels(ctx, v, i, []int{0})
	if labels == nil || labels.Numbers != nil && math.IsNaN(labels.Numbers[0]) {
		return fmt.Sprintf("%s[%d]", nameOf(v, i), blocks.Position(v.Axes[i].Positions, 0))
	}
	text := labels.Brief(0)
	if labels.IsDate(0) {
		text = strings.Replace(text, "T", " ", 1)
	}
	return nameOf(v, i) + " = " + text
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

// bounds returns the outer edges of the first and the last bin.
func (x *axis) bounds() (lo, hi float64) {
	n := len(x.at)
	switch {
	case x.edges != nil:
		return widen(x.edges[0], x.edges[1])
	case n == 1:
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
	case x.calendar != nil:
		return x.calendar.ticks(lo, hi, max(2, characters/12))
	case x.names != nil:
		return x.nameTicks(characters)
	case x.isIndex:
		return numberTicks(lo, hi, max(2, characters/9), 1)
	}
	return numberTicks(lo, hi, max(2, characters/9), 0)
}

// nameWidth is the room that a name takes across.
func (x *axis) nameWidth() (characters int) {
	for _, name := range x.names {
		characters = max(characters, utf8.RuneCountInString(name))
	}
	return characters + 2
}

// room returns the characters that give an upright axis its ticks. Names get one for each of some lines.
func (x *axis) room(characters, lines int) int {
	if x.names != nil {
		return lines * x.nameWidth()
	}
	return characters
}

func (x *axis) nameTicks(characters int) (ticks []plot.Tick) {
	most := max(1, characters/x.nameWidth())
	for n := 0; n < len(x.at); n += (len(x.at)-1)/most + 1 {
		ticks = append(ticks, plot.Tick{Value: x.at[n], Label: x.names[n]})
	}
	return ticks
}
