package pipefunc

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/store"
)

func TestOutputs(t *testing.T) {
	st := store.Memory()
	if _, err := Outputs(t.Context(), st, "run"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("no run folder: %v", err)
	}
	info := `{
		"all_output_names": ["total", "q", "p", "größe", "made"],
		"shape_masks": {"p": [true], "q": [true], "p,q": [true], "größe": [true, false], "made": [false]},
		"mapspecs_as_strings": ["... -> made[m]", "s.a[i], b[i, :] -> p[i], q[i]", "p[i] -> größe[i, κ]"],
		"storage": {"": "zarr_file_array", "p,q": "dict"}}`
	if err := st.Put(t.Context(), "run/run_info.json", []byte(info), store.Condition{}); err != nil {
		t.Fatal(err)
	}
	got, err := Outputs(t.Context(), st, "run")
	want := []Output{
		{"größe", "run/outputs/größe", true, "zarr_file_array", []bool{true, false}, []string{"i", "κ"}, false},
		{Name: "made", Key: "run/outputs/made.cloudpickle"},
		{"p", "run/outputs/p", true, "dict", []bool{true}, []string{"i"}, false},
		{"q", "run/outputs/q", true, "dict", []bool{true}, []string{"i"}, false},
		{Name: "total", Key: "run/outputs/total.cloudpickle"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestRefusals(t *testing.T) {
	for _, mapspec := range []string{"", "a [i] -> c[i]", "a[i] -> c[:]", "a[i] -> c[]", "a[i] -> b[i] -> c[i]", "a[i], b[j] -> c[i, j], d[j, i]", "a[1] -> c[i]"} {
		if axes, err := outputAxes(mapspec); err == nil {
			t.Errorf("%q gave %v", mapspec, axes)
		}
	}
	for _, info := range []string{
		`[]`,
		`{"all_output_names": [".."]}`,
		`{"all_output_names": ["c"], "mapspecs_as_strings": ["a[i] -> c[i]"], "shape_masks": {"c": [true, true]}}`,
	} {
		if outputs, err := parseInfo([]byte(info), ""); err == nil {
			t.Errorf("%s gave %v", info, outputs)
		}
	}
}
