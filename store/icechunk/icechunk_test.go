package icechunk_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/virtual/icestore"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/icechunk"
)

func mainOf(t *testing.T, opts ...icechunk.Option) *icechunk.Snapshot {
	t.Helper()
	repo, err := icechunk.Open(t.Context(), store.Local(sample), opts...)
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := repo.Snapshot(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func TestAllow(t *testing.T) {
	archive := store.Memory()
	if err := archive.Put(t.Context(), "day 4.bin", []byte("0123456789"), store.Condition{}); err != nil {
		t.Fatal(err)
	}
	allowed := mainOf(t, icechunk.Allow("s3://", store.Memory()), icechunk.Allow("s3://archive", archive))
	if got, err := objects.Read(t.Context(), allowed, "virtual/c/47", 1); string(got) != "7" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
	_, err := objects.Read(t.Context(), mainOf(t, icechunk.Allow("s3://arch", archive)), "virtual/c/47", 1)
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "Allow") {
		t.Errorf("outside the prefix: %v", err)
	}
	if inner, ok := store.As[*icestore.Snapshot](allowed); !ok || inner.ID() != allowed.ID() {
		t.Error("the snapshot does not unwrap")
	}
}

func TestNames(t *testing.T) {
	if _, err := icechunk.Open(t.Context(), store.Memory()); !errors.Is(err, icechunk.ErrNoRepository) {
		t.Errorf("an empty store: %v", err)
	}
	repo, err := icechunk.Open(t.Context(), store.Local(sample))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := repo.Snapshot(t.Context(), "deleted"); !errors.Is(err, icechunk.ErrNoVersion) {
		t.Errorf("a deleted tag: %v", err)
	}
	branches, branchErr := repo.Branches(t.Context())
	tags, tagErr := repo.Tags(t.Context())
	if err := errors.Join(branchErr, tagErr); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, ref := range append(branches, tags...) {
		names = append(names, ref.Name)
	}
	if diff := cmp.Diff([]string{"both", "main", "odd", "team/fix", "both", "odd #1 é 100%", "v1"}, names); diff != "" {
		t.Error(diff)
	}
}
