package number

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

var bigModes = map[Rounding]big.RoundingMode{
	NearestEven: big.ToNearestEven, NearestAway: big.ToNearestAway, TowardsZero: big.ToZero,
	TowardsPositive: big.ToPositiveInf, TowardsNegative: big.ToNegativeInf,
}

func typeNamed(t *testing.T, name string) Type {
	t.Helper()
	dtype, err := nd.ParseDType(name)
	n, ok := Of(dtype)
	if !ok {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

func TestRoundingToFloatsAgreesWithBigFloat(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, from := range []Type{typeNamed(t, "int64"), typeNamed(t, "uint64"), typeNamed(t, "float64")} {
		for name, precision := range map[string]uint{"float64": 53, "float32": 24, "bfloat16": 8} {
			for mode, bigMode := range bigModes {
				cast := Cast{From: from, To: typeNamed(t, name), Rounding: mode}
				for range 1000 {
					// Few bits, so that ties and near ties are common.
					bits := uint64(1)<<random.IntN(64) | uint64(1)<<random.IntN(12) | random.Uint64()<<random.IntN(128)
					want := new(big.Float).SetPrec(precision).SetMode(bigMode)
					switch x := float64(int64(bits)) / 1024; {
					case from.Float:
						want.SetFloat64(x)
						bits = math.Float64bits(x)
					case from.Signed:
						want.SetInt64(int64(bits))
					default:
						want.SetUint64(bits)
					}
					out := mem.Aligned(cast.To.Size)
					err := cast.Run(out, mem.Bytes([]uint64{bits}))
					if got := cast.To.Floats(new([Block]float64), out)[0]; err != nil || big.NewFloat(got).Cmp(want) != 0 {
						t.Fatalf("%v %#x to %s by %v is %v, %v; want %v", from.DType, bits, name, bigMode, got, err, want)
					}
				}
			}
		}
	}
}

func TestEveryValueOfASmallFloatSurvivesFloat64(t *testing.T) {
	wide := typeNamed(t, "float64")
	for _, name := range []string{"float16", "float8_e3m4", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e8m0fnu", "float6_e3m2fn", "float4_e2m1fn"} {
		small := typeNamed(t, name)
		for bits := range int64(1) << small.Bits {
			in, value, out := mem.Aligned(small.Size), mem.Aligned(8), mem.Aligned(small.Size)
			small.PutInts(in, []int64{bits})
			up, down := Cast{From: small, To: wide}, Cast{From: wide, To: small, Rounding: Rounding(bits % 5)}
			if up.Run(value, in) != nil || down.Run(out, value) != nil || string(in) != string(out) && !math.IsNaN(As[float64](value)[0]) {
				t.Fatalf("%s % x comes back as % x", name, in, out)
			}
		}
	}
}
