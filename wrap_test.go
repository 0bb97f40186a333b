package zarr_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

func TestNothingIsDeletedThroughALinkInAWrappedStore(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	target := holding(t, store.Local(elsewhere, store.NoSync()), "", 7)
	st := store.Wrap(store.Local(dir, store.NoSync()), passOn)
	must.Get(zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{}))
	if err := os.Symlink(elsewhere, filepath.Join(dir, "a")); err != nil {
		t.Skip(err)
	}
	must.Fail(t, zarr.Delete(t.Context(), st, "a"), nil, "symbolic link")
	wantHeld(t, target, 7)
}

func TestAJobClaimsAWrappedStoreAsItDoesTheBareOne(t *testing.T) {
	// kinds returns the extensions of the claims that a deletion stores, which say whether a lock backs them.
	kinds := func(st store.Store) (found []string) {
		holding(t, st, "a", 7)
		var mu sync.Mutex
		must.Do(zarr.Delete(t.Context(), store.Wrap(st, func(ctx context.Context, r store.Request, next func(context.Context) error) error {
			mu.Lock()
			if r.Op == store.OpPut && strings.Contains(r.Key, "/delete.") {
				found = append(found, filepath.Ext(r.Key))
			}
			mu.Unlock()
			return next(ctx)
		}), "a"))
		return found
	}
	locked, leased := kinds(store.Local(t.TempDir(), store.NoSync())), kinds(store.Memory())
	if len(locked) != 1 || len(leased) != 1 || slices.Equal(locked, leased) {
		t.Errorf("a folder got the claims %v, and memory %v", locked, leased)
	}
}

func passOn(ctx context.Context, _ store.Request, next func(context.Context) error) error {
	return next(ctx)
}
