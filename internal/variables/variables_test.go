package variables_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// array has int16 values, and the fill value 0 that Zarr v2 writers give by default.
type array struct {
	path, dims, attrs string
	shape             []int
	values            []int16
}

var weather = []array{
	{"time", "time", `"units":"days since 2000-02-29","calendar":"360_day","bounds":"time_bnds","valid_min":1`, []int{2}, []int16{0, 1}},
	{"time_bnds", "time nv", ``, []int{2, 2}, []int16{0, 1, 1, 2}},
	{"lon", "lon", `"units":"degrees_east","bounds":"edges"`, []int{3}, []int16{0, 120, 240}},
	{"edges", "lon nv", ``, []int{3, 2}, []int16{-60, 60, 60, 180, 180, 300}},
	{"run", "", `"units":"days since 1999-01-01","bounds":"run_bnds"`, []int{}, []int16{0}},
	{"run_bnds", "nv", ``, []int{2}, []int16{0, 1}},
	{"zone", "lon", ``, []int{3}, []int16{0, 8, -8}},
	{"crs", "", ``, []int{}, []int16{1}},
	{"t", "time lon", `"scale_factor":0.5,"valid_max":10,"coordinates":"run zone t","grid_mapping":"crs"`, []int{2, 3}, []int16{0, 2, 4, 6, 8, 11}},
	{"sub/u", "time lon", ``, []int{2, 3}, []int16{1, 2, 3, 4, 5, 6}},
	{"sub/short", "lon", ``, []int{2}, []int16{1, 2}},
}

func write(t testing.TB, groupAttrs zarr.Attrs, arrays ...array) store.Writer {
	ctx, st := t.Context(), store.Memory()
	must.Get(zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{Format: 2, Attrs: groupAttrs}))
	for _, a := range arrays {
		spec := zarr.Spec{Format: 2, DType: nd.Int16, Shape: a.shape, Dims: strings.Fields(a.dims), Fill: 0}
		attrs := json.NewDecoder(strings.NewReader("{" + a.attrs + "}"))
		attrs.UseNumber()
		if err := attrs.Decode(&spec.Attrs); err != nil {
			t.Fatal(err)
		}
		if err := must.Get(zarr.Create(ctx, st, a.path, spec)).Write(ctx, nd.Select(), must.Get(nd.ViewOf(a.values, a.shape...))); err != nil {
			t.Fatal(err)
		}
	}
	return st
}

func open(t testing.TB, st store.Store, at string) *variables.Dataset {
	return must.Get(variables.Open(t.Context(), must.Get(handle.Open(t.Context(), st, at, handle.Defaults()))))
}

func decoded(t *testing.T, v *variables.Variable) string {
	values := must.Get(v.Decoder()).Append(nil, must.Get(must.Get(v.Read(t.Context())).Bytes()))
	if !v.Encoding.IsDate() {
		return fmt.Sprint(values)
	}
	var dates []string
	for _, x := range values {
		date, _ := must.Get(v.Encoding.Dates()).Format(x)
		dates = append(dates, strings.TrimSuffix(date, "T00:00:00"))
	}
	return fmt.Sprint(dates)
}

// describe gives the decoded values of a variable, and then those of its coordinates.
func describe(t *testing.T, d *variables.Dataset, at string) string {
	v := d.Variables[slices.IndexFunc(d.Variables, func(v *variables.Variable) bool { return v.Path == at })]
	text := fmt.Sprint(v.Region().Shape(), decoded(t, v))
	for _, axis := range v.Axes {
		if axis.Coordinate != nil {
			text += " " + axis.Name + decoded(t, axis.Coordinate)
		}
	}
	return text
}

func TestAVariableReadsAlikeFromAnyRoot(t *testing.T) {
	st := write(t, nil, weather[:len(weather)-1]...)
	const days, seam = " time[2000-02-29 2000-02-30]", "lon=-130..10"
	for _, c := range []struct{ path, where, want string }{
		{"t", "", "[2 3][NaN 1 2 3 4 NaN]" + days + " lon[0 120 240]"},
		{"t", seam, "[2 2][2 NaN NaN 3]" + days + " lon[-120 0]"},
		{"t", "time=2000-02-30T00:00:00,lon=100", "[][4] time[2000-02-30] lon[120]"},
		{"t", "zone=-8..0", "[2 2][NaN 2 3 NaN]" + days + " lon[0 240]"},
		{"sub/u", seam + ",time=2000-02-29", "[1 2][3 1] time[2000-02-29] lon[-120 0]"},
		{"time", "", "[2][2000-02-29 2000-02-30]" + days},
		{"time_bnds", "", "[2 2][2000-02-29 2000-02-30 2000-02-30 2000-03-01]" + days},
		{"run_bnds", "", "[2][1999-01-01 1999-01-02]"},
		{"lon", seam, "[2][-120 0] lon[-120 0]"},
		{"edges", seam, "[2 2][-180 -60 -60 60] lon[-120 0]"},
	} {
		var request subset.Request
		if c.where != "" {
			request.Where = []string{c.where}
		}
		for _, root := range []string{"", "sub", c.path} {
			at, isBelow := strings.CutPrefix(c.path, root)
			if !isBelow {
				continue
			}
			part := must.Get(open(t, st, root).Pick(t.Context(), request))
			if got := describe(t, part, strings.TrimPrefix(at, "/")); got != c.want || part.Warnings != nil {
				t.Errorf("%s from %q where %s: got %s %q, want %s", c.path, root, c.where, got, part.Warnings, c.want)
			}
		}
	}
}

func TestRoles(t *testing.T) {
	st := write(t, nil, weather...)
	got := map[convention.Role][]string{}
	for _, v := range open(t, st, "").Variables {
		got[v.Role] = append(got[v.Role], v.Path)
	}
	if want := "map[0:[sub/short sub/u t] 1:[lon run time zone] 2:[edges run_bnds time_bnds] 3:[crs]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	if data := open(t, st, "time").Data(); len(data) != 1 {
		t.Errorf("a lone coordinate gives %d data variables", len(data))
	}
	if got := describe(t, open(t, st, "sub"), "short"); got != "[2][1 2]" {
		t.Errorf("an axis of another length than its coordinate: got %s", got)
	}
}

func TestVCFHasNoMissingFill(t *testing.T) {
	st := write(t, zarr.Attrs{"vcf_zarr_version": "0.4"}, array{"call", "variants", ``, []int{2}, []int16{0, 1}})
	for root, at := range map[string]string{"": "call", "call": ""} {
		if got := describe(t, open(t, st, root), at); got != "[2][0 1]" {
			t.Errorf("from %q: got %s", root, got)
		}
	}
}

// remote cannot list, counts requests, and fails for the keys with a prefix.
type remote struct {
	store.Store
	prefix string
	err    error
}

func (r *remote) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if r.err != nil && strings.HasPrefix(key, r.prefix) {
		return nil, r.err
	}
	return r.Store.Open(ctx, key, first)
}

func TestABadNeighbourStopsOnlyConditionsOnIt(t *testing.T) {
	for failure, warnings := range map[error]int{fs.ErrPermission: 0, errors.New("broken"): 1} {
		for _, prefix := range []string{"lon/", ".zattrs"} {
			d := open(t, &remote{Store: write(t, nil, weather...), prefix: prefix, err: failure}, "t")
			part := must.Get(d.Pick(t.Context(), subset.Request{Select: nd.Select(nd.At(1))}))
			if got := describe(t, part, ""); !strings.HasPrefix(got, "[3][3 4 NaN] time[2000-02-30]") || len(part.Warnings) != warnings {
				t.Errorf("%s is %v: got %s and %q", prefix, failure, got, part.Warnings)
			}
			if _, err := d.Pick(t.Context(), subset.Request{Where: []string{"lon=0"}}); prefix == "lon/" && !errors.Is(err, failure) {
				t.Errorf("a condition on what is %v: %v", failure, err)
			}
		}
	}
}

// bucket is a remote store whose listing may be forbidden.
type bucket struct {
	store.Lister
	forbids bool
}

func (bucket) Traits() store.Traits { return store.Traits{Remote: true} }

func (b bucket) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if b.forbids {
		return func(yield func(store.Entry, error) bool) { yield(store.Entry{}, fs.ErrPermission) }
	}
	return b.Lister.List(ctx, dir, recursive)
}

func TestStaleConsolidatedMetadataIsNotBelieved(t *testing.T) {
	ctx, st := t.Context(), write(t, nil, array{"t", "x", `"scale_factor":0.5`, []int{2}, []int16{2, 4}})
	if err := must.Get(zarr.OpenGroup(ctx, st, "")).Consolidate(ctx); err != nil {
		t.Fatal(err)
	}
	// Another program writes the array anew, and does not consolidate.
	newer := write(t, nil, array{"t", "x", `"scale_factor":2`, []int{3}, []int16{1, 2, 3}})
	for _, key := range []string{"t/.zarray", "t/.zattrs", "t/0"} {
		if err := st.Put(ctx, key, must.Get(objects.Read(ctx, newer, key, 1<<20)), store.Condition{}); err != nil {
			t.Fatal(err)
		}
	}
	for _, far := range []store.Store{&remote{Store: st}, bucket{st.(store.Lister), false}, bucket{st.(store.Lister), true}} {
		if got := describe(t, open(t, far, ""), "t"); got != "[3][2 4 6]" {
			t.Errorf("%T: got %s", far, got)
		}
	}
}

func TestCostIsLinearInTheArrays(t *testing.T) {
	allocations := func(count int) float64 {
		arrays := slices.Clone(weather[:4])
		var names []string
		for i := range count {
			names = append(names, fmt.Sprint("c", i))
			arrays = append(arrays, array{names[i], "lon", ``, []int{3}, []int16{1, 2, 3}})
		}
		tree := open(t, write(t, zarr.Attrs{"coordinates": strings.Join(names, " ")}, arrays...), "").Tree
		return testing.AllocsPerRun(1, func() {
			must.Get(must.Get(variables.Of(t.Context(), tree)).Pick(t.Context(), subset.Request{Vars: names, Where: []string{"lon=-130..10"}}))
		})
	}
	if few, many := allocations(50), allocations(400); many > 9*few {
		t.Errorf("8 times the arrays take %v allocations, against %v", many, few)
	}
}
