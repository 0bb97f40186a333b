package remotetest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/remote"
)

func TestContentEncoding(t *testing.T) {
	value := noise(1, 1000)
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = out.Write(value)
	must(t, out.Close())
	for _, kind := range kinds {
		for coding, stored := range map[string][]byte{"gzip": packed.Bytes(), "aws-chunked, X-Gzip": packed.Bytes(), "aws-chunked": value, "br": nil} {
			s := openKind(t, kind, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Encoding", coding)
				if wanted := r.Header.Get("X-Ms-Range"); wanted != "" {
					r.Header.Set("Range", wanted)
				}
				if stored == nil {
					fmt.Fprint(w, "unknown")
					return
				}
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(stored))
			})
			obj, err := s.Open(t.Context(), "k", store.Range{Offset: 10, Length: 20})
			if stored == nil {
				if err == nil || !strings.Contains(err.Error(), "Content-Encoding") {
					t.Errorf("%s, %s: %v", kind, coding, err)
				}
				continue
			}
			must(t, err)
			got := make([]byte, 20)
			must(t, obj.ReadAt(t.Context(), got, 10))
			must(t, obj.Close())
			if obj.Size() != 1000 || !bytes.Equal(got, value[10:30]) {
				t.Errorf("%s, %s: wrong bytes", kind, coding)
			}
		}
	}
}

func TestAnswerThatEndsWithItsConnection(t *testing.T) {
	for _, kind := range kinds {
		for _, answers := range [][]string{{"val", "value"}, {"value", "va", "value"}} {
			var requests atomic.Int64
			s := openKind(t, kind, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Transfer-Encoding", "identity") // net/http then states no length
				fmt.Fprint(w, answers[min(int(requests.Add(1)), len(answers))-1])
			})
			wantValue(t, s, "k", "value")
		}
	}
}

// TestUnversionedObjectIsOneValue replaces an object by one with the same end, as
// an uncompressed shard keeps its index.
func TestUnversionedObjectIsOneValue(t *testing.T) {
	for _, size := range []int{1000, 3 << 20} {
		index := noise(9, 16)
		files := new(site)
		replace := func(seed byte) []byte {
			value := slices.Concat(noise(seed, size), index)
			files.files.Store("k", value)
			return value
		}
		replace(1)
		obj, err := files.open(t, withoutVersions).Open(t.Context(), "k", store.Range{Offset: -16})
		must(t, err)
		got := make([]byte, size+16)
		must(t, obj.ReadAt(t.Context(), got[size:], int64(size)))
		want := replace(2)
		must(t, obj.ReadAt(t.Context(), got[:size/2], 0))
		replace(3)
		must(t, obj.ReadAt(t.Context(), got[size/2:size], int64(size/2)))
		must(t, obj.Close())
		if !bytes.Equal(got, want) {
			t.Errorf("%d bytes come from several values", size)
		}
	}
}

func TestIgnoredSuffixRangeIsAskedForByItsStart(t *testing.T) {
	const size = 4 << 20
	var ranges []string
	seen := make(chan string, 10)
	web := siteOf(map[string][]byte{"k": noise(1, size)}).open(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		seen <- r.Header.Get("Range")
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
			r.Header.Del("Range")
		}
		next.ServeHTTP(w, r)
	})
	for range 2 {
		obj, err := web.Open(t.Context(), "k", store.Range{Offset: -16})
		must(t, err)
		must(t, obj.Close())
	}
	for len(seen) > 0 {
		ranges = append(ranges, <-seen)
	}
	if want := []string{"bytes=-16", fmt.Sprintf("bytes=%d-%d", size-16, size-1), "bytes=0-16383"}; !slices.Equal(ranges, want) {
		t.Errorf("it asked for %q, want %q", ranges, want)
	}
}

func TestCachedChunksAreNoOlderThanTheirMetadata(t *testing.T) {
	for document, wantOther := range map[string]string{"a/zarr.json": "old", "a/.zarray": "old", ".zmetadata": "new"} {
		files := siteOf(map[string][]byte{document: []byte("{}"), "a/c/0": []byte("old"), "ab/c/0": []byte("old")})
		web := files.open(t, proper, remote.Cache(1<<20))
		wantValue(t, web, document, "{}")
		for _, key := range []string{"a/c/0", "ab/c/0"} {
			wantValue(t, web, key, "old")
			files.files.Store(key, []byte("new"))
		}
		wantValue(t, web, document, "{}")
		wantValue(t, web, "a/c/0", "new")
		wantValue(t, web, "ab/c/0", wantOther)
	}
}
