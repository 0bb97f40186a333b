package remotetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func TestRootOfABucketHierarchy(t *testing.T) {
	keys := []string{"top/zarr.json", "top/g/zarr.json", "top/plain/notes", "v2/.zgroup", "shut/open/zarr.json", "top/in.zarr/zarr.json"}
	s3.configure(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.URL.Path, "/"+bucketName+"/")
		switch prefix := r.URL.Query().Get("prefix"); {
		case prefix != "":
			fmt.Fprint(w, "<ListBucketResult>")
			if i := slices.IndexFunc(keys, func(k string) bool { return strings.HasPrefix(k, prefix) }); i >= 0 {
				fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", keys[i])
			}
			fmt.Fprint(w, "</ListBucketResult>")
		case slices.Contains(keys, key):
			fmt.Fprint(w, key)
		case strings.HasPrefix(key, "shut/"):
			s3Error(w, http.StatusForbidden, "AccessDenied")
		default:
			s3Error(w, http.StatusNotFound, "NoSuchKey")
		}
	}))
	for node, want := range map[string]string{
		"top/g/a": "g/a", "top/new/er/a": "new/er/a", "top/plain/a": "", "top": "", "v2/a": "a",
		"shut/open/a": "a", "shut/a": "", "top/in.zarr/a": "in.zarr/a", "new.zarr/g/a": "g/a",
	} {
		if l := locate(t, "s3://bkt/"+node, location.Writable()); l.Path != want {
			t.Errorf("%s has the path %q, want %q", node, l.Path, want)
		}
	}
	wantValue(t, locate(t, "s3://bkt/top/g/a", location.Writable()).Store, "zarr.json", "top/zarr.json")
}

func TestProbeWhereTheRootMayNotBeWritten(t *testing.T) {
	bucket := s3.at(t, proxy(t, s3.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, "/mine/") {
			s3Error(w, http.StatusForbidden, "AccessDenied")
			return
		}
		next.ServeHTTP(w, r)
	}), t.Name())
	must(t, bucket.Delete(t.Context(), "mine/k", always))
	must(t, bucket.Put(t.Context(), "mine/k", []byte("value"), ifAbsent))
	wantError(t, bucket.Put(t.Context(), "mine/k", nil, ifAbsent), store.ErrConflict)
}

func TestSchemesOfOtherTools(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "value") })
	eachService(t, func(t *testing.T, s service) {
		s.configure(t, address)
		usual := locate(t, s.name+"://bkt/x")
		for _, start := range map[string][]string{
			"s3": {"s3a://bkt", "S3N://bkt"}, "gs": {"gcs://bkt"},
			"az": {"azure://bkt", "abfs://bkt", "abfss://bkt@test.dfs.core.windows.net", "wasbs://bkt@test.blob.core.windows.net", "wasb://bkt@test"},
		}[s.name] {
			l := locate(t, start+"/x")
			wantValue(t, l.Store, "k", "value")
			if !l.Contains(usual) || !usual.Contains(l) {
				t.Errorf("%v is not %v", l, usual)
			}
		}
	})
}
