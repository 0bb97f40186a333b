package pipefunc

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

const sample = `{
	"all_output_names": ["total", "q", "p", "größe", "made", "z", "best"],
	"resolved_shapes": {"s.a": [2], "b": [2, 5], "p": [2], "größe": [2, "?"], "made": [3], "z": [3, 2], "best": [2]},
	"shape_masks": {"p": [true], "q": [true], "p,q": [true], "größe": [true, false], "made": [false], "z": [true, true], "best": [true]},
	"mapspecs_as_strings": ["... -> made[m]", "s.a[i], b[i, :] -> p[i], q[i]", "p[i] -> größe[i, κ]", "p[i], made[m] -> z[m, i]", "z[:, i] -> best[i]"],
	"input_paths": {"s.a": "old/place/inputs/s.a.cloudpickle"},
	"storage": {"": "zarr_file_array", "p,q": "dict"}}`

func parseSample(t *testing.T) *Run {
	t.Helper()
	run, err := Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestOutputs(t *testing.T) {
	const zarr = "zarr_file_array"
	want := []Output{
		{"best", "outputs/best", true, zarr, []bool{true}, []string{"i"}, []int{2}, nil, false},
		{"größe", "outputs/größe", true, zarr, []bool{true, false}, []string{"i", "κ"}, []int{2}, []int{Unknown}, false},
		{Name: "made", Key: "outputs/made.cloudpickle"},
		{"p", "outputs/p", true, "dict", []bool{true}, []string{"i"}, []int{2}, nil, false},
		{"q", "outputs/q", true, "dict", []bool{true}, []string{"i"}, []int{Unknown}, nil, false},
		{Name: "total", Key: "outputs/total.cloudpickle"},
		{"z", "outputs/z", true, zarr, []bool{true, true}, []string{"m", "i"}, []int{3, 2}, nil, false},
	}
	if diff := cmp.Diff(want, parseSample(t).Outputs); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestParameters(t *testing.T) {
	run := parseSample(t)
	for name, want := range map[string][]Parameter{
		"z":    {{"s.a", []int{2}, []int{1}}, {"b", []int{2, 5}, []int{1, Whole}}, {"made", []int{3}, []int{0}}},
		"best": {{"s.a", []int{2}, []int{0}}, {"b", []int{2, 5}, []int{0, Whole}}},
	} {
		o, _ := run.Output(name)
		if diff := cmp.Diff(want, run.Parameters(o)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	for name, want := range map[string]string{"s.a": "inputs/s.a.cloudpickle", "made": "outputs/made.cloudpickle", "b": "", "z": ""} {
		if key, ok := run.PickleOf(name); ok != (want != "") || ok && key != want {
			t.Errorf("%s is in %q (%v), want %q", name, key, ok, want)
		}
	}
}

// Each cell of w has all of y, so x is none of its parameters, although they share an index.
func TestAReducedInputIsNoParameter(t *testing.T) {
	run, err := Parse([]byte(`{"all_output_names": ["w"], "shape_masks": {"w": [true]}, "shapes": {"c": [2]},
		"mapspecs_as_strings": ["x[i], c[i] -> y[i]", "y[:], c[i] -> w[i]"]}`))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Parameter{{"c", []int{2}, []int{0}}}, run.Parameters(run.Outputs[0])); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCellNames(t *testing.T) {
	for name, want := range map[string]bool{"__0__.pickle": true, "__12__.pickle": true, "__01__.pickle": false, "__-1__.pickle": false, "7": false, "__1__.pickle.__lock": false} {
		if _, ok := ParseCellName(name); ok != want {
			t.Errorf("%s: got %v", name, ok)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, text := range []string{"", "a [i] -> c[i]", "a[i] -> c[:]", "a[i] -> c[]", "a[i] -> b[i] -> c[i]", "a[i], b[j] -> c[i, j], d[j, i]", "a[1] -> c[i]"} {
		if m, err := parseMapspec(text); err == nil {
			t.Errorf("%q gave %v", text, m)
		}
	}
	for _, info := range []string{
		`[]`,
		`{"all_output_names": [".."]}`,
		`{"resolved_shapes": {"c": [-1]}}`,
		`{"all_output_names": ["c"], "mapspecs_as_strings": ["a[i] -> c[i]"], "shape_masks": {"c": [true, true]}}`,
	} {
		if run, err := Parse([]byte(info)); err == nil {
			t.Errorf("%s gave %v", info, run)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := Parse(data)
		if err != nil {
			return
		}
		for _, o := range run.Outputs {
			for _, p := range run.Parameters(o) {
				for _, axis := range p.Along {
					if axis >= len(o.Shape) || len(p.Shape) != len(p.Along) {
						t.Fatalf("%+v does not suit %+v", p, o)
					}
				}
			}
		}
	})
}
