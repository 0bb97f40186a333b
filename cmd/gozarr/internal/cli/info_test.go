package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/store"
)

type listedStore interface {
	store.Store
	store.Lister
}

type farStore struct{ listedStore }

func (farStore) Traits() store.Traits { return store.Traits{Remote: true} }

func TestOnlyJSONListsAllOfALargeRemoteGroup(t *testing.T) {
	const doc, files = `{"zarr_format": 3, "node_type": "group"}`, maxQuickListing + 5
	st := store.Memory()
	objects := map[string]string{"zarr.json": doc}
	for i := range files {
		objects[fmt.Sprint("file", i)] = "x"
	}
	for key, text := range objects {
		if err := st.Put(t.Context(), key, []byte(text), store.Condition{}); err != nil {
			t.Fatal(err)
		}
	}
	group, err := zarr.OpenGroup(t.Context(), farStore{st}, "")
	if err != nil {
		t.Fatal(err)
	}
	text, exact := &infoReport{}, &infoReport{asJSON: true}
	for _, r := range []*infoReport{text, exact} {
		if err := r.describe(t.Context(), group, true); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(text.text.String(), "Stored      more than 9.8 KiB") {
		t.Errorf("the text is\n%s", &text.text)
	}
	if got := exact.fields["stored_bytes"]; got != int64(files+len(doc)) {
		t.Errorf("JSON has %v bytes", got)
	}
}
