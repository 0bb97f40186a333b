package icechunk

import (
	"math"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/testing/must"
)

func survives[T any](t *testing.T, want T, of FileType, encode func(T) ([]byte, error), parse func(File) (T, error)) {
	t.Helper()
	got := must.Get(parse(must.Get(Unpack(must.Get(encode(want)), of, testLimit))))
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestEncodingKeepsEveryField(t *testing.T) {
	r := sampleRepo()
	r.Extra, r.EarlierUpdates, r.EnabledFlags, r.Metadata = []byte{1}, "repo.1", []uint16{2, 3}, []Item{{"a", []byte{4}}}
	r.Snapshots[1].PrunedLogs = []ID{{1}, {2}}
	r.Updates = append(r.Updates, Update{Kind: RepoMigrated, FromVersion: 1, ToVersion: 2}, Update{Kind: NewDetachedSnapshot, New: ID{3}},
		Update{Kind: CommitAmended, Name: "b", Previous: ID{4}, New: ID{5}}, Update{Kind: FeatureFlagChanged, Flag: 7, FlagValue: true, FlagIsSet: true},
		Update{Kind: BranchReset, Name: "b", Previous: ID{6}}, Update{Kind: GCRan})
	survives(t, r, RepoFile, EncodeRepo, ParseRepo)
	for _, file := range unpacked("sample-v2/snapshots/*", SnapshotFile) {
		survives(t, must.Get(ParseSnapshot(file)), SnapshotFile, EncodeSnapshot, ParseSnapshot)
	}
	for _, file := range unpacked("sample-v2/transactions/*", TransactionLogFile) {
		log := must.Get(ParseTransactionLog(file))
		log.Moves = []Move{{"/a", "/b", NodeID{1}, false}, {"/a/c", "/b/c", NodeID{2}, true}}
		survives(t, log, TransactionLogFile, EncodeTransactionLog, ParseTransactionLog)
	}
	chunks := []Chunk{
		{[]uint32{0, 1}, &ChunkRef{Kind: Inline}},
		{[]uint32{0, 2}, &ChunkRef{Kind: Native, File: ID{1}, Offset: 2, Length: 3, Extra: []byte{4}}},
		{[]uint32{1, 0}, &ChunkRef{Kind: Virtual, Location: "s3://b/f", ETag: "e"}},
		{[]uint32{1, 1}, &ChunkRef{Kind: Virtual, Location: "s3://b/f", Offset: 1 << 40, NotAfter: 5}},
	}
	refs := must.Get(ParseManifest(must.Get(Unpack(must.Get(EncodeManifest(ID{1}, NodeID{2}, chunks)), ManifestFile, testLimit)))).Refs(NodeID{2})
	for i, want := range chunks {
		if diff := cmp.Diff(want, Chunk{refs.AppendCoords(nil, i), new(must.Get(refs.At(i)))}, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMetadataThatCannotBeEncoded(t *testing.T) {
	for _, value := range []any{math.NaN(), map[string]any{"a\x00": 1}, must.Get(jsondoc.Parse([]byte(`[99999999999999999999]`))), make(chan int)} {
		if _, err := EncodeMetadata(map[string]any{"a": value}); err == nil {
			t.Errorf("%v was encoded", value)
		}
	}
}

func FuzzEncodeValue(f *testing.F) {
	f.Add(`{"b": [1, -2, 0.5, "x", null, true, {}], "a": {"": []}}`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := jsondoc.Parse([]byte(text))
		if err != nil {
			return
		}
		if data, err := encodeFlexBuffer(value); err == nil {
			parsed := must.Get(parseFlexBuffer(data))
			if !cmp.Equal(parsed, must.Get(parseFlexBuffer(must.Get(encodeFlexBuffer(parsed))))) {
				t.Errorf("%s changes", text)
			}
		}
	})
}

func FuzzDocument(f *testing.F) {
	f.Add([]byte(`{"zarr_format":3,"node_type":"group","consolidated_metadata":{"metadata":{}}}`))
	f.Add([]byte(`{"zarr_format":3,"node_type":"array","shape":[5,2],"dimension_names":["a",null],
		"chunk_grid":{"name":"rectilinear","configuration":{"chunk_shapes":[[1,[2,2]],1]}}}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		want, wantErr := Describe(document)
		if got, err := Describe(WithoutConsolidated(document)); wantErr == nil && (err != nil || !cmp.Equal(got, want)) {
			t.Errorf("%+v, %v; want %+v", got, err, want)
		}
	})
}

func TestTheFrozenManifestHasItsFilesOwnTimes(t *testing.T) {
	file := must.Get(Unpack(must.Get(os.ReadFile("testdata/own-times-v1.manifest")), ManifestFile, testLimit))
	got := must.Get(must.Get(ParseManifest(file)).Refs(NodeID{2}).At(0))
	want := ChunkRef{Kind: Virtual, Location: "file:///data/a.nc", Offset: 8, Length: 16, NotAfter: 1700000000, OwnTime: true}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheFrozenManifestHasItsFilesExactTimes(t *testing.T) {
	want := []ChunkRef{
		{Kind: Inline, Data: []byte("x"), Length: 1},
		{Kind: Virtual, Location: "file:///data/a.nc", Offset: 8, Length: 16, NotAfter: 1700000000, OwnTime: true, Modified: 1699999999_123456789},
	}
	encoded := must.Get(EncodeManifest(ID{1}, NodeID{2}, []Chunk{{[]uint32{0}, &want[0]}, {[]uint32{1}, &want[1]}}))
	for _, data := range [][]byte{must.Get(os.ReadFile("testdata/exact-times-v1.manifest")), encoded} {
		refs := must.Get(ParseManifest(must.Get(Unpack(data, ManifestFile, testLimit)))).Refs(NodeID{2})
		if diff := cmp.Diff(want, []ChunkRef{must.Get(refs.At(0)), must.Get(refs.At(1))}); diff != "" {
			t.Error(diff)
		}
	}
}
