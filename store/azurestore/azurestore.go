// Package azurestore keeps a store in Azure Blob Storage. [Open] says how it is configured, and
// package remote has the options and the rules for reads, writes, retries and secrets.
//
// A blob's version is its ETag. A folder in a hierarchical namespace reads as an absent object. A
// 403 is always an error, since Azure never hides an absent blob behind one.
//
// Azure has no suffix ranges, so a shard's index may take two requests. Blobs are never copied on
// the server. The blocks of a failed upload stay until Azure drops them after a week.
//
// The package imports its vendor's SDK, package remote and the shared objectstore.
package azurestore

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

// Open returns the store of the blobs below the folder prefix ("" for all) of a
// container, and makes no request.
//
// Unless options say otherwise, it is configured as the Azure CLI is: by
// AZURE_STORAGE_CONNECTION_STRING; or by AZURE_STORAGE_ACCOUNT or
// AZURE_STORAGE_SERVICE_ENDPOINT, with AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN
// or else the SDK's default credential.
//
// The container may be written with its account, as in
// data@NAME.dfs.core.windows.net. Variables that name another account are then ignored.
func Open(_ context.Context, containerName, prefix string, opts ...remote.Option) (remote.Bucket, error) {
	name, host, _ := strings.Cut(containerName, "@")
	if name == "" {
		return nil, errors.New("azure: no container is named")
	}
	prefix, err := objectstore.Prefix(prefix)
	if err != nil {
		return nil, err
	}
	settings := objectstore.Apply(opts)
	if err := objectstore.CheckBucketHeader(settings.BucketHeader); err != nil {
		return nil, fmt.Errorf("configure Azure: %w", err)
	}
	client, err := newClient(name, host, &settings)
	if err != nil {
		return nil, fmt.Errorf("configure Azure: %w", objectstore.Opaque(err))
	}
	if _, err := url.Parse(client.URL()); err != nil {
		return nil, errors.New("configure Azure: the endpoint is not a valid URL") // its text may hold a secret
	}
	s := &service{client: client, container: containerName}
	return objectstore.NewBucket(s, prefix, objectstore.Quirks{NoSuffixRanges: true}, settings), nil
}

func newClient(name, host string, settings *objectstore.Settings) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: settings.Client(),
		Retry:     policy.RetryOptions{MaxRetries: -1}, // the store must see each attempt
	}}
	options.PerCallPolicies = []policy.Policy{headerPolicy(settings.BucketHeader)}
	a, err := findAccount(host, settings)
	if err != nil {
		return nil, err
	}
	if a.connection != "" {
		client, err := container.NewClientFromConnectionString(a.connection, name, options)
		if err != nil || !settings.Anonymous {
			return client, err
		}
		address, _, _ := strings.Cut(client.URL(), "?")
		return container.NewClientWithNoCredential(address, options)
	}

	address := strings.TrimSuffix(a.endpoint, "/") + "/" + url.PathEscape(name)
	switch {
	case settings.Anonymous:
		return container.NewClientWithNoCredential(address, options)
	case a.key != "":
		credential, err := container.NewSharedKeyCredential(a.name, a.key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, credential, options)
	case a.signature != "":
		return container.NewClientWithNoCredential(address+"?"+a.signature, options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, objectstore.NoCredentials(err)
	}
	return container.NewClient(address, explainedCredential{credential}, options)
}

// headerPolicy adds the user's headers to each request, before it is signed.
type headerPolicy http.Header

func (h headerPolicy) Do(req *policy.Request) (*http.Response, error) {
	for name, values := range h {
		// The SDK keeps some names in lower case.
		delete(req.Raw().Header, strings.ToLower(name))
		req.Raw().Header.Set(name, strings.Join(values, ","))
	}
	return req.Next()
}

type explainedCredential struct{ azcore.TokenCredential }

func (c explainedCredential) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := c.TokenCredential.GetToken(ctx, opts)
	if err != nil {
		return token, objectstore.NoCredentials(err)
	}
	return token, nil
}
