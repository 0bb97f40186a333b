package moments

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

func init() { testenv.SeedProperties() }

// byDefinition returns the mean and the standard deviation, from fractions.
func byDefinition(values []*big.Rat) (mean, std float64) {
	count := big.NewRat(int64(len(values)), 1)
	centre, variance := new(big.Rat), new(big.Rat)
	for _, x := range values {
		centre.Add(centre, x)
	}
	centre.Quo(centre, count)
	for _, x := range values {
		deviation := new(big.Rat).Sub(x, centre)
		variance.Add(variance, deviation.Mul(deviation, deviation))
	}
	root := new(big.Float).SetPrec(6000).SetRat(variance.Quo(variance, count))
	mean, _ = centre.Float64()
	std, _ = root.Sqrt(root).Float64()
	return mean, std
}

func requireExact(r *rapid.T, got *Sums, values []*big.Rat) {
	mean, std := byDefinition(values)
	least, _ := got.Min.Rat(nil)
	greatest, _ := got.Max.Rat(nil)
	if got.Count != int64(len(values)) || got.Mean() != mean || got.Std() != std ||
		least.Cmp(slices.MinFunc(values, (*big.Rat).Cmp)) != 0 || greatest.Cmp(slices.MaxFunc(values, (*big.Rat).Cmp)) != 0 {
		r.Fatalf("%d numbers from %v to %v have the mean %v and the deviation %v; want %v and %v", got.Count, got.Min, got.Max, got.Mean(), got.Std(), mean, std)
	}
}

func TestFloatsAreAddedExactly(t *testing.T) {
	hard := rapid.SampledFrom([]float64{0, math.MaxFloat64, -math.MaxFloat64, 5e-324, -1e-310, 1, 1e20, -1e20})
	floats := rapid.OneOf(hard, rapid.Float64(), rapid.Float64Range(1e9, 1e9+1))
	adder := new(Adder)
	rapid.Check(t, func(r *rapid.T) {
		var total Sums
		var all []*big.Rat
		for _, part := range rapid.SliceOfN(rapid.SliceOfN(floats, 1, 4), 1, 3).Draw(r, "parts") {
			count, times := rapid.IntRange(1, 2).Draw(r, "count"), rapid.IntRange(1, 2).Draw(r, "times")
			for _, x := range slices.Repeat(part, count*times) {
				all = append(all, new(big.Rat).SetFloat64(x))
			}
			part = append(part, math.NaN())
			if count == 1 {
				adder.Add(part)
			} else {
				adder.AddCounted(part, slices.Repeat([]uint32{uint32(count)}, len(part)))
			}
			total.Merge(adder.Take(), int64(times))
		}
		requireExact(r, &total, all)
	})
}

func TestIntegersAreAddedExactly(t *testing.T) {
	adder := new(Adder)
	rapid.Check(t, func(r *rapid.T) {
		signed := rapid.Bool().Draw(r, "signed")
		values := rapid.SliceOfN(rapid.OneOf(rapid.Int64(), rapid.Int64Min(math.MaxInt64-9)), 1, 20).Draw(r, "values")
		var all []*big.Rat
		for _, x := range values {
			exact := new(big.Rat).SetUint64(uint64(x))
			if signed {
				exact.SetInt64(x)
			}
			all = append(all, exact)
		}
		adder.AddIntegers(values, signed)
		requireExact(r, adder.Take(), all)
	})
}

func TestBinsDoNotOverflow(t *testing.T) {
	adder, fullest := new(Adder), math.Nextafter(2, 0)
	adder.Add(slices.Repeat([]float64{fullest}, MostCounted+9))
	adder.AddCounted([]float64{fullest, fullest}, []uint32{MostCounted, MostCounted})
	if s := adder.Take(); s.Count != 3*MostCounted+9 || s.Mean() != fullest || s.Std() != 0 {
		t.Errorf("%d numbers have the mean %v and the deviation %v", s.Count, s.Mean(), s.Std())
	}
}

func TestInfinitiesAreAsInNumPy(t *testing.T) {
	inf, nan, adder := math.Inf(1), math.NaN(), new(Adder)
	for _, c := range []struct {
		values []float64
		mean   float64
	}{{[]float64{1, inf}, inf}, {[]float64{-inf}, -inf}, {[]float64{-inf, 1, inf}, nan}, {[]float64{nan}, nan}} {
		adder.Add(c.values)
		if s := adder.Take(); !math.IsNaN(s.Std()) || s.Mean() != c.mean && !(math.IsNaN(s.Mean()) && math.IsNaN(c.mean)) {
			t.Errorf("%v: the mean is %v and the deviation %v", c.values, s.Mean(), s.Std())
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	adder, values := new(Adder), make([]float64, 2048)
	for i := range values {
		values[i] = 280 + 30*math.Sin(float64(i))
	}
	b.SetBytes(int64(8 * len(values)))
	for b.Loop() {
		adder.Add(values)
	}
}
