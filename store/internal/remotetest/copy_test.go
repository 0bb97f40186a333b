package remotetest

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func isCopy(r *http.Request) bool {
	return r.Header.Get("X-Amz-Copy-Source") != "" || strings.Contains(r.URL.Path, "/rewriteTo/")
}

func TestCopyOnTheServer(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		const key = "a b+c%20/温?#"
		ctx := t.Context()
		from, to := s.fresh(t), s.fresh(t)
		copier := to.(store.Copier)
		must(t, from.Put(ctx, key, []byte("old"), always))
		version := wantValue(t, from, key, "old").IfVersion
		wantError(t, copier.Copy(ctx, key, store.Memory(), key, version), errors.ErrUnsupported)
		elsewhere := s.at(t, proxy(t, s.endpoint(t), reset), "other")
		wantError(t, copier.Copy(ctx, key, elsewhere, key, version), errors.ErrUnsupported)
		err := copier.Copy(ctx, key, from, key, version)
		if s.name == azure.name {
			wantError(t, err, errors.ErrUnsupported)
			return
		}
		must(t, err)
		must(t, from.Put(ctx, key, []byte("new"), always))
		wantError(t, copier.Copy(ctx, key, from, key, version), store.ErrConflict)
		wantError(t, copier.Copy(ctx, key, from, "absent", version), store.ErrConflict)
		wantValue(t, to, key, "old")
	})
}

func TestAnObjectWithAContentCodingIsNotCopiedOnTheServer(t *testing.T) {
	var coded bytes.Buffer
	writer := gzip.NewWriter(&coded)
	must(t, writer.Close())
	bucket := s3.at(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if isCopy(r) {
			t.Error("a copy was asked for")
		}
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(coded.Bytes())
	}), "")
	wantError(t, bucket.(store.Copier).Copy(t.Context(), "b", bucket, "a", `"1"`), errors.ErrUnsupported)
}

func TestACopyWithinAServiceUploadsOnlyIfItMust(t *testing.T) {
	const chunk = 1 << 20
	original := store.Memory()
	a, err := zarr.Create(t.Context(), original, "", zarr.Spec{Shape: []int{3 * chunk}, DType: nd.Uint8, Chunks: []int{chunk}})
	must(t, err)
	must(t, zarr.Write(t.Context(), a, nd.Select(), noise(1, 3*chunk)))
	answers := map[string]meddler{"done": nil, "refused": refuse(http.StatusForbidden), "ignored": refuse(http.StatusOK)}
	for _, s := range []service{s3, gcs} {
		for name, answer := range answers {
			t.Run(s.name+"/"+name, func(t *testing.T) {
				var uploaded atomic.Int64
				endpoint := proxy(t, s.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					uploaded.Add(max(r.ContentLength, 0))
					if isCopy(r) && answer != nil {
						answer(w, r, next)
						return
					}
					next.ServeHTTP(w, r)
				})
				from, to := s.at(t, endpoint, rand.Text()), s.at(t, endpoint, rand.Text())
				copyAll(t, from, original)
				uploaded.Store(0)
				copyAll(t, to, from)
				if (uploaded.Load() < chunk) != (answer == nil) {
					t.Errorf("%d bytes were uploaded", uploaded.Load())
				}
				wantSameObjects(t, to, original)
			})
		}
	}
}
