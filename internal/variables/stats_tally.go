package variables

import (
	"math"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/numeric/moments"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// tallyRun is how many values are decoded at a time, so that they stay in the processor's cache.
const tallyRun = 2048

// tally is the memory in which one worker sums up stored elements.
type tally struct {
	adder            moments.Adder
	values, unranged [tallyRun]float64
	integers         []int64
	outOfRange       int64

	// histogram counts the elements of a narrow type by their bits.
	histogram []uint32
	distinct  []byte
	counts    []uint32
}

var tallies = sync.Pool{New: func() any { return new(tally) }}

// tallyOf sums up at most [moments.MostCounted] stored elements of a counter's variable.
func tallyOf(c *counter, data []byte) (sums *moments.Sums, outOfRange int64) {
	t := tallies.Get().(*tally)
	t.outOfRange = 0
	switch {
	case c.size <= 2 && len(data)/c.size >= 2<<(8*c.size):
		t.addByHistogram(c, data)
	case c.traits.IsWide():
		t.addIntegers(c, data)
	default:
		for run := range slices.Chunk(data, tallyRun*c.size) {
			t.adder.Add(t.decode(c, run, nil))
		}
	}
	sums, outOfRange = t.adder.Take(), t.outOfRange
	tallies.Put(t)
	return sums, outOfRange
}

// decode returns the values of a run, and counts those outside the valid range.
// counts says how often each stands in the variable, and is nil for once.
func (t *tally) decode(c *counter, run []byte, counts []uint32) []float64 {
	values := c.decoder.Append(t.values[:0], run)
	if c.unranged == nil || !slices.ContainsFunc(values, math.IsNaN) {
		return values
	}
	for i, x := range c.unranged.Append(t.unranged[:0], run) {
		switch {
		case math.IsNaN(x) || !math.IsNaN(values[i]):
		case counts == nil:
			t.outOfRange++
		default:
			t.outOfRange += int64(counts[i])
		}
	}
	return values
}

// addIntegers asks the decoder only which values are missing.
func (t *tally) addIntegers(c *counter, data []byte) {
	signed := c.traits.Type.Kind() != nd.KindUint
	if !c.traits.Masked {
		t.adder.AddIntegers(number.As[int64](data), signed)
		return
	}
	t.integers = t.integers[:0]
	for run := range slices.Chunk(data, tallyRun*c.size) {
		stored := number.As[int64](run)
		for i, x := range t.decode(c, run, nil) {
			if !math.IsNaN(x) {
				t.integers = append(t.integers, stored[i])
			}
		}
	}
	t.adder.AddIntegers(t.integers, signed)
}

// addByHistogram decodes each distinct element once.
func (t *tally) addByHistogram(c *counter, data []byte) {
	if t.histogram == nil {
		t.histogram = make([]uint32, 1<<16)
	}
	if c.size == 1 {
		countElements(t.histogram, data)
	} else {
		countElements(t.histogram, number.As[uint16](data))
	}
	t.distinct, t.counts = t.distinct[:0], t.counts[:0]
	for element, count := range t.histogram[:1<<(8*c.size)] {
		if count == 0 {
			continue
		}
		t.histogram[element] = 0
		t.counts = append(t.counts, count)
		t.distinct = append(t.distinct, byte(element))
		if c.size == 2 {
			t.distinct = append(t.distinct, byte(element>>8))
		}
	}
	counts := t.counts
	for run := range slices.Chunk(t.distinct, tallyRun*c.size) {
		values := t.decode(c, run, counts)
		t.adder.AddCounted(values, counts)
		counts = counts[len(values):]
	}
}

// countElements takes four at a time. Where they are equal, as in a gap, each count would wait for the one before.
func countElements[T uint8 | uint16](histogram []uint32, elements []T) {
	counts := (*[1 << 16]uint32)(histogram)
	for ; len(elements) >= 4; elements = elements[4:] {
		a, b, c, d := elements[0], elements[1], elements[2], elements[3]
		if (a^b)|(a^c)|(a^d) == 0 {
			counts[a] += 4
			continue
		}
		counts[a]++
		counts[b]++
		counts[c]++
		counts[d]++
	}
	for _, element := range elements {
		counts[element]++
	}
}
