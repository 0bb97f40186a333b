package remotetest

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/azurestore"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/remote"
)

func redirectTo(address string, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, address+r.URL.Path, status) }
}

func TestAnotherPortGetsNoCredentials(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if all := fmt.Sprint(r.Header); strings.Contains(all, "hush") || strings.Contains(all, "Authorization") || r.Referer() != "" {
			t.Errorf("it got %s", all)
		}
		fmt.Fprint(w, "value")
	})
	for _, kind := range kinds {
		s := openKind(t, kind, redirectTo(other, http.StatusTemporaryRedirect), remote.BillingProject("hush"),
			remote.Header("Authorization", "hush"), remote.Header("x-key", "hush"), remote.Header("User-Agent", "hush"))
		wantValue(t, s, "k", "value")
	}
}

func TestHeadersFollowARedirectWithinTheOrigin(t *testing.T) {
	web := openKind(t, "http", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/k" {
			http.Redirect(w, r, "/moved", http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Header.Values("X-Key"))
	}, remote.Header("X-Key", "a"), remote.Header("x-key", "b"))
	wantValue(t, web, "k", "[a b]")
}

func TestBadHeadersAreRefusedUnshown(t *testing.T) {
	for name, value := range map[string]string{"Bearer hush": "x", "X-Key": "hush\n", "range": "bytes=0-1"} {
		_, err := httpstore.Open(t.Context(), "http://127.0.0.1/", remote.Header(name, value))
		if err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestQueryDoesNotFollowARedirect(t *testing.T) {
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it got %s", r.URL) })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other+r.RequestURI, http.StatusFound)
	})
	web, err := httpstore.Open(t.Context(), address+"?token=hush")
	must(t, err)
	blobs, err := azurestore.Open(t.Context(), bucketName, "", remote.Endpoint(address+"?sig=hush"))
	must(t, err)
	for _, s := range []store.Store{web, blobs} {
		if _, _, err := read(t.Context(), s, "k"); err == nil || !strings.Contains(err.Error(), "redirect") || strings.Contains(err.Error(), "hush") {
			t.Errorf("got error %v", err)
		}
	}
}

func TestRefusalOfAnUnsignedRedirectIsNotAbsent(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, _ *http.Request) { s3Error(w, http.StatusForbidden, "AccessDenied") })
	bucket := openKind(t, "s3", redirectTo(other, http.StatusTemporaryRedirect), remote.ForbiddenIsAbsent())
	if _, _, err := read(t.Context(), bucket, "k"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got error %v", err)
	}
}

func TestRedirectedWriteFails(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		var arrived atomic.Int64
		other := serve(t, func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
		for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
			bucket := s.at(t, serve(t, redirectTo(other, status)), "")
			putErr := bucket.Put(t.Context(), "k", []byte("value"), always)
			deleteErr := bucket.Delete(t.Context(), "k", always)
			if putErr == nil || deleteErr == nil || arrived.Load() > 0 {
				t.Errorf("%d: %d requests went on; errors %v and %v", status, arrived.Load(), putErr, deleteErr)
			}
		}
	})
}
