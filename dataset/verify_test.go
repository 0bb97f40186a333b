package dataset_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func verifyOK(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// verifySample stores the bytes 1 to 120 in a 12 by 10 array with the layout of spec.
func verifySample(t *testing.T, st store.Store, path string, spec zarr.Spec) (*zarr.Array, []byte) {
	t.Helper()
	spec.Shape, spec.DType = []int{12, 10}, nd.Uint8
	a, err := zarr.Create(t.Context(), st, path, spec)
	verifyOK(t, err)
	values := make([]byte, 120)
	for i := range values {
		values[i] = byte(i + 1)
	}
	verifyOK(t, zarr.Write(t.Context(), a, nd.Select(), values))
	return a, values
}

var verifyLayouts = []zarr.Spec{
	{},
	{Chunks: []int{12, 1}},
	{Chunks: []int{5, 3}, Format: 2, Codecs: []codec.Spec{codec.Transpose(), codec.Gzip(1)}},
	{Chunks: []int{2, 2}, Shards: []int{8, 4}},
	{Edges: [][]int{{1, 4, 7}, {3}}},
}

func verifyFindings(t *testing.T, st store.Store) (found []string, result *dataset.Verification) {
	t.Helper()
	node, err := zarr.OpenNode(t.Context(), st, "")
	verifyOK(t, err)
	result, err = dataset.Verify(t.Context(), node, func(f dataset.Finding) { found = append(found, string(f.Problem)+" "+f.Key) })
	verifyOK(t, err)
	return found, result
}

func TestVerifyDigestIsThatOfTheValues(t *testing.T) {
	for _, spec := range verifyLayouts {
		for _, budget := range []int{1 << 20, 256} {
			a, values := verifySample(t, store.Memory(), "", spec)
			var done, total int64
			result, err := dataset.Verify(t.Context(), a, nil, dataset.MaxMemory(budget), dataset.Progress(func(d, n int64) { done, total = d, n }))
			verifyOK(t, err)
			if want := fmt.Sprintf("%x", sha256.Sum256(values)); result.Digest != want || len(result.Counts) != 0 || done != 120 || total != 120 {
				t.Errorf("%+v: %+v after %d of %d bytes, want the digest %s", spec, result, done, total, want)
			}
		}
	}
}

func TestVerifyNamesEachObject(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	put := func(key, value string) error { return st.Put(ctx, key, []byte(value), store.Condition{}) }
	a, _ := verifySample(t, st, "g/a", zarr.Spec{Chunks: []int{6, 5}})
	sharded, _ := verifySample(t, st, "s", verifyLayouts[3])
	verifySample(t, st, "sound", zarr.Spec{})
	verifyOK(t, a.WriteChunk(ctx, []int{0, 0}, []byte("rubbish")), a.WriteChunk(ctx, []int{1, 1}, []byte{}), a.WriteChunk(ctx, []int{0, 1}, nil),
		sharded.WriteChunk(ctx, []int{1, 2}, make([]byte, 500)),
		put("g/a/c/2/0", "outside"), put("notes/today.txt", ""), put("broken/zarr.json", "{"))
	found, result := verifyFindings(t, st)
	want := []string{
		"damaged broken/zarr.json", "stray notes/today.txt",
		"stray g/a/c/2/0", "absent g/a/c/0/1", "damaged g/a/c/0/0", "damaged g/a/c/1/1", "damaged s/c/1/2",
	}
	if diff := cmp.Diff(want, found); diff != "" {
		t.Error(diff)
	}
	if result.Digest != "" || result.Arrays[0].Digest != "" || result.Arrays[2].Digest == "" || result.Counts[dataset.ProblemDamaged] != 4 {
		t.Errorf("%+v", result)
	}
}

// verifyPlain is a store without a listing, which refuses one key.
type verifyPlain struct {
	inner   store.Store
	refused string
}

func (s verifyPlain) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if key == s.refused {
		return nil, errors.New("access denied")
	}
	return s.inner.Open(ctx, key, first)
}

func TestVerifyWithoutAListing(t *testing.T) {
	st := store.Memory()
	a, _ := verifySample(t, st, "a", zarr.Spec{Chunks: []int{6, 5}})
	root, err := zarr.OpenGroup(t.Context(), st, "")
	verifyOK(t, err)
	verifyOK(t, root.Consolidate(t.Context()), a.WriteChunk(t.Context(), []int{1, 0}, nil))
	found, _ := verifyFindings(t, verifyPlain{st, "a/c/0/1"})
	if diff := cmp.Diff([]string{"absent a/c/1/0", "unreadable a/c/0/1"}, found); diff != "" {
		t.Error(diff)
	}
}

func TestVerifyFindsAnArrayThatOnlyConsolidatedMetadataHas(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	verifySample(t, st, "a", zarr.Spec{Format: 2})
	root, err := zarr.OpenGroup(ctx, st, "")
	verifyOK(t, err)
	verifyOK(t, root.Consolidate(ctx), st.Delete(ctx, "a/.zarray", store.Condition{}))
	found, _ := verifyFindings(t, st)
	if diff := cmp.Diff([]string{"damaged .zmetadata", "stray a/0.0"}, found); diff != "" {
		t.Error(diff)
	}
}

func TestVerifyFindsConsolidatedMetadataThatGivesOtherValues(t *testing.T) {
	for format, consolidatedKey := range map[int]string{2: ".zmetadata", 3: "zarr.json"} {
		for _, spec := range []zarr.Spec{
			{Chunks: []int{6, 10}}, {Fill: 7}, {Dims: []string{"y", "x"}}, {Attrs: zarr.Attrs{"scale_factor": 2}}, {Codecs: []codec.Spec{}},
		} {
			old, st := store.Memory(), store.Memory()
			spec.Format = format
			verifySample(t, old, "a", zarr.Spec{Format: format})
			verifySample(t, st, "a", spec)
			verifyOK(t, nodeAt(t, old, "").(*zarr.Group).Consolidate(t.Context()))
			verifyOK(t, st.Put(t.Context(), consolidatedKey, []byte(snapshot(t, old)[consolidatedKey]), store.Condition{}))
			if found, _ := verifyFindings(t, st); !cmp.Equal(found, []string{"damaged " + consolidatedKey}) {
				t.Errorf("%+v: found %v", spec, found)
			}
		}
	}
}

func TestVerifyAcceptsTheFillValuesOfPythonsConsolidatedMetadata(t *testing.T) {
	const array = `{"zarr_format":2,"shape":[0],"chunks":[1],"order":"C","compressor":null,"dtype":"|O","filters":[{"id":"vlen-utf8"}],"fill_value":%s}`
	found, _ := verifyFindings(t, restored(t, map[string]string{
		".zgroup":    `{"zarr_format":2}`,
		"a/.zarray":  fmt.Sprintf(array, "0"),
		".zmetadata": `{"zarr_consolidated_format":1,"metadata":{"a/.zarray":` + fmt.Sprintf(array, `"0"`) + "}}",
	}))
	if found != nil {
		t.Error(found)
	}
}

func TestVerifyStoredSkipsWhatIsAbsent(t *testing.T) {
	a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{1e8, 1e8}, Chunks: []int{10, 10}, DType: nd.Uint8})
	verifyOK(t, err)
	verifyOK(t, a.WriteChunk(t.Context(), []int{5e6, 7}, []byte("rubbish")))
	result, err := dataset.Verify(t.Context(), a, nil, dataset.StoredOnly())
	verifyOK(t, err)
	if diff := cmp.Diff(map[dataset.Problem]int64{dataset.ProblemDamaged: 1, dataset.ProblemAbsent: 1e14 - 1}, result.Counts); diff != "" {
		t.Error(diff)
	}
}

func ExampleVerify() {
	ctx := context.Background()
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{6}, Chunks: []int{3}, DType: nd.Uint8})
	_ = zarr.Write(ctx, a, nd.Select(nd.Span(0, 3)), []uint8{1, 2, 3})

	result, _ := dataset.Verify(ctx, a, func(f dataset.Finding) { fmt.Println(f.Problem, f.Key) })
	fmt.Println(result.Digest == fmt.Sprintf("%x", sha256.Sum256([]byte{1, 2, 3, 0, 0, 0})))
	// Output:
	// absent c/1
	// true
}
