package cf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// recoding is a v2 variable, before and after a change.
type recoding struct {
	source, target Stored
	*Recoder
	notes string
}

func planRecoding(t testing.TB, dtype string, fill any, attrs string, c Change) (r recoding, err error) {
	t.Helper()
	parsed, parseErr := jsondoc.Parse([]byte(attrs))
	r.source.DType, err = nd.ParseDType(dtype)
	if fill != nil && err == nil {
		r.source.Fill, err = nd.NewFill(r.source.DType, fill)
	}
	if err := errors.Join(parseErr, err); err != nil {
		t.Fatal(err)
	}
	r.source.Format, r.source.Attrs = 2, parsed.(map[string]any)
	e, _ := Of(r.source.DType, r.source.Fill, r.source.Attrs)
	r.target, r.Recoder, err = Recode(r.source, e, c, func(text string) { r.notes += text })
	return r, err
}

func (r recoding) convertAll(t *testing.T, values []any) (string, error) {
	t.Helper()
	text := r.target.DType.String()
	for _, value := range values {
		element, err := nd.NewFill(r.source.DType, value)
		if err != nil {
			t.Fatal(err)
		}
		if r.Recoder != nil {
			if element, err = r.Element(element); err != nil {
				return "", err
			}
		}
		text += fmt.Sprint(" ", element.Value())
	}
	attrs, err := jsondoc.Format(r.target.Attrs, "")
	return fmt.Sprintf("%s; fill %v; %s", text, r.target.Fill.Value(), strings.NewReplacer(`"`, "", " ", "").Replace(string(attrs))), err
}

func TestRecode(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	decode := Change{Decode: true}
	to := func(t nd.DType) Change { return Change{DType: t} }
	keep := func(bits int) Change { return Change{Round: true, KeepBits: bits} }
	half, _ := nd.ParseDType("float16")
	for _, c := range []struct {
		name, dtype string
		fill        any
		attrs       string
		change      Change
		values      []any
		// want is the target, or a part of the error. note is a part of what is noted.
		want, note string
	}{
		{"packed", "int16", -9, `{"scale_factor": 0.5, "add_offset": 10, "missing_value": [-8, -7], "valid_range": [0, 10]}`, decode,
			[]any{1, -9, -7, 20}, "float64 10.5 NaN NaN 20; fill NaN; {valid_range:[10.0,15.0]}", ""},
		{"a negative scale turns the range", "int8", nil, `{"scale_factor": -2, "valid_min": 1}`, decode, []any{3}, "float64 -6; fill <nil>; {valid_max:-2.0}", ""},
		{"an empty range bounds nothing", "int8", nil, `{"scale_factor": 2, "valid_range": [2, 1]}`, decode, []any{3}, "float64 6; fill <nil>; {}", ""},
		{"extremes in stored numbers", "int16", nil, `{"scale_factor": 0.25, "actual_range": [4, 30000]}`, decode, nil, "float64; fill <nil>; {actual_range:[1.0,7500.0]}", ""},
		{"a packed zero is missing", "uint8", 0, `{"scale_factor": 2}`, decode, []any{0, 1}, "float64 NaN 2; fill NaN; {}", ""},
		{"a plain zero is in doubt", "uint8", 0, `{}`, decode, []any{0}, "uint8 0; fill 0; {}", "its zeros stay"},
		{"and stays so", "uint8", 0, `{"missing_value": 9}`, decode, []any{0, 9}, "float32 0 NaN; fill 0; {}", "its zeros stay"},
		{"unsigned", "int8", nil, `{"_Unsigned": "true", "valid_range": [0, -6], "flag_values": [1, -2]}`, decode,
			[]any{-2}, "uint8 254; fill <nil>; {flag_values:[1,254],valid_range:[0,250]}", ""},
		{"unsigned with a gap", "int8", -1, `{"_Unsigned": "true"}`, to(nd.Int16), []any{-2, -1}, "int16 254 255; fill 255; {}", ""},
		{"rasterio's nodata", "int32", nil, `{"nodata": -1, "STATISTICS_MEAN": 3, "scale_factor": 2}`, decode, []any{-1, 1}, "float64 NaN 2; fill <nil>; {}", "STATISTICS"},
		{"bit fields", "uint8", 255, `{"flag_masks": [1, 2]}`, decode, []any{3}, "uint8 3; fill 255; {flag_masks:[1,2]}", "stay integers"},
		{"dates", "int32", nil, `{"units": "days since 2000-01-01"}`, to(nd.Float32), nil, "int32; fill <nil>; {units:dayssince2000-01-01}", "dates"},
		{"durations", "float64", nil, `{"units": "hours"}`, keep(1), []any{7}, "float64 7; fill <nil>; {units:hours}", "durations"},
		{"a period is measured", "float64", nil, `{"units": "s"}`, keep(1), []any{7}, "float64 8; fill <nil>; {units:s}", ""},
		{"large integers", "int64", -1, `{}`, decode, []any{1<<53 + 1}, "cannot be stored exactly", ""},

		{"the packing stays", "int16", -9, `{"scale_factor": 0.5, "valid_range": [1.0, 2.0]}`, to(nd.Float32), []any{3, -9},
			"float32 3 -9; fill -9; {scale_factor:0.5,valid_range:[2.0,4.0]}", ""},
		{"a missing value that rounds", "float64", -9999.9, `{"actual_range": [0.1, 2]}`, to(nd.Float32), []any{-9999.9, 0.1, math.Copysign(0, -1), inf},
			"float32 NaN 0.1 -0 +Inf; fill NaN; {actual_range:[0.10000000149011612,2.0]}", ""},
		{"next to a missing value", "float64", 1, `{}`, to(nd.Float32), []any{1, 1 + 1e-12, 1 - 1e-12}, "float32 1 1.0000001 0.99999994; fill 1; {}", ""},
		{"just outside the range", "float64", nil, `{"valid_range": [1, 2]}`, to(nd.Float32), []any{2 + 1e-12, 1 - 1e-12, 2 - 1e-12},
			"float32 2.0000002 0.99999994 2; fill <nil>; {valid_range:[1,2]}", ""},
		{"a wider float", "float32", nil, `{"valid_max": 0.1}`, to(nd.Float64), nil, "float64; fill <nil>; {valid_max:0.10000000149011612}", ""},
		{"too large a float", "float32", nil, `{}`, to(half), []any{70000}, "does not fit", ""},
		{"NaN in integers", "float32", nan, `{"valid_max": 1000.5}`, to(nd.Int8), []any{nan, 127}, "int8 -128 127; fill -128; {valid_max:127}", ""},
		{"from a small float", "float16", nan, `{}`, to(nd.Uint8), []any{nan, 7}, "uint8 255 7; fill 255; {}", ""},
		{"the substitute is taken", "float32", nan, `{}`, to(nd.Uint8), []any{255}, "would become the target's missing value", ""},
		{"nowhere to state it", "float32", nan, `{}`, Change{DType: nd.Int8, ValuesOnly: true}, []any{nan}, "no missing value", ""},
		{"one missing value of two fits", "int16", -999, `{"missing_value": -9}`, to(nd.Int8), []any{-999, -9}, "int8 -9 -9; fill -9; {missing_value:-9}", ""},
		{"a fraction", "float32", nil, `{}`, to(nd.Int16), []any{0.5}, "cannot be stored exactly", ""},
		{"too large an integer", "int32", nil, `{}`, to(nd.Uint8), []any{-1}, "-1 does not fit uint8", ""},
		{"every bit of an integer", "uint64", 7, `{}`, to(nd.Int64), []any{1<<63 - 1, 7}, "int64 9223372036854775807 7; fill 7; {}", ""},
		{"unpacked to integers", "int16", -1, `{"scale_factor": 0.1}`, Change{Decode: true, DType: nd.Int8}, []any{30, -1}, "int8 3 -128; fill -128; {}", ""},
		{"a count", "int32", nil, `{}`, to(nd.Float32), []any{1<<24 + 1}, "cannot be stored exactly", ""},
		{"unless rounding is asked for", "int32", nil, `{}`, Change{DType: nd.Float32, Round: true, KeepBits: 23}, []any{1<<24 + 1}, "float32 1.6777216e+07; fill <nil>; {}", ""},
		{"a flag that no value has", "int16", nil, `{"flag_values": [1, 300]}`, to(nd.Int8), nil, "the code 300", ""},

		{"ties go to even", "float32", nil, `{}`, keep(1), []any{1.25, 1.75, -2.5, math.MaxFloat32, inf}, "float32 1 2 -2 2.5521178e+38 +Inf; fill <nil>; {}", ""},
		{"powers of two", "float64", nil, `{"actual_range": [5, 7]}`, keep(0), []any{5, 7}, "float64 4 8; fill <nil>; {actual_range:[4.0,8.0]}", ""},
		{"gaps and edges", "float32", 9, `{"missing_value": 4, "valid_max": 15}`, keep(1), []any{9, 4, 4.25, 8.5, 15, 15.5},
			"float32 9 4 4.25 8 15 16; fill 9; {missing_value:4,valid_max:15}", ""},
		{"flags", "float32", nil, `{"flag_values": [7]}`, keep(1), []any{7}, "float32 7; fill <nil>; {flag_values:[7]}", "flags"},
		{"packed integers", "int16", nil, `{"scale_factor": 2}`, keep(1), []any{7}, "int16 7; fill <nil>; {scale_factor:2}", "decode them"},
		{"counts with gaps", "int16", -1, `{}`, Change{Decode: true, Round: true, KeepBits: 1}, []any{7, -1}, "float32 7 NaN; fill NaN; {}", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, err := planRecoding(t, c.dtype, c.fill, c.attrs, c.change)
			got := ""
			if err == nil {
				got, err = r.convertAll(t, c.values)
			}
			if isRefusal := !strings.Contains(c.want, ";"); isRefusal && (!errors.Is(err, nd.ErrType) || !strings.Contains(err.Error(), c.want)) || !isRefusal && got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			if !strings.Contains(r.notes, c.note) || c.note == "" && r.notes != "" {
				t.Errorf("noted %q, want %q", r.notes, c.note)
			}
		})
	}
}

func TestRecodeKeepsOrRefusesPayloads(t *testing.T) {
	const vcfMissing = 0x7f800001
	payload, _ := nd.FillFromBits(nd.Float32, binary.LittleEndian.AppendUint32(nil, vcfMissing))
	r, err := planRecoding(t, "float32", -1, `{}`, Change{Decode: true, Round: true, KeepBits: 3})
	if got, convertErr := r.Element(payload); got != payload || errors.Join(err, convertErr) != nil {
		t.Errorf("got %x, %v, %v", got.Bits(), err, convertErr)
	}
	r, _ = planRecoding(t, "float32", nil, `{}`, Change{DType: nd.Float64})
	if _, err := r.Element(payload); !errors.Is(err, nd.ErrType) {
		t.Errorf("got %v", err)
	}
}

// The target is read by its own attributes, as any other variable would be.
func TestRecodeKeepsWhatIsMissingAndValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	decoded := func(s Stored, data []byte) (all, valid []float64) {
		e, _ := Of(s.DType, s.Fill, s.Attrs)
		for i, e := range []Encoding{e.WithoutRange(), e} {
			d, err := NewDecoder(e)
			if err != nil {
				t.Fatal(err)
			}
			*[]*[]float64{&all, &valid}[i] = d.Append(nil, data)
		}
		return all, valid
	}
	for range 500 {
		dtype := []string{"int16", "int32", "float32", "float64"}[random.IntN(4)]
		attrs := fmt.Sprintf(`{"scale_factor": %v, "add_offset": %v, "valid_range": [%d, %d], "missing_value": 64}`,
			[]float64{1, 0.01, -0.37}[random.IntN(3)], random.IntN(2)*273, -random.IntN(300), random.IntN(300))
		c := Change{Decode: true, DType: []nd.DType{{}, nd.Float32, nd.Float64}[random.IntN(3)], Round: true, KeepBits: random.IntN(20)}
		c.Decode = random.IntN(4) > 0
		r, err := planRecoding(t, dtype, -99, attrs, c)
		if err != nil {
			t.Fatal(err)
		}
		if r.Recoder == nil {
			continue
		}
		var in []byte
		for n := -300; n < 300; n++ {
			element, _ := nd.NewFill(r.source.DType, n)
			in = append(in, element.Bits()...)
		}
		out := make([]byte, 600*r.target.DType.Size())
		if err := r.Convert(out, in); err != nil {
			t.Fatal(dtype, attrs, c, err)
		}
		want, wantValid := decoded(r.source, in)
		got, gotValid := decoded(r.target, out)
		isClose := func(x, y float64) bool {
			return math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= (math.Abs(x)+273)*(math.Ldexp(1, -c.KeepBits-1)+0x1p-22)
		}
		if !slices.EqualFunc(want, got, isClose) || !slices.EqualFunc(wantValid, gotValid, isClose) {
			t.Fatalf("%s %s under %+v gives %v, want %v", dtype, attrs, c, gotValid, wantValid)
		}
	}
}

func BenchmarkRecode(b *testing.B) {
	const packing, count = `{"scale_factor": 0.01, "add_offset": 273}`, 1 << 15
	for _, c := range []struct {
		name, dtype, attrs string
		change             Change
	}{
		{"decode", "int16", packing, Change{Decode: true, DType: nd.Float32}},
		{"decode-keepbits", "int16", packing, Change{Decode: true, DType: nd.Float32, Round: true, KeepBits: 9}},
		{"keepbits", "float32", `{}`, Change{Round: true, KeepBits: 9}},
		{"narrow-floats", "float64", `{}`, Change{DType: nd.Float32}},
		{"narrow-integers", "int32", `{}`, Change{DType: nd.Int16}},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, _ := planRecoding(b, c.dtype, -9, c.attrs, c.change)
			var in []byte
			for n := range count {
				element, _ := nd.NewFill(r.source.DType, n)
				in = append(in, element.Bits()...)
			}
			out := make([]byte, count*r.target.DType.Size())
			b.SetBytes(int64(len(in)))
			for b.Loop() {
				if err := r.Convert(out, in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
