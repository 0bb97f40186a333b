package zarr_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/zipstore"
)

const (
	gzipCodec  = `{"name": "gzip", "configuration": {"level": 1}}`
	zstdCodec  = `{"name": "zstd", "configuration": {"level": 1, "checksum": false}}`
	bytesCodec = `{"name": "bytes", "configuration": {"endian": "little"}}`
	crcCodec   = `{"name": "crc32c"}`
)

// hundredBytes describes an array of one small chunk.
func hundredBytes(codecs ...string) string {
	return `{"zarr_format": 3, "node_type": "array", "shape": [100], "data_type": "uint8", "fill_value": 0,
		"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [100]}}, "chunk_key_encoding": {"name": "default"},
		"codecs": [` + strings.Join(codecs, ",") + `]}`
}

func shardCodec(inner ...string) string {
	return fmt.Sprintf(`{"name": "sharding_indexed", "configuration": {"chunk_shape": [10], "codecs": [%s], "index_codecs": [%s]}}`,
		strings.Join(inner, ","), bytesCodec)
}

func gzipped(data []byte, header gzip.Header) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	w.Header = header
	must.Get(w.Write(data))
	_ = w.Close() // a buffer takes anything
	return out.Bytes()
}

// gzipBomb returns members that decode to 1 GiB.
func gzipBomb() []byte { return bytes.Repeat(gzipped(make([]byte, 1<<20), gzip.Header{}), 1<<10) }

// wantRefusal requires that reading an array fails with a cause, and allocates at most some bytes.
func wantRefusal(t *testing.T, st store.Store, cause error, most uint64) {
	t.Helper()
	a := must.Get(zarr.Open(t.Context(), st, ""))
	var err error
	allocated := allocatedBy(func() { _, err = zarr.Read[uint8](t.Context(), a, all) })
	if !errors.Is(err, cause) || allocated > most {
		t.Errorf("got %v after allocating %d bytes, want %v", err, allocated, cause)
	}
}

func TestAChainExpandsOnlyAsFarAsItsChunkNeeds(t *testing.T) {
	bomb := string(gzipBomb())
	for name, codecs := range map[string][]string{
		"two compressors":    {bytesCodec, zstdCodec, gzipCodec},
		"a checksum between": {bytesCodec, zstdCodec, crcCodec, gzipCodec},
		"three compressors":  {bytesCodec, gzipCodec, zstdCodec, gzipCodec},
		"around a shard":     {shardCodec(bytesCodec, zstdCodec), gzipCodec},
		"nested shards":      {shardCodec(shardCodec(bytesCodec), zstdCodec), gzipCodec},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, withFiles(t, "zarr.json", hundredBytes(codecs...), "c/0", bomb), zarr.ErrDamaged, 8<<20)
		})
	}
}

func TestAChunkMayBeLargerThanOursWouldBe(t *testing.T) {
	values := bytes.Repeat([]byte{7}, 100)
	padded := gzipped(values, gzip.Header{Extra: make([]byte, 1<<16-1), Comment: strings.Repeat("x", 500)})
	st := withFiles(t, "zarr.json", hundredBytes(bytesCodec, gzipCodec, gzipCodec), "c/0", string(gzipped(padded, gzip.Header{})))
	must.Equal(t, must.Get(zarr.Read[uint8](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), all)).Data, values)
}

func TestLongStringsOutgrowTheFirstGuess(t *testing.T) {
	st := withFiles(t, ".zarray", `{"shape": [2], "chunks": [2], "dtype": "|O", "filters": [{"id": "vlen-utf8"}], "compressor": {"id": "zlib", "level": 1}}`)
	a := must.Get(zarr.Open(t.Context(), st, ""))
	want := []string{strings.Repeat("long", 9<<20), "short"}
	if err := a.Write(t.Context(), all, must.Get(nd.ViewOf(want, 2))); err != nil {
		t.Fatal(err)
	}
	got := must.Get(zarr.Read[string](t.Context(), a, all)).Data
	if got[0] != want[0] || got[1] != want[1] {
		t.Error("the strings differ")
	}
	_, err := zarr.Read[string](t.Context(), must.Get(zarr.Open(t.Context(), st, "", zarr.MaxChunkBytes(1<<20))), all)
	if !errors.Is(err, zarr.ErrLimit) {
		t.Errorf("beyond the limit: got %v", err)
	}
}

func TestAContentEncodingExpandsOnlyAsFarAsItsChunkNeeds(t *testing.T) {
	bomb := gzipBomb()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/zarr.json" {
			_, _ = w.Write([]byte(hundredBytes(bytesCodec, zstdCodec)))
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(bomb)
	}))
	defer server.Close()
	wantRefusal(t, must.Get(httpstore.Open(t.Context(), server.URL)), zarr.ErrLimit, 8<<20)
}

func TestAZipMemberExpandsOnlyAsFarAsItsChunkNeeds(t *testing.T) {
	for document, cause := range map[string]error{
		hundredBytes(bytesCodec, zstdCodec):  zarr.ErrDamaged,
		hundredBytes(shardCodec(bytesCodec)): zarr.ErrLimit,
	} {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		must.Get(must.Get(w.Create("zarr.json")).Write([]byte(document)))
		member := &zip.FileHeader{Name: "c/0", Method: zip.Deflate, CompressedSize64: 1 << 20, UncompressedSize64: 1 << 30}
		must.Get(must.Get(w.CreateRaw(member)).Write(make([]byte, 1<<20)))
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		zipped := must.Get(zipstore.Open(t.Context(), withFiles(t, "a.zip", archive.String()), "a.zip"))
		wantRefusal(t, zipped, cause, 1<<20)
	}
}
