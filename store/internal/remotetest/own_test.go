package remotetest

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/remote"
)

// signing is a transport that adds a credential to whatever it sends.
type signing struct{ http.RoundTripper }

func (s signing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Key", "hush")
	return s.RoundTripper.RoundTrip(r)
}

func plainTransport(t *testing.T) *http.Transport {
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func TestOwnClientIsUsedAndRetried(t *testing.T) {
	for _, kind := range kinds {
		var requests atomic.Int64
		s := openKind(t, kind, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("X-Key") != "hush":
				w.WriteHeader(http.StatusBadRequest)
			case requests.Add(1) < 3:
				w.WriteHeader(http.StatusServiceUnavailable)
			case strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"):
				w.Header().Set("Content-Encoding", "gzip")
				_ = gzip.NewWriter(w).Close()
			default:
				fmt.Fprint(w, "value")
			}
		}, remote.Client(&http.Client{Transport: signing{plainTransport(t)}}))
		wantValue(t, s, "k", "value")
		if requests.Load() != 3 {
			t.Errorf("%s: %d requests, want 3", kind, requests.Load())
		}
	}
}

func TestOwnClientTakesNoCredentialsThroughARedirect(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if all := fmt.Sprint(r.Header); strings.Contains(all, "hush") || strings.Contains(all, "Authorization") {
			t.Errorf("it got %s", all)
		}
		fmt.Fprint(w, "value")
	})
	jar, err := cookiejar.New(nil)
	must(t, err)
	lax := func(r *http.Request, _ []*http.Request) error {
		r.Header.Set("X-Key", "hush")
		return nil
	}
	strict := func(*http.Request, []*http.Request) error { return errors.New("never") }
	for name, c := range map[string]struct {
		client  http.Client
		follows bool
	}{
		"no transport": {http.Client{}, true},
		"lax":          {http.Client{Transport: plainTransport(t), CheckRedirect: lax}, true},
		"strict":       {http.Client{CheckRedirect: strict}, false},
		"signing":      {http.Client{Transport: signing{plainTransport(t)}}, false},
		"cookies":      {http.Client{Jar: jar}, false},
	} {
		for _, kind := range kinds {
			var requests atomic.Int64
			s := openKind(t, kind, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				w.Header().Set("Set-Cookie", "session=hush; Path=/")
				redirectTo(other, http.StatusTemporaryRedirect)(w, r)
			}, remote.Client(&c.client), remote.Header("User-Agent", "hush"), remote.BucketHeader("User-Agent", "hush"), remote.BucketHeader("X-Tenant", "hush"))
			value, _, err := read(t.Context(), s, "k")
			refused := err != nil && strings.Contains(err.Error(), "redirect")
			if c.follows && value != "value" || !c.follows && !refused || requests.Load() != 1 {
				t.Errorf("%s, %s: got %q and %v after %d requests", name, kind, value, err, requests.Load())
			}
		}
	}
}

func TestEachKindOfHeaderGoesToItsOwnStores(t *testing.T) {
	for _, kind := range kinds {
		s := openKind(t, kind, func(w http.ResponseWriter, r *http.Request) {
			if kind == "s3" && !strings.Contains(r.Header.Get("Authorization"), "x-tenant") {
				t.Error("the header is not signed")
			}
			fmt.Fprint(w, r.Header.Values("X-Tenant"))
		}, remote.Header("X-Tenant", "web"), remote.BucketHeader("x-tenant", "bucket"))
		want := "[bucket]"
		if kind == "http" {
			want = "[web]"
		}
		wantValue(t, s, "k", want)
	}
}

func TestServicesAcceptOwnClientsAndHeaders(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		bucket := s.fresh(t, remote.Client(&http.Client{Transport: plainTransport(t)}),
			remote.BucketHeader("X-Amz-Meta-Team", "a"), remote.BucketHeader("X-Ms-Client-Request-Id", "b"))
		must(t, bucket.Put(t.Context(), "k", []byte("value"), ifAbsent))
		wantValue(t, bucket, "k", "value")
	})
}

func TestBadBucketHeadersAreRefusedUnshown(t *testing.T) {
	address := serve(t, http.NotFound)
	eachService(t, func(t *testing.T, s service) {
		for name, value := range map[string]string{"authorization": "hush", "If-Match": "hush", "X-Key": "hush\n", "range": "bytes=0-1"} {
			_, err := s.open(t.Context(), bucketName, "", remote.Endpoint(address), s.credentials, remote.BucketHeader(name, value))
			if err == nil || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestObjectOutlivesTheContextThatAHookOpenedItIn(t *testing.T) {
	value := noise(1, 4<<20)
	web := siteOf(map[string][]byte{"k": value}).open(t, proper)
	wrapped := store.Wrap(web, func(ctx context.Context, _ store.Request, next func(context.Context) error) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return next(ctx)
	})
	wantValue(t, wrapped, "k", string(value))
}

func TestCacheTellsArraysApartAcrossTheRootsOfABucket(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		endpoint, root := s.endpoint(t), rand.Text()
		spec := zarr.Spec{Shape: []int{1}, DType: nd.Int32}
		cache := zarr.NewCache(1 << 20)
		reader, err := zarr.Create(t.Context(), s.at(t, endpoint, root), "a", spec, zarr.Cached(cache))
		must(t, err)
		same, err := zarr.Open(t.Context(), s.at(t, endpoint, root+"/a"), "")
		must(t, err)
		other, err := zarr.Create(t.Context(), s.at(t, endpoint, root+"/b"), "", spec)
		must(t, err)
		for i, step := range []struct {
			writer *zarr.Array
			value  int32
			misses int64
		}{{same, 1, 1}, {other, 1, 1}, {same, 3, 2}} {
			must(t, zarr.Write(t.Context(), step.writer, nd.Select(), []int32{int32(i + 1)}))
			got, err := zarr.Read[int32](t.Context(), reader, nd.Select())
			must(t, err)
			if got.Data[0] != step.value || cache.Stats().Misses != step.misses {
				t.Errorf("step %d: read %v, with %+v", i, got.Data, cache.Stats())
			}
		}
	})
}
