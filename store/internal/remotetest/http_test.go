package remotetest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/storetest"
)

// site is a web server's files. As S3 does, it takes a plus sign for a space.
type site struct{ files sync.Map }

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, ok := s.files.Load(strings.TrimPrefix(r.URL.Path, "/a b/"))
	if !ok || strings.Contains(r.URL.EscapedPath(), "+") {
		http.NotFound(w, r)
		return
	}
	if _, omit := w.Header()["Etag"]; !omit {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(value.([]byte))))
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(value.([]byte)))
}

// open serves the site through meddle.
func (s *site) open(t *testing.T, meddle meddler, opts ...remote.Option) store.Store {
	t.Helper()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { meddle(w, r, s) })
	web, err := httpstore.Open(t.Context(), address+"/a%20b/", append([]remote.Option{shortPauses}, opts...)...)
	must(t, err)
	return web
}

func siteOf(objects map[string][]byte) *site {
	s := new(site)
	for key, value := range objects {
		s.files.Store(key, value)
	}
	return s
}

func proper(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

func ignoringRanges(w http.ResponseWriter, r *http.Request, next http.Handler) {
	r.Header.Del("Range")
	next.ServeHTTP(w, r)
}

func withoutVersions(w http.ResponseWriter, r *http.Request, next http.Handler) {
	w.Header()["Etag"] = nil
	next.ServeHTTP(w, r)
}

// changedJustNow has a time of last change that the next change could share.
func changedJustNow(w http.ResponseWriter, r *http.Request, next http.Handler) {
	const now = "Mon, 02 Jan 2006 15:04:05 GMT"
	w.Header().Set("Date", now)
	w.Header().Set("Last-Modified", now)
	withoutVersions(w, r, next)
}

func withoutSuffixes(status int) meddler {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
			w.WriteHeader(status)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// inBlocks starts a range at a multiple of 64, and ends it within 50000 bytes.
func inBlocks(w http.ResponseWriter, r *http.Request, next http.Handler) {
	var first, last int
	if n, _ := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); n == 2 {
		r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first&^63, min(last, first+50_000)))
	}
	next.ServeHTTP(w, r)
}

type gzipWriter struct {
	http.ResponseWriter
	out *gzip.Writer
}

func (g gzipWriter) Write(p []byte) (int, error) { return g.out.Write(p) }

func (g gzipWriter) WriteHeader(status int) {
	g.Header().Del("Content-Length")
	g.Header().Set("Content-Encoding", "gzip")
	g.ResponseWriter.WriteHeader(status)
}

func alwaysGzip(w http.ResponseWriter, r *http.Request, next http.Handler) {
	out, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
	defer out.Close()
	next.ServeHTTP(gzipWriter{w, out}, r)
}

func TestHTTPSuite(t *testing.T) {
	for name, meddle := range map[string]meddler{
		"proper": proper, "ignoring ranges": ignoringRanges, "without versions": withoutVersions,
		"suffix is 400": withoutSuffixes(400), "suffix is 416": withoutSuffixes(416), "suffix is 501": withoutSuffixes(501),
		"other ranges": inBlocks, "gzip": alwaysGzip, "faulty": oneInFive(new(atomic.Int64)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
				return siteOf(objects).open(t, meddle)
			})
		})
	}
	t.Run("cached", func(t *testing.T) {
		storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
			return siteOf(objects).open(t, proper, remote.Cache(200_000))
		})
	})
}

func TestFirstRangeServesItsParts(t *testing.T) {
	const size, piece = 6 << 20, 1 << 18
	value := noise(1, size)
	for name, meddle := range map[string]meddler{"proper": proper, "ignoring ranges": ignoringRanges} {
		var requests atomic.Int64
		web := siteOf(map[string][]byte{"k": value}).open(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			requests.Add(1)
			meddle(w, r, next)
		})
		obj, err := web.Open(t.Context(), "k", store.Range{Offset: piece, Length: size - 2*piece})
		must(t, err)
		got := make([]byte, size)
		var readers sync.WaitGroup
		for off := piece; off < size-piece; off += piece {
			readers.Go(func() { wantError(t, obj.ReadAt(t.Context(), got[off:off+piece], int64(off)), nil) })
		}
		readers.Wait()
		must(t, obj.Close())
		if right := bytes.Equal(got[piece:size-piece], value[piece:size-piece]); !right || requests.Load() != 1 {
			t.Errorf("%s: %d requests, right bytes: %v", name, requests.Load(), right)
		}
	}
}

func TestChangeDuringRead(t *testing.T) {
	for name, meddle := range map[string]meddler{"proper": proper, "without versions": withoutVersions, "changed just now": changedJustNow} {
		t.Run(name, func(t *testing.T) {
			files := siteOf(map[string][]byte{"k": noise(1, 1000)})
			obj, err := files.open(t, meddle).Open(t.Context(), "k", store.Range{Offset: -16})
			must(t, err)
			defer obj.Close()
			files.files.Store("k", noise(2, 1000))
			must(t, obj.ReadAt(t.Context(), make([]byte, 16), 1000-16))
			wantError(t, obj.ReadAt(t.Context(), make([]byte, 10), 0), store.ErrConflict)
			files.files.Delete("k")
			wantError(t, obj.ReadAt(t.Context(), make([]byte, 10), 0), store.ErrConflict)
		})
	}
}

func TestChangeWhileResuming(t *testing.T) {
	files := siteOf(map[string][]byte{"k": noise(1, 1<<20)})
	var requests atomic.Int64
	web := files.open(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) == 1 {
			cutShort(w, r, next)
		}
		files.files.Store("k", noise(2, 1<<20))
		next.ServeHTTP(w, r)
	})
	_, _, err := read(t.Context(), web, "k")
	wantError(t, err, store.ErrConflict)
}

func TestOnlyNotFoundIsAbsent(t *testing.T) {
	files := siteOf(map[string][]byte{"k": []byte("value")})
	for i, meddle := range []meddler{refuse(204), refuse(400), refuse(401), refuse(403), refuse(429), refuse(503), reset, cutShort} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			_, _, err := read(t.Context(), files.open(t, meddle), "k")
			if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "/a%20b/k") {
				t.Errorf("got error %v", err)
			}
		})
	}
}

func TestForbidden(t *testing.T) {
	_, _, err := read(t.Context(), new(site).open(t, refuse(403)), "k")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "ForbiddenIsAbsent") {
		t.Errorf("got error %v", err)
	}
	_, _, err = read(t.Context(), new(site).open(t, refuse(403), remote.ForbiddenIsAbsent()), "k")
	wantError(t, err, fs.ErrNotExist)
}

// stalledWriter sends a few bytes and then nothing, until the client leaves.
type stalledWriter struct {
	http.ResponseWriter
	left <-chan struct{}
}

func (s stalledWriter) Write(p []byte) (int, error) {
	_, _ = s.ResponseWriter.Write(p[:10])
	_ = http.NewResponseController(s.ResponseWriter).Flush()
	<-s.left
	return 0, context.Canceled
}

func TestStalls(t *testing.T) {
	value := noise(1, 1<<20)
	var requests atomic.Int64
	web := siteOf(map[string][]byte{"k": value}).open(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch requests.Add(1) {
		case 1:
			<-r.Context().Done()
		case 2, 3:
			next.ServeHTTP(stalledWriter{w, r.Context().Done()}, r)
		default:
			next.ServeHTTP(w, r)
		}
	}, func(s *objectstore.Settings) { s.Stall = 200 * time.Millisecond })
	wantValue(t, web, "k", string(value))
}

func TestCancelEndsAWait(t *testing.T) {
	for name, meddle := range map[string]meddler{
		"body": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(stalledWriter{w, r.Context().Done()}, r)
		},
		"pause": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", "50")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		var requests atomic.Int64
		web := siteOf(map[string][]byte{"k": noise(1, 1<<20)}).open(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			requests.Add(1)
			meddle(w, r, next)
		})
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, _, err := read(ctx, web, "k")
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || requests.Load() > 1 {
			t.Errorf("%s: %v after %d requests", name, err, requests.Load())
		}
	}
}

func TestWebPageInPlaceOfData(t *testing.T) {
	web := new(site).open(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprint(w, "\n<!DOCTYPE html><title>Sign in</title>")
	})
	for _, key := range []string{"zarr.json", "a/.zarray", "c/0"} {
		_, _, err := read(t.Context(), web, key)
		if err == nil || !strings.Contains(err.Error(), "not JSON") || !strings.Contains(err.Error(), "http://127.0.0.1") {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestSecretsAreSentButNotShown(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/reset":
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case r.URL.Path == "/zarr.json" && password == "hush" && r.URL.RawQuery == "sig=hush" && r.Header.Get("Cache-Control") == "no-cache":
			fmt.Fprint(w, "{}")
		default:
			http.Error(w, r.URL.String(), http.StatusForbidden)
		}
	})
	web, err := httpstore.Open(t.Context(), strings.Replace(address, "//", "//me:hush@", 1)+"?sig=hush", shortPauses)
	must(t, err)
	wantValue(t, web, "zarr.json", "{}")
	for _, key := range []string{"reset", "loop", "other"} {
		if _, _, err := read(t.Context(), web, key); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestCacheSavesRequestsWithinItsBound(t *testing.T) {
	files := new(site)
	for i := range byte(5) {
		files.files.Store(fmt.Sprint(i), noise(i, 10_000))
	}
	var requests atomic.Int64
	web := files.open(t, counting(&requests), remote.Cache(35_000))
	for _, step := range []struct {
		key      byte
		requests int64
	}{{0, 1}, {0, 0}, {1, 1}, {2, 1}, {0, 0}, {3, 1}, {0, 0}, {1, 1}} {
		wantValue(t, web, fmt.Sprint(step.key), string(noise(step.key, 10_000)))
		if got := requests.Swap(0); got != step.requests {
			t.Fatalf("reading %d took %d requests, want %d", step.key, got, step.requests)
		}
	}

	// A cached index must not be paired with the data of a later version.
	obj, err := web.Open(t.Context(), "4", store.Range{Offset: -16})
	must(t, errors.Join(err, obj.Close()))
	files.files.Store("4", noise(9, 10_000))
	_, _, err = read(t.Context(), web, "4")
	wantError(t, err, store.ErrConflict)
	wantValue(t, web, "4", string(noise(9, 10_000)))
}
