package icestore

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/virtual/external"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// The samples were written by "testdata/peer.py sample" with Icechunk 2.4.1.
var samples = []string{"testdata/sample-v1", "testdata/sample-v2"}

func open(t testing.TB, st store.Store, version string, o Options) *Snapshot {
	t.Helper()
	r, err := Open(t.Context(), st, o)
	if err != nil {
		t.Fatal(err)
	}
	s, err := r.Snapshot(t.Context(), must.Get(ParseRef(version)))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func put(t testing.TB, st store.Writer, key string, data []byte) {
	t.Helper()
	if err := st.Put(t.Context(), key, data, store.Condition{}); err != nil {
		t.Fatal(err)
	}
}

// inMemory returns a copy of a folder.
func inMemory(t testing.TB, folder string) store.Writer {
	t.Helper()
	st, files := store.Memory(), os.DirFS(folder)
	err := fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			put(t, st, key, must.Get(fs.ReadFile(files, key)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return st
}

func read(ctx context.Context, st store.Store, key string) ([]byte, error) {
	return objects.Read(ctx, st, key, 1<<21)
}

func values(ctx context.Context, st store.Store, path string) ([]int, error) {
	a, err := zarr.Open(ctx, st, path, zarr.Convert())
	if err != nil {
		return nil, err
	}
	v, err := zarr.Read[int](ctx, a, nd.Selection{})
	return v.Data, err
}

// keysOf lists a folder in order. Folders end in a slash.
func keysOf(t testing.TB, st store.Store, dir string, recursive bool) (keys []string) {
	t.Helper()
	for entry, err := range objects.List(t.Context(), st, dir, recursive) {
		if err != nil {
			t.Fatal(err)
		}
		if entry.Folder {
			entry.Key += "/"
		}
		keys = append(keys, entry.Key)
	}
	slices.Sort(keys)
	return keys
}

// below lets virtual chunks be read from st, which holds what lies below a prefix.
func below(prefix string, st store.Store) Options {
	return Options{Targets: external.Targets{Resolve: func(ctx context.Context, url string) (external.Target, error) {
		key, inside := strings.CutPrefix(url, prefix)
		if !inside {
			return refuseTarget(ctx, url)
		}
		return external.Target{Store: st, Key: key, Name: url}, nil
	}}}
}

// opens records the keys that are opened.
type opens struct {
	mu   sync.Mutex
	keys []string
}

func (o *opens) of(st store.Store) store.Store {
	return store.Wrap(st, func(ctx context.Context, r store.Request, next func(context.Context) error) error {
		if r.Op == store.OpOpen {
			o.add(r.Key)
		}
		return next(ctx)
	})
}

func (o *opens) add(key string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keys = append(o.keys, key)
}

// take returns those with a prefix, and starts afresh.
func (o *opens) take(prefix string) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	keys := slices.DeleteFunc(o.keys, func(key string) bool { return !strings.HasPrefix(key, prefix) })
	o.keys = nil
	return keys
}
