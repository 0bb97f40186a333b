package pickle

import (
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/x448/float16"
)

// assignBasic stores a value that has no parts, and reports whether it fits.
func assignBasic(dst reflect.Value, value any) bool {
	src := reflect.ValueOf(value)
	switch v := value.(type) {
	case bool, string:
		return dst.Kind() == src.Kind() && set(dst, src.Convert(dst.Type()).Interface())
	case []byte, ByteArray:
		if dst.Kind() != reflect.Slice || dst.Type().Elem().Kind() != reflect.Uint8 {
			return false
		}
		dst.SetBytes(src.Bytes())
		return true
	case DateTime:
		return set(dst, v.Time)
	case Date:
		return set(dst, v.Time)
	case TimeDelta:
		d := time.Duration(v.Days)*24*time.Hour + time.Duration(v.Seconds)*time.Second + time.Duration(v.Microseconds)*time.Microsecond
		return timeDelta(d) == v && set(dst, d)
	case int64:
		return assignInteger(dst, big.NewInt(v))
	case uint64:
		return assignInteger(dst, new(big.Int).SetUint64(v))
	case *big.Int:
		return assignInteger(dst, v)
	case float32, float64:
		return assignFloat(dst, src.Float())
	case complex64, complex128:
		if !dst.CanComplex() || dst.OverflowComplex(src.Complex()) {
			return false
		}
		dst.SetComplex(src.Complex())
		return true
	}
	return false
}

// set stores value if it has dst's very type.
func set(dst reflect.Value, value any) bool {
	fits := dst.Type() == reflect.TypeOf(value)
	if fits {
		dst.Set(reflect.ValueOf(value))
	}
	return fits
}

func assignInteger(dst reflect.Value, n *big.Int) bool {
	switch {
	case dst.Type() == durationType:
		return false // the unit is unknown
	case dst.Type() == bigIntType:
		return set(dst, *new(big.Int).Set(n))
	case dst.Type() == float16Type || dst.CanFloat() || dst.CanComplex():
		x, accuracy := n.Float64()
		return accuracy == big.Exact && narrowed(dst, x) == x && assignFloat(dst, x)
	case dst.CanInt() && n.IsInt64() && !dst.OverflowInt(n.Int64()):
		dst.SetInt(n.Int64())
	case dst.CanUint() && n.IsUint64() && !dst.OverflowUint(n.Uint64()):
		dst.SetUint(n.Uint64())
	default:
		return false
	}
	return true
}

// narrowed returns x rounded to the precision of dst.
func narrowed(dst reflect.Value, x float64) float64 {
	switch {
	case dst.Type() == float16Type:
		return float64(float16.Fromfloat32(float32(x)).Float32())
	case dst.Kind() == reflect.Float32 || dst.Kind() == reflect.Complex64:
		return float64(float32(x))
	}
	return x
}

func assignFloat(dst reflect.Value, x float64) bool {
	switch {
	case math.IsInf(narrowed(dst, x), 0) != math.IsInf(x, 0):
		return false
	case dst.Type() == float16Type:
		return set(dst, float16.Fromfloat32(float32(x)))
	case dst.CanFloat():
		dst.SetFloat(x)
	case dst.CanComplex():
		dst.SetComplex(complex(x, 0))
	case x != math.Trunc(x) || math.IsInf(x, 0):
		return false
	default:
		n, _ := big.NewFloat(x).Int(nil)
		return assignInteger(dst, n)
	}
	return true
}
