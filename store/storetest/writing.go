package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"testing"

	"github.com/gozarr/zarr/store"
)

var (
	always   = store.Condition{}
	ifAbsent = store.Condition{IfAbsent: true}
)

var writingTests = []struct {
	name string
	run  func(*testing.T, store.Writer)
}{
	{"Replace", testReplace},
	{"Delete", testDelete},
	{"ConditionalPut", testConditionalPut},
	{"ConditionalDelete", testConditionalDelete},
	{"RefusedWrites", testRefusedWrites},
	{"OneVersionPerObject", testOneVersion},
	{"NoLostUpdate", testNoLostUpdate},
	{"DeleteWhileListing", testDeleteWhileListing},
	{"Stage", testStage},
}

// versionOf keeps the object open, as stores whose versions recur require.
func versionOf(t *testing.T, s store.Store, key string) store.Condition {
	t.Helper()
	version := open(t, s, key, store.Range{}).Version()
	if version == "" {
		t.Fatalf("%q has no version", key)
	}
	return store.Condition{IfVersion: version}
}

func testReplace(t *testing.T, s store.Writer) {
	for i, size := range []int{100, 10, 0, 600_000} {
		value := noise(byte(i), size)
		put(t, s, "a/b", value)
		if !bytes.Equal(value, noise(byte(i), size)) {
			t.Error("Put changed its argument")
		}
		clear(value)
		wantValue(t, s, "a/b", noise(byte(i), size))
	}
}

func testDelete(t *testing.T, s store.Writer) {
	put(t, s, "a/b/c", []byte("gone"))
	put(t, s, "a/d", []byte("kept"))
	for _, key := range []string{"a/b/c", "a/b/c", "never/there"} {
		wantError(t, "Delete", s.Delete(t.Context(), key, always), nil)
		wantAbsent(t, s, key)
	}
	wantValue(t, s, "a/d", []byte("kept"))
	put(t, s, "a/b/c", []byte("back"))
	wantValue(t, s, "a/b/c", []byte("back"))
}

func testConditionalPut(t *testing.T, s store.Writer) {
	ctx := t.Context()
	wantError(t, "creating", s.Put(ctx, "k", []byte("one"), ifAbsent), nil)
	wantError(t, "creating again", s.Put(ctx, "k", []byte("bad"), ifAbsent), store.ErrConflict)
	first := versionOf(t, s, "k")
	wantError(t, "replacing", s.Put(ctx, "k", []byte("two"), first), nil)
	wantError(t, "replacing an old version", s.Put(ctx, "k", []byte("bad"), first), store.ErrConflict)
	wantValue(t, s, "k", []byte("two"))
	second := versionOf(t, s, "k")
	wantError(t, "Delete", s.Delete(ctx, "k", always), nil)
	wantError(t, "replacing a deleted version", s.Put(ctx, "k", []byte("bad"), second), store.ErrConflict)
	wantAbsent(t, s, "k")
}

func testConditionalDelete(t *testing.T, s store.Writer) {
	ctx := t.Context()
	wantError(t, "deleting nothing if absent", s.Delete(ctx, "k", ifAbsent), nil)
	put(t, s, "k", []byte("one"))
	first := versionOf(t, s, "k")
	put(t, s, "k", []byte("two"))
	wantError(t, "deleting an old version", s.Delete(ctx, "k", first), store.ErrConflict)
	wantError(t, "deleting if absent", s.Delete(ctx, "k", ifAbsent), store.ErrConflict)
	wantValue(t, s, "k", []byte("two"))
	second := versionOf(t, s, "k")
	wantError(t, "deleting this version", s.Delete(ctx, "k", second), nil)
	wantAbsent(t, s, "k")
	wantError(t, "deleting it again", s.Delete(ctx, "k", second), store.ErrConflict)
}

func testRefusedWrites(t *testing.T, s store.Writer) {
	for _, key := range invalidKeys {
		wantError(t, fmt.Sprintf("Put(%q)", key), s.Put(t.Context(), key, nil, always), store.ErrInvalidKey)
		wantError(t, fmt.Sprintf("Delete(%q)", key), s.Delete(t.Context(), key, always), store.ErrInvalidKey)
	}
	put(t, s, "k", []byte("kept"))
	wantError(t, "a cancelled Put", s.Put(cancelled(t), "k", nil, always), context.Canceled)
	wantError(t, "a cancelled Delete", s.Delete(cancelled(t), "k", always), context.Canceled)
	wantValue(t, s, "k", []byte("kept"))
}

// testOneVersion holds that an open object never shows a later value.
func testOneVersion(t *testing.T, s store.Writer) {
	old := noise(1, bigSize)
	for name, change := range map[string]func(){
		"replaced":  func() { put(t, s, "k", noise(2, bigSize)) },
		"shortened": func() { put(t, s, "k", noise(3, 10)) },
		"deleted":   func() { wantError(t, "Delete", s.Delete(t.Context(), "k", always), nil) },
	} {
		put(t, s, "k", old)
		obj := open(t, s, "k", store.Range{Offset: -16})
		change()
		got := make([]byte, 100)
		err := obj.ReadAt(t.Context(), got, 1000)
		if errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: the error would read as the fill value: %v", name, err)
		}
		if !errors.Is(err, store.ErrConflict) && (err != nil || !bytes.Equal(got, old[1000:1100])) {
			t.Errorf("%s: want the old bytes or ErrConflict, got error %v", name, err)
		}
	}
}

func testNoLostUpdate(t *testing.T, s store.Writer) {
	const writers, rounds = 3, 4
	var group sync.WaitGroup
	for id := range byte(writers) {
		group.Go(func() {
			for done := 0; done < rounds; {
				switch err := appendByte(t.Context(), s, "shared/log", id); {
				case err == nil:
					done++
				case !errors.Is(err, store.ErrConflict):
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	log, _, err := read(t.Context(), s, "shared/log")
	for id := range byte(writers) {
		if n := bytes.Count(log, []byte{id}); n != rounds {
			t.Errorf("writer %d left %d of %d updates (error %v)", id, n, rounds, err)
		}
	}
}

func appendByte(ctx context.Context, s store.Writer, key string, b byte) error {
	obj, err := s.Open(ctx, key, store.Range{})
	if errors.Is(err, fs.ErrNotExist) {
		return s.Put(ctx, key, []byte{b}, ifAbsent)
	}
	if err != nil {
		return err
	}
	value := make([]byte, obj.Size())
	if err = obj.ReadAt(ctx, value, 0); err == nil {
		err = s.Put(ctx, key, append(value, b), store.Condition{IfVersion: obj.Version()})
	}
	return errors.Join(err, obj.Close())
}

func testDeleteWhileListing(t *testing.T, s store.Writer) {
	lister, ok := s.(store.Lister)
	if !ok {
		t.Skip("the store does not list")
	}
	for i := range 12 {
		put(t, s, fmt.Sprintf("a/%d/%d", i%3, i), nil)
	}
	for entry, err := range lister.List(t.Context(), "a", true) {
		if err != nil {
			t.Fatal(err)
		}
		wantError(t, "Delete", s.Delete(t.Context(), entry.Key, always), nil)
	}
	for entry, err := range lister.List(t.Context(), "", true) {
		t.Errorf("%+v is left (error %v)", entry, err)
	}
}

func testStage(t *testing.T, s store.Writer) {
	stager, ok := s.(store.Stager)
	if !ok {
		t.Skip("the store does not stage")
	}
	stage := func(value []byte) store.Staged {
		staged, err := stager.Stage(t.Context(), "a/k")
		if err != nil {
			t.Fatal(err)
		}
		var writers sync.WaitGroup
		const piece = bigSize / 10
		for off := len(value) - piece; off >= 0; off -= piece {
			writers.Go(func() {
				_, err := staged.WriteAt(value[off:off+piece], int64(off))
				wantError(t, "WriteAt", err, nil)
			})
		}
		writers.Wait()
		return staged
	}
	commit := func(staged store.Staged, cond store.Condition, want error) {
		t.Helper()
		wantError(t, "Commit", staged.Commit(t.Context(), cond), want)
		wantError(t, "Close", staged.Close(), nil)
	}
	value := noise(1, bigSize)
	staged := stage(value)
	wantAbsent(t, s, "a/k")
	commit(staged, ifAbsent, nil)
	first := versionOf(t, s, "a/k")

	wantError(t, "Close", stage(noise(2, bigSize)).Close(), nil)
	commit(stage(noise(3, bigSize)), ifAbsent, store.ErrConflict)
	wantValue(t, s, "a/k", value)

	// A staged value holds up neither a second one nor a Put.
	loser := stage(value)
	commit(stage(noise(4, bigSize)), first, nil)
	wantValue(t, s, "a/k", noise(4, bigSize))
	put(t, s, "a/k", value)
	commit(stage(nil), versionOf(t, s, "a/k"), nil)
	commit(loser, first, store.ErrConflict)
	wantValue(t, s, "a/k", nil)
	if lister, ok := s.(store.Lister); ok {
		wantListing(t, lister, "a", map[string][]byte{"a/k": nil})
	}
}
