package display

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr/nd"
)

func printed(t *testing.T, start func(*strings.Builder) Printer, elements ...string) string {
	t.Helper()
	var out strings.Builder
	p := start(&out)
	for _, element := range elements {
		if err := p.Print([]byte(element)); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		dtype        string
		value        any
		people, json string
	}{
		{"int4", -8, "-8", "-8"},
		{"uint64", uint64(math.MaxUint64), "18446744073709551615", "18446744073709551615"},
		{"float32", 0.1, "0.1", "0.1"},
		{"float64", math.Copysign(0, -1), "-0.0", "-0.0"},
		{"float64", 1e16, "1e+16", "1e+16"},
		{"bfloat16", math.Inf(-1), "-inf", `"-Infinity"`},
		{"complex64", complex(-1, -2), "(-1.0-2.0j)", "[-1.0,-2.0]"},
		{"datetime64[ms]", -1, "1969-12-31T23:59:59.999", `"1969-12-31T23:59:59.999"`},
		{"datetime64[D]", math.MaxInt64, "9223372036854775807D", "9223372036854775807"},
		{"timedelta64[10s]", 3, "3*10s", "3"},
		{"U4", "é\x1b\u009b", `"é\x1b\u009b"`, `"\u00e9\u001b\u009b"`},
		{"S4", "a\xff", `b"a\xff"`, `"Yf8="`},
		{"r16", []byte{1, 0}, "0x0100", `"AQA="`},
		{"{a:bool,b:int8[2,1]}", []any{true, [][]int{{1}, {2}}}, "(true, [[1], [2]])", `{"a":true,"b":[[1],[2]]}`},
	} {
		dtype, err := nd.ParseDType(c.dtype)
		if err != nil {
			t.Fatal(err)
		}
		fill, err := nd.NewFill(dtype, c.value)
		if err != nil {
			t.Fatal(err)
		}
		if people, json := Value(dtype, fill.Bits()), string(ValueJSON(dtype, fill.Bits())); people != c.people || json != c.json {
			t.Errorf("%s: got %s and %s, want %s and %s", c.dtype, people, json, c.people, c.json)
		}
	}
}

func TestStoredTextStaysText(t *testing.T) {
	pieces := []string{"\x1b", "\r", "\n", "\t", "\x7f", "\u009b", "\u202e", "\\", "u", "00e9", "é", "😀", `"`, "=", "-", "@", " ", ",", ";"}
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(r, "text"), "")
		cell := func(terminal bool) string {
			return printed(t, func(w *strings.Builder) Printer { return NewCSV(w, nd.String, nil, terminal) }, text)
		}
		asJSON := string(ValueJSON(nd.String, []byte(text)))
		for _, shown := range []string{Text(text), Value(nd.String, []byte(text)), asJSON, Attribute(text), strings.TrimSuffix(cell(true), "\n")} {
			if strings.ContainsAny(shown, "\x1b\r\n\t\x7f\u009b\u202e") {
				r.Fatalf("%q would act on a terminal", shown)
			}
		}
		for _, doc := range []string{asJSON, Attribute(text)} {
			var back string
			if err := json.Unmarshal([]byte(doc), &back); err != nil || back != text {
				r.Fatalf("%s reads as %q: %v", doc, back, err)
			}
		}
		record, err := csv.NewReader(strings.NewReader(cell(false))).Read()
		if err != nil || len(record) != 1 || strings.IndexAny(strings.TrimSpace(record[0]), "=-@") == 0 ||
			strings.TrimPrefix(record[0], "'") != strings.ReplaceAll(text, "\r\n", "\n") {
			r.Fatalf("the cell reads as %q: %v", record, err)
		}
	})
}

func TestJSONNesting(t *testing.T) {
	for want, shape := range map[string][]int{"1": {}, "[]": {0, 2}, "[[],[]]": {2, 0, 3}, "[[[1,1]],\n [[1,1]]]": {2, 1, 2}} {
		count := strings.Count(want, "1")
		got := printed(t, func(w *strings.Builder) Printer { return NewJSON(w, nd.Uint8, shape) }, slices.Repeat([]string{"\x01"}, count)...)
		if got != want+"\n" {
			t.Errorf("%v: got %q", shape, got)
		}
	}
}

func TestTableAbbreviates(t *testing.T) {
	shape := []int{2, 501}
	var elements []string
	for _, row := range Shown(shape)[0] {
		for _, column := range Shown(shape)[1] {
			n := row*shape[1] + column
			elements = append(elements, string([]byte{byte(n), byte(n >> 8)}))
		}
	}
	// This is how NumPy prints arange(1002).reshape(2, 501).
	const want = "[[   0    1    2 ...  498  499  500]\n [ 501  502  503 ...  999 1000 1001]]\n"
	if got := printed(t, func(w *strings.Builder) Printer { return NewTable(w, nd.Uint16, shape, 80) }, elements...); got != want {
		t.Errorf("got\n%s", got)
	}
	cells := 1
	for _, positions := range Shown(slices.Repeat([]int{7}, 20)) {
		cells *= len(positions)
	}
	if cells > tableMost {
		t.Errorf("a table of 20 axes has %d cells", cells)
	}
}
