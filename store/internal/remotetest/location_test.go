package remotetest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
	"github.com/gozarr/zarr/store/remote"
)

// configure points the usual variables of a service at endpoint, with static
// credentials, and returns the URL of an empty folder there.
func (s service) configure(t *testing.T, endpoint string) string {
	switch s.name {
	case s3.name:
		t.Setenv("AWS_ENDPOINT_URL", endpoint)
		t.Setenv("AWS_ACCESS_KEY_ID", keyName)
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	case azure.name:
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", fmt.Sprintf("AccountName=%s;AccountKey=%s;BlobEndpoint=%s", keyName, azureKey, endpoint))
	case gcs.name:
		t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(endpoint, "http://"))
	}
	return s.name + "://" + bucketName + "/" + rand.Text()
}

func locate(t *testing.T, text string, opts ...location.Option) *location.Location {
	t.Helper()
	l, err := location.Open(t.Context(), text, opts...)
	must(t, err)
	t.Cleanup(func() { must(t, l.Discard()) })
	return l
}

func TestBucketLocations(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		folder := s.configure(t, s.endpoint(t))
		top, node := locate(t, folder+"/"), locate(t, folder+"/a%20b.zarr/g/t 2m/zarr.json")
		must(t, node.Store.(store.Writer).Put(t.Context(), "k", []byte("v"), ifAbsent))
		wantValue(t, top.Store, "a%20b.zarr/k", "v")
		if top.Path != "" || node.Path != "g/t 2m" || !top.Contains(node) || node.Contains(top) {
			t.Errorf("the paths are %q and %q", top.Path, node.Path)
		}

		for _, key := range []string{"one", "two"} {
			archive := locate(t, folder+"/x.zip/a", location.Writable())
			must(t, errors.Join(archive.Store.(store.Writer).Put(t.Context(), key, []byte(key), always), archive.Close()))
		}
		archive := locate(t, folder+"/x.zip/a")
		wantValue(t, archive.Store, "one", "one")
		wantValue(t, archive.Store, "two", "two")
	})
}

func TestWebLocation(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	l := locate(t, strings.Replace(address, "//", "//me:hush@", 1)+"/refs%2Fmain/x.zarr/a%2Bb%20c/.zarray?sig=hush")
	if l.Path != "a+b c" || strings.Contains(l.String(), "hush") {
		t.Errorf("%v has the path %q", l, l.Path)
	}
	wantValue(t, l.Store, l.Path+"/0", "/refs%2Fmain/x.zarr/a%2Bb%20c/0?sig=hush")
}

func TestInvalidURLs(t *testing.T) {
	for _, text := range []string{"s3://", "s3://me:hush@bkt/x", "az://c/x?sig=hush", "gs://b/../x", "http://me:hush@/x", "http://me:hush@127.0.0.1:port/"} {
		_, err := location.Open(t.Context(), text, location.Remote(remote.Anonymous()))
		if !errors.Is(err, location.ErrInvalid) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
