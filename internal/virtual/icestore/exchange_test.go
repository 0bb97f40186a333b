package icestore

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

const frozenChanges = "testdata/changes-v1"

func TestWorkersContributeToOneCommit(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	r := fresh(t, st)
	base := committed(t, do(t, begin(t, r), raceBase...))
	committed(t, do(t, begin(t, r), "later/zarr.json="+groupDoc))
	all := must.Get(r.BeginAt(ctx, "main", base))
	want := contents(t, begin(t, r))
	var taken []byte
	for _, key := range []string{"a/c/0", "a/c/1"} {
		want[key] = strings.Repeat(key, 1000)
		worker := do(t, must.Get(must.Get(Open(ctx, st, Options{})).BeginAt(ctx, "main", base)), key+"="+want[key])
		taken = must.Get(worker.TakeChanges())
		check(t, all.ApplyChanges(ctx, taken))
		if _, records, _ := parseChanges(must.Get(worker.TakeChanges())); len(records) > 0 {
			t.Errorf("%v was taken twice", records)
		}
	}
	committed(t, all)
	expect(t, all.Base(), want)
	if err := all.ApplyChanges(ctx, taken); !errors.Is(err, store.ErrConflict) {
		t.Errorf("changes to another base: %v", err)
	}
	for i := range taken {
		if err := all.ApplyChanges(ctx, taken[:i]); !errors.Is(err, errs.ErrDamaged) {
			t.Fatalf("the first %d bytes: %v", i, err)
		}
	}
}

func TestFrozenChanges(t *testing.T) {
	ctx, files := t.Context(), store.Memory()
	put(t, files, "f", []byte("virtual"))
	r := must.Get(Init(ctx, store.Memory(), below("s3://b/", files)))
	put(t, r.store.(store.Writer), icechunk.ChunkKey(icechunk.ID{1}), []byte("a native chunk"))
	tx := begin(t, r)
	check(t, tx.ApplyChanges(ctx, must.Get(os.ReadFile(frozenChanges))))
	committed(t, tx)
	expect(t, tx.Base(), map[string]string{"zarr.json": groupDoc, "b/zarr.json": arrayDoc(4), "b/c/0": "inline", "b/c/1": "native", "b/c/2": "irt"})
	if got := must.Get(r.Config(ctx)).Containers; len(got) != 1 || got[0] != (icechunk.Container{Prefix: "s3://b/", Region: "r", Anonymous: true}) {
		t.Errorf("the containers are %v", got)
	}
}

// The sample is what writeHistory made in the first release that wrote repositories.
func TestFrozenRepositoryOfOurOwn(t *testing.T) {
	const folder = "testdata/ours/v2"
	compare(t, store.Local(folder), Options{}, decode[description](t, must.Get(os.ReadFile(folder+".json"))))
	committed(t, do(t, begin(t, must.Get(Open(t.Context(), inMemory(t, folder), Options{}))), "-split/c/0/0"))
}

func FuzzChanges(f *testing.F) {
	frozen := must.Get(os.ReadFile(frozenChanges))
	f.Add(frozen[:len(frozen)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		r := fresh(t, store.Memory())
		tx := begin(t, r)
		if tx.ApplyChanges(t.Context(), binary.LittleEndian.AppendUint32(data[:len(data):len(data)], crc32.ChecksumIEEE(data))) != nil {
			return
		}
		if _, err := tx.Commit(t.Context(), "", nil); err == nil {
			checkManifests(t, begin(t, r).Base())
		}
	})
}
