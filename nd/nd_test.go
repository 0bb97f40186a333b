package nd_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
)

func counting(shape ...int) nd.View {
	v := must.Get(nd.New(nd.Int32, shape...))
	data := must.Get(nd.Data[int32](v))
	for i := range data {
		data[i] = int32(i)
	}
	return v
}

func values(v nd.View) []int32 { return must.Get(nd.Data[int32](must.Get(v.Clone()))) }

func slice(v nd.View, text string) nd.View {
	return must.Get(v.Slice(must.Get(nd.ParseSelection(text))))
}

func TestSelectionsFollowNumPy(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "[3 4] [0 1 2 3 4 5 6 7 8 9 10 11]",
		"1":                       "[4] [4 5 6 7]",
		"-1,-1":                   "[] [11]",
		"...,1":                   "[3] [1 5 9]",
		"::-2,1:99:2":             "[2 2] [9 11 1 3]",
		"-99:1,3:0:-2":            "[1 2] [3 1]",
		"0,:-99:-1":               "[4] [3 2 1 0]",
		"2:1":                     "[0 4] []",
		" [ 0:2 , 1 ] ":           "[2] [1 5]",
		"(1,)":                    "[4] [4 5 6 7]",
		"0,::9223372036854775807": "[1] [0]",
	} {
		v := slice(counting(3, 4), text)
		if got := fmt.Sprint(v.Shape(), values(v)); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestListsNamesAndMasksResolve(t *testing.T) {
	mask := must.Get(must.Get(nd.ViewOf([]bool{false, false, true, true, false, false, false, false, false, false, false, true}, 4, 3)).Transpose())
	for want, sel := range map[string]nd.Selection{
		"[2 4] [0 2] []":      must.Get(nd.ParseSelection("[0,-1]")),
		"[1 2] [1] [3 3]":     must.Get(nd.ParseSelection("[1],[3,3]")),
		"[2] [2 0] []":        must.Get(nd.ParseSelection("x=1, y=[2,0]")),
		"[1 4] [1] []":        nd.Select(nd.Mask([]bool{false, true, false})),
		"[3] [0 2 2] [1 0 3]": nd.Where(mask),
	} {
		r := must.Get(sel.Resolve([]int{3, 4}, []string{"y", "x"}))
		if got := fmt.Sprint(r.Shape(), r.Axes[0].List, r.Axes[1].List); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadSelectionsAreRefused(t *testing.T) {
	for _, text := range []string{"3", "-4", "0,0,0", "::0", "1:2:3:4", "a", "[1", "0,,1", "...,...", "z=1", "0,y=1", "=1", "1.5", "[9]"} {
		sel, err := nd.ParseSelection(text)
		if err == nil {
			_, err = sel.Resolve([]int{3, 4}, []string{"y", "x"})
		}
		if !errors.Is(err, nd.ErrSelection) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzParseSelection(f *testing.F) {
	for _, seed := range []string{"3:17:2,-1,...", "::-1", "[1,5,2],:", "y=0:24,x=5", "[0:2, 1]"} {
		f.Add(seed)
	}
	shape := []int{7, 0, 20}
	f.Fuzz(func(t *testing.T, text string) {
		sel, err := nd.ParseSelection(text)
		if err != nil {
			return
		}
		r, err := sel.Resolve(shape, []string{"y", "", "x"})
		for i := 0; err == nil && i < len(shape); i++ {
			a := r.Axes[i]
			if last := a.Start + (a.Count-1)*a.Step; a.Count > 0 && a.List == nil && (min(a.Start, last) < 0 || max(a.Start, last) >= shape[i]) {
				t.Fatalf("%q reaches outside axis %d: %+v", text, i, a)
			}
		}
	})
}

func TestCopyAgreesWithElementAccess(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 4, 8, 21} {
		for range 30 {
			shape := []int{1 + r.IntN(4), 1 + r.IntN(20), 1 + r.IntN(20)}
			random := func() nd.View {
				order, larger, steps := r.Perm(3), make([]int, 3), make([]nd.Index, 3)
				for i, axis := range order {
					step := []int{1, 1, 1, -1, 2}[r.IntN(5)]
					larger[axis], steps[i] = shape[i]*max(step, 1), nd.All().Step(step)
				}
				v := must.Get(nd.New(nd.Raw(size), larger...))
				for i, b := 0, must.Get(v.Bytes()); i < len(b); i++ {
					b[i] = byte(r.Uint32())
				}
				return must.Get(must.Get(v.Transpose(order...)).Slice(nd.Select(steps...)))
			}
			dst, src := random(), random()
			if err := nd.Copy(dst, src); err != nil {
				t.Fatal(err)
			}
			for n := range src.Len() {
				at := []int{n / shape[2] / shape[1], n / shape[2] % shape[1], n % shape[2]}
				if !reflect.DeepEqual(must.Get(dst.At(at...)), must.Get(src.At(at...))) {
					t.Fatalf("strides %v from %v: element %v differs", dst.Strides(), src.Strides(), at)
				}
			}
		}
	}
}

func TestCopyBetweenOverlappingViews(t *testing.T) {
	v := counting(5)
	if err := nd.Copy(v, slice(v, "::-1")); err != nil || !slices.Equal(values(v), []int32{4, 3, 2, 1, 0}) {
		t.Errorf("got %v, %v", values(v), err)
	}
}

func TestReshapeAliasesOrFails(t *testing.T) {
	for _, c := range []struct {
		from  string
		shape []int
		ok    bool
	}{
		{"", []int{-1, 8}, true},
		{"::2", []int{2, 2, 3}, true},
		{"::2", []int{2, 1, 6}, true},
		{":,:,::-1", []int{2, 4, 3}, true},
		{"...,0", []int{8}, true},
		{"::2", []int{12}, false},
		{":,:,:2", []int{4, 4}, false},
	} {
		v := slice(counting(4, 2, 3), c.from)
		got, err := v.Reshape(c.shape...)
		if c.ok && (err != nil || !slices.Equal(values(got), values(v))) || !c.ok && !errors.Is(err, nd.ErrNotContiguous) {
			t.Errorf("%q to %v: %v, %v", c.from, c.shape, got, err)
		}
	}
}

func TestViewsStayInsideTheirBuffer(t *testing.T) {
	b := nd.HostBuffer(make([]byte, 16))
	for _, c := range []struct {
		shape, strides []int
		offset         int
		ok             bool
	}{
		{[]int{4}, []int{4}, 0, true},
		{[]int{4}, []int{-4}, 12, true},
		{[]int{1000}, []int{0}, 12, true},
		{nil, nil, 13, false},
		{[]int{4}, []int{4}, 1, false},
		{[]int{4}, []int{-4}, 11, false},
		{[]int{3}, []int{math.MaxInt/2 + 1}, 0, false},
		{[]int{2}, []int{math.MinInt}, 0, false},
		{[]int{-1}, []int{4}, 0, false},
		{[]int{2, 2}, []int{4}, 0, false},
	} {
		if _, err := b.StridedView(nd.Int32, c.shape, c.strides, c.offset); (err == nil) != c.ok {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if _, err := nd.Data[int32](must.Get(b.StridedView(nd.Int32, []int{2}, []int{4}, 1))); !errors.Is(err, nd.ErrType) {
		t.Errorf("a misaligned view gave %v", err)
	}
	if _, err := nd.New(nd.Int64, 1<<31, 1<<28); !errors.Is(err, nd.ErrShape) {
		t.Errorf("an impossible allocation gave %v", err)
	}
}

func TestFieldsAliasAStruct(t *testing.T) {
	type sample struct {
		Flag bool
		At   [2]int32
	}
	data := []sample{{true, [2]int32{1, 2}}, {false, [2]int32{3, 4}}}
	at := must.Get(must.Get(nd.ViewOf(data, 2)).Field("At"))
	if err := at.Set(9, 1, 0); err != nil || data[1].At[0] != 9 || !slices.Equal(values(at), []int32{1, 2, 9, 4}) {
		t.Errorf("got %v, %v", data, err)
	}
	if _, err := nd.TypeOf[struct{ Name string }](); !errors.Is(err, nd.ErrType) {
		t.Errorf("a struct with a string gave %v", err)
	}
	if _, err := nd.ViewAs([]time.Duration{1}, nd.Timedelta("s", 1), 1); !errors.Is(err, nd.ErrType) {
		t.Errorf("seconds as a Duration gave %v", err)
	}
}

func TestTypeNamesRoundTrip(t *testing.T) {
	for _, name := range []string{
		"bool", "int4", "bfloat16", "complex_float16", "U3", "S1", "V24", "datetime64[10ms]", "timedelta64", "string",
		`{id:int64,"a b":{x:float32[2,3]},when:datetime64[s][2]}`,
	} {
		if got := must.Get(nd.ParseDType(name)); got.String() != name || got != must.Get(nd.ParseDType(name)) {
			t.Errorf("%s became %v", name, got)
		}
	}
	for _, name := range []string{"", "int3", "U0", "r12", "M8[fortnight]", "{a:string}", "{a:i4,a:i4}", "{a:i4", "f4[0]", "S99999999999"} {
		if _, err := nd.ParseDType(name); !errors.Is(err, nd.ErrType) {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestFillsHoldValuesExactlyOrRefuse(t *testing.T) {
	for _, c := range []struct {
		dtype string
		value any
		bits  string // empty for a refusal
	}{
		{"int8", -128, "80"}, {"int8", 128, ""}, {"uint8", -1, ""}, {"int4", -1, "0f"}, {"int4", 8, ""},
		{"int16", 2.0, "0200"}, {"int16", 2.5, ""}, {"int64", math.NaN(), ""}, {"uint64", uint64(math.MaxUint64), "ffffffffffffffff"},
		{"float32", math.NaN(), "0000c07f"}, {"float32", 1e39, ""}, {"float16", 65504, "ff7b"}, {"float16", 65520, ""},
		{"float16", 6e-8, "0100"}, {"bfloat16", 1, "803f"}, {"float8_e4m3fn", 448, "7e"}, {"float8_e4m3fn", math.Inf(1), ""},
		{"float8_e4m3fnuz", math.NaN(), "80"}, {"float8_e8m0fnu", 2, "80"}, {"float4_e2m1fn", -6, "0f"},
		{"U1", "é", "e9000000"}, {"U1", "ab", ""}, {"S2", "a", "6100"}, {"bool", 2, ""},
		{"{a:u1,b:u1[2]}", map[string]any{"a": 1, "b": []int{2, 3}}, "010203"}, {"{a:u1}", map[string]any{"b": 1}, ""},
	} {
		fill, err := nd.NewFill(must.Get(nd.ParseDType(c.dtype)), c.value)
		if got := fmt.Sprintf("%x", fill.Bits()); got != c.bits || c.bits == "" && !errors.Is(err, nd.ErrType) {
			t.Errorf("%v as %s: %s, %v; want %q", c.value, c.dtype, got, err, c.bits)
		}
	}
	fill := func(x float64) nd.Fill { return must.Get(nd.NewFill(nd.Float64, x)) }
	if nan := fill(math.NaN()); nan != fill(math.NaN()) || fill(0) == fill(math.Copysign(0, -1)) || fill(0).IsNull() {
		t.Error("fills do not compare by their bits")
	}
}
