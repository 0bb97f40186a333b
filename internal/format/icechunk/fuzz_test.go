package icechunk

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
)

// isSound reports whether there was no error, and fails unless an error is of a known kind.
func isSound(t *testing.T, err error) bool {
	known := errors.Is(err, errs.ErrDamaged) || errors.Is(err, errs.ErrLimit) || errors.Is(err, errors.ErrUnsupported)
	if err != nil && !known || errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("an error of no known kind: %v", err)
	}
	return err == nil
}

func fuzzFiles[T any](f *testing.F, pattern string, of FileType, parse func(File) (T, error), check func(*testing.T, T)) {
	for _, file := range unpacked(pattern, of) {
		f.Add(file.Body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if parsed, err := parse(File{Version: 2, Body: body}); isSound(t, err) {
			check(t, parsed)
		}
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(stored("sample-v2/repo")[0])
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := Unpack(data, RepoFile, testLimit); isSound(t, err) && len(file.Body) > max(testLimit, len(data)) {
			t.Errorf("%d bytes", len(file.Body))
		}
	})
}

func FuzzRepo(f *testing.F) {
	fuzzFiles(f, "*/repo", RepoFile, ParseRepo, func(t *testing.T, r *Repo) {
		for _, ref := range append(r.Tags, r.Branches...) {
			if i, found := r.FindSnapshot(r.Snapshots[ref.Snapshot].ID); !found || i != ref.Snapshot {
				t.Errorf("the snapshot of %q is not found", ref.Name)
			}
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	fuzzFiles(f, "*/snapshots/*", SnapshotFile, ParseSnapshot, func(t *testing.T, s *Snapshot) {
		for _, n := range s.Nodes {
			if n.Path[0] != '/' || n.Document == nil {
				t.Errorf("the node %+v", n)
			}
		}
	})
}

func FuzzManifest(f *testing.F) {
	fuzzFiles(f, "sample-v2/manifests/*", ManifestFile, ParseManifest, func(t *testing.T, m *Manifest) {
		for _, refs := range m.Arrays {
			for i := range refs.Len() {
				if at, found := m.Refs(refs.Node).Search(refs.AppendCoords(nil, i)); !found || at != i {
					t.Errorf("reference %d is not found", i)
				}
				if ref, err := refs.At(i); isSound(t, err) && (ref.Offset < 0 || ref.Offset+ref.Length < ref.Offset) {
					t.Errorf("the reference %+v", ref)
				}
			}
		}
	})
}

func FuzzTransactionLog(f *testing.F) {
	fuzzFiles(f, "*/transactions/*", TransactionLogFile, ParseTransactionLog, func(t *testing.T, log *TransactionLog) {
		if log.UpdatedChunks == nil {
			t.Error("a required list is absent")
		}
	})
}

func FuzzMetadata(f *testing.F) {
	for _, file := range unpacked("*/snapshots/*", SnapshotFile) {
		for _, item := range must.Get(ParseSnapshot(file)).Metadata {
			f.Add(item.Value)
		}
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		for version := 1; version <= LatestVersion; version++ {
			_, err := ParseMetadata([]Item{{Value: value}}, version)
			isSound(t, err)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(stored("sample-v1/config.yaml")[0], true)
	f.Add(sampleRepo().Config, false)
	f.Fuzz(func(t *testing.T, data []byte, isYAML bool) {
		_, err := ParseConfig(data, map[bool]int{true: 1, false: 2}[isYAML])
		isSound(t, err)
	})
}

func FuzzRefFile(f *testing.F) {
	f.Add(stored("sample-v1/refs/branch.main/ref.json")[0])
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, err := ParseRefFile(data); isSound(t, err) {
			if again, ok := ParseID(id.String()); !ok || again != id {
				t.Errorf("%s is read as %s", id, again)
			}
		}
	})
}
