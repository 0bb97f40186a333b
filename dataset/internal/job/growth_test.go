package job

import (
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/store"
)

const (
	group  = `{"zarr_format": 2}`
	vector = `{"shape": [2], "chunks": [2], "dtype": "|u1"}`
)

func planGrowth(t *testing.T, files map[string]string, root, dim string, paths ...string) (*Growth, store.Writer) {
	t.Helper()
	st := store.Memory()
	for key, text := range files {
		if err := st.Put(t.Context(), key, []byte(text), store.Condition{}); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := nodetree.Load(t.Context(), st, root)
	if err != nil {
		t.Fatal(err)
	}
	lengths := map[string][2]int{}
	for _, path := range paths {
		lengths[path] = [2]int{2, 7}
	}
	g, err := PlanGrowth(t.Context(), tree, lengths, dim)
	if err != nil {
		t.Fatal(err)
	}
	return g, st
}

func TestGrowthReachesTheGroupThatDeclaresTheDimension(t *testing.T) {
	const refers = `{"_nczarr_array": {"dimension_references": ["/time"]}}`
	files := map[string]string{
		".zgroup": group, "nc/.zgroup": group, "nc/g/.zgroup": group, "nc/g/v/.zarray": vector, "nc/g/v/.zattrs": refers,
		"nc/.zattrs": `{"_nczarr_superblock": {}, "_nczarr_group": {"dimensions": {"time": 2}}}`,
		".zmetadata": `{"metadata": {}}`,
	}
	g, st := planGrowth(t, files, "nc/g", "time", "v")
	if err := errors.Join(g.Refusal, g.Declare(t.Context(), st), g.Declare(t.Context(), st)); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"nc/.zattrs", ".zmetadata"} {
		if text, _ := objects.Read(t.Context(), st, key, 1<<20); !strings.Contains(string(text), `"time": 7`) {
			t.Errorf("%s is %s", key, text)
		}
	}
	err := g.Undo(t.Context(), st)
	if text, _ := objects.Read(t.Context(), st, "nc/.zattrs", 1<<20); err != nil || !strings.Contains(string(text), `"time": 2`) {
		t.Errorf("undoing gave %s, %v", text, err)
	}
	files["nc/time/.zarray"], files["nc/time/.zattrs"] = vector, refers
	if g, _ := planGrowth(t, files, "nc/g", "time", "v"); g.Refusal == nil {
		t.Errorf("an array that shares the dimension would stay behind, but got %v", g.Refusal)
	}
}

func TestGrowthThatConventionsRefuse(t *testing.T) {
	files := map[string]string{
		".zgroup": group, "0/.zarray": vector, "1/.zarray": vector,
		".zattrs":     `{"multiscales": [{"axes": [{"name": "t"}], "datasets": [{"path": "0"}, {"path": "1"}]}]}`,
		"vcz/.zgroup": group, "vcz/variant_position/.zarray": vector, "vcz/region_index/.zarray": vector,
	}
	for _, c := range []struct {
		root, dim string
		paths     []string
		refused   bool
	}{
		{"0", "t", []string{""}, true},
		{"", "t", []string{"0", "1"}, false},
		{"vcz", "variants", []string{"variant_position"}, true},
		{"vcz", "samples", []string{"variant_position"}, false},
	} {
		if g, _ := planGrowth(t, files, c.root, c.dim, c.paths...); (g.Refusal != nil) != c.refused {
			t.Errorf("%+v: got %v", c, g.Refusal)
		}
	}
}
