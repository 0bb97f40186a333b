package entropy

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLog2(t *testing.T) {
	for v := uint32(1); v < 1<<31; v += v/7 + 1 {
		if got, want := float64(Log2(v))/Unit, math.Log2(float64(v)); math.Abs(got-want) > 0.002 {
			t.Errorf("Log2(%d) is %f, want %f", v, got, want)
		}
	}
}

func TestBits(t *testing.T) {
	var h Histogram
	h.Count([]byte("aaaabbcdaaaabbcd"))
	if got := Bits(h[:]); got != 8*1+4*2+2*3+2*3 {
		t.Errorf("got %d bits", got)
	}
}

// huffmanCost merges the two rarest again and again.
func huffmanCost(counts []uint32) (cost int) {
	counts = slices.DeleteFunc(slices.Clone(counts), func(c uint32) bool { return c == 0 })
	for len(counts) > 1 {
		slices.Sort(counts)
		counts[1] += counts[0]
		counts = counts[1:]
		cost += int(counts[0])
	}
	return cost
}

func TestCodeLengthsAreCompleteAndShort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		counts := make([]uint32, 2+random.IntN(MaxSymbols-1))
		for s := range counts {
			counts[s] = random.Uint32N(900) >> random.IntN(12)
		}
		counts[0]++
		counts[len(counts)-1] += 1 + random.Uint32N(100_000)
		limit, lengths := 9+random.IntN(MaxLength-8), make([]uint8, len(counts))
		perLength := CodeLengths(lengths, counts, limit)

		space := 0
		for s, length := range lengths {
			if (length == 0) != (counts[s] == 0) || int(length) > limit {
				t.Fatalf("a count of %d got %d bits, of at most %d", counts[s], length, limit)
			}
			if length > 0 {
				space += 1 << (MaxLength - length)
				perLength[length]--
			}
		}
		if space != 1<<MaxLength || perLength != [MaxLength + 1]int{} {
			t.Fatalf("%v is not a complete code, or was miscounted", lengths)
		}
		cost, complete := Cost(lengths, counts)
		if best := huffmanCost(counts); !complete || cost < best || cost > best && int(slices.Max(lengths)) < limit {
			t.Fatalf("the code takes %d bits, and the best %d", cost, best)
		}
	}
}

func TestCostNoticesAMissingSymbol(t *testing.T) {
	if _, complete := Cost([]uint8{1, 1, 0}, []uint32{5, 5, 1}); complete {
		t.Error("a code without the third symbol was taken for complete")
	}
}
