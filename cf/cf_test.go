package cf_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cf"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// packed is the file that testdata/make_samples.py writes.
func packed(t testing.TB) store.Store {
	file := must.Get(location.Open(t.Context(), "testdata/packed.nc"))
	t.Cleanup(func() { file.Close() })
	return file.Store
}

// bothWays opens a variable in its dataset, and alone.
func bothWays(t *testing.T, name string) []*cf.Variable {
	st := packed(t)
	return []*cf.Variable{must.Get(must.Get(cf.Open(t.Context(), st, "")).Variable(name)), must.Get(cf.OpenVariable(t.Context(), st, name))}
}

// show gives the values of a variable of any kind.
func show(t *testing.T, v *cf.Variable) string {
	if v.IsDate() {
		return fmt.Sprint(must.Get(v.ReadDates(t.Context())).Data)
	}
	if text, err := v.ReadStrings(t.Context()); err == nil {
		return fmt.Sprint(text.Data)
	}
	return fmt.Sprint(must.Get(v.ReadFloat32(t.Context())).Data)
}

// labels gives the values of a coordinate, and of its bounds.
func labels(t *testing.T, v *cf.Variable, name string) string {
	c := must.Get(v.Coordinate(name))
	if bounds, ok := c.Bounds(); ok {
		return show(t, c) + show(t, bounds)
	}
	return show(t, c)
}

func TestValuesAreThoseOfNetCDF4(t *testing.T) {
	for _, t2m := range bothWays(t, "t2m") {
		point := must.Get(t2m.Select(t.Context(), cf.Nearest("latitude", 51), cf.Nearest("longitude", -40.0)))
		if got := show(t, point); got != "[274.29 NaN 284.69 NaN]" {
			t.Errorf("got %s", got)
		}
		// This is what xarray reads of the same attributes in Zarr, where they are float64.
		if got := must.Get(point.Read(t.Context())); got.Data[0] != 274.2900121868588 || fmt.Sprint(got.Shape, point.Dims()) != "[4] [time]" {
			t.Errorf("got %v", got)
		}
		var names []string
		for _, c := range point.Coordinates() {
			names = append(names, c.Name())
		}
		got := fmt.Sprint(names, labels(t, point, "height"), labels(t, point, "belt"), point.GridMappings()[0].Attrs())
		if want := "[time latitude longitude height belt][2][x=1,y=2]map[grid_mapping_name:latitude_longitude]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Each of a case's selectors is a call of its own.
func TestSelect(t *testing.T) {
	type calls = []cf.Selector
	march := time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
	const firstOfMarch = "[2020-03-01T12:00:00][2020-03-01T00:00:00 2020-03-02T00:00:00]"
	for _, c := range []struct {
		calls      calls
		name, want string
	}{
		{calls{cf.Between("latitude", 45.1, 55.1)}, "latitude", "[55.1 50.1 45.1]"},
		{calls{cf.Between("latitude", math.Inf(-1), 46)}, "belt", "[2020 south]"},
		{calls{cf.Equal("latitude", float32(50.1))}, "latitude", "[50.1]"},
		{calls{cf.Equal("longitude", -45)}, "longitude", "[315][292.5 337.5]"},
		{calls{cf.Equal("belt", "a..b")}, "latitude", "[55.1]"},
		{calls{cf.Equal("belt", "x=1,y=2")}, "latitude", "[50.1]"},
		{calls{cf.Between("belt", "south", "")}, "latitude", "[50.1 40.1]"},
		{calls{cf.Between("longitude", -50, 0)}, "longitude", "[-45 0][-67.5 -22.5 -22.5 22.5]"},
		{calls{cf.Between("longitude", -100, 50), cf.Nearest("longitude", 310)}, "longitude", "[-45][-67.5 -22.5]"},
		{calls{cf.Between("longitude", -100, 50), cf.Between("longitude", 300, 360)}, "longitude", "[315 360][292.5 337.5 337.5 382.5]"},
		{calls{cf.Where("longitude=-100..50,time=2020-03-01T12:00:00"), cf.Positions(nd.All(), nd.Take(3, 0))}, "longitude", "[45 -90][22.5 67.5 -112.5 -67.5]"},
		{calls{cf.Positions(nd.From(1).On("latitude")), cf.Positions(nd.All().Step(-2).On("latitude"))}, "belt", "[south x=1,y=2]"},
		{calls{cf.Between("time", march, time.Time{})}, "time", firstOfMarch},
		{calls{cf.Nearest("time", march.Add(time.Minute))}, "time", firstOfMarch},
		{calls{cf.Equal("time", time.Date(2020, 3, 1, 14, 0, 0, 0, time.FixedZone("", 7200)))}, "time", firstOfMarch},
		{calls{cf.Equal("time", cf.Date{Year: 2020, Month: 2, Day: 30, Hour: 12})}, "time", "[2020-02-30T12:00:00][2020-02-30T00:00:00 2020-03-01T00:00:00]"},
	} {
		for _, v := range bothWays(t, "t2m") {
			for _, selector := range c.calls {
				v = must.Get(v.Select(t.Context(), selector))
			}
			if got := labels(t, v, c.name); got != c.want {
				t.Errorf("%v: got %s, want %s", c.calls, got, c.want)
			}
		}
	}
}

func TestADatasetAndItsVariablesNarrowAlike(t *testing.T) {
	ctx := t.Context()
	box := must.Get(must.Get(cf.Open(ctx, packed(t), "")).Select(ctx, cf.Where("longitude=-100..50")))
	box = must.Get(box.Select(ctx, cf.Positions(nd.At(0).On("time")), cf.Nearest("latitude", 50)))
	if got := fmt.Sprintf("%v %d %d", box.Attrs()["title"], len(box.Data()), len(box.Variables())); got != "Packed temperatures 1 9" {
		t.Errorf("got %s", got)
	}
	point := must.Get(must.Get(box.Variable("t2m")).Select(ctx, cf.Equal("longitude", -45)))
	if got := show(t, point) + labels(t, point, "longitude"); got != "[274.29][-45][-67.5 -22.5]" {
		t.Errorf("got %s", got)
	}
	for _, edges := range bothWays(t, "edges") {
		cell := must.Get(must.Get(edges.Select(ctx, cf.Between("longitude", -100, 50))).Select(ctx, cf.Positions(nd.At(1))))
		if got := show(t, cell); got != "[-67.5 -22.5]" {
			t.Errorf("got %s", got)
		}
	}
}

func TestBadRequests(t *testing.T) {
	ctx := t.Context()
	for _, t2m := range bothWays(t, "t2m") {
		for want, selector := range map[string]cf.Selector{
			"not a number":                         cf.Nearest("latitude", math.NaN()),
			`"+Inf" is not a number`:               cf.Between("latitude", math.Inf(1), 50),
			"the values run from 40.1 to 60.1":     cf.Nearest("latitude", 1e300),
			"that is no longitude":                 cf.Nearest("longitude", -1e300),
			"no value lies there":                  cf.Equal("latitude", 50.0),
			"has dates, not numbers":               cf.Equal("time", 2020),
			"has numbers, not text":                cf.Equal("latitude", "40..60"),
			"has text, not numbers":                cf.Equal("belt", 2020),
			"no label matches":                     cf.Equal("belt", "north..south"),
			"no date of the calendar 360_day":      cf.Nearest("time", time.Date(2020, 3, 31, 0, 0, 0, 0, time.UTC)),
			"more than one step beyond the ends":   cf.Nearest("time", time.Date(2020, 4, 1, 0, 0, 0, 0, time.UTC)),
			"is not a date":                        cf.Equal("time", cf.Date{Year: 2020, Month: 3, Day: 1, Nanosecond: 1e9}),
			`no axis is named "depth"`:             cf.Nearest("depth", 1),
			`no axis is named "../x"`:              cf.Nearest("../x", 1),
			"does not lie along one named axis":    cf.Equal("height", 2),
			"a condition is NAME=VALUE or NAME=FI": cf.Where(""),
		} {
			if _, err := t2m.Select(ctx, selector); !errors.Is(err, nd.ErrSelection) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		_, datesErr := t2m.ReadDates(ctx)
		_, textErr := t2m.ReadStrings(ctx)
		_, numbersErr := must.Get(t2m.Coordinate("belt")).Read(ctx)
		if !errors.Is(datesErr, nd.ErrType) || !errors.Is(textErr, nd.ErrType) || !errors.Is(numbersErr, nd.ErrType) {
			t.Errorf("got %v, %v and %v", datesErr, textErr, numbersErr)
		}
		if _, err := t2m.Coordinate("crs"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := must.Get(cf.Open(ctx, packed(t), "")).Variable("rain"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func create[T any](t testing.TB, st store.Store, path string, spec zarr.Spec, values []T) {
	if err := zarr.Write(t.Context(), must.Get(zarr.Create(t.Context(), st, path, spec)), nd.Select(), values); err != nil {
		t.Fatal(err)
	}
}

func TestNanosecondsStayExact(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	instant := time.Date(2020, 9, 13, 12, 26, 40, 1, time.UTC)
	n := instant.UnixNano()
	attrs := zarr.Attrs{"units": "nanoseconds since 1970-01-01"}
	create(t, st, "time", zarr.Spec{DType: nd.Int64, Shape: []int{4}, Dims: []string{"time"}, Attrs: attrs}, []int64{n - 1, n, n + 1, math.MinInt64})
	times := must.Get(cf.OpenVariable(ctx, st, "time"))
	if got := string(must.Get(json.Marshal(must.Get(times.ReadDates(ctx)).Data[2:]))); got != `["2020-09-13T12:26:40.000000002",""]` {
		t.Errorf("got %s", got)
	}
	for _, selector := range []cf.Selector{cf.Equal("time", instant), cf.Nearest("time", instant), cf.Between("time", instant, instant)} {
		dates := must.Get(must.Get(times.Select(ctx, selector)).ReadDates(ctx)).Data
		if got, ok := dates[0].Time(); len(dates) != 1 || !ok || !got.Equal(instant) {
			t.Errorf("%v: got %v", selector, dates)
		}
	}
}

func TestTextLabelsAndHugeReads(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	create(t, st, "station", zarr.Spec{DType: nd.String, Shape: []int{4}, Dims: []string{"station"}}, []string{"b", "a", "d", "b2"})
	must.Get(zarr.Create(ctx, st, "flow", zarr.Spec{DType: nd.Int8, Shape: []int{4, 1 << 50}, Chunks: []int{1, 8}, Dims: []string{"station", "n"}}))
	flow := must.Get(must.Get(cf.OpenVariable(ctx, st, "flow", zarr.Strict())).Select(ctx, cf.Between("station", "a", "c")))
	if got := labels(t, flow, "station"); got != "[b a b2]" {
		t.Errorf("got %s", got)
	}
	if _, err := flow.Read(ctx); !errors.Is(err, nd.ErrShape) {
		t.Errorf("all of it: %v", err)
	}
	if _, err := must.Get(flow.Select(ctx, cf.Positions(nd.At(0).On("n")))).Read(ctx); !errors.Is(err, zarr.ErrAbsent) {
		t.Errorf("a chunk that is absent, read strictly: %v", err)
	}
}

func TestCharactersAlongAnAxisOfValuesSpellNothing(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	create(t, st, "quality", zarr.Spec{DType: nd.FixedBytes(1), Shape: []int{3}, Dims: []string{"obs"}}, []string{"A", "B", "A"})
	create(t, st, "flow", zarr.Spec{DType: nd.Int8, Shape: []int{3}, Dims: []string{"obs"}, Attrs: zarr.Attrs{"coordinates": "quality"}}, []int8{1, 2, 3})
	for _, flow := range []*cf.Variable{must.Get(cf.OpenVariable(ctx, st, "flow")), must.Get(must.Get(cf.Open(ctx, st, "")).Variable("flow"))} {
		if got := labels(t, flow, "quality"); got != "[A B A]" {
			t.Errorf("got %s", got)
		}
	}
}

// counting counts the requests for each key, and fails the first for one of them.
type counting struct {
	store.Store
	mu     sync.Mutex
	counts map[string]int
	flaky  string
}

var errFlaky = errors.New("try again")

func (c *counting) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	c.mu.Lock()
	c.counts[key]++
	fails := key == c.flaky && c.counts[key] == 1
	c.mu.Unlock()
	if fails {
		return nil, errFlaky
	}
	return c.Store.Open(ctx, key, first)
}

func TestAServiceReadsEachCoordinateOnce(t *testing.T) {
	ctx := t.Context()
	weather := must.Get(location.Open(ctx, "../testdata/weather.zarr"))
	defer weather.Close()
	st := &counting{Store: weather.Store, counts: map[string]int{}, flaky: "lon/c/0"}
	world := must.Get(cf.Open(ctx, st, "", zarr.Cached(zarr.NewCache(1<<24))))
	if _, err := world.Select(ctx, cf.Nearest("lon", 0)); !errors.Is(err, errFlaky) {
		t.Fatalf("got %v", err)
	}
	uncached := &counting{Store: weather.Store, counts: map[string]int{}}
	var requests sync.WaitGroup
	for _, d := range []*cf.Dataset{world, must.Get(cf.Open(ctx, uncached, ""))} {
		for i := range 8 {
			requests.Go(func() {
				day := must.Get(d.Select(ctx, cf.Where("time=2024-01-01T00:00:00")))
				row := must.Get(must.Get(day.Variable("t2m")).Select(ctx, cf.Nearest("lat", 5*i), cf.Between("lon", -10, 10)))
				for _, v := range append(row.Coordinates(), row) {
					show(t, v)
				}
			})
		}
	}
	requests.Wait()
	if got := fmt.Sprint(st.counts["lon/c/0"], st.counts["t2m/c/0/0/0"], st.counts["t2m/c/1/0/0"]); got != "2 1 0" {
		t.Errorf("with a cache: %v", st.counts)
	}
	if counts := uncached.counts; counts["lat/c/0"] != 1 || counts["lon/c/0"] != 1 || counts["time/c/0"] != 1 {
		t.Errorf("without a cache: %v", counts)
	}

	broken := &counting{Store: weather.Store, counts: map[string]int{}, flaky: "lon/zarr.json"}
	if _, err := cf.OpenVariable(ctx, broken, "t2m"); !errors.Is(err, errFlaky) {
		t.Errorf("a variable whose coordinate cannot be opened: %v", err)
	}
}

// BenchmarkPoint asks for one value by date and place, among a million hours on a grid of a quarter degree.
func BenchmarkPoint(b *testing.B) {
	ctx, st := b.Context(), store.Memory()
	axis := func(name, units string, length int, step float64) {
		values := make([]float64, length)
		for i := range values {
			values[i] = float64(i) * step
		}
		create(b, st, name, zarr.Spec{DType: nd.Float64, Shape: []int{length}, Dims: []string{name}, Attrs: zarr.Attrs{"units": units}}, values)
	}
	axis("time", "hours since 1900-01-01", 1e6, 1)
	axis("lat", "degrees_north", 360, -0.25)
	axis("lon", "degrees_east", 1440, 0.25)
	spec := zarr.Spec{DType: nd.Int16, Shape: []int{1e6, 360, 1440}, Chunks: []int{1, 90, 90}, Dims: []string{"time", "lat", "lon"}}
	must.Get(zarr.Create(ctx, st, "t2m", spec))
	t2m := must.Get(cf.OpenVariable(ctx, st, "t2m"))
	date := time.Date(2000, 1, 1, 0, 20, 0, 0, time.UTC)
	ask := func() {
		must.Get(must.Get(t2m.Select(ctx, cf.Nearest("time", date), cf.Nearest("lat", -33.9), cf.Nearest("lon", -70.6))).Read(ctx))
	}
	ask()
	b.ReportAllocs()
	for b.Loop() {
		ask()
	}
}
