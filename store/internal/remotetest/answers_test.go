package remotetest

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

// These tests give answers that the services document and the local servers
// never make.

func s3Error(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>as documented</Message></Error>", code)
}

func TestS3FolderMarkersAndEncodedNames(t *testing.T) {
	bucket := s3.at(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>false</IsTruncated>")
		for _, key := range []string{"p/", "p/a/", "p/a%2Bb+c%2520", "p//odd", "p/../out"} {
			fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>0</Size></Contents>", key)
		}
		fmt.Fprint(w, "<CommonPrefixes><Prefix>p//</Prefix></CommonPrefixes><CommonPrefixes><Prefix>p/%C3%A9/</Prefix></CommonPrefixes></ListBucketResult>")
	}), "p")
	if got := list(t, bucket, "", false); !slices.Equal(got, []string{"a+b c%20", "é"}) {
		t.Errorf("got %q", got)
	}
}

func TestS3ListingWithNoWayOn(t *testing.T) {
	bucket := s3.at(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
	}), "")
	var last error
	for _, last = range bucket.List(t.Context(), "", true) {
	}
	wantError(t, last, objectstore.ErrEndlessListing)
}

func TestS3FollowsTheBucketToItsRegion(t *testing.T) {
	var requests atomic.Int64
	bucket := s3.at(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			s3Error(w, http.StatusMovedPermanently, "PermanentRedirect")
			return
		}
		fmt.Fprint(w, "value")
	}), "")
	wantValue(t, bucket, "a", "value")
	wantValue(t, bucket, "b", "value")
	if requests.Load() != 3 {
		t.Errorf("%d requests, want 3", requests.Load())
	}
}

func TestS3Anonymous(t *testing.T) {
	bucket := s3.at(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "signed:"+r.Header.Get("Authorization"))
	}), "", remote.Anonymous())
	wantValue(t, bucket, "k", "signed:")
}

// TestS3Races answers the first request that would publish an object.
func TestS3Races(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status, size int
		code         string
		want         error
	}{
		{409, 1, "ConditionalRequestConflict", nil},
		{400, 1, "RequestTimeout", nil},
		{404, 1, "NoSuchKey", store.ErrConflict},
		{409, 11 << 20, "ConditionalRequestConflict", nil},
		{200, 11 << 20, "InternalError", nil},
	} {
		var armed atomic.Bool
		bucket := s3.at(t, proxy(t, s3.endpoint(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("If-Match") != "" && armed.Swap(false) {
				s3Error(w, c.status, c.code)
				return
			}
			next.ServeHTTP(w, r)
		}), t.Name(), s3.smallParts)
		must(t, bucket.Delete(t.Context(), "k", always))
		must(t, bucket.Put(t.Context(), "k", []byte("old"), ifAbsent))
		old, value := wantValue(t, bucket, "k", "old"), noise(1, c.size)
		armed.Store(true)
		wantError(t, bucket.Put(t.Context(), "k", value, old), c.want)
		if c.want == nil {
			wantValue(t, bucket, "k", string(value))
		}
	}
}

func TestGCSMissingBucketIsNotFill(t *testing.T) {
	bucket := gcs.at(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "The specified bucket does not exist.", http.StatusNotFound)
	}), "")
	if _, _, err := read(t.Context(), bucket, "k"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got error %v", err)
	}
}

func TestAzureFolderBlobs(t *testing.T) {
	bucket := azure.at(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<EnumerationResults><Blobs>
			<Blob><Name>a</Name><Properties/><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob>
			<Blob><Name>a/k</Name><Properties><Content-Length>1</Content-Length></Properties></Blob>
			</Blobs><NextMarker/></EnumerationResults>`)
	}), "")
	if got := list(t, bucket, "", true); !slices.Equal(got, []string{"a/k"}) {
		t.Errorf("got %q", got)
	}
}
