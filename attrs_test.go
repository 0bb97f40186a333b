package zarr_test

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

type origin struct {
	Site string `json:"site"`
}

type channel struct {
	Label string  `json:"label"`
	Gain  float64 `json:"gain"`
}

type settings struct {
	origin
	Seed     uint64             `json:"seed"`
	Scale    float32            `json:"scale"`
	Missing  float64            `json:"missing"`
	Range    [2]float64         `json:"range"`
	Count    int8               `json:"count,omitempty"`
	Note     string             `json:"note,omitempty"`
	Huge     *big.Int           `json:"huge"`
	Exact    json.Number        `json:"exact"`
	Taken    time.Time          `json:"taken"`
	Channels []channel          `json:"channels"`
	Limits   map[string]float64 `json:"limits"`
	Any      any                `json:"any"`
	Units    string
	Local    int `json:"-"`
}

const settingsText = `{"any":[1.50,NaN],"channels":[{"color":"red","gain":1,"label":"a"},{"color":"blue","gain":2.50,"label":"b"}],` +
	`"count":0.0,"exact":1.000000000000000000001,"huge":123456789012345678901234567890,"limits":{"top":Infinity},"missing":NaN,` +
	`"note":"x","other":{"k":1e400},"range":["-Infinity",1e3],"scale":0.123456789012345678,"seed":18446744073709551615,"site":"here",` +
	`"taken":"2020-03-01T00:00:00.000Z","units":"K"}`

func parseAttrs(text string) zarr.Attrs { return must.Get(jsondoc.Parse([]byte(text))).(zarr.Attrs) }

func wantJSON(t *testing.T, value any, want string) {
	t.Helper()
	if got := string(must.Get(jsondoc.Format(value, ""))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAttrsPassThroughAStructUnchanged(t *testing.T) {
	attrs, s := parseAttrs(settingsText), settings{Local: 7}
	must.Do(zarr.DecodeAttrs(attrs, &s))
	if s.Seed != math.MaxUint64 || !math.IsNaN(s.Missing) || s.Range != [2]float64{math.Inf(-1), 1000} || s.Scale != 0.123456789012345678 ||
		s.Huge.String() != "123456789012345678901234567890" || s.Site != "here" || s.Units != "K" || s.Local != 7 ||
		s.Taken.Month() != time.March || s.Channels[1] != (channel{"b", 2.5}) || !math.IsInf(s.Limits["top"], 1) {
		t.Errorf("got %+v", s)
	}
	must.Do(zarr.EncodeAttrs(attrs, s))
	wantJSON(t, attrs, settingsText)
}

func TestEncodeAttrsChangesOnlyWhatHasChanged(t *testing.T) {
	for _, format := range []int{2, 3} {
		st := store.Memory()
		g := must.Get(zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format, Attrs: parseAttrs(settingsText)}))
		var s settings
		must.Do(zarr.DecodeAttrs(g.Attrs(), &s))
		s.Scale, s.Note, s.Units = float32(math.NaN()), "", "degC"
		s.Channels[0].Gain = math.Inf(1)
		save := func(attrs zarr.Attrs) error { return zarr.EncodeAttrs(attrs, &s) }
		must.Do(g.UpdateAttrs(t.Context(), save))
		slices.Reverse(s.Channels)
		s.Channels = append(s.Channels, channel{"c", 3})
		must.Do(g.UpdateAttrs(t.Context(), save))

		attrs := must.Get(zarr.OpenGroup(t.Context(), st, "")).Attrs()
		wantJSON(t, []any{attrs["scale"], attrs["note"], attrs["units"], attrs["Units"], attrs["other"]}, `[NaN,null,"degC",null,{"k":1e400}]`)
		wantJSON(t, attrs["channels"], `[{"color":"blue","gain":2.50,"label":"b"},{"color":"red","gain":Infinity,"label":"a"},{"gain":3.0,"label":"c"}]`)
	}
}

func TestOtherKeysStayWithTheirItems(t *testing.T) {
	const refused = "cannot tell"
	for _, c := range []struct {
		before string
		gains  []int
		want   string
	}{
		{`[{"gain":1,"id":"a"},{"gain":2,"id":"b"}]`, []int{2, 2}, `[{"gain":2,"id":"a"},{"gain":2,"id":"b"}]`},
		{`[{"gain":1,"id":"a"},{"gain":1,"id":"b"}]`, []int{5, 1}, `[{"gain":5,"id":"a"},{"gain":1,"id":"b"}]`},
		{`[{"gain":1,"id":"a"},{"gain":1,"id":"b"}]`, []int{5, 1, 1}, `[{"gain":5},{"gain":1,"id":"a"},{"gain":1,"id":"b"}]`},
		{`[{"gain":1,"id":"a"},{"gain":2,"id":"b"}]`, []int{2, 1}, `[{"gain":2,"id":"b"},{"gain":1,"id":"a"}]`},
		{`[{"gain":1},{"gain":2}]`, []int{2, 4}, `[{"gain":2},{"gain":4}]`},
		{`[{"gain":1,"id":"a"},{"gain":2,"id":"b"}]`, []int{2, 4}, refused},
		{`[{"gain":1,"id":"a"},{"gain":1,"id":"b"}]`, []int{1}, refused},
	} {
		type item struct {
			Gain int `json:"gain"`
		}
		var s struct{ List []item }
		for _, gain := range c.gains {
			s.List = append(s.List, item{gain})
		}
		attrs := parseAttrs(`{"list":` + c.before + `}`)
		if err := zarr.EncodeAttrs(attrs, s); c.want == refused {
			must.Fail(t, err, nil, refused)
		} else {
			must.Do(err)
			wantJSON(t, attrs["list"], c.want)
		}
	}
}

func TestAttrsThatDoNotFitAreNamed(t *testing.T) {
	for text, word := range map[string]string{
		`{"count":128}`: `"count": 128`, `{"count":1.5}`: "int8", `{"seed":-1}`: "uint64", `{"seed":NaN}`: "NaN", `{"seed":"5"}`: "seed",
		`{"scale":1e39}`: "float32", `{"range":[1,2,3]}`: "range", `{"channels":[{},{"gain":"x"}]}`: `"channels": 1: "gain"`, `{"site":1}`: "string",
	} {
		must.Fail(t, zarr.DecodeAttrs(parseAttrs(text), new(settings)), nil, word)
	}
	must.Fail(t, zarr.DecodeAttrs(nil, settings{}), nil, "pointer")
	must.Fail(t, zarr.DecodeAttrs(nil, (*settings)(nil)), nil, "pointer")
	must.Fail(t, zarr.EncodeAttrs(nil, settings{}), nil, "nil")
	must.Fail(t, zarr.EncodeAttrs(zarr.Attrs{}, nil), nil, "struct")

	type loop struct {
		First int
		Next  *loop
	}
	endless, attrs := new(loop), zarr.Attrs{}
	endless.Next = endless
	must.Fail(t, zarr.EncodeAttrs(attrs, endless), nil, "depth")
	wantJSON(t, attrs, "{}")
}

func FuzzAttrsThroughAStruct(f *testing.F) {
	f.Add(settingsText)
	f.Add(`{"channels":[null,{"LABEL":"a"}],"any":{"a":null},"huge":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := jsondoc.Parse([]byte(text))
		attrs, isObject := value.(zarr.Attrs)
		var first, second settings
		if !isObject || zarr.DecodeAttrs(attrs, &first) != nil || zarr.EncodeAttrs(attrs, first) != nil {
			return
		}
		once := string(must.Get(jsondoc.Format(attrs, "")))
		must.Do(zarr.DecodeAttrs(attrs, &second))
		must.Do(zarr.EncodeAttrs(attrs, second))
		wantJSON(t, attrs, once)
	})
}
