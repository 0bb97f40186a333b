package convention

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// groups returns a dataset of groups with these attributes, or nil if some are no JSON object.
func groups(format int, attrs map[string]string) *Dataset {
	var members []metadata.Member
	for at, text := range attrs {
		doc, err := metadata.DecodeDoc("", []byte(text))
		if err != nil {
			return nil
		}
		members = append(members, metadata.Member{Path: at, Node: &metadata.Node{Format: format, Attrs: doc}})
	}
	return New(members)
}

func requireAttrs(t *testing.T, d *Dataset, format int, want map[string]string) {
	t.Helper()
	for at, n := range groups(format, want).nodes {
		if got := d.Convert(at, d.nodes[at], Target{Format: format}).Attrs; !jsondoc.Equal(got, n.Attrs) {
			t.Errorf("%q in v%d: got %v, want %v", at, format, got, n.Attrs)
		}
	}
}

const scales = `"axes": [{"name": "y"}, {"name": "x"}], "datasets": [{"path": "0"}]`

func TestOMEChangesItsVersionWithTheFormat(t *testing.T) {
	v4 := map[string]string{
		"":                 `{"bioformats2raw.layout": 3, "plate": {"version": "0.4", "wells": []}, "lab": 1}`,
		"OME":              `{"series": ["A/1/0"]}`,
		"A/1":              `{"well": {"version": "0.4", "images": [{"path": "0"}]}}`,
		"A/1/0":            `{"multiscales": [{"version": "0.4", ` + scales + `}], "omero": {"channels": []}}`,
		"A/1/0/labels":     `{"labels": ["one"]}`,
		"A/1/0/labels/one": `{"multiscales": [{"version": "0.4", ` + scales + `}], "image-label": {"version": "0.4"}}`,
		"others":           `{"labels": ["cat"], "series": ["x"], "plate": {"id": 7}, "multiscales": [{"datasets": []}]}`,
	}
	v5 := map[string]string{
		"":                 `{"ome": {"version": "0.5", "bioformats2raw.layout": 3, "plate": {"wells": []}}, "lab": 1}`,
		"OME":              `{"ome": {"version": "0.5", "series": ["A/1/0"]}}`,
		"A/1":              `{"ome": {"version": "0.5", "well": {"images": [{"path": "0"}]}}}`,
		"A/1/0":            `{"ome": {"version": "0.5", "multiscales": [{` + scales + `}], "omero": {"channels": []}}}`,
		"A/1/0/labels":     `{"ome": {"version": "0.5", "labels": ["one"]}}`,
		"A/1/0/labels/one": `{"ome": {"version": "0.5", "multiscales": [{` + scales + `}], "image-label": {}}}`,
		"others":           v4["others"],
	}
	old, later := groups(2, v4), groups(3, v5)
	requireAttrs(t, old, 3, v5)
	requireAttrs(t, later, 2, v4)
	if warnings := append(old.Warnings(), later.Warnings()...); warnings != nil {
		t.Error(warnings)
	}
}

func TestOMEThatCannotBeConvertedStaysAndIsNamed(t *testing.T) {
	for _, c := range []struct {
		from        int
		attrs, word string
	}{
		{2, `{"multiscales": [{"version": "0.2", "datasets": []}]}`, "0.2"},
		{2, `{"multiscales": [{"axes": ["y", "x"], "datasets": []}]}`, "0.3"},
		{2, `{"multiscales": [{` + scales + `}], "ome": 1}`, "in use"},
		{3, `{"ome": {"version": "0.6", "multiscales": []}}`, "0.6"},
		{3, `{"ome": {"version": "0.5", "labels": ["a"]}, "labels": 2}`, "in use"},
	} {
		d := groups(c.from, map[string]string{"": c.attrs})
		requireAttrs(t, d, 5-c.from, map[string]string{"": c.attrs})
		if warnings := d.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], c.word) {
			t.Errorf("%s: got %q", c.attrs, warnings)
		}
	}
}

func TestTheLengthOfADimensionInEachSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{metadata.GroupV2, `{"_NCZARR_GROUP": {"dims": {"t": N, "x": 2}}}`},
		{metadata.GroupV2, `{"_nczarr_group": {"dims": {"t": {"size": N, "unlimited": 1}}}}`},
		{metadata.AttrsV2, `{"_nczarr_group": {"dimensions": {"t": N}}}`},
		{metadata.AttrsV2, `{"_nczarr_group": {"dimensions": [{"name": "x", "size": 2}, {"name": "t", "size": N}]}}`},
	} {
		with := func(length string) metadata.Doc {
			doc, _ := metadata.DecodeDoc("", []byte(strings.Replace(c[1], " N", length, 1)))
			return doc
		}
		declared, old := Declaration{Axis: Axis{Name: "t"}, Document: c[0]}, with("2")
		grown := declared.WithLength(old, 5)
		if !jsondoc.Equal(grown, with("5")) || declared.WithLength(grown, 5) != nil || !jsondoc.Equal(old, with("2")) {
			t.Errorf("%s: got %v", c[1], grown)
		}
	}
}

// FuzzConventions asks every question of a group and an array with any attributes.
func FuzzConventions(f *testing.F) {
	f.Add(`{"multiscales": [{`+scales+`}], "omero": {}}`, `{"_CRS": {}, "_ARRAY_DIMENSIONS": ["variants", "x"]}`)
	f.Add(`{"_nczarr_superblock": {}, "_nczarr_group": {"dims": {"x": 3}}}`, `{"_nczarr_array": {"dimrefs": ["/y", "/x"]}}`)
	f.Add(`{"ome": {"version": "0.5", "multiscales": {"datasets": 1}}}`, `{"_FillValue": "a", "bounds": ""}`)
	f.Fuzz(func(t *testing.T, group, array string) {
		docs := map[string]metadata.Docs{"": {}, "0": {}}
		for key, text := range map[string]string{
			".zgroup": "{}", ".zattrs": group, "0/.zattrs": array, "0/.zarray": `{"shape": [2, 2], "chunks": [1, 1], "dtype": "|S1"}`,
		} {
			doc, err := metadata.DecodeDoc(key, []byte(text))
			if err != nil {
				t.Skip()
			}
			at, _ := split(key)
			docs[at][path.Base(key)] = doc
		}
		var members []metadata.Member
		for _, at := range slices.Sorted(maps.Keys(docs)) {
			n, err := metadata.Parse(at, docs[at])
			if err != nil {
				t.Skip()
			}
			members = append(members, metadata.Member{Path: at, Node: n})
		}
		d := New(members)
		for _, m := range members {
			before := metadata.CloneDoc(m.Attrs)
			d.Convert(m.Path, m.Node, Target{Format: 3, InGroup: true})
			if !jsondoc.Equal(before, m.Attrs) {
				t.Error("the conversion changed its source")
			}
		}
		if dims := d.Dims("0"); dims != nil && len(dims) != 2 {
			t.Errorf("the axes are %q", dims)
		}
		d.Conflicts()
		d.Coordinates()
		d.Files()
		d.Declarations([]string{"0"}, "x")
		d.Recut(func(string) []int { return []int{2, 2} })
		_ = d.CheckGrowth([]string{"0"}, "x") // either answer may be right
	})
}
