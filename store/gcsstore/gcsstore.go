// Package gcsstore keeps a store in Google Cloud Storage. [Open] says how it is configured, and
// package remote has the options and the rules for reads, writes, retries and secrets.
//
// An object's version is its generation. Objects can be copied on the server, also between buckets.
//
// With [remote.RequesterPays], the project that pays is the first that is named by
// [remote.BillingProject], GOOGLE_CLOUD_QUOTA_PROJECT, the credentials' quota project,
// GOOGLE_CLOUD_PROJECT or the credentials' own project.
//
// The package uses the JSON API with Google's authentication library, since the full client brings
// gRPC and OpenTelemetry with it. Of the project it imports only store, remote and the shared
// objectstore.
package gcsstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"

	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

const (
	googleEndpoint = "https://storage.googleapis.com"
	scope          = "https://www.googleapis.com/auth/devstorage.read_write"
)

// Open returns the store of the objects below the folder prefix ("" for all) of
// a bucket, and makes no request to it.
//
// It uses Application Default Credentials. As with Google's own clients, the
// variable STORAGE_EMULATOR_HOST names another endpoint, which gets none. Nor
// does any endpoint without TLS.
func Open(ctx context.Context, bucket, prefix string, opts ...remote.Option) (remote.Bucket, error) {
	if bucket == "" {
		return nil, errors.New("gcs: no bucket is named")
	}
	prefix, err := objectstore.Prefix(prefix)
	if err != nil {
		return nil, err
	}
	settings := objectstore.Apply(opts)
	if err := objectstore.CheckBucketHeader(settings.BucketHeader); err != nil {
		return nil, fmt.Errorf("configure Google Cloud Storage: %w", err)
	}
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	endpoint, err := url.Parse(cmp.Or(settings.Endpoint, emulator, googleEndpoint))
	if err != nil || endpoint.Host == "" {
		return nil, errors.New("configure Google Cloud Storage: the endpoint is not a valid URL")
	}
	s := &service{
		client: withHeader{settings.Client(), settings.BucketHeader}, bucket: bucket, endpoint: endpoint.Scheme + "://" + endpoint.Host,
		emulated: endpoint.Scheme == "http" || (settings.Endpoint == "" && emulator != ""),
	}
	if !settings.Anonymous && !s.emulated {
		s.credentials, err = objectstore.NewRenewable(ctx, findCredentials)
		if err != nil {
			return nil, objectstore.NoCredentials(err)
		}
		s.quotaProject, err = s.credentials.Current().QuotaProjectID(ctx)
		if err != nil {
			return nil, objectstore.NoCredentials(err)
		}
	}
	if settings.RequesterPays || settings.BillingProject != "" {
		s.payer = cmp.Or(settings.BillingProject, s.defaultProject(ctx))
		if s.payer == "" {
			return nil, errors.New("configure Google Cloud Storage: no project is named to pay for requests; " +
				"use the option BillingProject (--billing-project), or set GOOGLE_CLOUD_PROJECT")
		}
	}
	quirks := objectstore.Quirks{PartsInOrder: true, MayIgnoreConditions: s.emulated, FalseVersion: "1"}
	return objectstore.NewBucket(s, prefix, quirks, settings), nil
}

// withHeader adds the user's headers to each request.
type withHeader struct {
	client objectstore.Doer
	header http.Header
}

func (c withHeader) Do(req *http.Request) (*http.Response, error) {
	maps.Copy(req.Header, c.header)
	return c.client.Do(req)
}

func findCredentials(context.Context) (*auth.Credentials, error) {
	return credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{scope}})
}

// defaultProject returns the project that the environment or the credentials name, or "".
func (s *service) defaultProject(ctx context.Context) string {
	project := cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), s.quotaProject, os.Getenv("GOOGLE_CLOUD_PROJECT"))
	if project == "" && s.credentials != nil {
		project, _ = s.credentials.Current().ProjectID(ctx) // the caller says how to name one
	}
	return project
}
