package pyvalue

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

func TestSpellings(t *testing.T) {
	type record struct {
		N  uint64
		At [2]float32
	}
	records, err := nd.ViewOf([]record{{1, [2]float32{0.5, 2}}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		value      any
		json, text string
	}{
		{[]any{nil, true, 1, 2.0, "é\x1b"}, `[null,true,1,2.0,"\u00e9\u001b"]`, `[None, True, 1, 2.0, "é\x1b"]`},
		{-(1 << 53), `{"type":"int","text":"-9007199254740992"}`, "-9007199254740992"},
		{math.Inf(-1), `{"type":"float","text":"-inf"}`, "-inf"},
		{math.Copysign(0, -1), `{"type":"float","text":"-0.0"}`, "-0.0"},
		{pickle.Tuple{1i}, `{"type":"tuple","items":[{"type":"complex","re":0.0,"im":1.0}]}`, "((0+1j),)"},
		{pickle.Set{"a", 10, 9.5}, `{"type":"set","items":[9.5,10,"a"]}`, `set(items=[9.5, 10, "a"])`},
		{map[int][]byte{1: {0}}, `{"type":"dict","items":[[1,{"type":"bytes","hex":"00"}]]}`, `{1: b"\x00"}`},
		{time.Date(2024, 1, 2, 0, 0, 0, 5000, time.FixedZone("", -5400)),
			`{"type":"datetime","iso":"2024-01-02T00:00:00.000005-01:30"}`, `datetime(iso="2024-01-02T00:00:00.000005-01:30")`},
		{records, `{"type":"numpy.ndarray","dtype":[["N","<u8"],["At","<f4",[2]]],"shape":[1],"items":[{"type":"tuple","items":[1,[0.5,2.0]]}]}`,
			"array([(1, [0.5, 2.0])])"},
		{pickle.Object{Class: pickle.Global{Module: "m", Name: "C"}, Args: pickle.Tuple{1}, State: 2},
			`{"type":"object","class":"m.C","args":[1],"state":2}`, `object(class="m.C", args=[1], state=2)`},
	} {
		var value any
		data, err := pickle.Marshal(c.value)
		if err == nil {
			err = pickle.Unmarshal(data, &value)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := string(AppendJSON(nil, value)); got != c.json {
			t.Errorf("JSON %s, want %s", got, c.json)
		}
		if got := Text(value); got != c.text {
			t.Errorf("text %s, want %s", got, c.text)
		}
	}
}

func TestFromJSON(t *testing.T) {
	value, err := FromJSON([]byte(`{"b": [1, 1.0, NaN, 1e999], "a": 18446744073709551616}` + "\n"))
	if want := `{"a": 18446744073709551616, "b": [1, 1.0, nan, inf]}`; err != nil || Text(value) != want {
		t.Errorf("got %s, %v", Text(value), err)
	}
	for _, bad := range []string{"", "1 2", "loss: 1"} {
		if _, err := FromJSON([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTimesAreShownAsTimes(t *testing.T) {
	view := func(name string, shape []int, counts ...int64) nd.View {
		dtype, err := nd.ParseDType(name)
		if err != nil {
			t.Fatal(err)
		}
		bits, _ := binary.Append(nil, binary.LittleEndian, counts)
		v, err := nd.HostBuffer(bits).View(dtype, shape...)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	for want, value := range map[string]any{
		"2021-03-04":                        pickle.Scalar{View: view("M8[D]", nil, 18690)},
		`{"took": 90m}`:                     pickle.Dict{{Key: "took", Value: pickle.Scalar{View: view("m8[m]", nil, 90)}}},
		"array([1970-01-01T00:00:01, NaT])": pickle.Array{View: view("M8[s]", []int{2}, 1, math.MinInt64)},
		"array([(1970-02, 7)])":             pickle.Array{View: view("{t:M8[M],n:int64}", []int{1}, 1, 7)},
	} {
		if got := Text(value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
