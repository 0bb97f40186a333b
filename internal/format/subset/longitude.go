package subset

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

const (
	circle = 360
	// maxTurns is how many circles a label may lie from the longitude that it is asked by.
	maxTurns = 3
)

// matchLongitudes takes a range to run from west to east, in any convention.
func (n numbers) matchLongitudes(c Condition, isAxis bool) (matches, error) {
	west, east, isRange, err := parseEnds(c)
	switch {
	case err != nil:
		return matches{}, err
	case !isRange:
		return n.oneLongitude(west, c.Test)
	case west == nil || east == nil:
		return n.match(c) // one end alone bounds nothing on a circle
	}
	wraps := west.Cmp(east) > 0
	for turns := 0; turns < maxTurns && west.Cmp(east) > 0; turns++ {
		east = turned(east, 1)
	}
	found := n.longitudesBetween(west, east)
	if found == nil {
		return matches{}, n.nothing("no value lies there")
	}
	isJoined := slices.ContainsFunc(found, func(l longitude) bool { return l.turns != found[0].turns })
	if isJoined && isAxis {
		found = join(found)
	}
	var m matches
	for _, l := range found {
		m.positions = append(m.positions, l.position)
		m.degrees = append(m.degrees, float64(l.turns*circle))
	}
	if !slices.ContainsFunc(found, func(l longitude) bool { return l.turns != 0 }) {
		m.degrees = nil
	}
	if least, largest := n.extremes(); wraps && n.Values[largest]-n.Values[least] < circle/2 {
		m.warning = "this runs eastwards round the globe; for the values between the two, give the western one first"
	}
	return m, nil
}

func turned(x *big.Rat, turns int) *big.Rat {
	return new(big.Rat).Add(x, big.NewRat(int64(turns*circle), 1))
}

// longitude is a position, and the label that it gets by some turns.
type longitude struct {
	position, turns int
	label           float64
}

// longitudesBetween returns, in stored order, each position that some turns bring into the range.
// Unless the range holds the whole axis as it is, each gets the most western label that it can.
func (n numbers) longitudesBetween(west, east *big.Rat) (found []longitude) {
	var tests []func(int) bool
	for turns := -maxTurns; turns <= maxTurns; turns++ {
		tests = append(tests, n.between(turned(west, -turns), turned(east, -turns), true))
	}
	least, largest := n.extremes()
	holdsAll := tests[maxTurns](least) && tests[maxTurns](largest)
	for i, x := range n.Values {
		first := slices.IndexFunc(tests, func(test func(int) bool) bool { return test(i) })
		if first < 0 {
			continue
		}
		turns := first - maxTurns
		if holdsAll {
			turns = 0
		}
		found = append(found, longitude{i, turns, x + float64(turns*circle)})
	}
	return found
}

// join orders longitudes from west to east. Where an axis repeats a meridian, as 0 and 360, it keeps the one that is turned less.
func join(found []longitude) (joined []longitude) {
	// A float32 near 360 is rounded by less than this.
	const sameMeridian = 1e-4
	slices.SortStableFunc(found, func(a, b longitude) int { return cmp.Compare(a.label, b.label) })
	joined = append(joined, found[0])
	for i, l := range found[1:] {
		last := &joined[len(joined)-1]
		// On a very fine grid, neighbours across the seam are that near too.
		isFine := i > 0 && last.label-found[i-1].label < 2*sameMeridian && last.turns == found[i-1].turns
		switch {
		case l.turns == last.turns || l.label-last.label > sameMeridian || isFine && l.label != last.label:
			joined = append(joined, l)
		case l.turns*l.turns < last.turns*last.turns:
			*last = l
		}
	}
	return joined
}

// oneLongitude returns the position at a meridian, or unless the test is [Equal], the nearest.
func (n numbers) oneLongitude(asked *big.Rat, test Test) (matches, error) {
	x, _ := asked.Float64()
	if math.Abs(x) > maxTurns*circle {
		return matches{}, n.nothing("that is no longitude")
	}
	equal := n.find(asked, asked, true)
	if equal == nil && test == Equal {
		if found := n.longitudesBetween(asked, asked); found != nil {
			label := turned(asked, -found[0].turns)
			equal = n.find(label, label, true)
		}
	}
	if equal != nil || test == Equal {
		return n.one(equal)
	}
	p := n.circle()
	if len(p.sorted) == 0 {
		return matches{}, n.nothing("no value is finite")
	}
	return n.nearest(p, eastOf(p.origin, x))
}

// eastOf returns the label of a meridian that lies less than one turn east of an origin.
func eastOf(origin, x float64) float64 { return x - circle*math.Floor((x-origin)/circle) }

// placesOnCircle cuts the circle in the axis's widest gap, whose sides are then its ends.
func placesOnCircle(longitudes []float64) places {
	var sorted []float64
	for _, x := range longitudes {
		if place := eastOf(0, x); isPresent(place) {
			sorted = append(sorted, place)
		}
	}
	if sorted == nil {
		return places{}
	}
	slices.Sort(sorted)
	sorted = append(sorted, sorted[0]+circle)
	var widest, origin float64
	for i, place := range sorted[1:] {
		if gap := place - sorted[i]; gap > widest {
			widest = gap
			origin = place - gap/2
		}
	}
	of := make([]float64, len(longitudes))
	for i, x := range longitudes {
		of[i] = eastOf(origin, x)
	}
	p := placesOf(of)
	p.origin = origin
	return p
}

// Relabel adds a shift to some of the values of the array n, which lie in C order. Their axis
// number axis is the shift's, and begins at its position start. It fails if n's type cannot hold the sums.
func Relabel(n *metadata.Node, shift convention.Shift, values nd.View, axis, start int) error {
	encoding, err := convention.EncodingAlone(n, nil, nil)
	if err != nil {
		return err
	}
	data, err := values.Bytes()
	if err != nil {
		return err
	}
	size, length, stride := values.DType().Size(), values.Shape()[axis], 1
	for _, extent := range values.Shape()[axis+1:] {
		stride *= extent
	}
	for i := range values.Len() {
		if !encoding.Shift(data[i*size:][:size], shift.Degrees[start+i/stride%length]) {
			return fmt.Errorf("%w: its encoding as %v cannot hold the longitudes as they were asked for; ask in the axis's own convention", nd.ErrType, values.DType())
		}
	}
	return nil
}
