package dataset_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// outcome appends the node at a path along time, and returns the refusal or else the warnings. A refusal must change nothing.
func outcome(t *testing.T, dst, src *store.MemoryStore, at string) string {
	t.Helper()
	before, said := snapshot(t, dst), "done"
	err := dataset.Append(t.Context(), nodeAt(t, dst, at), nodeAt(t, src, at), "time", dataset.Warn(func(message string) { said += "; " + message }))
	if errors.Is(err, dataset.ErrMismatch) {
		requireObjects(t, dst, before)
		return "refused; " + err.Error()
	}
	succeed(t, err)
	return said
}

// requireOutcome takes "done" for an append without a word, and otherwise "done" or "refused" and a part of what is said.
func requireOutcome(t *testing.T, got, want string) {
	t.Helper()
	verdict, part, _ := strings.Cut(want, "; ")
	if !strings.HasPrefix(got, verdict) || !strings.Contains(got, part) || want == "done" && got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func setAttrs(t *testing.T, st store.Store, at string, attrs zarr.Attrs) {
	t.Helper()
	succeed(t, nodeAt(t, st, at).UpdateAttrs(t.Context(), func(stored zarr.Attrs) error {
		maps.Copy(stored, attrs)
		return nil
	}))
}

func put(t *testing.T, st *store.MemoryStore, key, value string) {
	t.Helper()
	succeed(t, st.Put(t.Context(), key, []byte(value), store.Condition{}))
}

func TestAppendWeighsAttributes(t *testing.T) {
	for _, c := range []struct {
		at             string
		source, target zarr.Attrs
		want           string
	}{
		{"", zarr.Attrs{"history": "new"}, zarr.Attrs{"history": "old"}, "done"},
		{"", zarr.Attrs{"proj:code": "EPSG:1"}, zarr.Attrs{"proj:code": "EPSG:2"}, "refused; EPSG:1"},
		{"", zarr.Attrs{"sensor": "b"}, nil, "done; not kept: sensor"},
		{"v", zarr.Attrs{"cell_methods": "time: sum"}, zarr.Attrs{"cell_methods": "time: mean"}, "refused; v: mismatch: the attribute cell_methods"},
		{"v", nil, zarr.Attrs{"valid_max": 20}, "refused; valid range"},
		{"x", nil, zarr.Attrs{"valid_max": 1}, "done"},
		{"v", nil, zarr.Attrs{"actual_range": []any{11, 12}}, "done; v: the target's attribute actual_range"},
		{"v", zarr.Attrs{"actual_range": []any{21, 22}}, zarr.Attrs{"actual_range": []any{0, 99}}, "done"},
		{"v", zarr.Attrs{"scale_factor": "n/a"}, zarr.Attrs{"scale_factor": "n/a"}, "done"},
		{"v", zarr.Attrs{"scale_factor": "n/a"}, nil, "refused; cannot be used"},
	} {
		dst, src := timeSeries(t, 3, 1), timeSeries(t, 3, 2)
		setAttrs(t, src, c.at, c.source)
		setAttrs(t, dst, c.at, c.target)
		requireOutcome(t, outcome(t, dst, src, ""), c.want)
	}
}

func TestAppendFollowsReferencesOutOfItsNode(t *testing.T) {
	var value int8
	scene := func(mapping string, x int32) *store.MemoryStore {
		value++
		st := store.Memory()
		addVariable(t, st, "x", alongX, x)
		for name, code := range map[string]string{"a": "EPSG:1", "same": "epsg:1", "b": "EPSG:2"} {
			addVariable(t, st, name, zarr.Spec{Shape: []int{}, Attrs: zarr.Attrs{"crs": code}}, int8(0))
		}
		addVariable(t, st, "g/v", zarr.Spec{Shape: []int{1, 1}, Dims: []string{"time", "x"}, Attrs: zarr.Attrs{"grid_mapping": mapping}}, value)
		return st
	}
	for _, at := range []string{"", "g", "g/v"} {
		requireOutcome(t, outcome(t, scene("a", 1), scene("../same", 1), at), "done")
		requireOutcome(t, outcome(t, scene("a", 1), scene("b", 1), at), "refused; EPSG:2")
		requireOutcome(t, outcome(t, scene("a: x b: y", 1), scene("b: y a: x", 1), at), "done")
		requireOutcome(t, outcome(t, scene("a: x b: y", 1), scene("b: x a: y", 1), at), "refused; EPSG:2")
		requireOutcome(t, outcome(t, scene("a", 1), scene("a", 2), at), "refused; must be equal")
	}
}

func TestAppendKeepsATreeAligned(t *testing.T) {
	tree := func(arrays map[string][]int32) *store.MemoryStore {
		st := store.Memory()
		for name, values := range arrays {
			addVariable(t, st, name, alongTime, values...)
		}
		return st
	}
	type arrays = map[string][]int32
	for _, c := range []struct {
		at             string
		target, source arrays
		want           string
	}{
		{"g", arrays{"time": {1}, "g/v": {1}}, arrays{"g/v": {2}}, "refused; aligned"},
		{"g/h", arrays{"w": {1}, "g/h/v": {1}}, arrays{"g/h/v": {2}}, "refused; aligned"},
		{"g", arrays{"time": {1}, "g/time": {1}}, arrays{"g/time": {2}}, "refused; aligned"},
		{"g", arrays{"time": {0}, "g/time": {1}}, arrays{"g/time": {2}}, "done"},
		{"g", arrays{"time": {1, 2}, "g/v": {1}}, arrays{"g/v": {2}}, "done"},
		{"g", arrays{"other/v": {1}, "g/v": {1}}, arrays{"g/v": {2}}, "done"},
		{"", arrays{"time": {1}, "g/v": {1}}, arrays{"time": {2}, "g/v": {2}}, "done"},
		{"", arrays{"time": {1}, "g/v": {1}}, arrays{"time": {2}, "g/v": {2, 3}}, "refused; g: mismatch"},
		{"", arrays{"time": {1}, "g/time": {1}}, arrays{"time": {2}, "g/time": {3}}, "refused; aligned"},
		{"v", arrays{"time": {1}, "v": {1}}, arrays{"v": {2}}, `done; "/time" has 1`},
		{"time", arrays{"time": {1}, "g/v": {1}}, arrays{"time": {2}}, `done; "/g/v" has 1`},
		{"v", arrays{"time": {1, 2}, "v": {1}}, arrays{"v": {2}}, "done"},
	} {
		requireOutcome(t, outcome(t, tree(c.target), tree(c.source), c.at), c.want)
	}
}

func TestTimeRunsForwardsUnlessTheArchiveRunsBack(t *testing.T) {
	axis := func(units string, values ...int32) *store.MemoryStore {
		st := store.Memory()
		addVariable(t, st, "time", zarr.Spec{Dims: []string{"time"}, Attrs: zarr.Attrs{"units": units}}, values...)
		return st
	}
	const days, ago = "days since 2000-01-01", "years before present"
	requireOutcome(t, outcome(t, axis(days, 5), axis(days, 4), ""), "refused; turn back")
	requireOutcome(t, outcome(t, axis(days), axis(days, 4, 3), ""), "refused; turn back")
	requireOutcome(t, outcome(t, axis(days), axis(days, 3, 4), ""), "done")
	requireOutcome(t, outcome(t, axis(days, 6, 5), axis(days, 4), ""), "done")
	requireOutcome(t, outcome(t, axis(ago, 5), axis(ago, 4), ""), "done")
}

// The append begins while nothing speaks against it, as it would have under a release with fewer checks.
func TestAnAppendThatHasBegunIsFinishedUnlessItWouldBeMisread(t *testing.T) {
	for want, attrs := range map[string]zarr.Attrs{
		"done; standard_name": {"standard_name": "b"},
		"done; valid ranges":  {"valid_max": 12},
		"refused; positive":   {"positive": "down"},
	} {
		dst, src := timeSeries(t, 3, 1), timeSeries(t, 3, 2)
		attributes := zarr.Attrs{"standard_name": "a", "positive": "up"}
		setAttrs(t, src, "v", attributes)
		setAttrs(t, dst, "v", attributes)
		failWith(t, appendInTime(t, watch(dst, 1), src), errDied)
		setAttrs(t, dst, "v", attrs)
		requireOutcome(t, outcome(t, dst, src, ""), want)
	}
}

func TestRoundingNeverChangesWhatIsMissing(t *testing.T) {
	bitRound := []codec.Spec{{Name: "numcodecs.bitround", Config: codec.Config{"keepbits": 7}}}
	nan := float32(math.NaN())
	for _, c := range []struct {
		missing, old, given float32
		want                string
	}{
		{-9999, 1, 3.001, "done"},
		{-9999, 1, nan, "refused; only one of them is missing"},
		{-8, 1, nan, "done"},
		{-8, 1, -8.001, "refused; only one of them is missing"},
	} {
		for _, shards := range [][]int{nil, {4}} {
			dst, src := store.Memory(), store.Memory()
			spec := zarr.Spec{Shape: []int{1}, Chunks: []int{2}, Shards: shards, Dims: []string{"time"}, Codecs: bitRound}
			spec.Attrs = zarr.Attrs{"_FillValue": c.missing}
			addVariable(t, dst, "v", spec, c.old)
			addVariable(t, src, "v", alongTime, c.given)
			requireOutcome(t, outcome(t, dst, src, ""), c.want)
		}
	}
}

func TestANarrowingFilterSparesOldValuesAndPayloads(t *testing.T) {
	dst, src := store.Memory(), store.Memory()
	narrow := []codec.Spec{{Name: "numcodecs.astype", Config: codec.Config{"encode_dtype": "<f4", "decode_dtype": "<f8"}}}
	addVariable(t, dst, "v", zarr.Spec{Shape: []int{1}, Chunks: []int{2}, Dims: []string{"time"}, Fill: 0.1, Codecs: narrow}, 0.1)
	addVariable(t, src, "v", alongTime, 2.0)
	requireOutcome(t, outcome(t, dst, src, ""), "refused; round the old value")

	addVariable(t, dst, "v", zarr.Spec{Shape: []int{1}, Chunks: []int{2}, Dims: []string{"time"}, Codecs: narrow}, 1.0)
	addVariable(t, src, "v", alongTime, math.Float64frombits(0x7ff00000000007a2))
	requireOutcome(t, outcome(t, dst, src, ""), "refused; payload")
}

func TestTheFillValueIsMissingAsEachReaderHasIt(t *testing.T) {
	one := func(spec zarr.Spec, groupAttrs zarr.Attrs, value int16) *store.MemoryStore {
		st := store.Memory()
		spec.Dims = []string{"time"}
		addVariable(t, st, "v", spec, value)
		setAttrs(t, st, "", groupAttrs)
		return st
	}
	for want, c := range map[int16]struct {
		spec  zarr.Spec
		group zarr.Attrs
	}{
		-1: {zarr.Spec{Format: 2}, zarr.Attrs{"vcf_zarr_version": "0.4"}},
		-2: {zarr.Spec{Format: 3, Attrs: zarr.Attrs{"_CRS": map[string]any{"wkt": "X"}}}, nil},
	} {
		c.spec.Fill = -1
		src := one(c.spec, c.group, -1)
		c.spec.Fill = -2
		dst := one(c.spec, c.group, 5)
		requireOutcome(t, outcome(t, dst, src, ""), "done")
		got, err := zarr.Read[int16](t.Context(), nodeAt(t, dst, "v").(*zarr.Array), nd.Select())
		if succeed(t, err); got.Data[1] != want {
			t.Errorf("got %v, want %d", got.Data, want)
		}
	}
}

func TestAnArrayThatCannotBeDecodedIsComparedAsStored(t *testing.T) {
	with := func(time int32, level int, chunk string) *store.MemoryStore {
		st := timeSeries(t, 2, time)
		put(t, st, "odd/.zarray", fmt.Sprintf(`{"zarr_format":2,"shape":[2],"chunks":[2],"dtype":"<i2","order":"C",
			"fill_value":null,"filters":null,"compressor":{"id":"in_house","level":%d}}`, level))
		if chunk != "" {
			put(t, st, "odd/0", chunk)
		}
		return st
	}
	requireOutcome(t, outcome(t, with(1, 1, "abc"), with(2, 1, "abc"), ""), "done")
	requireOutcome(t, outcome(t, with(1, 1, "abc"), with(2, 1, "abd"), ""), "refused; its metadata or its stored bytes differ")
	requireOutcome(t, outcome(t, with(1, 1, "abc"), with(2, 1, ""), ""), "refused; its metadata or its stored bytes differ")
	requireOutcome(t, outcome(t, with(1, 1, "abc"), with(2, 2, "abc"), ""), "refused; its metadata or its stored bytes differ")
}

func TestAppendOfSparseArraysCostsWhatTheyStore(t *testing.T) {
	const vast = 1 << 24 // a visit of every chunk would not end
	create := func(st store.Store, name string, spec zarr.Spec, points ...[2]int) *zarr.Array {
		spec.Chunks = []int{8, 8}
		a, err := zarr.Create(t.Context(), st, name, spec)
		succeed(t, err)
		for _, at := range points {
			succeed(t, zarr.Write(t.Context(), a, nd.Box(at[:], []int{1, 1}), []int16{7}))
		}
		return a
	}
	for _, sourceFill := range []int{-1, -5} {
		dst, src := store.Memory(), store.Memory()
		spec := func(fill, length int, dims ...string) zarr.Spec {
			return zarr.Spec{Shape: []int{length, vast}, DType: nd.Int16, Dims: dims, Fill: fill, Attrs: zarr.Attrs{"_FillValue": fill}}
		}
		create(src, "v", spec(sourceFill, vast, "time", "x"), [2]int{0, 0}, [2]int{vast - 1, 5})
		create(src, "mask", spec(sourceFill, vast, "y", "x"), [2]int{9, 9})
		mask := create(dst, "mask", spec(-1, vast, "y", "x"), [2]int{9, 9}, [2]int{vast / 2, 0})
		// Another program has cut the array to 3 steps, and left values beyond the edge.
		leftovers := [][2]int{{4, vast / 2}, {vast / 2, 0}}
		create(dst, "v", spec(-1, 1000+vast, "time", "x"), append(leftovers, [2]int{2, vast / 2})...)
		put(t, dst, "v/zarr.json", strings.Replace(snapshot(t, dst)["v/zarr.json"], fmt.Sprint(1000+vast), "3", 1))

		requireOutcome(t, outcome(t, dst, src, ""), "refused; mask")
		succeed(t, zarr.Write(t.Context(), mask, nd.Box([]int{vast / 2, 0}, []int{1, 1}), []int16{-1}))
		requireOutcome(t, outcome(t, dst, src, ""), "done")
		for at, want := range map[[2]int]int16{{2, vast / 2}: 7, {3, 0}: 7, {vast + 2, 5}: 7, {3, 1}: -1, leftovers[0]: -1, leftovers[1]: -1} {
			got, err := zarr.Read[int16](t.Context(), nodeAt(t, dst, "v").(*zarr.Array), nd.Box(at[:], []int{1, 1}))
			if succeed(t, err); got.Data[0] != want {
				t.Errorf("at %v: got %d, want %d", at, got.Data[0], want)
			}
		}
	}
}

func TestAbsentChunksAreWrittenWhereTheTargetWouldReadOthers(t *testing.T) {
	dst, src := store.Memory(), store.Memory()
	addVariable(t, dst, "v", zarr.Spec{Dims: []string{"time"}, Fill: 9}, uint8(1))
	addVariable(t, src, "v", alongTime, make([]uint8, 6)...)
	requireOutcome(t, outcome(t, dst, src, ""), "done")
	if got := elementsAt(t, dst, "v").Bytes; !bytes.Equal(got, []byte{1, 0, 0, 0, 0, 0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestAppendKeepsNaNsApart(t *testing.T) {
	missing, padding, plain := math.Float32frombits(0x7f800001), math.Float32frombits(0x7f800002), math.Float32frombits(0x7fc00000)
	for _, c := range []struct {
		old   float32
		given []float32
		want  string
	}{
		{missing, []float32{missing, padding}, "done"},
		{missing, []float32{plain, plain}, "refused; absent chunks"},
		{plain, []float32{plain, plain}, "done"},
	} {
		dst, src := store.Memory(), store.Memory()
		addVariable(t, dst, "v", zarr.Spec{Format: 2, Dims: []string{"time"}, Fill: 0}, c.old)
		addVariable(t, src, "v", zarr.Spec{Format: 2, Dims: []string{"time"}, Fill: plain}, c.given...)
		requireOutcome(t, outcome(t, dst, src, ""), c.want)
		if got := elementsAt(t, dst, "v").Bytes[4:]; c.want == "done" && !bytes.Equal(got, elementsAt(t, src, "v").Bytes) {
			t.Errorf("got the bits %x", got)
		}
	}
}
