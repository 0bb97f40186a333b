package zarr_test

import (
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestTheV2FillOfFixedBytesHasItsFullLength(t *testing.T) {
	for fill, want := range map[string]string{"": `"AAAA"`, "a": `"YQAA"`} {
		st := store.Memory()
		must(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{1}, DType: nd.FixedBytes(3), Format: 2, Fill: fill}))
		if doc := string(stored(t, st, ".zarray")); !strings.Contains(doc, `"fill_value": `+want) {
			t.Errorf("the fill is not %s in %s", want, doc)
		}
	}
}

func TestShardsDoNotSlipIntoAV2Group(t *testing.T) {
	st := store.Memory()
	must(zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: 2}))
	_, err := zarr.Create(t.Context(), st, "a", zarr.Spec{Shape: []int{4}, DType: nd.Int8, Shards: []int{4}})
	wantError(t, err, codec.ErrUnsupported, "parent group", "no shards")
}
