// Package s3store keeps a store in Amazon S3, or in a service that imitates it. [Open] says how it
// is configured, and package remote has the options and the rules for reads, writes, retries and
// secrets.
//
// # Other services
//
// AWS_ENDPOINT_URL or [remote.Endpoint] names another service. Before the first conditional write,
// the store tests whether it honours If-Match and If-None-Match. If it does not, partial writes
// need [remote.SingleWriter].
//
// # Writes
//
// An object's version is its ETag. Each write carries an MD5 digest, or a CRC-32 in a directory
// bucket, which is known by its name. A writer that is killed during an upload in parts leaves
// those parts, which are billed until a lifecycle rule removes them. Objects of up to 5 GiB can be
// copied on the server.
//
// The package imports its vendor's SDK, package remote and the shared objectstore.
package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

// Open returns the store of the objects below the folder prefix ("" for all) of
// a bucket, and makes no request to it.
//
// Credentials, region and endpoint come from the AWS SDK's usual variables and
// profiles, unless options give them. A custom endpoint is addressed by path,
// unless [remote.VirtualHosted] is given or the profile has addressing_style =
// virtual. A bucket in another region is followed there.
func Open(ctx context.Context, bucket, prefix string, opts ...remote.Option) (remote.Bucket, error) {
	if bucket == "" {
		return nil, errors.New("s3: no bucket is named")
	}
	prefix, err := objectstore.Prefix(prefix)
	if err != nil {
		return nil, err
	}
	settings := objectstore.Apply(opts)
	if err := objectstore.CheckBucketHeader(settings.BucketHeader); err != nil {
		return nil, fmt.Errorf("configure S3: %w", err)
	}
	clients, err := objectstore.NewRenewable(ctx, func(ctx context.Context) (*s3.Client, error) { return newClient(ctx, &settings) })
	if err != nil {
		return nil, fmt.Errorf("configure S3: %w", objectstore.Opaque(err))
	}
	client := clients.Current()
	quirks := objectstore.Quirks{
		MayIgnoreConditions: client.Options().BaseEndpoint != nil,
		FalseVersion:        `"00000000000000000000000000000000"`,
	}
	s := &service{clients: clients, bucket: bucket, endpoint: aws.ToString(client.Options().BaseEndpoint)}
	s.region.Store(client.Options().Region)
	return objectstore.NewBucket(s, prefix, quirks, settings), nil
}

func newClient(ctx context.Context, settings *objectstore.Settings) (*s3.Client, error) {
	load := []func(*config.LoadOptions) error{
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(objectstore.Tune)),
		config.WithLogger(logging.Nop{}),
	}
	switch {
	case settings.Anonymous:
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case settings.KeyName != "":
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(settings.KeyName, settings.Secret, "")))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if settings.Endpoint != "" {
			o.BaseEndpoint = &settings.Endpoint
		}
		if settings.Anonymous {
			o.Credentials = nil
		} else {
			o.Credentials = explainedCredentials{o.Credentials}
		}
		o.UsePathStyle = o.BaseEndpoint != nil && !settings.VirtualHosted && !profileIsVirtualHosted()
		if settings.RequesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
		for name, values := range settings.BucketHeader {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(name, strings.Join(values, ",")))
		}
		// The SDK's transport knows AWS_CA_BUNDLE, but its client's rule for redirects is too lax.
		if configured, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = settings.ClientOver(configured.GetTransport())
		} else {
			o.HTTPClient = settings.Client()
		}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the store must see each attempt
		o.ContinueHeaderThresholdBytes = -1                 // asking first costs a round trip
		// Many services refuse the SDK's own checksums. Each write is given one instead.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}), nil
}

type explainedCredentials struct{ aws.CredentialsProvider }

func (c explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return found, objectstore.NoCredentials(err)
	}
	return found, nil
}
