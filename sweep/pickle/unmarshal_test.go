package pickle_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

// samples returns what testdata/write_samples.py wrote, for protocols 2 to 5.
func samples(t testing.TB) map[string][][]byte {
	t.Helper()
	var texts map[string][]string
	if err := json.Unmarshal(must.Get(os.ReadFile("testdata/samples.json")), &texts); err != nil {
		t.Fatal(err)
	}
	all := map[string][][]byte{}
	for name, list := range texts {
		for _, text := range list {
			all[name] = append(all[name], must.Get(hex.DecodeString(text)))
		}
	}
	return all
}

func array[T any](descr any, data []T, shape ...int) pickle.Array {
	return pickle.Array{View: must.Get(nd.ViewOf(data, shape...)), Descr: descr}
}

var byValue = cmp.Options{
	cmp.Comparer(func(a, b *big.Int) bool { return a.Cmp(b) == 0 }),
	cmp.Transformer("time", func(t time.Time) string { return t.Format(time.RFC3339Nano) }),
	cmp.Transformer("view", func(v nd.View) string {
		return fmt.Sprintf("%v %x", v, must.Get(must.Get(v.Clone()).Bytes()))
	}),
}

func TestReadsWhatPythonWrote(t *testing.T) {
	type padded struct {
		ID  uint8      `zarr:"id"`
		At  [2]float32 `zarr:"at"`
		Tag [2]byte    `zarr:"tag"`
	}
	paddedType := must.Get(nd.ParseDType("{id:uint8,at:float32[2],tag:S2}"))
	one, two, three := int64(1), int64(2), int64(3)
	want := map[string]any{
		"basics": []any{nil, true, -2.5, 3 - 4i, "π😀", []byte{}, []byte{0, 255}, pickle.ByteArray("xy")},
		"ints": []any{
			int64(0), int64(255), int64(256), int64(65536), int64(-1), int64(math.MinInt32 - 1), int64(math.MaxInt64),
			new(big.Int).SetUint64(1 << 63), new(big.Int).Lsh(big.NewInt(-1), 70),
		},
		"containers": pickle.Tuple{
			pickle.Tuple{}, pickle.Tuple{one}, pickle.Set{two}, pickle.FrozenSet{three},
			pickle.Dict{{Key: pickle.Tuple{one, two}, Value: []any{}}}, pickle.Range{Start: 1, Stop: 9, Step: 2},
		},
		"ordered": pickle.OrderedDict{{Key: "b", Value: one}, {Key: "a", Value: two}},
		"shared":  []any{[]any{one}, []any{one}},
		"times": []any{
			pickle.DateTime{Time: time.Date(2024, 2, 29, 3, 4, 5, 6000, time.UTC)},
			time.Date(2024, 2, 29, 0, 0, 0, 0, time.FixedZone("", -5*3600)),
			pickle.Date{Time: time.Date(1, 2, 3, 0, 0, 0, 0, time.UTC)},
			pickle.TimeDelta{Days: -1, Seconds: 2, Microseconds: 3},
		},
		"c_order":    array("<i2", []int16{0, 1, 2, 3, 4, 5}, 2, 3),
		"f_order":    array("<i2", []int16{0, 1, 2, 3, 4, 5}, 2, 3),
		"strided":    array("<i2", []int16{0, 2, 3, 5}, 2, 2),
		"permuted":   array("|u1", []uint8{0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11}, 3, 2, 2),
		"big_endian": array(">c8", []complex64{1 + 2i}, 1),
		"big_text":   pickle.Array{View: must.Get(nd.ViewAs([][2]rune{{'a'}, {'β', 'c'}}, nd.FixedString(2), 2)), Descr: ">U2"},
		"empty":      array("<f8", []float64{}, 0, 3),
		"instants":   pickle.Array{View: must.Get(nd.ViewAs([]int64{5}, nd.Datetime("ms", 10), 1)), Descr: "<M8[10ms]"},
		"padded": pickle.Array{
			View:  must.Get(nd.ViewAs([]padded{{1, [2]float32{2, 3}, [2]byte{'k'}}}, paddedType, 1)),
			Descr: []any{[]any{"id", "|u1"}, []any{"at", ">f4", []int{2}}, []any{"tag", "|S2"}},
		},
		"objects": pickle.ObjectArray{Shape: []int{2, 2}, Items: []any{one, "a", nil, 2.5}},
		"scalars": []any{
			pickle.Scalar(array("<f4", []float32{0.25})), pickle.Scalar(array("<u8", []uint64{1 << 63})),
			pickle.Scalar(array("|b1", []bool{true})), pickle.Scalar{View: must.Get(nd.New(nd.FixedString(1))), Descr: "<U1"},
		},
		"unknown": pickle.Object{Class: pickle.Global{Module: "decimal", Name: "Decimal"}, Called: true, Args: pickle.Tuple{"1.5"}},
		"instance": pickle.Object{
			Class: pickle.Global{Module: "__main__", Name: "Trial"}, Args: pickle.Tuple{},
			State: pickle.Dict{{Key: "steps", Value: three}, {Key: "loss", Value: 0.5}},
		},
		"enum": pickle.Object{Class: pickle.Global{Module: "__main__", Name: "Mode"}, Called: true, Args: pickle.Tuple{int64(7)}},
	}
	all := samples(t)
	if len(all) != len(want) {
		t.Errorf("%d samples, %d expectations", len(all), len(want))
	}
	for name, pickles := range all {
		for i, data := range pickles {
			var got any
			if err := pickle.Unmarshal(data, &got); err != nil {
				t.Errorf("%s, protocol %d: %v", name, i+2, err)
			} else if diff := cmp.Diff(want[name], got, byValue); diff != "" {
				t.Errorf("%s, protocol %d (-want +got):\n%s", name, i+2, diff)
			}
			for cut := range min(len(data), 300) {
				if err := pickle.Unmarshal(data[:cut], &got); !errors.Is(err, pickle.ErrFormat) {
					t.Fatalf("%s cut to %d bytes: %v", name, cut, err)
				}
			}
		}
	}
}

func TestReadsNumPy1(t *testing.T) {
	old := bytes.ReplaceAll(samples(t)["c_order"][0], []byte("numpy._core"), []byte("numpy.core"))
	var got [][]int
	if err := pickle.Unmarshal(old, &got); err != nil || fmt.Sprint(got) != "[[0 1 2] [3 4 5]]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTypedTargets(t *testing.T) {
	type Inner struct{ Steps int }
	type trial struct {
		*Inner
		Error float32 `pickle:"loss"`
		Other string
	}
	type record struct {
		ID int
		At []float64
	}
	all := samples(t)
	for _, c := range []struct {
		sample string
		want   any
	}{
		{"instance", trial{&Inner{3}, 0.5, ""}},
		{"ordered", map[string]float64{"a": 2, "b": 1}},
		{"f_order", [2][]int8{{0, 1, 2}, {3, 4, 5}}},
		{"big_text", []string{"a", "βc"}},
		{"padded", []record{{1, []float64{2, 3}}}},
		{"objects", [][]any{{int64(1), "a"}, {nil, 2.5}}},
		{"strided", must.Get(nd.ViewOf([]int16{0, 2, 3, 5}, 2, 2))},
	} {
		got := reflect.New(reflect.TypeOf(c.want))
		if err := pickle.Unmarshal(all[c.sample][3], got.Interface()); err != nil {
			t.Errorf("%s: %v", c.sample, err)
		} else if diff := cmp.Diff(c.want, got.Elem().Interface(), byValue); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.sample, diff)
		}
	}
}

func TestNothingIsSilentlyChanged(t *testing.T) {
	for _, c := range []struct{ value, into any }{
		{map[string]float64{"loss": 1}, new(struct{ Error float64 })},
		{300, new(uint8)},
		{-1, new(uint64)},
		{uint64(1 << 63), new(int64)},
		{1.5, new(int)},
		{math.NaN(), new(int)},
		{1<<53 + 1, new(float64)},
		{1<<24 + 1, new(float32)},
		{1e300, new(float32)},
		{1i, new(float64)},
		{nil, new(float64)},
		{true, new(int)},
		{"1", new(int)},
		{"a", new([]byte)},
		{5, new(time.Duration)},
		{pickle.TimeDelta{Days: 999_999_999}, new(time.Duration)},
		{[]int{1, 2}, new([3]int)},
		{map[string]int{}, new(time.Time)},
		{pickle.Dict{{Key: pickle.Tuple{1}, Value: 1}}, new(map[any]int)},
		{1, 0},
	} {
		if err := pickle.Unmarshal(must.Get(pickle.Marshal(c.value)), c.into); !errors.Is(err, pickle.ErrType) {
			t.Errorf("%v into %T: %v", c.value, c.into, err)
		}
	}
}

func TestBadPickles(t *testing.T) {
	// Each step pairs the last value with itself.
	doubling := "\x80\x05K\x01" + strings.Repeat("2\x86", 60) + "."
	deep := "\x80\x05K\x01" + strings.Repeat("\x85", 600) + "."
	// A list holds tuples that each wrap the one before, so none is deep when first met.
	var stairs strings.Builder
	stairs.WriteString("\x80\x05](K\x01")
	stairs.WriteString(strings.Repeat("2\x85", 600) + "e.")
	hugeEmpty := must.Get(pickle.Marshal(must.Get(nd.New(nd.Uint8, 1<<40, 0))))
	shortArray := bytes.Replace(must.Get(pickle.Marshal(must.Get(nd.New(nd.Uint8, 7)))), []byte("K\x07"), []byte("K\x08"), 1)
	for name, c := range map[string]struct {
		data string
		into any
		opt  pickle.Option
		want error
	}{
		"protocol 0":       {data: "I1\n.", want: pickle.ErrFormat},
		"protocol 6":       {data: "\x80\x06N.", want: pickle.ErrFormat},
		"trailing bytes":   {data: "\x80\x05N.N", want: pickle.ErrFormat},
		"huge length":      {data: "\x80\x05\x8e\xff\xff\xff\xff\xff\xff\xff\x7f.", want: pickle.ErrFormat},
		"empty stack":      {data: "\x80\x05R.", want: pickle.ErrFormat},
		"unknown memo":     {data: "\x80\x05h\x03.", want: pickle.ErrFormat},
		"append to tuple":  {data: "\x80\x05)Na.", want: pickle.ErrFormat},
		"odd entries":      {data: "\x80\x05}(Nu.", want: pickle.ErrFormat},
		"short array":      {data: string(shortArray), want: pickle.ErrFormat},
		"contains itself":  {data: "\x80\x05]2a.", want: errs.ErrLimit},
		"doubling":         {data: doubling, want: errs.ErrLimit},
		"deep":             {data: deep, want: errs.ErrLimit},
		"deep by sharing":  {data: stairs.String(), want: errs.ErrLimit},
		"many empty rows":  {data: string(hugeEmpty), into: new([][]uint8), want: errs.ErrLimit},
		"lower depth":      {data: "\x80\x05N\x85\x85.", opt: pickle.MaxDepth(1), want: errs.ErrLimit},
		"lower size":       {data: "\x80\x05NN\x86.", opt: pickle.MaxSize(40), want: errs.ErrLimit},
		"raised depth":     {data: deep, opt: pickle.MaxDepth(600)},
		"just enough size": {data: "\x80\x05NN\x86.", opt: pickle.MaxSize(48)},
	} {
		var opts []pickle.Option
		if c.opt != nil {
			opts = append(opts, c.opt)
		}
		if c.into == nil {
			c.into = new(any)
		}
		if err := pickle.Unmarshal([]byte(c.data), c.into, opts...); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, pickles := range samples(f) {
		if len(pickles[0]) < 1000 {
			f.Add(pickles[0])
			f.Add(pickles[3])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		limit := pickle.MaxSize(1 << 20)
		var value, again any
		err := pickle.Unmarshal(data, &value, limit)
		if err != nil {
			if !errors.Is(err, pickle.ErrFormat) && !errors.Is(err, errs.ErrLimit) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		for _, into := range []any{new([][]float32), new(map[any]*big.Int), new([]struct{ ID, At any }), new(nd.View), new(time.Duration)} {
			if err := pickle.Unmarshal(data, into, limit); err != nil && !errors.Is(err, pickle.ErrType) && !errors.Is(err, errs.ErrLimit) {
				t.Fatalf("into %T: %v", into, err)
			}
		}
		if written, err := pickle.Marshal(value); err == nil {
			if err := pickle.Unmarshal(written, &again, pickle.MaxDepth(2000)); err != nil {
				t.Fatalf("what was written cannot be read: %v", err)
			}
		}
	})
}
