package remotetest

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/s3store"
)

// openKind returns a store of the kind "s3", "az", "gs" or "http" on a server of the test's.
func openKind(t *testing.T, kind string, handler http.HandlerFunc, opts ...remote.Option) store.Store {
	t.Helper()
	address := serve(t, handler)
	for _, s := range []service{s3, azure, gcs} {
		if s.name == kind {
			return s.at(t, address, "", opts...)
		}
	}
	web, err := httpstore.Open(t.Context(), address, append(opts, shortPauses)...)
	must(t, err)
	return web
}

var kinds = []string{"s3", "az", "gs", "http"}

func xmlError(code, message string) string {
	return "<Error><Code>" + code + "</Code><Message>" + message + "</Message></Error>"
}

func googleError(reason, message string) string {
	return fmt.Sprintf(`{"error": {"message": %q, "errors": [{"reason": %q}]}}`, message, reason)
}

func TestWhichRefusalsMeanAbsent(t *testing.T) {
	for _, c := range []struct {
		kinds  string
		status int
		body   string
		absent bool
	}{
		{"s3 http", 403, xmlError("AccessDenied", "Access Denied"), true},
		{"s3 http", 403, xmlError("AccessDenied", "User: x is not authorized to perform: s3:ListBucket on resource: y"), true},
		{"s3 http", 403, xmlError("AccessDenied", "User: x is not authorized to perform: kms:Decrypt on resource: y"), false},
		{"s3 http", 403, xmlError("AccessDenied", "Request has expired"), false},
		{"s3 http", 403, xmlError("InvalidObjectState", ""), false},
		{"s3 http gs", 403, xmlError("SignatureDoesNotMatch", ""), false},
		{"s3 http", 404, xmlError("NoSuchKey", ""), true},
		{"s3 http gs", 404, xmlError("NoSuchBucket", ""), false},
		{"s3 http", 404, xmlError("NoSuchAccessPoint", ""), false},
		{"az http", 403, xmlError("AuthenticationFailed", ""), false},
		{"az http", 404, xmlError("BlobNotFound", ""), true},
		{"az http", 404, xmlError("ContainerNotFound", ""), false},
		{"az", 403, "", false},
		{"http", 403, "<html>Forbidden</html>", true},
		{"gs", 403, "Anonymous caller does not have storage.objects.get access", true},
		{"gs", 403, "The billing account for the owning project is disabled", false},
		{"gs", 403, googleError("forbidden", "Forbidden"), true},
		{"gs", 403, googleError("accountDisabled", "Disabled"), false},
		{"gs", 404, googleError("notFound", "No such object"), true},
		{"gs", 404, googleError("notFound", "The specified bucket does not exist."), false},
	} {
		for kind := range strings.FieldsSeq(c.kinds) {
			s := openKind(t, kind, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}, remote.ForbiddenIsAbsent())
			if _, _, err := read(t.Context(), s, "k"); err == nil || errors.Is(err, fs.ErrNotExist) != c.absent {
				t.Errorf("%s, %d %s: %v", kind, c.status, c.body, err)
			}
		}
	}
}

func TestThrottlingIsKnownByItsCode(t *testing.T) {
	for kind, body := range map[string]string{
		"s3": xmlError("ThrottlingException", ""), "http": xmlError("RequestLimitExceeded", ""),
		"az": xmlError("ServerBusy", ""), "gs": googleError("rateLimitExceeded", ""),
	} {
		for _, status := range []int{400, 403} {
			var requests atomic.Int64
			s := openKind(t, kind, func(w http.ResponseWriter, _ *http.Request) {
				if requests.Add(1) <= 4 {
					http.Error(w, body, status)
					return
				}
				fmt.Fprint(w, "value")
			}, remote.ForbiddenIsAbsent())
			wantValue(t, s, "k", "value")
		}
	}
}

func TestS3FindsExpiredCredentialsAnew(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	issue := func(token string) {
		must(t, os.WriteFile(file, []byte("[default]\naws_access_key_id=k\naws_secret_access_key=s\naws_session_token="+token), 0o600))
	}
	issue("old")
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") != "new" {
			s3Error(w, http.StatusBadRequest, "ExpiredToken")
			return
		}
		fmt.Fprint(w, "value")
	})
	bucket, err := s3store.Open(t.Context(), bucketName, "", remote.Endpoint(address), shortPauses)
	must(t, err)
	if _, _, err := read(t.Context(), bucket, "k"); err == nil || !strings.Contains(err.Error(), "ExpiredToken") {
		t.Errorf("got error %v", err)
	}
	issue("new")
	wantValue(t, bucket, "k", "value")
}

func TestS3LearnsWhyAHeadWasRefused(t *testing.T) {
	var writes atomic.Int64
	bucket := s3.at(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			writes.Add(1)
			return
		}
		s3Error(w, http.StatusForbidden, "RequestTimeTooSkewed")
	}), "", remote.ForbiddenIsAbsent(), remote.SingleWriter())
	if err := bucket.Put(t.Context(), "k", nil, ifAbsent); err == nil || writes.Load() > 0 {
		t.Errorf("%d writes, and the error %v", writes.Load(), err)
	}
}

func TestS3DirectoryBucketGetsNoMD5(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("session"):
			fmt.Fprint(w, "<CreateSessionResult><Credentials><SessionToken>t</SessionToken><SecretAccessKey>s</SecretAccessKey>",
				"<AccessKeyId>k</AccessKeyId><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>")
		case r.Header.Get("Content-MD5") != "" || r.Header.Get("X-Amz-Checksum-Crc32") != "y/Q5Jg==":
			s3Error(w, http.StatusNotImplemented, "NotImplemented")
		}
	})
	bucket, err := s3store.Open(t.Context(), "data--use1-az4--x-s3", "", remote.Endpoint(address), s3.credentials)
	must(t, err)
	must(t, bucket.Put(t.Context(), "k", []byte("123456789"), always))
}

func TestRequesterPays(t *testing.T) {
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	t.Setenv("GOOGLE_CLOUD_PROJECT", "usual")
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "payer:", r.Header.Get("X-Amz-Request-Payer"), r.URL.Query().Get("userProject"))
	}
	wantValue(t, openKind(t, "s3", echo), "k", "payer:")
	wantValue(t, openKind(t, "gs", echo), "k", "payer:")
	wantValue(t, openKind(t, "s3", echo, remote.RequesterPays()), "k", "payer:requester")
	wantValue(t, openKind(t, "gs", echo, remote.RequesterPays()), "k", "payer:usual")
	wantValue(t, openKind(t, "gs", echo, remote.BillingProject("other")), "k", "payer:other")
}

func TestAzureFolderIsNoObject(t *testing.T) {
	bucket := azure.at(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
		if r.Method == http.MethodPut {
			s3Error(w, http.StatusConflict, "BlobAlreadyExists")
		}
	}), "")
	_, _, err := read(t.Context(), bucket, "k")
	wantError(t, err, fs.ErrNotExist)
	if err := bucket.Put(t.Context(), "k", nil, ifAbsent); err == nil || !strings.Contains(err.Error(), "folder") {
		t.Errorf("got error %v", err)
	}
}
