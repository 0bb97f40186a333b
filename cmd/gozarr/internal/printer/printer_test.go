package printer

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr/internal/format/display"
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

func TestStoredTextStaysText(t *testing.T) {
	pieces := []string{"\x1b", "\r", "\n", "\t", "\x7f", "\u009b", "\u202e", "\\", "u", "00e9", "é", "😀", `"`, "=", "-", "@", " ", ",", ";"}
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(r, "text"), "")
		cell := func(terminal bool) string {
			return printed(t, func(w *strings.Builder) Printer { return NewCSV(w, nd.String, nil, terminal) }, text)
		}
		asJSON := string(display.FormatterOf(nd.String, display.InJSON)(nil, []byte(text)))
		for _, shown := range []string{display.Text(text), display.Value(nd.String, []byte(text)), asJSON, display.Attribute(text), strings.TrimSuffix(cell(true), "\n")} {
			if strings.ContainsAny(shown, "\x1b\r\n\t\x7f\u009b\u202e") {
				r.Fatalf("%q would act on a terminal", shown)
			}
		}
		for _, doc := range []string{asJSON, display.Attribute(text)} {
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
