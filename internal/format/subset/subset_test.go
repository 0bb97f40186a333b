package subset_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

func vector[T any](values ...T) nd.View { return must.Get(nd.ViewOf(values, len(values))) }

type picked struct {
	positions []int
	drops     bool
	degrees   []float64
}

// where applies a condition to a group whose one array is the coordinate x.
func where(values nd.View, attrs metadata.Doc, condition string) (picked, error) {
	return resolve(values, attrs, subset.Request{Where: []string{"x=" + condition}})
}

func resolve(values nd.View, attrs metadata.Doc, request subset.Request) (picked, error) {
	spec := metadata.Spec{Shape: values.Shape(), DType: values.DType(), Dims: []string{"x", "letters"}[:values.Rank()], Attrs: attrs, Format: 3}
	members := []metadata.Member{{Node: &metadata.Node{Format: 3}}, {Path: "x", Node: must.Get(spec.Node("x"))}}
	source := subset.Source{Members: members, Meaning: convention.New(members), Read: func(string) (nd.View, error) { return values, nil }}
	part, err := subset.Resolve(source, request)
	cut := nd.Axis{Step: 1, Count: values.Shape()[0]}
	if cuts := part.Cuts["x"]; cuts != nil {
		cut = cuts[0]
	}
	p := picked{cut.List, cut.Dropped, part.Shifts["x"].Degrees}
	for i := len(cut.List); i < cut.Count; i++ {
		p.positions = append(p.positions, cut.Start+i*cut.Step)
	}
	return p, err
}

// TestAgreesWithXarrayAndCftime takes its seed from SEED.
func TestAgreesWithXarrayAndCftime(t *testing.T) {
	var cases []struct {
		Type, Data, Where string
		Attrs             metadata.Doc
		Positions         []int
		Drops, Nearest    bool
		Labels            []float64
		Dates             []string
	}
	output := testenv.RunPython(t, "formats", "testdata/cases.py", cmp.Or(os.Getenv("SEED"), "1"))
	if err := json.Unmarshal(output, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for i, c := range cases {
		dtype, data := must.Get(nd.ParseDType(c.Type)), must.Get(hex.DecodeString(c.Data))
		request := subset.Request{Where: []string{"x=" + c.Where}}
		if c.Nearest {
			request = subset.Request{Typed: []subset.Condition{{Name: "x", Value: c.Where, Kind: subset.Dates, Test: subset.Nearest}}}
		}
		got, err := resolve(must.Get(nd.HostBuffer(data).View(dtype, len(data)/dtype.Size())), c.Attrs, request)
		if len(c.Positions) == 0 && errors.Is(err, nd.ErrSelection) {
			continue
		}
		if err != nil || !slices.Equal(got.positions, c.Positions) || got.drops != c.Drops {
			t.Fatalf("case %d, %s on %s %v: got %v, %v; want %v", i, c.Where, c.Type, c.Attrs, got, err, c.Positions)
		}
		encoding := must.Get(cf.Of(dtype, nd.Fill{}, c.Attrs))
		values := must.Get(cf.NewCoordinate(encoding, data)).Values
		for n, want := range c.Labels {
			label := values[got.positions[n]]
			if got.degrees != nil {
				label += got.degrees[n]
			}
			if label != want {
				t.Fatalf("case %d, %s: got the longitude %v, want %v", i, c.Where, label, want)
			}
		}
		for n, want := range c.Dates {
			if date, _ := must.Get(encoding.Dates()).Format(values[n]); date != want {
				t.Fatalf("case %d, %v in %v: got %s, want %s", i, values[n], c.Attrs, date, want)
			}
		}
	}
}

var (
	east  = metadata.Doc{"units": "degrees_east"}
	hours = metadata.Doc{"units": "hours since 2020-02-28", "calendar": "noleap"}
)

func TestConditions(t *testing.T) {
	const second = 1_600_000_000_000_000_000 // 2020-09-13T12:26:40
	nanoseconds := must.Get(nd.ViewAs([]int64{second - 1, second, second + 1, math.MinInt64}, nd.Datetime("ns", 1), 4))
	letters := must.Get(nd.HostBuffer([]byte("ab\x00abca  ")).View(nd.FixedBytes(1), 3, 3))
	for _, c := range []struct {
		values          nd.View
		attrs           metadata.Doc
		condition, want string
	}{
		{vector[int64](1<<60, 1<<60+1, 1<<60+2), nil, "1152921504606846977", "{[1] true []}"},
		{vector[uint64](1, 1<<63, 1<<64-1), nil, "2..1e30", "{[1 2] false []}"},
		{vector[int16](500, 501, 502), metadata.Doc{"scale_factor": float64(float32(0.1))}, "50..50.1", "{[0 1] false []}"},
		{vector[int16](1, 2, 3), metadata.Doc{"scale_factor": -2}, "..-3", "{[1 2] false []}"},
		{vector(3, math.NaN(), 1, -9, 2), metadata.Doc{"missing_value": -9}, "..5", "{[0 2 4] false []}"},
		{vector(2.0, 1), nil, "1.5", "{[0] true []}"},
		{vector(1.0, 2), nil, "3", "{[1] true []}"},
		{vector(1.0, 2), nil, "3.1", "more than one step beyond the ends; the values run from 1 to 2"},
		{vector(1.0), nil, "1.1", "more than one step"},
		{vector(1.0, 1, 2), nil, "1", "2 positions have that value"},
		{vector(1.0, 2), nil, "nan", "not a number"},
		{vector(1.0, 2), nil, "1,x=2", "picked twice"},
		{vector(0.0, 120, 240, 360), east, "-120..120", "{[2 0 1] false [-360 0 0]}"},
		{vector(0.0, 120, 240, 360), east, "0..360", "{[0 1 2 3] false []}"},
		{vector(0.0, 120, 240, 360), east, "-359", "{[0] true []}"},
		{vector[float32](0, 180, 359.9), east, "-0.1..0", "{[2 0] false [-360 0]}"},
		{vector(350.0, 355, 0, 5), east, "180", "more than one step"},
		{vector(0, 24, 48), hours, "2020-03", "{[1 2] false []}"},
		{vector(0, 24, 48), hours, "2020-03-02..2020-03-01", "{[1 2] false []}"},
		{vector(0, 24, 48), hours, "2020-02-29", "no date of the calendar noleap"},
		{vector(0, 24, 48), hours, "24", "not a date"},
		{vector(0, 24, 48), hours, "2021", "from 2020-02-28T00:00:00 to 2020-03-02T00:00:00"},
		{vector(0.5, 1.5), metadata.Doc{"units": "months since 1960-01-01", "calendar": "360_day"}, "1960-02", "{[1] false []}"},
		{vector(0.5, 1.5), metadata.Doc{"units": "months since 1960-01-01"}, "1960", "cannot be read"},
		{nanoseconds, nil, "2020-09-13T12:26:40", "{[1] true []}"},
		{nanoseconds, nil, "..2020-09-13T12:26:39", "{[0] false []}"},
		{vector("Washington, DC", "a..b", "Washington"), nil, "Washington, DC", "{[0] true []}"},
		{vector("b", "a..b", "c"), nil, "a..b", "{[1] true []}"},
		{vector("b", "a", "c"), nil, "a..b", "{[0 1] false []}"},
		{vector("Ab   ", "Abc  "), nil, "Ab", "{[0] true []}"},
		{vector("Ab ", "Ab"), nil, "Ab", "{[1] true []}"},
		{letters, nil, "a", "{[2] true []}"},
	} {
		found, err := where(c.values, c.attrs, c.condition)
		got := fmt.Sprint(found)
		if errors.Is(err, nd.ErrSelection) {
			got = err.Error()
		} else if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s on %v: got %s, want %s", c.condition, c.values, got, c.want)
		}
	}
}

func FuzzWhere(f *testing.F) {
	for _, condition := range []string{"1..2", "-10..1e3", "2020-03", "..2020-02-28T06:00:00.5", "5,x=6"} {
		f.Add(condition, "degrees_east", "", 1.5, 359.0)
		f.Add(condition, "days since 1582-10-04", "julian", 1e9, math.Inf(1))
	}
	f.Fuzz(func(t *testing.T, condition, units, calendar string, a, b float64) {
		attrs := metadata.Doc{"units": strings.ToValidUTF8(units, ""), "calendar": strings.ToValidUTF8(calendar, "")}
		got, err := where(vector(a, b, 0), attrs, condition)
		if err == nil && (len(got.positions) == 0 || slices.Min(got.positions) < 0 || slices.Max(got.positions) > 2) {
			t.Fatalf("got %v", got)
		}
	})
}
