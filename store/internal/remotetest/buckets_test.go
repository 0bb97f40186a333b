package remotetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/storetest"
)

func TestSuite(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		t.Parallel()
		storetest.Run(t, func(t *testing.T) store.Writer { return s.fresh(t) })
	})
}

func TestSuiteWithCache(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) store.Writer { return gcs.fresh(t, remote.Cache(1<<20)) })
}

func TestReadingThroughFaults(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		t.Parallel()
		var failures atomic.Int64
		bucket := s.at(t, proxy(t, s.endpoint(t), oneInFive(&failures)), rand.Text())
		storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
			for key, value := range objects {
				must(t, bucket.Put(t.Context(), key, value, ifAbsent))
			}
			return bucket
		})
		if failures.Load() < 20 {
			t.Errorf("only %d requests failed", failures.Load())
		}
	})
}

func TestLargeValuesGoInParts(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		t.Parallel()
		var failures, longest atomic.Int64
		faulty := oneInFive(&failures)
		endpoint := proxy(t, s.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.ContentLength > s.leastPart {
				longest.Store(r.ContentLength)
			}
			faulty(w, r, next)
		})
		bucket, value := s.at(t, endpoint, rand.Text(), s.smallParts), noise(1, 2*int(s.leastPart)+7)
		must(t, bucket.Put(t.Context(), "big", value, ifAbsent))
		first := wantValue(t, bucket, "big", string(value))

		staged, err := bucket.Stage(t.Context(), "big")
		must(t, err)
		_, err = staged.WriteAt(value[1:], 0)
		must(t, errors.Join(err, staged.Commit(t.Context(), first), staged.Close()))

		wantError(t, bucket.Put(t.Context(), "big", value, first), store.ErrConflict)
		wantValue(t, bucket, "big", string(value[1:]))
		must(t, bucket.Delete(t.Context(), "big", always))
		if longest.Load() > 0 {
			t.Errorf("one request had %d bytes", longest.Load())
		}
	})
}

func TestLostAnswerToAPart(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		var parts atomic.Int64
		bucket := s.at(t, proxy(t, s.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.ContentLength == s.leastPart && parts.Add(1) == 2 {
				loseAnswer(w, r, next)
			}
			next.ServeHTTP(w, r)
		}), rand.Text(), s.smallParts)
		value := noise(1, 2*int(s.leastPart)+7)
		must(t, bucket.Put(t.Context(), "big", value, always))
		wantValue(t, bucket, "big", string(value))
	})
}

// TestLostAnswer applies a write and then breaks the connection, so that the
// retry fails its condition.
func TestLostAnswer(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		prefix := rand.Text()
		direct := s.at(t, s.endpoint(t), prefix)
		var meanwhile atomic.Pointer[func()]
		bucket := s.at(t, proxy(t, s.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			then := meanwhile.Swap(nil)
			if then == nil {
				next.ServeHTTP(w, r)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), r)
			(*then)()
			w.WriteHeader(http.StatusGatewayTimeout)
		}), prefix)
		must(t, bucket.Put(t.Context(), "first", nil, ifAbsent)) // the service is tried out now
		loseNext := func(then func()) { meanwhile.Store(&then) }

		loseNext(func() {})
		must(t, bucket.Put(t.Context(), "k", []byte("1"), ifAbsent))
		loseNext(func() {})
		must(t, bucket.Put(t.Context(), "k", []byte("2"), wantValue(t, direct, "k", "1")))
		loseNext(func() {})
		must(t, bucket.Delete(t.Context(), "k", wantValue(t, direct, "k", "2")))

		for key, conflict := range map[string]bool{"c/0": true, "zarr.json": false} {
			must(t, direct.Put(t.Context(), key, []byte("old"), always))
			loseNext(func() { wantError(t, direct.Put(t.Context(), key, []byte("theirs"), always), nil) })
			err := bucket.Put(t.Context(), key, []byte("ours"), wantValue(t, direct, key, "old"))
			if err == nil || errors.Is(err, store.ErrConflict) != conflict {
				t.Errorf("%s, replaced after a lost answer: %v", key, err)
			}
			wantValue(t, direct, key, "theirs")
		}
	})
}

// A gateway may repeat a request unseen, and pass on only the second answer.
func TestMetadataWriteRepeatedOnTheWay(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		var repeat atomic.Bool
		bucket := s.at(t, proxy(t, s.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if repeat.Swap(false) {
				body, err := io.ReadAll(r.Body)
				wantError(t, err, nil)
				r.Body = io.NopCloser(bytes.NewReader(body))
				next.ServeHTTP(httptest.NewRecorder(), r)
				r.Body = io.NopCloser(bytes.NewReader(body))
			}
			next.ServeHTTP(w, r)
		}), rand.Text())
		must(t, bucket.Put(t.Context(), "zarr.json", []byte("old"), ifAbsent))
		old := wantValue(t, bucket, "zarr.json", "old")
		repeat.Store(true)
		must(t, bucket.Put(t.Context(), "zarr.json", []byte("new"), old))
		wantError(t, bucket.Put(t.Context(), "zarr.json", []byte("newer"), old), store.ErrConflict)
	})
}

// withoutConditions imitates a service that accepts conditions and ignores them.
func withoutConditions(w http.ResponseWriter, r *http.Request, next http.Handler) {
	query := r.URL.Query()
	query.Del("ifGenerationMatch")
	query.Del("generation")
	r.URL.RawQuery = query.Encode()
	next.ServeHTTP(w, r)
}

func refusingConditions(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "" {
		w.WriteHeader(http.StatusNotImplemented)
		return
	}
	next.ServeHTTP(w, r)
}

// matchingNothing imitates a service that compares a quoted ETag with a bare one.
func matchingNothing(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.Header.Get("If-Match") != "" {
		s3Error(w, http.StatusPreconditionFailed, "PreconditionFailed")
		return
	}
	next.ServeHTTP(w, r)
}

func TestServiceWithoutConditions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		service
		meddle meddler
	}{{gcs, withoutConditions}, {s3, refusingConditions}, {s3, matchingNothing}} {
		t.Run(c.name, func(t *testing.T) {
			endpoint := proxy(t, c.endpoint(t), c.meddle)
			bucket := c.at(t, endpoint, rand.Text())
			must(t, bucket.Put(t.Context(), "whole", []byte("v"), always))
			must(t, bucket.Put(t.Context(), "zarr.json", nil, ifAbsent))
			wantError(t, bucket.Put(t.Context(), "zarr.json", nil, ifAbsent), store.ErrConflict)
			current := wantValue(t, bucket, "whole", "v")
			for _, err := range []error{
				bucket.Put(t.Context(), "part", nil, ifAbsent), bucket.Put(t.Context(), "whole", nil, current), bucket.Delete(t.Context(), "whole", current),
			} {
				if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "SingleWriter") {
					t.Errorf("a partial write: %v", err)
				}
			}
			if keys := list(t, bucket, "", true); len(keys) != 2 {
				t.Errorf("the bucket holds %q", keys)
			}
		})
	}
}

func TestServiceWithoutConditionsOnParts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		service
		meddle meddler
	}{{gcs, withoutConditions}, {s3, refusingConditions}} {
		t.Run(c.name, func(t *testing.T) {
			bucket := c.at(t, proxy(t, c.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if query := r.URL.Query(); query.Has("uploadId") || query.Get("uploadType") == "resumable" {
					c.meddle(w, r, next)
				} else {
					next.ServeHTTP(w, r)
				}
			}), rand.Text(), c.smallParts)
			value := noise(1, 2*int(c.leastPart)+7)
			must(t, bucket.Put(t.Context(), "big", []byte("first"), ifAbsent))
			stale := wantValue(t, bucket, "big", "first")
			must(t, bucket.Put(t.Context(), "big", []byte("theirs"), stale))
			wantError(t, bucket.Put(t.Context(), "big", value, stale), store.ErrConflict)
			wantError(t, bucket.Put(t.Context(), "big", value, ifAbsent), store.ErrConflict)
			must(t, bucket.Put(t.Context(), "big", value, wantValue(t, bucket, "big", "theirs")))
			wantValue(t, bucket, "big", string(value))
			if keys := list(t, bucket, "", true); len(keys) != 1 {
				t.Errorf("the bucket holds %q", keys)
			}
		})
	}
}

func TestSuiteAsSingleWriter(t *testing.T) {
	t.Parallel()
	endpoint := proxy(t, gcs.endpoint(t), withoutConditions)
	storetest.Run(t, func(t *testing.T) store.Writer { return gcs.at(t, endpoint, rand.Text(), remote.SingleWriter()) })
}

func TestPagedListing(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		var requests atomic.Int64
		shortPages := func(s *objectstore.Settings) { s.PageSize = 3 }
		bucket := s.at(t, proxy(t, s.endpoint(t), counting(&requests)), rand.Text(), shortPages)
		var want []string
		for i := range 10 {
			want = append(want, fmt.Sprintf("%d+ %%/k", i))
			must(t, bucket.Put(t.Context(), want[i], nil, always))
		}
		requests.Store(0)
		if got := slices.Sorted(slices.Values(list(t, bucket, "", true))); !slices.Equal(got, want) || requests.Load() < 4 {
			t.Errorf("%d pages gave %q", requests.Load(), got)
		}
		if got := list(t, bucket, "", false); len(got) != len(want) {
			t.Errorf("the folders are %q", got)
		}
	})
}

func TestMissingBucketIsNotFill(t *testing.T) {
	for _, s := range []service{s3, azure} { // fake-gcs-server does not say which is missing
		bucket, err := s.open(t.Context(), "no-such-bucket", "", remote.Endpoint(s.endpoint(t)), s.credentials)
		must(t, err)
		if _, _, err = read(t.Context(), bucket, "k"); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}

func TestWrongKeyIsNotShown(t *testing.T) {
	const wrong = "d3Jvbmdrd3Jvbmdr"
	for _, s := range []service{s3, azure} {
		_, _, err := read(t.Context(), s.fresh(t, remote.AccessKey(keyName, wrong)), "k")
		if !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), wrong) {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}

func TestRequestsForAShard(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		var requests atomic.Int64
		bucket := s.at(t, proxy(t, s.endpoint(t), counting(&requests)), rand.Text())
		must(t, bucket.Put(t.Context(), "shard", noise(1, 100_000), always))
		requests.Store(0)
		obj, err := bucket.Open(t.Context(), "shard", store.Range{Offset: -100})
		must(t, err)
		must(t, errors.Join(obj.ReadAt(t.Context(), make([]byte, 100), 99_900), obj.Close()))
		want := int64(1)
		if s.name == azure.name {
			want = 2 // it has no suffix ranges
		}
		if requests.Load() != want {
			t.Errorf("the index took %d requests, want %d", requests.Load(), want)
		}
	})
}

// TestMetadataIsNotCached holds that a change is seen by the next reader, even
// one that has a cache or sits behind one.
func TestMetadataIsNotCached(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		prefix := rand.Text()
		var cacheControl atomic.Value
		endpoint := proxy(t, s.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(headerSpy{w, &cacheControl}, r)
		})
		writer, reader := s.at(t, s.endpoint(t), prefix), s.at(t, endpoint, prefix, remote.Cache(1<<20))
		for _, value := range []string{"old", "new"} {
			must(t, writer.Put(t.Context(), "a/zarr.json", []byte(value), always))
			wantValue(t, reader, "a/zarr.json", value)
		}
		if got := cacheControl.Load(); got != "no-cache" {
			t.Errorf("it is served with Cache-Control %q", got)
		}
	})
}

type headerSpy struct {
	http.ResponseWriter
	cacheControl *atomic.Value
}

func (s headerSpy) WriteHeader(status int) {
	s.cacheControl.Store(s.Header().Get("Cache-Control"))
	s.ResponseWriter.WriteHeader(status)
}

func TestAListingGivesVersions(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		bucket := s.fresh(t)
		must(t, bucket.Put(t.Context(), "a", []byte("value"), always))
		want := wantValue(t, bucket, "a", "value").IfVersion
		for entry, err := range bucket.List(t.Context(), "", true) {
			if err != nil || entry.Version != want {
				t.Errorf("listed %+v (error %v), want version %s", entry, err, want)
			}
		}
	})
}
