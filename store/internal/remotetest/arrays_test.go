package remotetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/location"
)

const (
	writerVariable  = "GOZARR_TEST_WRITER"
	writers, perRow = 4, 4
)

// writeRow fills one row of the array at text, an element to a write.
func writeRow(ctx context.Context, text, rowText string) error {
	row, err := strconv.Atoi(rowText)
	if err != nil {
		return err
	}
	l, err := location.Open(ctx, text)
	if err != nil {
		return err
	}
	a, err := zarr.Open(ctx, l.Store, l.Path)
	for i := 0; i < perRow && err == nil; i++ {
		err = zarr.Write(ctx, a, nd.Select(nd.Span(row, row+1), nd.Span(i, i+1)), []int32{int32(1 + row*perRow + i)})
	}
	return errors.Join(err, l.Close())
}

func TestFourProcessesOnOneShard(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		text := s.configure(t, s.endpoint(t)) + "/x.zarr/a"
		l := locate(t, text)
		a, err := zarr.Create(t.Context(), l.Store, l.Path, zarr.Spec{
			Shape: []int{writers, perRow}, DType: nd.Int32, Chunks: []int{2, 2}, Shards: []int{writers, perRow},
		})
		must(t, err)
		self, err := os.Executable()
		must(t, err)
		var running sync.WaitGroup
		for row := range writers {
			cmd := exec.CommandContext(t.Context(), self, text)
			cmd.Env = append(os.Environ(), fmt.Sprint(writerVariable, "=", row))
			running.Go(func() {
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("writer %d: %v\n%s", row, err, out)
				}
			})
		}
		running.Wait()
		got, err := zarr.Read[int32](t.Context(), a, nd.Select())
		must(t, err)
		for i, value := range got.Data {
			if int(value) != i+1 {
				t.Fatalf("a write was lost: %v", got.Data)
			}
		}
	})
}

// served returns a folder as a local store, and as a store over HTTP.
func served(t *testing.T, requests *atomic.Int64, meddle meddler) (*store.LocalStore, store.Store) {
	dir := t.TempDir()
	web, err := httpstore.Open(t.Context(), serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		value, err := os.ReadFile(dir + r.URL.Path)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		r.URL.Path = "/a b/file"
		meddle(w, r, siteOf(map[string][]byte{"file": value}))
	}))
	must(t, err)
	return store.Local(dir, store.NoSync()), web
}

func TestGroupOverHTTP(t *testing.T) {
	var requests atomic.Int64
	local, web := served(t, &requests, proper)
	for _, path := range []string{"a+b", "g/température"} {
		_, err := zarr.Create(t.Context(), local, path, zarr.Spec{Shape: []int{1}, DType: nd.Int32})
		must(t, err)
	}
	walk := func() (paths []string, err error) {
		group, err := zarr.OpenGroup(t.Context(), web, "")
		must(t, err)
		members, err := group.Walk(t.Context())
		for _, member := range members {
			paths = append(paths, member.Path)
		}
		return paths, err
	}
	_, err := walk()
	wantError(t, err, zarr.ErrCannotList)

	group, err := zarr.OpenGroup(t.Context(), local, "")
	must(t, err)
	must(t, group.Consolidate(t.Context()))
	requests.Store(0)
	if paths, err := walk(); !slices.Equal(paths, []string{"a+b", "g", "g/température"}) || requests.Load() > 2 {
		t.Errorf("%d requests gave %q (error %v)", requests.Load(), paths, err)
	}
}

func TestShardIndexIsFetchedOnceAndNeverStale(t *testing.T) {
	t.Run("proper", func(t *testing.T) { testShardIndex(t, proper, 2, 1) })
	t.Run("ignoring ranges", func(t *testing.T) { testShardIndex(t, ignoringRanges, 1, 1) })
	t.Run("changed just now", func(t *testing.T) { testShardIndex(t, changedJustNow, 3, 3) })
}

func testShardIndex(t *testing.T, meddle meddler, wantFirst, wantNext int64) {
	var requests atomic.Int64
	local, web := served(t, &requests, meddle)
	written, err := zarr.Create(t.Context(), local, "", zarr.Spec{Shape: []int{4096}, DType: nd.Uint8, Chunks: []int{256}, Shards: []int{4096}})
	must(t, err)
	a, err := zarr.Open(t.Context(), web, "")
	must(t, err)
	readWindow := func(start int, want []byte) int64 {
		t.Helper()
		requests.Store(0)
		got, err := zarr.Read[uint8](t.Context(), a, nd.Select(nd.Span(start, start+600)))
		if err != nil || !slices.Equal(got.Data, want[start:start+600]) {
			t.Errorf("wrong values from %d (error %v)", start, err)
		}
		return requests.Load()
	}
	values := noise(1, 4096)
	must(t, zarr.Write(t.Context(), written, nd.Select(), values))
	if first, next := readWindow(100, values), readWindow(2000, values); first > wantFirst || next > wantNext {
		t.Errorf("the windows took %d and %d requests, want %d and %d", first, next, wantFirst, wantNext)
	}
	clear(values[:1500]) // which moves every later chunk
	must(t, zarr.Write(t.Context(), written, nd.Select(), values))
	readWindow(2000, values)
}
