package icechunk

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
)

const (
	samples   = "../../virtual/icestore/testdata"
	testLimit = 1 << 20
)

// stored returns the files that Icechunk wrote, by a pattern.
func stored(pattern string) (files [][]byte) {
	for _, name := range must.Get(filepath.Glob(filepath.Join(samples, pattern))) {
		files = append(files, must.Get(os.ReadFile(name)))
	}
	return files
}

func unpacked(pattern string, of FileType) (files []File) {
	for _, data := range stored(pattern) {
		files = append(files, must.Get(Unpack(data, of, testLimit)))
	}
	return files
}

func sampleRepo() *Repo { return must.Get(ParseRepo(unpacked("sample-v2/repo", RepoFile)[0])) }

func TestHeader(t *testing.T) {
	whole := stored("sample-v2/repo")[0]
	with := func(at int, value byte) []byte {
		return slices.Replace(bytes.Clone(whole), at, at+1, value)
	}
	for says, c := range map[string]struct {
		data []byte
		want error
	}{
		"lacks the header":        {with(0, 'X'), errs.ErrDamaged},
		"version 3":               {with(36, 3), errors.ErrUnsupported},
		"file type 2":             {with(37, 2), errs.ErrDamaged},
		"compression algorithm 2": {with(38, 2), errors.ErrUnsupported},
		"cut short":               {whole[:100], errs.ErrDamaged},
		"1048576 bytes":           {append(whole[:headerBytes:headerBytes], zstd.Encode(nil, make([]byte, testLimit+1), zstd.Options{})...), errs.ErrLimit},
	} {
		if _, err := Unpack(c.data, RepoFile, testLimit); !errors.Is(err, c.want) || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
	body := must.Get(Unpack(whole, RepoFile, testLimit)).Body
	if got, err := Unpack(append(with(38, 0)[:headerBytes], body...), RepoFile, testLimit); !bytes.Equal(got.Body, body) {
		t.Errorf("without compression: %v", err)
	}
}

func TestRepoKeepsWhatAWriterNeeds(t *testing.T) {
	r := sampleRepo()
	var kinds []UpdateKind
	for _, u := range r.Updates {
		kinds = append(kinds, u.Kind)
	}
	got := []any{r.Version, r.Status.Availability, r.Status.Reason, r.DeletedTags, r.DisabledFlags, r.Unknown, kinds[:4], r.Updates[2].Name, r.Updates[0].Status.Reason}
	want := []any{2, ReadOnly, "frozen", []string{"deleted"}, []uint16{4}, "", []UpdateKind{RepoStatusChanged, FeatureFlagChanged, NewCommit, BranchCreated}, "main", "frozen"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, found := r.FindSnapshot(r.Updates[2].New); !found || r.Updates[0].BackupPath != "" || r.Updates[1].BackupPath == "" {
		t.Errorf("the log of operations is %+v", r.Updates)
	}
}

func TestSnapshotsAndTheirLogs(t *testing.T) {
	logs := map[ID]*TransactionLog{}
	for _, file := range unpacked("*/transactions/*", TransactionLogFile) {
		log := must.Get(ParseTransactionLog(file))
		logs[log.ID] = log
	}
	checked := 0
	for _, file := range unpacked("*/snapshots/*", SnapshotFile) {
		s := must.Get(ParseSnapshot(file))
		if s.Message != "second" {
			continue
		}
		checked++
		split := s.Nodes[slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Path == "/split" })]
		if diff := cmp.Diff([]Dimension{{5, 5}, {8, 4}}, split.Array.Shape); diff != "" || s.Unknown != "" {
			t.Errorf("version %d: %s%s", s.Version, diff, s.Unknown)
		}
		for _, ref := range split.Array.Manifests {
			i := slices.IndexFunc(s.Manifests, func(m ManifestInfo) bool { return m.ID == ref.ID })
			data := stored("*/" + ManifestKey(ref.ID))[0]
			refs := must.Get(ParseManifest(must.Get(Unpack(data, ManifestFile, testLimit)))).Refs(split.ID)
			if info := s.Manifests[i]; info.Bytes != uint64(len(data)) || int(info.Refs) != refs.Len() {
				t.Errorf("version %d: %+v describes %d bytes and %d references", s.Version, info, len(data), refs.Len())
			}
		}
		log, want := logs[s.ID], UpdatedChunks{split.ID, [][]uint32{{0, 0}, {4, 3}}}
		if len(log.UpdatedArrays) != 1 || !slices.ContainsFunc(log.UpdatedChunks, func(u UpdatedChunks) bool { return cmp.Equal(u, want) }) {
			t.Errorf("version %d: the log is %+v", s.Version, log)
		}
	}
	if checked != 2 {
		t.Errorf("%d snapshots were checked", checked)
	}
}

func TestConfig(t *testing.T) {
	want := []Container{{Name: "archive", Prefix: "s3://archive/", Region: "eu-west-2", Anonymous: true}}
	for version, data := range map[int][]byte{1: stored("sample-v1/config.yaml")[0], 2: sampleRepo().Config} {
		if diff := cmp.Diff(want, must.Get(ParseConfig(data, version)).Containers); diff != "" {
			t.Errorf("version %d: %s", version, diff)
		}
	}
}

// builder makes files that Icechunk would not write.
type builder struct{ *flatbuffers.Builder }

// fields are a table's, by number. Each is an offset, a byte or the bytes of a struct.
type fields map[int]any

func (b builder) table(f fields) flatbuffers.UOffsetT {
	b.StartObject(20)
	for field, value := range f {
		switch value := value.(type) {
		case flatbuffers.UOffsetT:
			b.PrependUOffsetT(value)
		case int:
			b.PrependByte(byte(value))
		case []byte:
			for _, char := range slices.Backward(value) {
				b.PrependByte(char)
			}
		}
		b.Slot(field)
	}
	return b.EndObject()
}

func (b builder) list(offsets ...flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	return b.CreateVectorOfTables(offsets)
}

func build(root func(b builder) fields) File {
	b := builder{flatbuffers.NewBuilder(0)}
	b.Finish(b.table(root(b)))
	return File{Version: 2, Body: b.FinishedBytes()}
}

func repoWith(change func(b builder, f fields)) (*Repo, error) {
	return ParseRepo(build(func(b builder) fields {
		f := fields{0: 2, 1: b.list(), 2: b.list(), 3: b.list(), 4: b.list(), 5: b.table(nil), 7: b.list()}
		change(b, f)
		return f
	}))
}

func TestNewerPartsAreReported(t *testing.T) {
	for want, change := range map[string]func(builder, fields){
		"":                       func(builder, fields) {},
		"field 14 of Repo":       func(_ builder, f fields) { f[14] = 1 },
		"field 3 of RepoStatus":  func(b builder, f fields) { f[5] = b.table(fields{3: 1}) },
		"operation of kind 17":   func(b builder, f fields) { f[7] = b.list(b.table(fields{0: 17, 1: b.table(nil)})) },
		"field 0 of GCRanUpdate": func(b builder, f fields) { f[7] = b.list(b.table(fields{0: int(GCRan), 1: b.table(fields{0: 1})})) },
	} {
		if r := must.Get(repoWith(change)); r.Unknown != want {
			t.Errorf("got %q, want %q", r.Unknown, want)
		}
	}
}

func TestBadRepos(t *testing.T) {
	for says, change := range map[string]func(builder, fields){
		"version 3":         func(_ builder, f fields) { f[0] = 3 },
		"lacks its field 4": func(_ builder, f fields) { delete(f, 4) },
		"not in the list":   func(b builder, f fields) { f[2] = b.list(b.table(fields{0: b.CreateString("main")})) },
		"8 times its size": func(b builder, f fields) {
			item := b.table(fields{0: b.CreateString("name"), 1: b.CreateString("value")})
			info := b.table(fields{0: zeros[:], 3: b.CreateString(""), 4: b.list(slices.Repeat([]flatbuffers.UOffsetT{item}, 1000)...)})
			f[4] = b.list(slices.Repeat([]flatbuffers.UOffsetT{info}, 1000)...)
		},
	} {
		if _, err := repoWith(change); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestBadNodes(t *testing.T) {
	for says, paths := range map[string][]string{
		"no path":    {"/a/../b"},
		"is no path": {"a"},
		"two nodes":  {"/a", "/b", "/a"},
		"of 4096":    {"/" + strings.Repeat("a", MaxPathBytes)},
	} {
		_, err := ParseSnapshot(build(func(b builder) fields {
			var nodes []flatbuffers.UOffsetT
			for _, path := range paths {
				nodes = append(nodes, b.table(fields{0: zeros[:8], 1: b.CreateString(path), 2: b.CreateString("{}"), 3: groupNode, 4: b.table(nil)}))
			}
			return fields{0: zeros[:], 2: b.list(nodes...), 4: b.CreateString(""), 5: b.list(), 6: b.list()}
		}))
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestBadReferences(t *testing.T) {
	for says, refs := range map[string]func(builder) []fields{
		"out of order":   func(b builder) []fields { return slices.Repeat([]fields{{0: b.list(), 4: zeros[:]}}, 2) },
		"none of inline": func(b builder) []fields { return []fields{{0: b.list()}} },
		"no coordinates": func(builder) []fields { return []fields{{4: zeros[:]}} },
		"no file has":    func(b builder) []fields { return []fields{{0: b.list(), 2: bytes.Repeat([]byte{255}, 8), 4: zeros[:]}} },
		"of 8192":        func(b builder) []fields { return []fields{{0: b.list(), 5: b.CreateByteVector(make([]byte, 9000))}} },
		"no dictionary":  func(b builder) []fields { return []fields{{0: b.list(), 8: b.CreateString("x")}} },
	} {
		m, err := ParseManifest(build(func(b builder) fields {
			var list []flatbuffers.UOffsetT
			for _, ref := range refs(b) {
				list = append(list, b.table(ref))
			}
			return fields{0: zeros[:], 1: b.list(b.table(fields{0: zeros[:8], 1: b.list(list...)}))}
		}))
		if err == nil {
			_, err = m.Arrays[0].At(0)
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestValuesThatNeverEnd(t *testing.T) {
	// A vector whose one element is itself, and vectors that each hold the one before twice.
	circle, doubling := []byte{1, 0, flexVector << 2, 2, flexVector << 2, 1}, []byte{0, 0, 0, 0, 0}
	for range 100 {
		doubling = append(doubling, 2, 5, 6, flexVector<<2, flexVector<<2)
	}
	for _, data := range [][]byte{circle, append(doubling, 4, flexVector<<2, 1)} {
		if _, err := ParseMetadata([]Item{{Value: data}}, 2); !errors.Is(err, errs.ErrLimit) {
			t.Errorf("FlexBuffers: %v", err)
		}
	}
	// Lists and maps inside each other, which each claim to be long.
	for _, head := range [][]byte{{0x91}, {0xdd, 0, 1, 0, 0}, {0xdf, 0, 1, 0, 0, 0xa0}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ParseMetadata([]Item{{Value: bytes.Repeat(head, 1<<16)}}, 1)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errs.ErrLimit) || allocated > 1<<20 {
			t.Errorf("MessagePack % x: %v, after allocating %d bytes", head, err, allocated)
		}
	}
}
