package ome

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// doc reads JSON in which ' stands for ".
func doc(t testing.TB, text string) metadata.Doc {
	t.Helper()
	attrs, err := metadata.DecodeDoc("", []byte(strings.ReplaceAll(text, "'", `"`)))
	if err != nil {
		t.Fatal(err)
	}
	return attrs
}

func array(t nd.DType, dims []string, shape ...int) *metadata.Node {
	return &metadata.Node{Format: 3, Array: &metadata.Array{Layout: metadata.Layout{Shape: shape, DType: t}, Dims: dims}}
}

const (
	yx      = `[{'name': 'y', 'type': 'space', 'unit': 'micrometer'}, {'name': 'x', 'type': 'space', 'unit': 'micrometer'}]`
	image01 = `{'multiscales': [{'version': '0.1', 'datasets': [{'path': '0'}]}]}`
	image04 = `{'lab': 7, 'multiscales': [{'version': '0.4', 'own': 1, 'axes': [{'name': 'y', 'type': 'space', 'own': 2}, {'name': 'x', 'type': 'space'}],
		'datasets': [{'path': '0', 'own': 3, 'coordinateTransformations': [{'type': 'scale', 'scale': [2, 3]}, {'type': 'translation', 'translation': [1, 0]}]}],
		'coordinateTransformations': [{'type': 'scale', 'scale': [10, 1]}, {'type': 'translation', 'translation': [0, 5]}]}],
		'omero': {'version': '0.4', 'own': 4, 'channels': [{'color': '00FF00', 'own': 5, 'window': {'min': 0, 'max': 9, 'start': 1, 'end': 8}}]}}`
	image06 = `{'ome': {'version': '0.6rc0', 'multiscales': [{
		'coordinateSystems': [{'name': 'atlas', 'axes': [{'name': 'u'}, {'name': 'v'}]}, {'name': 'own', 'axes': ` + yx + `}],
		'datasets': [{'path': 's0', 'coordinateTransformations': [{'type': 'identity', 'input': {'path': 's0'}, 'output': {'name': 'own'}}]},
			{'path': 's1', 'coordinateTransformations': [{'type': 'sequence', 'input': 's1', 'output': 'own',
				'transformations': [{'type': 'scale', 'scale': [2, 2]}, {'type': 'translation', 'translation': [0.5, 0.5]}]}]}],
		'coordinateTransformations': [{'type': 'rotation', 'rotation': [[0, 1], [-1, 0]], 'input': {'name': 'own'}, 'output': {'name': 'atlas'}}]}]}}`
)

func TestEachVersionIsRead(t *testing.T) {
	for text, want := range map[string]string{
		image01: "0.1 [{t time } {c channel } {z space } {y space } {x space }] [{0 [1 1 1 1 1] [0 0 0 0 0]}] true",
		`{'multiscales': [{'axes': ['c', 'y', 'x'], 'datasets': [{'path': './a/b'}]}]}`: "0.3 [{c channel } {y space } {x space }] [{a/b [1 1 1] [0 0 0]}] true",
		image04: "0.4 [{y space } {x space }] [{0 [20 3] [10 5]}] false",
		image06: "0.6rc0 [{y space micrometer} {x space micrometer}] [{s0 [1 1] [0 0]} {s1 [2 2] [0.5 0.5]}] false",
	} {
		im, err := ParseImage(doc(t, text))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s %v %v %v", im.Version, im.Axes, im.Levels, im.Unscaled); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if im, err := ParseImage(doc(t, `{'multiscales': [{'datasets': [{'path': '0'}], 'type': 'reduce'}]}`)); im != nil || err != nil {
		t.Errorf("another convention's pyramid gave %v, %v", im, err)
	}
}

func TestOtherTransformationsAreNamed(t *testing.T) {
	im, _ := ParseImage(doc(t, image06))
	if _, err := im.Attrs(V05); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `"rotation"`) {
		t.Errorf("writing gave %v", err)
	}
	for _, c := range []struct {
		old, next, word string
		kind            error
	}{
		{`'type': 'identity'`, `'type': 'affine'`, `"affine"`, errors.ErrUnsupported},
		{`'scale': [2, 2]`, `'path': 'scales'`, "stored apart", errors.ErrUnsupported},
		{`'scale': [2, 2]`, `'scale': [2]`, "each of 2 axes", ErrInvalid},
		{`'scale': [2, 2]`, `'scale': [2, NaN]`, "each of 2 axes", ErrInvalid},
		{`'output': 'own'`, `'output': 'atlas'`, "another coordinate system", ErrInvalid},
		{`'path': 's1'`, `'path': '../s1'`, "below its group", ErrInvalid},
	} {
		_, err := ParseImage(doc(t, strings.Replace(image06, c.old, c.next, 1)))
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.word) {
			t.Errorf("%s: got %v", c.next, err)
		}
	}
}

func TestWritingKeepsUnknownKeys(t *testing.T) {
	source := doc(t, image04)
	im, _ := ParseImage(source)
	got, err := im.Attrs(V05)
	want := doc(t, `{'lab': 7, 'ome': {'version': '0.5', 'multiscales': [{'own': 1, 'axes': [{'name': 'y', 'type': 'space', 'own': 2}, {'name': 'x', 'type': 'space'}],
		'datasets': [{'path': '0', 'own': 3, 'coordinateTransformations': [{'type': 'scale', 'scale': [20, 3]}, {'type': 'translation', 'translation': [10, 5]}]}]}],
		'omero': {'own': 4, 'channels': [{'color': '00FF00', 'own': 5, 'window': {'min': 0, 'max': 9, 'start': 1, 'end': 8}}]}}}`)
	if err != nil || !jsondoc.Equal(got, want) || !jsondoc.Equal(source, doc(t, image04)) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestScalesAreInferredFromShapes(t *testing.T) {
	im, _ := ParseImage(doc(t, `{'multiscales': [{'axes': ['z', 'y', 'x'], 'datasets': [{'path': '0'}, {'path': '1'}, {'path': '2'}]}]}`))
	im.InferScales([][]int{{3, 101, 90}, {3, 51, 30}, {1, 25, 20}})
	if got := fmt.Sprint(im.Levels[1].Scale, im.Levels[2].Scale); got != "[1 2 3] [2 4 4.5]" {
		t.Error(got)
	}
}

func TestUnits(t *testing.T) {
	for _, c := range []struct {
		x        float64
		from, to string
		want     float64
	}{
		{500, "nanometer", "µm", 0.5}, {1, "inch", "Millimetres", 25.4}, {90, "ms", "second", 0.09}, {2, "furlong", "furlong", 2}, {1, "ms", "m", 0}, {1, "", "m", 0},
		{1, "Mm", "mm", 1e9}, {1, "yd", "ft", 3}, {5, "ps", "fs", 5000},
	} {
		if got, ok := ConvertUnit(c.x, c.from, c.to); got != c.want || ok != (c.want != 0) {
			t.Errorf("%v: got %v, %v", c, got, ok)
		}
	}
}

func TestDescribe(t *testing.T) {
	for _, c := range []struct {
		dims         []string
		attrs, group string
		want         string
	}{
		{nil, `{}`, `{}`, "[{  } {  } {  }] [1 1 1] []"},
		{[]string{"time", "lat", "x"}, `{}`, `{}`, "[{time time } {lat  } {x space }] [1 1 1] []"},
		{nil, `{}`, image01, "[{z space } {y space } {x space }] [1 1 1] []"},
		{[]string{"i", "y", "x"}, `{'photometric': 'minisblack', 'resolution': [72, 72], 'resolution_unit': 'inch'}`, `{}`, "[{z space } {y space } {x space }] [1 1 1] []"},
		{[]string{"y", "x", "s"}, `{'photometric': 'rgb', 'resolution': [20000, 40000], 'resolution_unit': 'centimeter'}`, `{}`,
			"[{y space micrometer} {x space micrometer} {c channel }] [0.25 0.5 1] [Red=FF0000 Green=00FF00 Blue=0000FF]"},
		{[]string{"c", "y", "x"}, `{'pixel_size': {'x': 3}, 'pixel_unit': {'x': 'nanometer'}, 'channel_names': ['a', 'b'], 'channel_colors': ['FF0000']}`, `{}`,
			"[{c channel } {y space } {x space nanometer}] [1 1 3] [a= b=]"},
	} {
		n := array(nd.Uint8, c.dims, 2, 5, 3)
		n.Attrs = doc(t, c.attrs)
		im, err := Describe(n, "0", doc(t, c.group))
		if err != nil {
			t.Fatal(err)
		}
		var channels []string
		for _, channel := range im.Channels {
			channels = append(channels, channel.Label+"="+channel.Color)
		}
		if got := fmt.Sprint(im.Axes, im.Levels[0].Scale, channels); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestASubsetOfASequenceStaysASequence(t *testing.T) {
	attrs := doc(t, image06)
	notes := Subset(attrs, func(path string) ([]Cut, bool) {
		return []Cut{{Name: "x", Axis: 1, Rank: 2, Length: 9, Kept: nd.Axis{Start: 3, Step: 2, Count: 2}}}, path == "s0"
	})
	want := doc(t, `{'path': 's0', 'coordinateTransformations': [{'type': 'sequence', 'input': {'path': 's0'}, 'output': {'name': 'own'},
		'transformations': [{'type': 'scale', 'scale': [1, 2]}, {'type': 'translation', 'translation': [0, 3]}]}]}`)
	if got := objectsAt(attrs, multiscalesKey)[0]["datasets"]; notes != nil || !jsondoc.Equal(got, []any{want}) {
		t.Errorf("got %v, %q", got, notes)
	}
}

func TestAnOldPlateHasItsWellsByPath(t *testing.T) {
	p, err := ParsePlate(doc(t, `{'plate': {'version': '0.1', 'rows': [{'name': 'A'}, {'name': 'B'}], 'columns': [{'name': 1}], 'wells': [{'path': 'B/1'}]}}`))
	if err != nil || p.Check() != nil || !reflect.DeepEqual(p.Wells, []WellPlace{{"B/1", 1, 0}}) {
		t.Errorf("got %v, %v", p, err)
	}
}

// soundPlate has one field, with two levels and a label image.
func soundPlate(t testing.TB, old, next string) map[string]*metadata.Node {
	level := func(path string, scale int) string {
		return fmt.Sprintf(`{'path': '%s', 'coordinateTransformations': [{'type': 'scale', 'scale': [%d, %[2]d]}]}`, path, scale)
	}
	dims := []string{"y", "x"}
	nodes := map[string]*metadata.Node{
		"A/1/f/0": array(nd.Uint8, dims, 41, 40), "A/1/f/1": array(nd.Uint8, dims, 21, 20),
		"A/1/f/labels/n/a": array(nd.Int32, dims, 41, 40), "A/1/f/labels/n/b": array(nd.Int32, dims, 20, 20),
	}
	for at, content := range map[string]string{
		"":               `'bioformats2raw.layout': 3, 'plate': {'rows': [{'name': 'A'}], 'columns': [{'name': '1'}], 'acquisitions': [{'id': 4}], 'wells': [{'path': 'A/1', 'rowIndex': 0, 'columnIndex': 0}]}`,
		"OME":            `'series': ['A/1/f']`,
		"A/1":            `'well': {'images': [{'path': 'f', 'acquisition': 4}]}`,
		"A/1/f":          `'omero': {'channels': [{}]}, 'multiscales': [{'axes': ` + yx + `, 'datasets': [` + level("0", 1) + `, ` + level("1", 2) + `]}]`,
		"A/1/f/labels":   `'labels': ['n']`,
		"A/1/f/labels/n": `'multiscales': [{'axes': ` + yx + `, 'datasets': [` + level("a", 1) + `, ` + level("b", 2) + `]}]`,
	} {
		nodes[at] = &metadata.Node{Format: 3, Attrs: doc(t, strings.Replace(`{'ome': {'version': '0.5', `+content+`}}`, old, next, 1))}
	}
	return nodes
}

func check(nodes map[string]*metadata.Node) []Finding {
	return CheckGroups([]string{"", "OME", "A/1", "A/1/f", "A/1/f/labels", "A/1/f/labels/n"}, func(at string) *metadata.Node { return nodes[at] })
}

func TestEachFaultIsFound(t *testing.T) {
	if found := check(soundPlate(t, "", "")); found != nil {
		t.Fatal(found)
	}
	dims := []string{"y", "x"}
	for _, c := range []struct {
		old, next, at string
		node          *metadata.Node
		word          string
		fatal         bool
	}{
		{at: "A/1/f/1", word: `level "1", and none`, fatal: true},
		{at: "A/1/f/labels/n", word: `label image "n", and none`, fatal: true},
		{at: "A/1/f", word: `field "f", and none`, fatal: true},
		{at: "A/1", word: `well "A/1", and none`, fatal: true},
		{old: `['A/1/f']`, next: `['A/1/g']`, word: `image "A/1/g", and none`, fatal: true},
		{at: "A/1/f/1", node: array(nd.Uint8, nil, 1, 21, 20), word: "has 2 axes", fatal: true},
		{old: `'scale': [2, 2]`, next: `'scale': [2]`, word: "a number for each", fatal: true},
		{old: `'type': 'scale'`, next: `'type': 'affine'`, word: `"affine"`},
		{at: "A/1/f/1", node: array(nd.Uint16, dims, 21, 20), word: "holds uint16"},
		{at: "A/1/f/1", node: array(nd.Uint8, nil, 21, 20), word: "names its axes"},
		{at: "A/1/f/1", node: array(nd.Uint8, dims, 42, 20), word: "the level before it 41"},
		{at: "A/1/f/1", node: array(nd.Uint8, dims, 21, 10), word: `spans 20 along "x"`},
		{at: "A/1/f/labels/n/a", node: array(nd.Float32, dims, 41, 40), word: "must hold integers"},
		{old: `[{}]`, next: `[{}, {}]`, word: "describes 2 channels"},
		{old: `'name': 'x', 'type': 'space'`, next: `'name': 'x', 'type': 'time'`, word: "two or three of space"},
		{old: `{'path': 'a'`, next: `{'path': 'a'}, {'path': 'a'`, word: "has 3 levels"},
		{old: `'rowIndex': 0`, next: `'rowIndex': 1`, word: "in no row"},
		{old: `'acquisition': 4`, next: `'acquisition': 5`, word: "none of the plate's acquisitions"},
		{old: `'0.5', 'well'`, next: `'0.6', 'well'`, word: `well "A/1" of 0.6`},
	} {
		nodes := soundPlate(t, c.old, c.next)
		if c.at != "" {
			nodes[c.at] = c.node
		}
		found := check(nodes)
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Fatal == c.fatal && strings.Contains(f.Err.Error(), c.word) }) {
			t.Errorf("%s: got %v", c.word, found)
		}
	}
}

func TestAttributesThatOnlyLookAlikeAreNoDamage(t *testing.T) {
	root := &metadata.Node{Format: 2, Attrs: doc(t, `{'plate': {'wells': 96}, 'well': {'images': 4}, 'labels': ['cat']}`)}
	for _, f := range check(map[string]*metadata.Node{"": root}) {
		if f.Fatal {
			t.Error(f)
		}
	}
}

// FuzzAttributes asks everything of a group. An image that can be written must read back alike.
func FuzzAttributes(f *testing.F) {
	for _, seed := range []string{image01, image04, image06} {
		f.Add(strings.ReplaceAll(seed, "'", `"`))
	}
	for _, n := range soundPlate(f, "", "") {
		text, _ := jsondoc.Format(n.Attrs, "")
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		attrs, err := metadata.DecodeDoc("", []byte(text))
		if err != nil {
			t.Skip()
		}
		before, level := metadata.CloneDoc(attrs), array(nd.Uint8, nil, 2, 3)
		level.Attrs = attrs
		for _, at := range []string{"", "OME", "A/1", "A/1/f", "A/1/f/labels"} {
			nodes := soundPlate(t, "", "")
			nodes[at].Attrs = attrs
			check(nodes)
		}
		kept := nd.Axis{Start: 1, Step: 1, Count: 1}
		if im, err := Describe(level, "0", attrs); err == nil {
			im.Part(level.Array.Shape, []nd.Axis{kept, kept})
		}
		Subset(metadata.CloneDoc(attrs), func(string) ([]Cut, bool) { return []Cut{{"y", 0, 2, 2, kept}}, true })
		Relist(metadata.CloneDoc(attrs), LabelsGroup, func(listed any, _ bool) any { return listed })
		for _, version := range []string{V04, V05} {
			_, _ = Convert(attrs, Keys("", func(string) metadata.Doc { return attrs }), version) // it may refuse
			if plate, _ := ParsePlate(attrs); plate != nil {
				_, _ = plate.Attrs(attrs, version) // likewise
			}
			requireRoundTrip(t, attrs, version)
		}
		if !jsondoc.Equal(before, attrs) {
			t.Error("the attributes were changed")
		}
	})
}

func requireRoundTrip(t *testing.T, attrs metadata.Doc, version string) {
	im, _ := ParseImage(attrs)
	if im == nil {
		return
	}
	im.Colors = LabelColors(attrs)
	written, err := im.Attrs(version)
	if err != nil {
		return
	}
	again, err := ParseImage(written)
	if err != nil || again == nil || !reflect.DeepEqual(again.Levels, im.Levels) || len(again.Channels) != len(im.Channels) {
		t.Errorf("%v read back as %v, %v", im, again, err)
	}
}
