package dataset_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// household is a consolidated dataset whose variables refer to each other, with a group and side files.
func household(t *testing.T, format int) map[string]string {
	t.Helper()
	st := store.Memory()
	root, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format})
	succeed(t, err)
	addVariable[int32](t, st, "time", inTime(zarr.Attrs{"bounds": "edges"}), 1, 2, 3, 4, 5)
	addVariable[int32](t, st, "edges", inTime(nil), 2, 3, 4, 5, 6)
	addVariable[int32](t, st, "crs", alongX, 7)
	addVariable[int32](t, st, "v", inTime(zarr.Attrs{"grid_mapping": "crs: time", "cell_measures": "crs: crs", "ancillary_variables": "g/w"}), 5, 4, 3, 2, 1)
	addVariable[int32](t, st, "g/w", inTime(zarr.Attrs{"grid_mapping": "crs"}), 9, 8, 7, 6, 5)
	put(t, st, "g/README", "notes")
	put(t, st, "g/w/plot.png", "picture")
	succeed(t, root.Consolidate(t.Context()))
	return snapshot(t, st)
}

func noting(warnings *string) dataset.Option {
	return dataset.Warn(func(message string) { *warnings += message + "\n" })
}

var unheard = dataset.Warn(func(string) {})

// requireConsolidated fails unless consolidating again changes nothing.
func requireConsolidated(t *testing.T, st store.Lister) {
	t.Helper()
	before := snapshot(t, st)
	again := restored(t, before)
	succeed(t, nodeAt(t, again, "").(*zarr.Group).Consolidate(t.Context()))
	requireObjects(t, again, before)
}

func TestMoveCorrectsReferences(t *testing.T) {
	for _, format := range []int{2, 3} {
		st, warnings := restored(t, household(t, format)), ""
		for _, ends := range [][2]string{{"crs", "wgs"}, {"edges", "time_bnds"}, {"g", "a/b"}} {
			succeed(t, dataset.Move(t.Context(), st, ends[0], ends[1], noting(&warnings)))
		}
		requireJoined(t, st, "v", "int32 5 4 3 2 1; wgs: time; crs: wgs; /a/b/w", "grid_mapping", "cell_measures", "ancillary_variables")
		requireJoined(t, st, "time", "int32 1 2 3 4 5; time_bnds", "bounds")
		requireJoined(t, st, "a/b/w", "int32 9 8 7 6 5; wgs", "grid_mapping")
		requirePrints(t, warnings, "/v: the attribute ancillary_variables now names \"/a/b/w\" by its path, which CF allows and xarray does not follow\n")

		succeed(t, dataset.Move(t.Context(), st, "time", "t", noting(&warnings)))
		succeed(t, dataset.Move(t.Context(), st, "wgs", "a name", noting(&warnings)))
		requireWords(t, warnings, `the axis "time" keeps its name`, `/a/b/w, /v: the attribute grid_mapping still names "wgs"`)
		requireConsolidated(t, st)
		for key := range snapshot(t, st) {
			if strings.HasPrefix(key, "g/") || hierarchy.IsJobFile(key) {
				t.Errorf("%s is left", key)
			}
		}
		requirePrints(t, snapshot(t, st)["a/b/README"]+snapshot(t, st)["a/b/w/plot.png"], "notespicture")
	}
}

func TestMoveRefusals(t *testing.T) {
	before := household(t, 3)
	before["stray/file"] = ""
	before["old/.zgroup"] = `{"zarr_format": 2}`
	st := restored(t, before)
	for ends, want := range map[[2]string]error{
		{"v", "time"}: fs.ErrExist, {"v", "g"}: fs.ErrExist, {"v", "stray"}: fs.ErrExist, {"v", "g/README"}: fs.ErrExist,
		{"g", "g/h"}: dataset.ErrOverlap, {"v", "v"}: dataset.ErrOverlap, {"", "h"}: dataset.ErrOverlap,
		{"v", "time/v"}: zarr.ErrNodeType, {"none", "h"}: fs.ErrNotExist, {"v", "old/v"}: fs.ErrInvalid,
		{"v", "../v"}: store.ErrInvalidKey, {"v", ".gozarr-copy"}: store.ErrInvalidKey,
	} {
		failWith(t, dataset.Move(t.Context(), st, ends[0], ends[1]), want)
	}
	succeed(t, dataset.Move(t.Context(), st, "crs", "wgs", dataset.DryRun()))
	requireObjects(t, st, before)
}

// requireOneWhole fails unless the array w has all its values in one of two groups, and wherever else a reader finds it.
func requireOneWhole(t *testing.T, st store.Store) {
	t.Helper()
	root, err := hierarchy.Load(t.Context(), st, "")
	succeed(t, err)
	listed, _, err := hierarchy.LoadConsolidated(t.Context(), st, "", root)
	succeed(t, err)
	found := false
	for _, at := range []string{"g/w", "a/b/w"} {
		if exists, _ := hierarchy.Exists(t.Context(), st, at); exists {
			requireJoined(t, st, at, "int32 9 8 7 6 5")
			found = true
		}
	}
	for _, m := range listed {
		if chunks := map[int]string{2: "/2", 3: "/c/2"}; strings.HasSuffix(m.Path, "/w") {
			if stored, _ := objects.Exists(t.Context(), st, m.Path+chunks[m.Format]); !stored {
				t.Errorf("%s is in the consolidated metadata, and has lost a chunk", m.Path)
			}
		}
	}
	if !found {
		t.Error("the array is at neither path")
	}
}

func moveGroup(st store.Store) error {
	return dataset.Move(context.Background(), st, "g", "a/b", unheard)
}

func TestMoveDiesAtEachChange(t *testing.T) {
	for _, format := range []int{2, 3} {
		dieAtEachChange(t, household(t, format), moveGroup, func(left *store.MemoryStore, after map[string]string) {
			requireOneWhole(t, left)
			succeed(t, moveGroup(left))
			requireObjects(t, left, after)
		})
	}
}

// dyingDisk takes no more changes after some, but for those of claims.
type dyingDisk struct {
	*store.LocalStore
	changesLeft atomic.Int32
}

func (d *dyingDisk) change(key string, do func() error) error {
	if !strings.Contains(key, ".gozarr-owners") && d.changesLeft.Add(-1) < 0 {
		return errDied
	}
	return do()
}

func (d *dyingDisk) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return d.change(key, func() error { return d.LocalStore.Put(ctx, key, value, cond) })
}

func (d *dyingDisk) Delete(ctx context.Context, key string, cond store.Condition) error {
	return d.change(key, func() error { return d.LocalStore.Delete(ctx, key, cond) })
}

func (d *dyingDisk) RenameFolder(ctx context.Context, from, to string) error {
	return d.change(to, func() error { return d.LocalStore.RenameFolder(ctx, from, to) })
}

func onDisk(t *testing.T, all map[string]string) (*store.LocalStore, string) {
	t.Helper()
	dir := t.TempDir()
	st := store.Local(dir, store.NoSync())
	for key, value := range all {
		succeed(t, st.Put(t.Context(), key, []byte(value), store.Condition{}))
	}
	return st, dir
}

func TestMoveRenamesAFolder(t *testing.T) {
	before := household(t, 3)
	copied := restored(t, before)
	succeed(t, moveGroup(copied))
	for changes, ended := int32(0), false; !ended; changes++ {
		st, dir := onDisk(t, before)
		old, err := os.Stat(filepath.Join(dir, "g/w/c/0"))
		succeed(t, err)
		dying := &dyingDisk{LocalStore: st}
		dying.changesLeft.Store(changes)
		if ended = !errors.Is(moveGroup(dying), errDied); !ended {
			requireOneWhole(t, st)
			succeed(t, moveGroup(st))
		}
		requireObjects(t, st, snapshot(t, copied))
		if now, err := os.Stat(filepath.Join(dir, "a/b/w/c/0")); err != nil || !os.SameFile(old, now) {
			t.Fatalf("the chunk is another file: %v", err)
		}
	}
}

func TestMoveBreaksNoLink(t *testing.T) {
	st, dir := onDisk(t, household(t, 3))
	if err := os.Symlink("../v", filepath.Join(dir, "g/alias")); err != nil {
		t.Skip(err)
	}
	failWith(t, moveGroup(st), fs.ErrInvalid)
	succeed(t, dataset.Move(t.Context(), st, "g", "h", unheard))
	requireJoined(t, st, "h/alias", "int32 5 4 3 2 1")
	requireMention(t, dataset.Move(t.Context(), st, "h/alias", "u"), "symbolic link")
}

// copyingServer counts the objects that it copies by itself.
type copyingServer struct {
	*store.MemoryStore
	copies atomic.Int32
}

func (s *copyingServer) Copy(ctx context.Context, key string, from store.Store, fromKey string, _ store.Version) error {
	if from != store.Store(s) {
		return errors.ErrUnsupported
	}
	s.copies.Add(1)
	data, err := objects.Read(ctx, from, fromKey, 1<<20)
	return errors.Join(err, s.Put(ctx, key, data, store.Condition{}))
}

func TestMoveCopiesOnTheServer(t *testing.T) {
	st := &copyingServer{MemoryStore: restored(t, household(t, 3))}
	succeed(t, moveGroup(st))
	requirePrints(t, st.copies.Load(), "7")
}

func TestMoveKeepsWhatOthersWrite(t *testing.T) {
	write := func(st store.Store) {
		succeed(t, zarr.Write(t.Context(), nodeAt(t, st, "g/w").(*zarr.Array), nd.Select(), []int32{1, 1, 1, 1, 1}))
	}
	st := restored(t, household(t, 3))
	failWith(t, dataset.Move(t.Context(), st, "g", "a/b", unheard, dataset.Progress(func(done, total int64) {
		if done == total {
			write(st)
		}
	})), zarr.ErrChanged)
	succeed(t, moveGroup(st))
	requireJoined(t, st, "a/b/w", "int32 1 1 1 1 1")

	dieAtEachChange(t, household(t, 3), moveGroup, func(left *store.MemoryStore, _ map[string]string) {
		if exists, _ := hierarchy.Exists(t.Context(), left, "g"); !exists {
			return
		}
		write(left)
		kept := "a/b/w"
		if err := moveGroup(left); err != nil {
			failWith(t, err, dataset.ErrMismatch)
			kept = "g/w"
		}
		requireJoined(t, left, kept, "int32 1 1 1 1 1")
	})
}

func TestAFrozenMoveIsFinished(t *testing.T) {
	for _, sample := range []string{"copying", "renamed"} {
		st := restored(t, snapshot(t, store.Local("testdata/unfinished-move-v1/"+sample)))
		succeed(t, dataset.Move(t.Context(), st, "old", "new"))
		requireJoined(t, st, "new", "uint8 65 66")
		requirePrints(t, nodeAt(t, st, "").Attrs()["coordinates"], "new")
		requirePrints(t, len(snapshot(t, st)), "4")
	}
}

// netCDFGroups is NCZarr as netCDF-C 4.9.2 stores it, with its objects in the nodes' own documents.
func netCDFGroups() map[string]string {
	array := func(refs string) string {
		return `{"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "|u1", "fill_value": null, "_nczarr_array": {"dimrefs": ["` + refs + `"]}}`
	}
	return map[string]string{
		".zgroup":     `{"zarr_format": 2, "_nczarr_superblock": {}, "_nczarr_group": {"dims": {"t": 2}, "vars": ["a", "b"], "groups": ["g"]}}`,
		"g/.zgroup":   `{"zarr_format": 2, "_nczarr_group": {"dims": {"x": 2}, "vars": ["c"], "groups": []}}`,
		"a/.zarray":   array("/t"),
		"b/.zarray":   array("/t"),
		"g/c/.zarray": array("/g/x"),
	}
}

func requireKey(t *testing.T, st store.Store, document, key, want string) {
	t.Helper()
	doc, err := hierarchy.LoadDoc(t.Context(), st, document)
	succeed(t, err)
	value, err := jsondoc.Parse([]byte(want))
	succeed(t, err)
	if !jsondoc.Equal(doc[key], value) {
		t.Errorf("%s of %s is %v, want %s", key, document, doc[key], want)
	}
}

func TestNCZarrFollowsEveryEdit(t *testing.T) {
	st, warnings := restored(t, netCDFGroups()), ""
	succeed(t, dataset.Move(t.Context(), st, "g", "h", noting(&warnings)))
	succeed(t, dataset.Move(t.Context(), st, "a", "h/z", noting(&warnings)))
	succeed(t, dataset.Remove(t.Context(), st, "b", noting(&warnings)))
	succeed(t, dataset.Resize(t.Context(), nodeAt(t, st, "").(*zarr.Group), map[string]int{"t": 5, "x": 1}, noting(&warnings)))
	requireKey(t, st, ".zgroup", "_nczarr_group", `{"dims": {"t": 5}, "vars": [], "groups": ["h"]}`)
	requireKey(t, st, "h/.zgroup", "_nczarr_group", `{"dims": {"x": 1}, "vars": ["c", "z"], "groups": []}`)
	requireKey(t, st, "h/c/.zarray", "_nczarr_array", `{"dimrefs": ["/h/x"]}`)
	requireKey(t, st, "h/z/.zarray", "shape", `[5]`)
	requirePrints(t, warnings, "")
	succeed(t, dataset.Move(t.Context(), st, "h/c", "c", noting(&warnings)))
	requireWords(t, warnings, `/c: its NCZarr dimension "x"`)
}

func TestImagesFollowAMove(t *testing.T) {
	docs := groupV2(`{"multiscales": [{"version": "0.4", "datasets": [{"path": "0"}, {"path": "1"}]}]}`)
	arrayV2(docs, "0", "[2]", `{}`)
	arrayV2(docs, "1", "[1]", `{}`)
	maps.Copy(docs, map[string]string{"labels/.zgroup": docs[".zgroup"], "labels/.zattrs": `{"labels": ["cells"]}`, "labels/cells/.zgroup": docs[".zgroup"]})
	st, warnings := restored(t, docs), ""
	succeed(t, dataset.Move(t.Context(), st, "0", "s0", noting(&warnings)))
	succeed(t, dataset.Move(t.Context(), st, "labels/cells", "labels/nuclei", noting(&warnings)))
	succeed(t, dataset.Remove(t.Context(), st, "1", noting(&warnings)))
	requireKey(t, st, ".zattrs", "multiscales", `[{"version": "0.4", "datasets": [{"path": "s0"}, {"path": "1"}]}]`)
	requireKey(t, st, "labels/.zattrs", "labels", `["nuclei"]`)
	requirePrints(t, warnings, "/: its OME-Zarr metadata still lists \"1\", which is no longer there\n")
}

func TestRemove(t *testing.T) {
	before := household(t, 2)
	before["damaged/.zgroup"], before["damaged/a/.zarray"] = before[".zgroup"], "{"
	st, warnings := restored(t, before), ""
	failWith(t, dataset.Remove(t.Context(), st, "g"), dataset.ErrNotEmpty)
	failWith(t, dataset.Remove(t.Context(), st, "damaged"), dataset.ErrNotEmpty)
	failWith(t, dataset.Remove(t.Context(), st, "none"), fs.ErrNotExist)
	succeed(t, dataset.Remove(t.Context(), st, "time", dataset.DryRun(), noting(&warnings)))
	requireWords(t, warnings, `/edges, /g/w, /v: the axis "time" loses its coordinate`)
	requireObjects(t, st, before)

	succeed(t, dataset.Remove(t.Context(), st, "damaged", dataset.Recursive()))
	succeed(t, dataset.Remove(t.Context(), st, "g", dataset.Recursive(), noting(&warnings)))
	requireWords(t, warnings, `/v: the attribute ancillary_variables still names "g/w"`, "/g/README, /g/w/plot.png: left in place")
	requireConsolidated(t, st)
}

func resizeTime(st store.Store, length int, opts ...dataset.Option) error {
	root, err := zarr.OpenGroup(context.Background(), st, "")
	if err != nil {
		return err
	}
	return dataset.Resize(context.Background(), root, map[string]int{"time": length}, append([]dataset.Option{unheard}, opts...)...)
}

func TestResizeDiesAtEachChange(t *testing.T) {
	for _, format := range []int{2, 3} {
		shrink := func(st store.Store) error { return resizeTime(st, 1) }
		dieAtEachChange(t, household(t, format), shrink, func(left *store.MemoryStore, after map[string]string) {
			// Growing instead must not bring back what was cut off.
			other := restored(t, snapshot(t, left))
			wasCut := nodeAt(t, other, "v").(*zarr.Array).Shape()[0] == 1
			succeed(t, resizeTime(other, 6))
			requireJoined(t, other, "v", map[bool]string{true: "int32 5 0 0 0 0 0", false: "int32 5 4 3 2 1 0"}[wasCut])

			succeed(t, shrink(left))
			requireObjects(t, left, after)
			requireJoined(t, left, "g/w", "int32 9")
			requireConsolidated(t, left)
		})
	}
}

func TestResizeTellsAxesOfOneNameApart(t *testing.T) {
	st, warnings := restored(t, household(t, 3)), ""
	addVariable[int32](t, st, "monthly/time", alongTime, 1, 2, 3)
	addVariable[int32](t, st, "same/time", alongTime, 1, 2, 3, 4, 5)
	succeed(t, resizeTime(st, 2, noting(&warnings)))
	requireJoined(t, st, "monthly/time", "int32 1 2 3")
	requireJoined(t, st, "same/time", "int32 1 2")
	requireWords(t, warnings, "/monthly: its own axis")

	st = store.Memory()
	addVariable[int32](t, st, "a/time", alongTime, 1, 2, 3)
	addVariable[int32](t, st, "b/time", alongTime, 1, 2)
	before := snapshot(t, st)
	failWith(t, resizeTime(st, 1), nd.ErrShape)
	failWith(t, resizeTime(st, -1), nd.ErrShape)
	failWith(t, dataset.Resize(t.Context(), nodeAt(t, st, "").(*zarr.Group), map[string]int{"depth": 1}), nd.ErrShape)
	requireObjects(t, st, before)
}

func TestEditsWaitForAnUnfinishedAppend(t *testing.T) {
	st := restored(t, household(t, 3))
	put(t, st, hierarchy.AppendRecordName, `{"version": 1, "lengths": {"v": [5, 6]}}`)
	failWith(t, resizeTime(st, 1), zarr.ErrAppending)
	failWith(t, dataset.Move(t.Context(), st, "v", "u"), zarr.ErrAppending)
	failWith(t, dataset.Remove(t.Context(), st, "v"), zarr.ErrAppending)
}
