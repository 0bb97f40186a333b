package s3store

import (
	"context"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
)

type service struct {
	clients  *objectstore.Renewable[s3.Client]
	bucket   string
	endpoint string       // "" for AWS itself
	region   atomic.Value // a string: where the bucket is, as far as is known
}

func (s *service) URL(name string) string { return "s3://" + s.bucket + "/" + name }

// operation is a method of the SDK's client.
type operation[In, Out any] func(*s3.Client, context.Context, In, ...func(*s3.Options)) (Out, error)

// call makes one request in the bucket's region, and translates its error.
func call[In, Out any](ctx context.Context, s *service, op operation[In, Out], in In) (Out, error) {
	client := s.clients.Current()
	region := s.region.Load().(string)
	out, err := op(client, ctx, in, func(o *s3.Options) { o.Region = region })
	if err == nil {
		return out, nil
	}
	err = s.translate(err, region)
	if refusal, ok := errors.AsType[*objectstore.StatusError](err); ok && refusal.Expired {
		if err := s.clients.Renew(ctx, client); err != nil {
			return out, err
		}
	}
	return out, err
}

func (s *service) translate(err error, region string) error {
	if missing, ok := errors.AsType[*objectstore.CredentialsError](err); ok {
		return missing
	}
	answer, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered || answer.Response == nil || answer.HTTPStatusCode() == 0 {
		return err
	}
	var code, message string
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
		message = api.ErrorMessage()
	}
	refusal := objectstore.Refusal(answer.Response.Response, code, message)
	if message != "" {
		refusal.Detail += ": " + message
	}
	switch code {
	case "ExpiredToken", "ExpiredTokenException", "InvalidToken", "TokenRefreshRequired":
		refusal.Expired = true
	case "NoSuchUpload":
		return objectstore.ErrRestart
	case "PreconditionFailed": // completing an upload may fail in the body of a 200
		return store.ErrConflict
	case "":
		refusal.Again = refusal.Again || refusal.Status < http.StatusMultipleChoices // a success whose body was cut short
	}
	if actual := answer.Response.Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != region &&
		(refusal.Status == http.StatusMovedPermanently || refusal.Status == http.StatusTemporaryRedirect || refusal.Status == http.StatusBadRequest) {
		s.region.Store(actual)
		refusal.Again = true
	}
	return refusal
}

// optional returns nil for "", which leaves a header out.
func optional[Text ~string](text Text) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}

func ifNoneMatch(cond store.Condition) *string {
	if cond.IfAbsent {
		return new("*")
	}
	return nil
}

// isDirectoryBucket tells the buckets of S3 Express, and their access points, by name.
func (s *service) isDirectoryBucket() bool {
	return strings.HasSuffix(s.bucket, "--x-s3") || strings.HasSuffix(s.bucket, "--xa-s3")
}

// checksum holds one of the digests by which the service checks that a value arrived.
type checksum struct{ md5, crc32 *string }

// checksumOf gives MD5, which every imitation of S3 takes, but a directory bucket does not.
func (s *service) checksumOf(value objectstore.Section) (checksum, error) {
	if s.isDirectoryBucket() {
		sum, err := value.Sum(crc32.NewIEEE())
		return checksum{crc32: new(base64.StdEncoding.EncodeToString(sum))}, err
	}
	sum, err := value.MD5()
	return checksum{md5: new(base64.StdEncoding.EncodeToString(sum))}, err
}

func (s *service) Get(ctx context.Context, name string, r store.Range) (objectstore.Reply, error) {
	out, err := call(ctx, s, (*s3.Client).GetObject, &s3.GetObjectInput{Bucket: &s.bucket, Key: &name, Range: optional(objectstore.RangeHeader(r))})
	if err != nil {
		return objectstore.Reply{}, err
	}
	raw, ok := awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response)
	if !ok {
		_ = out.Body.Close()
		return objectstore.Reply{}, errors.New("the SDK does not show the answer's headers")
	}
	raw.Body = out.Body
	return objectstore.ReplyOf(raw.Response, store.Version(aws.ToString(out.ETag)))
}

func (s *service) Stat(ctx context.Context, name string) (store.Version, string, error) {
	out, err := call(ctx, s, (*s3.Client).HeadObject, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &name})
	if refusal, ok := errors.AsType[*objectstore.StatusError](err); ok && !refusal.Again &&
		(refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusForbidden) {
		return s.statByGet(ctx, name)
	}
	if err != nil {
		return "", "", err
	}
	return store.Version(aws.ToString(out.ETag)), out.Metadata[objectstore.TagName], nil
}

// statByGet learns the cause of a refusal, which the answer to a HEAD has no body to state.
func (s *service) statByGet(ctx context.Context, name string) (store.Version, string, error) {
	out, err := call(ctx, s, (*s3.Client).GetObject, &s3.GetObjectInput{Bucket: &s.bucket, Key: &name})
	if err != nil {
		return "", "", err
	}
	_ = out.Body.Close() // only the headers are wanted
	return store.Version(aws.ToString(out.ETag)), out.Metadata[objectstore.TagName], nil
}

func (s *service) Put(ctx context.Context, w objectstore.Write) error {
	sum, err := s.checksumOf(w.Value)
	if err != nil {
		return err
	}
	_, err = call(ctx, s, (*s3.Client).PutObject, &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &w.Name, Body: w.Value.Body(), ContentLength: &w.Value.Length, ContentMD5: sum.md5, ChecksumCRC32: sum.crc32,
		IfMatch: optional(w.Condition.IfVersion), IfNoneMatch: ifNoneMatch(w.Condition),
		ContentType: &w.ContentType, CacheControl: optional(w.CacheControl), Metadata: map[string]string{objectstore.TagName: w.Tag},
	})
	return err
}

func (s *service) Delete(ctx context.Context, name string, cond store.Condition) error {
	_, err := call(ctx, s, (*s3.Client).DeleteObject, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &name, IfMatch: optional(cond.IfVersion)})
	return err
}

func (s *service) List(ctx context.Context, q objectstore.Query) (objectstore.Page, error) {
	// Without the encoding, XML cannot carry every name.
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &q.Prefix, ContinuationToken: optional(q.Marker), MaxKeys: &q.Limit, EncodingType: types.EncodingTypeUrl}
	if !q.Recursive {
		in.Delimiter = new("/")
	}
	out, err := call(ctx, s, (*s3.Client).ListObjectsV2, in)
	if err != nil {
		return objectstore.Page{}, err
	}
	page := objectstore.Page{Next: aws.ToString(out.NextContinuationToken)}
	if aws.ToBool(out.IsTruncated) && page.Next == "" {
		return page, objectstore.ErrEndlessListing
	}
	if out.IsTruncated != nil && !*out.IsTruncated {
		page.Next = ""
	}
	for _, object := range out.Contents {
		version := objectstore.ListedETag(aws.ToString(object.ETag))
		page.Entries = append(page.Entries, store.Entry{Key: aws.ToString(object.Key), Size: aws.ToInt64(object.Size), Version: version})
	}
	for _, folder := range out.CommonPrefixes {
		page.Entries = append(page.Entries, store.Entry{Key: aws.ToString(folder.Prefix), Folder: true})
	}
	if out.EncodingType == types.EncodingTypeUrl { // a service may have ignored the request for it
		for i := range page.Entries {
			page.Entries[i].Key, err = url.QueryUnescape(page.Entries[i].Key)
			if err != nil {
				break
			}
		}
	}
	return page, err
}

func (s *service) Begin(ctx context.Context, w objectstore.Write) (objectstore.Upload, error) {
	var algorithm types.ChecksumAlgorithm
	if s.isDirectoryBucket() {
		algorithm = types.ChecksumAlgorithmCrc32
	}
	out, err := call(ctx, s, (*s3.Client).CreateMultipartUpload, &s3.CreateMultipartUploadInput{
		Bucket: &s.bucket, Key: &w.Name, ChecksumAlgorithm: algorithm,
		ContentType: &w.ContentType, CacheControl: optional(w.CacheControl), Metadata: map[string]string{objectstore.TagName: w.Tag},
	})
	if err != nil {
		return nil, err
	}
	return &upload{service: s, write: w, id: out.UploadId}, nil
}

type upload struct {
	*service
	write objectstore.Write
	id    *string
	parts sync.Map // from index to types.CompletedPart
}

func (u *upload) Part(ctx context.Context, index int, part objectstore.Section) error {
	sum, err := u.checksumOf(part)
	if err != nil {
		return err
	}
	number := int32(index + 1)
	out, err := call(ctx, u.service, (*s3.Client).UploadPart, &s3.UploadPartInput{
		Bucket: &u.bucket, Key: &u.write.Name, UploadId: u.id, PartNumber: &number,
		Body: part.Body(), ContentLength: &part.Length, ContentMD5: sum.md5, ChecksumCRC32: sum.crc32,
	})
	if err == nil {
		u.parts.Store(index, types.CompletedPart{PartNumber: &number, ETag: out.ETag, ChecksumCRC32: sum.crc32})
	}
	return err
}

func (u *upload) Complete(ctx context.Context, parts int) error {
	completed := make([]types.CompletedPart, parts)
	for index, part := range u.parts.Range {
		completed[index.(int)] = part.(types.CompletedPart)
	}
	_, err := call(ctx, u.service, (*s3.Client).CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
		Bucket: &u.bucket, Key: &u.write.Name, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: completed},
		IfMatch: optional(u.write.Condition.IfVersion), IfNoneMatch: ifNoneMatch(u.write.Condition),
	})
	if refusal, ok := errors.AsType[*objectstore.StatusError](err); ok && refusal.Status == http.StatusConflict {
		return objectstore.ErrRestart // S3 does not take the same upload again after a race
	}
	return err
}

func (u *upload) Abort(ctx context.Context) error {
	_, err := call(ctx, u.service, (*s3.Client).AbortMultipartUpload, &s3.AbortMultipartUploadInput{Bucket: &u.bucket, Key: &u.write.Name, UploadId: u.id})
	return err
}

func (s *service) Reaches(from objectstore.Service) bool {
	other, ok := from.(*service)
	return ok && other.endpoint == s.endpoint
}

// Copy is refused by S3 for an object of over 5 GiB.
func (s *service) Copy(ctx context.Context, w objectstore.Write, from objectstore.Service, name string, version store.Version) error {
	source := httpbinding.EscapePath(from.(*service).bucket+"/"+name, false)
	out, err := call(ctx, s, (*s3.Client).CopyObject, &s3.CopyObjectInput{
		Bucket: &s.bucket, Key: &w.Name, CopySource: &source, CopySourceIfMatch: optional(version),
		MetadataDirective: types.MetadataDirectiveReplace, TaggingDirective: types.TaggingDirectiveReplace,
		ContentType: &w.ContentType, CacheControl: optional(w.CacheControl), Metadata: map[string]string{objectstore.TagName: w.Tag},
	})
	// A service that knows no copies takes the request for a write of no bytes.
	if err == nil && (out.CopyObjectResult == nil || out.CopyObjectResult.ETag == nil) {
		return errors.New("the service did not confirm the copy")
	}
	return err
}
