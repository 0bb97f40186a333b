package codec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// realNumber returns the arithmetic of an integer or float type.
func realNumber(t nd.DType) (number.Type, bool) {
	n, ok := number.Of(t)
	return n, ok && t != nd.Bool && !isTime(t)
}

func (in Input) realNumber() (number.Type, error) {
	t, ok := realNumber(in.DType)
	if !ok {
		return t, in.wrongType("integers or floats")
	}
	return t, in.needElements()
}

// packedNumber reads a number of type t that is spelled as a fill value.
func packedNumber(key string, value any, t number.Type) ([]byte, error) {
	given := value
	if v := reflect.ValueOf(value); v.Kind() == reflect.String {
		text := v.String()
		if digits, ok := strings.CutPrefix(text, "0x"); ok && t.Float {
			if n, err := strconv.ParseUint(digits, 16, t.Bits); err == nil {
				return aligned(binary.LittleEndian.AppendUint64(nil, n), t.Size), nil
			}
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && !t.Float {
			value = n
		} else if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			value = n
		} else if x, ok := asFloat(text); ok {
			value = x
		}
	}
	fill, err := nd.NewFill(t.DType, value)
	if err != nil || value == nil {
		return nil, badSetting(key, given, "a value of type "+t.DType.String())
	}
	return aligned(fill.Bits(), t.Size), nil
}

// aligned returns b, cut or padded to a size, in memory that suits any number.
func aligned(b []byte, size int) []byte {
	out := mem.Aligned(size)
	copy(out, b)
	return out
}

// bindWithFill returns f as an ArrayToArray whose fill value is encoded like an element.
func (f *filter) bindWithFill(in Input) (*arrayFilter, error) {
	encoded := mem.Aligned(f.encoded.Size())
	if err := f.encode(encoded, aligned(in.Fill.Bits(), in.DType.Size())); err != nil {
		return nil, fmt.Errorf("the fill value: %w", err)
	}
	fill, err := nd.FillFromBits(f.encoded.DType, encoded)
	return &arrayFilter{f, output{in.Shape, f.encoded.DType, fill}}, err
}

func newCastValue(config Config, in Input) (any, error) {
	from, err := in.realNumber()
	if err != nil {
		return nil, err
	}
	name := config["data_type"]
	if object, ok := asConfig(name); ok {
		name = object["name"]
	}
	target, _ := nd.ParseDType(fmt.Sprint(name))
	to, ok := realNumber(target)
	if !ok {
		return nil, badSetting("data_type", config["data_type"], "an integer or float type")
	}
	rounding, err := config.choice("rounding", "nearest-even",
		"nearest-even", "towards-zero", "towards-positive", "towards-negative", "nearest-away")
	if err != nil {
		return nil, err
	}
	overflow := number.Fail
	if config["out_of_range"] != nil {
		i, err := config.choice("out_of_range", "", "clamp", "wrap")
		overflow = number.Clamp + number.Overflow(i)
		if err != nil || overflow == number.Wrap && to.Float {
			return nil, badSetting("out_of_range", config["out_of_range"], "clamp, or wrap for an integer type")
		}
	}
	encode := &number.Cast{From: from, To: to, Rounding: number.Rounding(rounding), Overflow: overflow}
	decode := &number.Cast{From: to, To: from, Rounding: encode.Rounding, Overflow: overflow}
	maps, err := setting(config, "scalar_map", nil, "an object", asConfig)
	if err = cmp.Or(err, maps.only("encode", "decode"), readScalarMap(encode, maps, "encode"), readScalarMap(decode, maps, "decode")); err != nil {
		return nil, err
	}
	f := &filter{decoded: in.storedType(), encoded: storedType{DType: target}, encode: encode.Run, decode: decode.Run, fragile: true}
	bound, err := f.bindWithFill(in)
	if err != nil {
		return nil, err
	}
	f.note(checkFillSurvives(in.Fill, bound.fill, decode))
	return bound, nil
}

func readScalarMap(cast *number.Cast, maps Config, key string) error {
	pairs, err := setting(maps, key, nil, "a list of pairs", asList)
	for _, item := range pairs {
		pair, _ := asList(item)
		if len(pair) != 2 {
			return badSetting("scalar_map", item, "a pair")
		}
		from, fromErr := packedNumber("scalar_map", pair[0], cast.From)
		to, toErr := packedNumber("scalar_map", pair[1], cast.To)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		cast.Map(from, to)
	}
	return err
}

// checkFillSurvives refuses a cast after which the unwritten elements of a
// stored chunk would differ from those of an absent one.
func checkFillSurvives(fill, encoded nd.Fill, decode *number.Cast) error {
	t := &decode.To
	want, got := aligned(fill.Bits(), t.Size), mem.Aligned(t.Size)
	if err := decode.Run(got, aligned(encoded.Bits(), decode.From.Size)); err != nil {
		return fmt.Errorf("the fill value: %w", err)
	}
	var a, b [number.Block]float64
	if string(want) == string(got) || t.Float && cmp.Compare(t.Floats(&a, want)[0], t.Floats(&b, got)[0]) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the fill value %v does not survive the cast to %v", nd.ErrType, fill, decode.From.DType)
}

func newScaleOffset(config Config, in Input) (any, error) {
	t, err := in.realNumber()
	if err != nil {
		return nil, err
	}
	// Each is held both ways, and the one that suits the type is used.
	ints, floats := [2]int64{1, 0}, [2]float64{1, 0}
	for i, key := range []string{"scale", "offset"} {
		if config[key] != nil {
			packed, err := packedNumber(key, config[key], t)
			if err != nil {
				return nil, err
			}
			ints[i], floats[i] = t.Ints(new([number.Block]int64), packed)[0], t.Floats(new([number.Block]float64), packed)[0]
		}
	}
	if floats[0] == 0 {
		return nil, badSetting("scale", config["scale"], "a number other than 0")
	}
	f := &filter{decoded: in.storedType(), encoded: in.storedType()}
	if t.Float {
		arithmetic, store := affineFor(t, floats[0], floats[1], true), number.NumPyCast(t, t, true)
		f.encode = (&formula{t, store, shiftAndScale, arithmetic}).run
		f.decode, f.fragile = (&formula{t, store, unscaleAndShift, arithmetic}).run, true
	} else {
		a := &intAffine{t, ints[0], ints[1]}
		f.encode = func(dst, src []byte) error { return a.run(dst, src, a.encode) }
		f.decode = func(dst, src []byte) error { return a.run(dst, src, a.decode) }
	}
	return f.bindWithFill(in)
}

// intAffine scales integers. Each step must give exactly a value of their type.
type intAffine struct {
	number.Type
	scale, offset int64
}

func (a *intAffine) run(dst, src []byte, apply func(int64) (int64, bool)) error {
	var block [number.Block]int64
	for i := 0; i*a.Size < len(src); i += number.Block {
		values := a.Ints(&block, a.Part(src, i))
		for j, v := range values {
			var ok bool
			values[j], ok = apply(v)
			if !ok {
				return fmt.Errorf("scaling %v: %w", a.Int(v), a.Unfit("the result"))
			}
		}
		a.PutInts(a.Part(dst, i), values)
	}
	return nil
}

func (a *intAffine) encode(v int64) (int64, bool) {
	shifted := v - a.offset
	scaled := shifted * a.scale
	var overflow bool
	if a.Signed {
		overflow = (shifted < v) != (a.offset > 0) || scaled/a.scale != shifted || shifted == math.MinInt64 && a.scale == -1
	} else {
		high, _ := bits.Mul64(uint64(shifted), uint64(a.scale))
		overflow = uint64(v) < uint64(a.offset) || high != 0
	}
	return scaled, !overflow && a.Wrap(shifted) == shifted && a.Wrap(scaled) == scaled
}

func (a *intAffine) decode(v int64) (int64, bool) {
	quotient := v / a.scale
	if !a.Signed {
		quotient = int64(uint64(v) / uint64(a.scale))
	}
	// Whatever was inexact or overflowed does not encode to v again.
	result := a.Wrap(quotient + a.offset)
	again, ok := a.encode(result)
	return result, ok && again == v
}

// castIsLossy is true for rounding in one direction. After scale_offset, a decoded
// value may fall just short of its stored step, and so move on by a whole one.
func castIsLossy(config map[string]any) bool {
	rounding, _ := config["rounding"].(string)
	return strings.HasPrefix(rounding, "towards-")
}
