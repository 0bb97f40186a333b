package storetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr/store"
)

const (
	bigKey  = "array/c/0/0"
	bigSize = 300_000
)

var invalidKeys = []string{"", ".", "..", "/a", "a/", "a//b", "../a", "a/../b", "a/./b", "a\x00b"}

func sampleObjects() map[string][]byte {
	objects := map[string][]byte{
		"zarr.json":       []byte(`{"zarr_format":3,"node_type":"group"}`),
		"empty":           {},
		"array/.zattrs":   []byte("{}"),
		bigKey:            noise(1, bigSize),
		"array/c/0/1":     noise(2, 1),
		"array/c/1/0":     noise(3, 100),
		"array2/0.0":      noise(4, 10),
		"array.with.dots": noise(5, 10),
	}
	for _, name := range []string{"a+b", "a b", "a%20b", "100%", "a#b", "a&b=c;d", "température", "温度"} {
		objects["names/"+name+"/"+name] = []byte(name)
	}
	return objects
}

var readingTests = []struct {
	name string
	run  func(*testing.T, store.Store)
}{
	{"Values", testValues},
	{"Absent", testAbsent},
	{"InvalidKeys", testInvalidKeys},
	{"Ranges", testRanges},
	{"OutsideTheObject", testOutside},
	{"ConcurrentReads", testConcurrentReads},
	{"StableVersion", testStableVersion},
	{"CancelledRead", testCancelledRead},
	{"List", testList},
}

func testValues(t *testing.T, s store.Store) {
	for key, value := range sampleObjects() {
		wantValue(t, s, key, value)
	}
}

func testAbsent(t *testing.T, s store.Store) {
	for _, key := range []string{"missing", "no/such/folder", "array/c/0/2", "zarr", "zarr.json/zarr.json"} {
		wantAbsent(t, s, key)
	}
}

func testInvalidKeys(t *testing.T, s store.Store) {
	for _, key := range invalidKeys {
		_, _, err := read(t.Context(), s, key)
		wantError(t, fmt.Sprintf("reading %q", key), err, store.ErrInvalidKey)
	}
}

// testRanges holds that the first range is only a hint.
func testRanges(t *testing.T, s store.Store) {
	objects := sampleObjects()
	hints := []store.Range{
		{}, {Length: 10}, {Offset: 50}, {Offset: 50, Length: 20}, {Offset: -16}, {Offset: -16, Length: 4},
		{Offset: -2 * bigSize}, {Offset: 2 * bigSize}, {Offset: 2 * bigSize, Length: 5}, {Offset: 90, Length: 2 * bigSize},
	}
	for _, key := range []string{bigKey, "array/c/1/0", "empty"} {
		want := objects[key]
		size := len(want)
		for _, hint := range hints {
			obj := open(t, s, key, hint)
			if obj.Size() != int64(size) {
				t.Fatalf("%s opened with %+v has size %d, want %d", key, hint, obj.Size(), size)
			}
			for _, span := range [][2]int{{55, 60}, {size - 16, size}, {0, 10}, {45, 95}, {0, size}, {size, size}} {
				if span[0] < 0 || span[1] > size {
					continue
				}
				got := make([]byte, span[1]-span[0])
				err := obj.ReadAt(t.Context(), got, int64(span[0]))
				if err != nil || !bytes.Equal(got, want[span[0]:span[1]]) {
					t.Errorf("%s opened with %+v: wrong bytes in %v (error %v)", key, hint, span, err)
				}
				clear(got) // the store must not have kept it
			}
		}
	}
}

func testOutside(t *testing.T, s store.Store) {
	obj := open(t, s, bigKey, store.Range{Length: 10})
	for _, off := range []int64{-1, bigSize - 9, bigSize, bigSize + 1, math.MaxInt64} {
		wantError(t, fmt.Sprint("ReadAt ", off), obj.ReadAt(t.Context(), make([]byte, 10), off), io.ErrUnexpectedEOF)
	}
}

func testConcurrentReads(t *testing.T, s store.Store) {
	want := sampleObjects()[bigKey]
	for _, hint := range []store.Range{{}, {Offset: -100}} {
		obj := open(t, s, bigKey, hint)
		got := make([]byte, bigSize)
		var readers sync.WaitGroup
		const piece = bigSize / 10
		for off := bigSize - piece; off >= 0; off -= piece {
			readers.Go(func() { wantError(t, "ReadAt", obj.ReadAt(t.Context(), got[off:off+piece], int64(off)), nil) })
		}
		readers.Wait()
		if !bytes.Equal(got, want) {
			t.Errorf("opened with %+v: wrong bytes", hint)
		}
	}
}

func testStableVersion(t *testing.T, s store.Store) {
	whole, end := open(t, s, bigKey, store.Range{}), open(t, s, bigKey, store.Range{Offset: -4})
	if whole.Version() != end.Version() {
		t.Errorf("one value has versions %q and %q", whole.Version(), end.Version())
	}
}

func testCancelledRead(t *testing.T, s store.Store) {
	_, _, err := read(cancelled(t), s, bigKey)
	wantError(t, "Open", err, context.Canceled)
	obj := open(t, s, bigKey, store.Range{Length: 1})
	wantError(t, "ReadAt", obj.ReadAt(cancelled(t), make([]byte, 10), 1000), context.Canceled)
}

func testList(t *testing.T, s store.Store) {
	lister, ok := s.(store.Lister)
	if !ok {
		t.Skip("the store does not list")
	}
	for _, dir := range []string{"", "array", "array/c", "array/c/0", "arr", "names", "names/a+b", "names/a%20b", "zarr.json", "no/such"} {
		wantListing(t, lister, dir, sampleObjects())
	}
	for range lister.List(t.Context(), "", true) {
		break // a store that yields again panics
	}
	wantError(t, "listing ..", firstError(t.Context(), lister, ".."), store.ErrInvalidKey)
	wantError(t, "a cancelled listing", firstError(cancelled(t), lister, ""), context.Canceled)
}

func firstError(ctx context.Context, s store.Lister, dir string) error {
	for _, err := range s.List(ctx, dir, true) {
		if err != nil {
			return err
		}
	}
	return nil
}

// wantListing checks both kinds of listing of dir, in a store that holds objects.
func wantListing(t *testing.T, s store.Lister, dir string, objects map[string][]byte) {
	t.Helper()
	prefix := strings.TrimPrefix(dir+"/", "/")
	below, direct := map[store.Entry]int{}, map[store.Entry]int{}
	for key, value := range objects {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok {
			continue
		}
		entry := store.Entry{Key: key, Size: int64(len(value))}
		below[entry] = 1
		if folder, _, nested := strings.Cut(rest, "/"); nested {
			entry = store.Entry{Key: prefix + folder, Folder: true}
		}
		direct[entry] = 1
	}
	for recursive, want := range map[bool]map[store.Entry]int{true: below, false: direct} {
		got := map[store.Entry]int{}
		for entry, err := range s.List(t.Context(), dir, recursive) {
			if err != nil {
				t.Fatalf("List(%q, %v): %v", dir, recursive, err)
			}
			if entry.Version != "" {
				wantVersion(t, s, entry)
			}
			entry.Version = ""
			got[entry]++
		}
		if !maps.Equal(got, want) {
			t.Errorf("List(%q, %v):\n got %v\nwant %v", dir, recursive, got, want)
		}
	}
}

// wantVersion checks that a listing gave the version that Open gives.
func wantVersion(t *testing.T, s store.Store, entry store.Entry) {
	t.Helper()
	obj, err := s.Open(t.Context(), entry.Key, store.Range{Length: 1})
	if err != nil {
		t.Fatalf("%s is listed with a version, but: %v", entry.Key, err)
	}
	defer obj.Close()
	if obj.Version() != entry.Version {
		t.Errorf("%s is listed with version %q, and opens with %q", entry.Key, entry.Version, obj.Version())
	}
}
