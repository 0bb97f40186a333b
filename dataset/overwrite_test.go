package dataset_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

func TestAnOverwriteWritesNothingInANestedRepository(t *testing.T) {
	const snapshotKey = "/snapshots/1CECHNKREP0F1RSTCMT0"
	withRepository := func(folder, history string) *store.MemoryStore {
		all := snapshot(t, timeSeries(t, 3, 1))
		all[folder+"/repo"], all[folder+snapshotKey] = history, "snapshot"
		return restored(t, all)
	}
	withArrayAt := func(path string) *store.MemoryStore {
		st := timeSeries(t, 3, 2)
		succeed(t, dataset.Copy(t.Context(), st, path, nodeAt(t, st, "time")))
		return st
	}
	for name, src := range map[string]store.Store{
		"an array":           withArrayAt("old/versions"),
		"a group":            withArrayAt("old/versions/time"),
		"another repository": withRepository("old/versions", "theirs"),
	} {
		t.Run(name, func(t *testing.T) {
			dst := withRepository("old/versions", "ours")
			before := snapshot(t, dst)
			err := copyQuietly(t, dst, src, dataset.Overwrite())
			failWith(t, err, fs.ErrExist)
			requireMention(t, err, `"old/versions" is an Icechunk repository`)
			requireObjects(t, dst, before)

			_, err = dataset.PlanCopy(t.Context(), dst, "", nodeAt(t, src, ""), dataset.Overwrite())
			failWith(t, err, fs.ErrExist)
		})
	}
	dst := withRepository("old/versions", "ours")
	succeed(t, copyQuietly(t, dst, withArrayAt("old/time"), dataset.Overwrite()))
	if got := snapshot(t, dst)["old/versions/repo"]; got != "ours" {
		t.Errorf("a repository that was not in the way now holds %q", got)
	}
}

func TestAnOverwriteSparesNumberedFilesWhereANewArrayGoes(t *testing.T) {
	before := snapshot(t, timeSeries(t, 3, 1))
	before["2020"] = "notes"
	src := nodeAt(t, timeSeries(t, 3, 2), "time")

	dst := restored(t, before)
	succeed(t, dataset.Copy(t.Context(), dst, "", src, dataset.Overwrite(), dataset.Warn(func(string) {})))
	if got := snapshot(t, dst)["2020"]; got != "notes" {
		t.Errorf("the file now holds %q", got)
	}

	// In Zarr v2 the file would be a chunk.
	dst = restored(t, before)
	failWith(t, dataset.Copy(t.Context(), dst, "", src, dataset.Overwrite(), dataset.Format(2), dataset.Warn(func(string) {})), fs.ErrExist)
	requireObjects(t, dst, before)
}

func TestAnOverwriteInPartsSparesItsSource(t *testing.T) {
	for _, inTarget := range []string{".", "time"} {
		dir := t.TempDir()
		dst := store.Local(dir, store.NoSync())
		succeed(t, copyQuietly(t, dst, timeSeries(t, 3, 1)))
		before := snapshot(t, dst)
		src := store.Local(filepath.Join(dir, inTarget))
		err := copyQuietly(t, dst, src, dataset.Overwrite(), dataset.Part(0, 2), dataset.Only(dataset.StagePrepare))
		failWith(t, err, dataset.ErrOverlap)
		requireObjects(t, dst, before)
	}
}

func TestADryRunSeesThatAnOverwriteWouldBeRefused(t *testing.T) {
	dir := t.TempDir()
	succeed(t, os.Mkdir(filepath.Join(dir, "real"), 0o777))
	succeed(t, copyQuietly(t, store.Local(filepath.Join(dir, "real"), store.NoSync()), timeSeries(t, 3, 1)))
	link(t, dir, "linked", "real")
	_, err := dataset.PlanCopy(t.Context(), store.Local(dir), "linked", nodeAt(t, timeSeries(t, 3, 2), ""), dataset.Overwrite())
	requireMention(t, err, "symbolic link")
}
